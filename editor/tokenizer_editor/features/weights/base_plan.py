"""Whether an adapter's base has to change with it, and where it is then written."""

from dataclasses import replace
from pathlib import Path

from ...checks.compare.file_diffs import changed_files
from ...core.errors import NeedsBaseError
from ...core.formats.model_config import ModelConfigFile
from ...encoding.context import Context
from ...operations.every_part import naming
from ...operations.unsaved import Unsaved
from ...storage.base_model import OWN_BASE
from ...storage.reading import Opened
from .base_edits import base_after, has_own_embeddings
from .id_readers import needs_model, require_readers_to_follow
from .part_plan import PartPlan, plan_part, stale_name, with_weights_now
from .row_plan import RowOptions, plan_rows
from .streaming import Copied, Rendered
from .weights import Weights, weights_in

THE_BASE = "the base model"


def is_own(base: Opened, adapter: Weights) -> bool:
    """Whether it is the copy that an export made for this adapter, which no other shares."""
    return base.source.folder == adapter.folder / OWN_BASE


def plan_adapter(
    unsaved: Unsaved, options: RowOptions, context: Context, in_place: bool
) -> tuple[PartPlan, PartPlan | None]:
    """The adapter's plan and, if that is written too, its base's. Both end with the same number of rows.

    Raises NeedsBaseError if a save in place would have to change a base that others may share.
    """
    weights, adapter = weights_in(unsaved), plan_part(unsaved, options, in_place)
    with naming(THE_BASE):
        following = base_after(unsaved)
    if not (weights and weights.base and following and (of_base := weights_in(following))):
        return adapter, None
    has_edits = bool(weights.part.lag or unsaved.id_map or unsaved.id_map.restarted or options.like or adapter.rows)
    is_free = is_own(weights.base, weights) or (in_place and options.changes_base)
    if not (has_edits or is_free) and (in_place or of_base.obstacle):
        return adapter, None
    with naming(THE_BASE):
        following = with_weights_now(following, context)
        of_base = weights_in(following) or of_base
        size = adapter.rows.after if weights.part.tables else None
        # The base's config knows more of its size, unless the adapter was trained on a resized one.
        is_edited_first = bool(unsaved.id_map) and not following.id_map
        if size and (is_edited_first or of_base.rows == weights.rows):
            size = plan_rows(of_base.part, following, options).after
        was_resized = has_own_embeddings(weights) and of_base.rows != weights.rows
        if in_place and was_resized and not (is_free or needs_model(unsaved)):
            return adapter, None
        require_readers_to_follow(following, with_model=True)
        base = replace(plan_part(following, options, in_place, size), name=OWN_BASE)
    adapter = plan_part(unsaved, options, in_place, size) if size not in (None, adapter.rows.after) else adapter
    changed = changed_files(weights.base.snapshot, base.fitted.snapshot, weights.base.source.flaws)
    has_other_configs = any(base.fitted.snapshot.file(name, ModelConfigFile) for name in changed)
    if not (base.rows or is_free or (has_other_configs and not in_place)):
        return adapter, None
    if in_place and not is_own(weights.base, weights):
        _require_leave(weights.base, options)
        return adapter, base
    return adapter, _inside_adapter(base, changed, in_place)


def _require_leave(base: Opened, options: RowOptions) -> None:
    start = f"The adapter cannot be saved alone: its base model, {base.source.name}, has to change too."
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
    gone = {name: stale_name(base.weights.folder, name) for name in changed if in_place and name not in contents}
    return replace(base, files=replace(files, folder=OWN_BASE, outputs=outputs, stale={**files.stale, **gone}))


def folder_of(base: PartPlan, adapter: Path) -> Path:
    """Where it will be, if the adapter is written to that folder."""
    return adapter.resolve() / base.files.folder if base.files.folder else base.weights.folder
