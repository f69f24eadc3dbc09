"""Working out all that a save with the model would do, before anything is downloaded or written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.errors import ChangedOnDiskError, RefusedError, in_part
from ...core.formats import names
from ...core.formats.base import BrokenFile
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.base import Applied
from ...operations.compound import Compound, NoEdit
from ...operations.every_part import joined
from ...operations.unsaved import Unsaved
from ...storage.base_model import leads_to
from ...storage.belongings import LeftOut
from ...storage.hub_address import is_hub_address
from ...storage.other_files import files_around
from .base_plan import folder_of, plan_adapter, refuse_several_bases
from .id_readers import require_readers_to_follow
from .opening import with_base_now
from .operations import FitToWeights, NameBase
from .part_plan import Files, PartPlan, plan_part, with_weights_now
from .parts import TokenTable
from .row_plan import RowOptions, RowPlan
from .streaming import Copied
from .weights import Weights, weights_in


@dataclass(frozen=True)
class ModelPlan:
    """`parts` has a plan for each tokenizer that has weights, the open one's first. `base` is an adapter's, if it is
    written too. `around` are a model's files outside all of those, and `fitted` is the edit that fits every config.
    """

    unsaved: Unsaved
    in_place: bool
    parts: Sequence[PartPlan]
    base: PartPlan | None
    around: Files
    fitted: Applied

    @property
    def snapshot(self) -> Snapshot:
        return self.fitted.snapshot

    @property
    def all_parts(self) -> list[PartPlan]:
        return [*self.parts, *filter(None, [self.base])]

    @property
    def lacks_base(self) -> bool:
        return self.parts[0].weights.lacks_base

    @property
    def shared_base(self) -> PartPlan | None:
        """One that is overwritten where it lies, outside the adapter's folder."""
        return self.base if self.base and not self.base.files.folder else None

    @property
    def files(self) -> list[Files]:
        """Those that are written to the document's own folder."""
        return [*(part.files for part in self.all_parts if part is not self.shared_base), self.around]

    @property
    def shown(self) -> PartPlan:
        """The one whose rows are shown, where only one can be."""
        return next((part for part in self.all_parts if part.weights.part.tables), self.parts[0])

    @property
    def rows(self) -> RowPlan:
        return self.shown.rows

    @property
    def row_plans(self) -> list[RowPlan]:
        return [part.rows for part in self.all_parts]

    @property
    def size(self) -> int:
        return sum(files.size for files in self.files)

    @property
    def set_aside_size(self) -> int:
        """Of the rows that tokens give up, where a save keeps them."""
        tables = ((part, table) for part in self.all_parts for table in part.weights.part.tables if table.rows)
        return sum(len(part.rows.given_up) * (t.tensor.end - t.tensor.start) // t.rows for part, t in tables)

    @property
    def written(self) -> list[str]:
        return [files.path_of(output.name) for files in self.files for output in files.outputs]

    @property
    def changed(self) -> list[str]:
        return [files.path_of(name) for files in self.files for name in files.changed]

    @property
    def stale(self) -> dict[str, str]:
        return {files.path_of(old): files.path_of(new) for files in self.files for old, new in files.stale.items()}

    @property
    def left_out(self) -> dict[str, LeftOut]:
        """A subfolder that one part leaves out may be written for another."""
        found = {files.path_of(name): why for files in self.files for name, why in files.left_out.items()}
        kept = [*self.written, *self.snapshot.stored_files]
        return {name: why for name, why in found.items() if not (name[-1] == "/" and _is_whole(name, why, kept))}

    @property
    def download_size(self) -> int:
        return sum(size for files in self.files for size in files.downloads.values())

    @property
    def tables(self) -> list[tuple[TokenTable, int]]:
        """Each with the rows that it will have."""
        return [each for part in self.all_parts for each in part.tables]

    @property
    def planned(self) -> Unsaved:
        """The document as it will be, for the rules."""
        own, *others = (part.planned for part in self.parts)
        weights = weights_in(own)
        assert weights
        if self.base:  # It will fit.
            weights = replace(weights.with_part(rows=self.base.rows.after), base=None)
        weights = replace(weights, others={each.edited.place.name: of for each in others if (of := weights_in(each))})
        id_maps = {**self.unsaved.id_map.parts, **{each.edited.place.name: each.id_map for each in others}}
        return replace(own, edited=self.snapshot, id_map=replace(own.id_map, parts=id_maps), weights=weights)


def _is_whole(folder: str, why: LeftOut, kept: Sequence[str]) -> bool:
    return why is LeftOut.OTHER and any(name.startswith(folder) for name in kept)


def fit_to(weights: Weights, snapshot: Snapshot) -> Applied:
    """What a save with the model has made of this snapshot's configs, if it left these weights."""

    def fitted(weights: Weights, part: Snapshot) -> Applied:
        per_layer = next((table.rows for table in weights.part.tables if table.kind == "per layer"), None)
        return (FitToWeights(rows=rows, per_layer_rows=per_layer) if (rows := weights.part.rows) else NoEdit()).apply(
            part
        )

    others = {name: fitted(each, snapshot.parts[name]) for name, each in weights.others.items()}
    return joined(snapshot, fitted(weights, snapshot), others)


def plan_model(
    unsaved: Unsaved, options: RowOptions, context: Context, in_place: bool, target: Path | None = None
) -> ModelPlan:
    """Read the weights' headers again, on the Hub if they are there, and plan every file of a save to `target`.

    Raises RefusedError if something that reads the ids cannot follow.
    """
    unsaved, source = _as_it_is_now(unsaved, context), unsaved.source
    require_readers_to_follow(unsaved, with_model=True)
    if (weights := weights_in(unsaved)) and weights.is_adapter:
        refuse_several_bases(unsaved)
    parts, base = [], None
    for part in unsaved.each_part:
        with in_part(part.label):
            if (weights := weights_in(part)) and weights.base:
                own, base = plan_adapter(part, options, context, in_place)
                parts.append(own)
            elif weights:
                parts.append(plan_part(part, options, in_place))
    fitted = joined(unsaved.edited, parts[0].fitted, {part.name: part.fitted for part in parts[1:]})
    if base and (folder := target or source.folder) and not (in_place and _is_named(unsaved, base)):
        named = NameBase(folder=str(folder_of(base, folder)))
        fitted = Compound(name=named.title, operations=[fitted.operation, named]).apply(unsaved.edited)
    return ModelPlan(unsaved, in_place, parts, base, _plan_around(unsaved, parts, in_place), fitted)


def _is_named(unsaved: Unsaved, base: PartPlan) -> bool:
    """Whether the adapter's config leads to a shared base already."""
    weights = weights_in(unsaved)
    return bool(
        weights and weights.base and not base.files.folder and leads_to(unsaved.source, unsaved.saved, weights.base)
    )


def _plan_around(unsaved: Unsaved, parts: Sequence[PartPlan], in_place: bool) -> Files:
    source = unsaved.source
    if in_place or source.folder is None:
        return Files(source, "", [], {}, {}, [], {})
    around = files_around(source, unsaved.edited, [part.files.folder for part in parts])
    taken = {part.files.path_of(output.name) for part in parts for output in part.files.outputs}
    carried = {name: size for name, size in around.carried.items() if name not in taken}
    outputs = [Copied(name, source.folder / name, size) for name, size in carried.items()]
    downloads = {name: size for name, size in carried.items() if source.hub and not (source.folder / name).exists()}
    return Files(source, "", outputs, around.left_out, downloads, [], {})


def _as_it_is_now(unsaved: Unsaved, context: Context) -> Unsaved:
    source = unsaved.source
    if source.suffix:
        raise RefusedError(
            f"A {source.noun}'s tensors are always copied as they are, so it takes no options for the weights."
        )
    if unsaved.weights is None:
        where = "is a lone file" if source.lone else "has no model.safetensors or other weights beside it"
        if is_hub_address(source.address) and source.hub is None:
            where = "has no weights in your cache, and the Hub gave no answer"
        raise RefusedError(f"There is no model to follow: {source.name} {where}.")
    for file in unsaved.edited.stored_files.values():  # These say what else the model is made of.
        if isinstance(file, BrokenFile) and (file.name == names.PIPELINE_INDEX or names.is_adapter_config(file.name)):
            raise file.error
    if not source.hub and (changed := source.changed_in(source.read())):
        raise ChangedOnDiskError(changed)
    found = {}
    for part in unsaved.each_part:
        with in_part(part.label):
            if weights := weights_in(with_weights_now(part, context)):
                found[part.edited.place.name] = weights
    own = found.pop(unsaved.edited.place.name)
    if own.is_adapter:
        own = with_base_now(own, source, unsaved.saved, own.base)
    return replace(unsaved, weights=replace(own, others=found))
