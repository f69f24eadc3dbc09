"""Whether an adapter's base has to change with it, and where it is then written."""

from dataclasses import replace
from pathlib import Path

from ...checks.compare.file_diffs import changed_files
from ...core.errors import NeedsBaseError, RefusedError, in_part
from ...core.formats import names
from ...core.formats.model_config import ModelConfigFile
from ...core.phrases import quote, quote_some
from ...encoding.context import Context
from ...operations.unsaved import Unsaved
from ...storage.base_model import BASE_KEY, OWN_BASE, adapter_configs
from ...storage.reading import Opened
from .base_edits import base_after
from .id_readers import needs_model, require_readers_to_follow
from .part_plan import PartPlan, plan_part, stale_name, with_weights_now
from .row_plan import RowOptions, plan_rows
from .streaming import Copied, Rendered
from .weights import Weights, weights_in

THE_BASE = "the base model"


def is_own(base: Opened, adapter: Weights) -> bool:
    """Whether it is the copy that an export made for this adapter, which no other shares."""
    return base.source.folder == adapter.folder / OWN_BASE


def refuse_several_bases(unsaved: Unsaved) -> None:
    named = dict.fromkeys(str(name) for file in adapter_configs(unsaved.saved) if (name := file.value.get(BASE_KEY)))
    if len(named) > 1 and unsaved.id_map:
        raise RefusedError(
            f"These adapters name different base models, {quote_some(named)}, and only one can follow. Give those of "
            "each base a folder of their own or, if it is one model, spell its name alike."
        )


def plan_adapter(
    unsaved: Unsaved, options: RowOptions, context: Context, in_place: bool
) -> tuple[PartPlan, PartPlan | None]:
    """The adapter's plan and, if that is written too, its base's. Both end with the same number of rows.

    Raises NeedsBaseError if a save in place would have to change a base that others may share.
    """
    weights, adapter = weights_in(unsaved), plan_part(unsaved, options, in_place)
    assert weights and weights.base
    is_inside = is_own(weights.base, weights)
    is_wanted = is_inside or (in_place and options.changes_base)
    with in_part(THE_BASE):
        following = base_after(unsaved) if is_wanted or _may_need_base(adapter, in_place) else None
        if following is None:
            return adapter, None
        following = with_weights_now(following, context)
        require_readers_to_follow(following, with_model=True)
        size = _shared_size(adapter, following, options)
        base = replace(plan_part(following, options, in_place, size), name=OWN_BASE)
    adapter = adapter if size in (None, adapter.rows.after) else plan_part(unsaved, options, in_place, size)
    changed = changed_files(weights.base.snapshot, base.fitted.snapshot, weights.base.source.flaws)
    has_other_configs = any(base.fitted.snapshot.file(name, ModelConfigFile) for name in changed)
    is_configured = has_other_configs and (not in_place or _changes_stops(unsaved))
    if not (base.rows or is_inside or (is_wanted and changed) or is_configured):
        return adapter, None
    if size is None and unsaved.edited.model_config:  # Some trainers keep a copy of the base's beside the adapter.
        adapter = plan_part(unsaved, options, in_place, base.rows.after)
    if is_inside or not in_place:
        return adapter, _inside_adapter(base, changed, in_place)
    _require_consent(weights.base, options)
    return adapter, base


def _may_need_base(adapter: PartPlan, in_place: bool) -> bool:
    """An export also mends a base that did not fit before. A save in place leaves that as the user has it."""
    weights, id_map = adapter.weights, adapter.unsaved.id_map
    has_edits = bool(weights.part.lag or id_map or id_map.restarted or adapter.rows.options.like or adapter.rows)
    if (base := weights.of_base) is None or not in_place:
        return base is not None and (has_edits or base.obstacle is None)
    is_resized_at_loading = any(each.kind == "embedding" for each in weights.part.tables) and base.rows != weights.rows
    return _changes_stops(adapter.unsaved) or (
        has_edits and (needs_model(adapter.unsaved) or not is_resized_at_loading)
    )


def _changes_stops(unsaved: Unsaved) -> bool:
    return set(map(unsaved.id_map.follow, unsaved.saved.stops.ids)) != set(unsaved.edited.stops.ids)


def _shared_size(adapter: PartPlan, base: Unsaved, options: RowOptions) -> int | None:
    """The base's config knows more of the rows, unless the adapter was trained on a resized one."""
    if not (adapter.weights.part.tables and (weights := weights_in(base))):
        return None
    is_ahead = bool(adapter.unsaved.id_map) and base.saved.size != adapter.weights.tokenizer.size
    is_alike = is_ahead or weights.rows == adapter.weights.rows
    return plan_rows(weights.part, base, options).after if is_alike else adapter.rows.after


def _require_consent(base: Opened, options: RowOptions) -> None:
    start = f"The adapter cannot be saved alone: its base model, {quote(base.source.name)}, has to change too."
    export = "An export with the model leaves it alone, and gives the adapter a copy of its own."
    if base.source.read_only:
        raise NeedsBaseError(f"{start} {base.source.read_only} {export}", is_found=True)
    if not options.changes_base:
        shared = "Other adapters may share it, and would no longer fit."
        raise NeedsBaseError(f"{start} {shared} {export}", is_found=True, shared=base.source.address)


def _inside_adapter(base: PartPlan, changed: list[str], in_place: bool) -> PartPlan:
    """Its tokenizer and configs are written with its weights, so that they are a part of the adapter's one save."""
    files, contents = base.files, base.fitted.snapshot.contents()
    outputs = [*files.outputs, *(Rendered(name, contents[name]) for name in changed if name in contents)]
    kept = () if in_place else sorted(contents.keys() - changed)
    outputs += [Copied(name, base.weights.folder / name, len(contents[name])) for name in kept]
    if not in_place:  # Adapters that are kept in the base's folder are no part of it.
        theirs = tuple(
            file.name.removesuffix(names.ADAPTER_CONFIG)
            for file in adapter_configs(base.fitted.snapshot)
            if "/" in file.name
        )
        outputs = [output for output in outputs if not output.name.startswith(theirs)]
    gone = {name: stale_name(base.weights.folder, name) for name in changed if in_place and name not in contents}
    return replace(base, files=replace(files, folder=OWN_BASE, outputs=outputs, stale={**files.stale, **gone}))


def folder_of(base: PartPlan, adapter: Path) -> Path:
    """Where it will be, if the adapter is written to that folder."""
    return adapter.resolve() / base.files.folder if base.files.folder else base.weights.folder
