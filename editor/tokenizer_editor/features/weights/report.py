"""What a save with the model does and leaves to do, in sentences and as JSON."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ...checks.compare.file_diffs import changed_files
from ...core.phrases import count, id_phrase, quote_some, size_text, some
from ...core.values import Json
from ...storage.base_model import base_name
from ...storage.belongings import STALE, LeftOut
from ...storage.source import Source
from .model_plan import ModelPlan
from .new_rows import NewRows
from .part_plan import PartPlan
from .parts import TokenTable
from .row_plan import RowPlan
from .weights import Weights

_USEFUL_BLOCK = 32
_STARTS = {"pieces": "the mean of each text's old pieces", "mean": "the table's mean", "zeros": "zeros"}
_TAKEN, _MAPPED = ", as they are, since it has the same base", ", through a map that was fitted on the shared tokens"


def table_json(table: TokenTable) -> Json:
    tensor = table.tensor
    return {"name": tensor.name, "file": table.file, "dtype": tensor.dtype, "shape": tensor.shape, "axis": table.axis}


def every_table(weights: Weights) -> list[TokenTable]:
    """Of all the parts, each under its file's path in the whole folder."""
    return [
        table._replace(file=each.tokenizer.place.path_of(table.file))
        for each in (weights, *weights.others.values())
        for table in each.part.tables
    ]


def rows_sentence(rows: RowPlan) -> str:
    """In the present tense, so that it serves before and after."""
    if not rows:
        return f"The model's {rows.before:,} rows stay as they are."
    sizes = f"goes from {rows.before:,} to {rows.after:,}" if rows.after != rows.before else f"keeps its {rows.after:,}"
    spare = rows.after - max(rows.before, rows.last_placed + 1) if (rows.options.pad_to or 1) > 1 else 0
    counts = {"new": rows.started, "moved": rows.moved, "restored": rows.restored, "dropped": rows.lost}
    numbers = {fate: len(ids) for fate, ids in counts.items()} | {"spare": spare}
    fates = ", ".join(f"{number:,} {fate}" for fate, number in numbers.items() if number > 0)
    return f"The model {sizes} rows{f': {fates}' if fates else ''}."


def loss_questions(plans: Iterable[RowPlan]) -> list[str]:
    """Once for plans that drop the same tokens' rows, and none for those that drop no learnt row."""
    dropped = dict.fromkeys(quote_some(rows.lost.values()) for rows in plans if rows.lost)
    return [
        f"This drops the learnt rows of {tokens} from the weights. "
        "A copy is kept aside, and Restore previous version in the window brings them back."
        for tokens in dropped
    ]


def side_effects(plan: ModelPlan, is_written: bool) -> Iterator[str]:
    """Every file is named, since each may be one that the user meant to ship."""
    yield from _about_base(plan, is_written)
    pickles = [
        part.files.path_of(each.entry)
        for part in plan.all_parts
        for each in part.weights.checkpoints
        if each.is_pickled
    ]
    if plan.in_place:
        pickles = [name for name in pickles if name in plan.stale]
    if pickles:
        yield f"Read without running anything, and written as safetensors: {', '.join(pickles)}."
    block, is_padded = plan.rows.block, plan.rows.options.pad_to not in (None, 1)
    if (wanted := plan.rows.wanted) and wanted != plan.rows.after:
        yield f"The other model has {wanted:,} rows, so this one can neither draft for it nor be averaged with it."
    elif block >= _USEFUL_BLOCK and plan.rows.after % block and not (is_padded or wanted):
        yield f"The rows were a multiple of {block}, as some servers need. Rounding up to {block} keeps that."
    left_out = plan.left_out
    by_reason = {why: ", ".join(name for name in left_out if left_out[name] == why) for why in LeftOut}
    if not plan.in_place:
        yield from (f"Left out, as {why.value}: {files}." for why, files in by_reason.items() if files)
    unread = [files.path_of(name) for files in plan.files for name in files.unread]
    if unread and (plan.changed or not plan.in_place):
        fate = "Left" if plan.in_place else "Copied"
        yield f"{fate} unread, so any token table in them keeps its old rows: {', '.join(unread)}."
    yield from _about_stale_files(plan, is_written)


def _about_stale_files(plan: ModelPlan, is_written: bool) -> Iterator[str]:
    stale = list(plan.stale)
    if base := plan.shared_base:
        stale += (str(base.weights.folder / name) for name in base.files.stale)
    if stale:
        originals = tuple(name for part in plan.all_parts for name in part.weights.file_names)
        has_others = not all(name.endswith(originals) for name in stale)
        yield (
            f"{'Set' if is_written else 'Will be set'} aside with the ending {STALE}, since a loader would take their "
            f"old rows: {', '.join(stale)}."
        ) + " Convert any model for another runtime again, and start an optimizer anew." * has_others


def _about_base(plan: ModelPlan, is_written: bool) -> Iterator[str]:
    adapter, base = plan.parts[0], plan.base
    if plan.shared_base and base:
        verb = "was" if is_written else "will be"
        yield (
            f"The base model in {base.weights.folder} {verb} changed too. Those of its other adapters that have "
            "tokenizer files of their own need the same edits."
        )
    elif base and not plan.in_place:
        yield (
            f"The base model, {_where(base.unsaved.source)}, stays as it is. The adapter gets a copy of its own in "
            f"the subfolder {base.files.folder}, and names that by its full path."
        )
    elif plan.lacks_base and (adapter.rows or plan.unsaved.id_map):
        named, rows = base_name(plan.snapshot), adapter.rows.after if adapter.rows else f"at least {plan.snapshot.size}"
        yield (
            f"This adapter's base model{f', {named},' if named else ''} was not found, so it cannot follow. "
            f"Name where it is, or resize it to {rows} rows before you load the adapter."
        )
    elif (of_base := adapter.weights.of_base) and adapter.rows and not base and adapter.rows.after != of_base.rows:
        yield f"As before, resize the base model to load this adapter. It now needs {adapter.rows.after:,} rows."


def _where(base: Source) -> str:
    return base.name if base.read_only else base.address


def rows_sentences(plan: ModelPlan) -> list[str]:
    """One for each part that has rows, or just one if they are alike."""
    parts = [part for part in plan.all_parts if part.weights.part.tables or part.weights.is_unread]
    if len(said := dict.fromkeys(rows_sentence(part.rows) for part in parts)) < 2 and not plan.base:
        return [text.replace("The model", "Each model") if len(parts) > 1 else text for text in said]
    return [rows_sentence(part.rows).replace("The model", _subject(part, plan)) for part in parts]


def _subject(part: PartPlan, plan: ModelPlan) -> str:
    return "The base model" if part is plan.base else part.files.folder or ("The adapter" if plan.base else "The model")


def space_sentence(plan: ModelPlan) -> str:
    size = size_text(plan.size + (0 if plan.in_place else sum(map(len, plan.snapshot.stored_contents().values()))))
    if base := plan.shared_base:
        return f"It needs {size_text(plan.size + base.files.size)} free meanwhile."
    if plan.in_place:
        return f"It writes {some(plan.changed)}, and needs {size} free meanwhile." if plan.changed else ""
    if not plan.download_size:
        return f"It needs {size} on disk."
    return f"It downloads {size_text(plan.download_size)} from the Hub into your cache, and needs {size} more."


@dataclass(frozen=True)
class ModelReport:
    """Of a save with the model, or of its dry run."""

    plan: ModelPlan
    # By the name of each part.
    new_rows: Mapping[str, NewRows] = field(default_factory=dict)
    is_written: bool = False

    @property
    def proof(self) -> str:
        if not (self.plan.written or self.plan.shared_base):
            return "The weights need no change."
        if not self.is_written and any(part.weights.is_unread for part in self.plan.all_parts):
            return f"The weights are pickled, so they are read only once downloaded. {space_sentence(self.plan)}"
        if not self.is_written:
            return f"Of the weights only the headers were read. {space_sentence(self.plan)}"
        compared = ", and the kept rows are identical" if self.plan.changed or self.plan.shared_base else ""
        return f"The safetensors library read the weights{compared}. The model itself was not run."

    @property
    def changed_elsewhere(self) -> list[str]:
        """The full paths of a shared base's files that change."""
        base, opened = self.plan.shared_base, self.plan.parts[0].weights.base
        if not (base and opened):
            return []
        changed = [*changed_files(opened.snapshot, base.fitted.snapshot), *base.files.changed]
        return [str(base.weights.folder / name) for name in changed]

    @property
    def table_lines(self) -> list[str]:
        return [
            f"{table.tensor.name} ({table.tensor.dtype}, in {table.file}): {table.rows:,} → {rows:,} rows"
            for table, rows in self.plan.tables
        ]

    @property
    def advice(self) -> list[str]:
        plan, rows = self.plan, self.plan.rows
        lines = rows_sentences(plan)
        trained = (row for each in self._shown.donated if each and each.share_a_base for row in each.rows)
        if untrained := rows.started.keys() - trained:
            lines.append(
                f"{count(len(untrained), 'new row')}, {id_phrase(untrained)}, still "
                f"{'needs' if len(untrained) == 1 else 'need'} training: until then the model is worse at any "
                f"text that uses {'it' if len(untrained) == 1 else 'them'}. {self._starts}"
            )
        elif rows.started:
            lines.append(self._starts)
        return [*lines, *side_effects(plan, self.is_written)]

    @property
    def _starts(self) -> str:
        rows, found = self.plan.rows, self._shown
        parts, left = [], dict(rows.started)
        for (donor, asked), read in zip(rows.donated, found.donated or [None] * len(rows.donated), strict=True):
            if ids := read.rows if read else asked:
                how = "" if read is None else _TAKEN if read.share_a_base else _MAPPED
                parts.append(f"{len(ids):,} from the rows of {donor.label}{how}")
                left = {row: left[row] for row in sorted(left.keys() - ids)}
        chosen = [name for name in left.values() if name in rows.options.like]
        without = [name for row, name in left.items() if row in rows.texts and row not in found.pieces]
        parts += [f"{quote_some(chosen)} from the text that you gave"] if chosen else []
        parts += [f"{quote_some(without)} from the table's mean, for want of pieces with rows"] if without else []
        unknown = self._only_unknown
        advice = "a text of your own would be a better start"
        parts += [f"{quote_some(unknown)} from the unknown token, so {advice}"] if unknown else []
        if len(chosen) + len(without) + len(unknown) < len(left):
            parts.append(f"{'the rest ' if parts else ''}from {_STARTS[rows.options.init]}")
        return f"Started {'; '.join(parts)}."

    @property
    def _shown(self) -> NewRows:
        return self.new_rows.get(self.plan.shown.name, NewRows())

    @property
    def _only_unknown(self) -> list[str]:
        """Those whose text the old tokenizer could not spell at all."""
        old, rows, pieces = self.plan.shown.weights.tokenizer, self.plan.rows, self._shown.pieces
        unknown, space = old.id_of(old.roles.get("unk_token", "")), old.id_of("▁")
        found = (rows.started[row] for row, ids in pieces.items() if set(ids) - {space} == {unknown})
        return [name for name in found if name not in rows.options.like]

    def as_dict(self) -> Json:
        plan, rows = self.plan, self.plan.rows
        return {
            "tables": [table_json(table) | {"rows": after} for table, after in plan.tables],
            "rows_before": rows.before,
            "rows_after": rows.after,
            "new": list(rows.started),
            "dropped": list(rows.lost.values()),
            "bytes": plan.size,
            "left_out": [] if plan.in_place else list(plan.left_out),
            "stale": list(plan.stale),
            **({"base": base_name(plan.snapshot)} if plan.base else {}),
        }
