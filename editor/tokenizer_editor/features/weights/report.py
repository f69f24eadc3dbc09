"""What a save with the model does and leaves to do, in sentences and as JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ...core.phrases import count, id_phrase, quote_some, size_text
from ...core.values import Json
from ...storage.belongings import STALE, LeftOut
from .id_readers import base_model_of
from .model_plan import ModelPlan
from .parts import TokenTable
from .row_plan import RowPlan
from .streaming import Pieces

_USEFUL_BLOCK = 32
_STARTS = {"pieces": "the mean of each text's old pieces", "mean": "the table's mean", "zeros": "zeros"}


def table_json(table: TokenTable) -> Json:
    tensor = table.tensor
    return {"name": tensor.name, "file": table.file, "dtype": tensor.dtype, "shape": tensor.shape, "axis": table.axis}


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
    if plan.weights.is_adapter and plan.rows:
        base = base_model_of(plan.snapshot)
        yield (
            f"This is an adapter. Its base model{f', {base},' if base else ''} needs the same "
            f"{plan.rows.after:,} rows: make the same edits to it, and write it with the model too."
        )
    block, is_padded = plan.rows.block, plan.rows.options.pad_to not in (None, 1)
    if block >= _USEFUL_BLOCK and plan.rows.after % block and not is_padded:
        yield f"The rows were a multiple of {block}, as some servers need. Rounding up to {block} keeps that."
    by_reason = {why: ", ".join(name for name in plan.left_out if plan.left_out[name] == why) for why in LeftOut}
    if not plan.in_place:
        yield from (f"Left out, as {why.value}: {files}." for why, files in by_reason.items() if files)
    if plan.unread and (plan.changed or not plan.in_place):
        fate = "Left" if plan.in_place else "Copied"
        yield f"{fate} unread, so any token table in them keeps its old rows: {', '.join(plan.unread)}."
    if plan.stale:
        yield (
            f"{'Set' if is_written else 'Will be set'} aside with the ending {STALE}, since a loader would take their "
            f"old rows: {', '.join(plan.stale)}. Convert the model again, and start an optimizer anew."
        )


def space_sentence(plan: ModelPlan) -> str:
    size = size_text(plan.size + (0 if plan.in_place else sum(map(len, plan.snapshot.contents().values()))))
    if plan.in_place:
        return f"It rewrites {', '.join(plan.changed)}, and needs {size} free meanwhile." if plan.changed else ""
    if not plan.downloads:
        return f"It needs {size} on disk."
    return (
        f"It downloads {size_text(sum(plan.downloads.values()))} from the Hub into your cache, and needs {size} more."
    )


@dataclass(frozen=True)
class ModelReport:
    """Of a save with the model, or of its dry run."""

    plan: ModelPlan
    pieces: Pieces = field(default_factory=dict)
    is_written: bool = False

    @property
    def proof(self) -> str:
        if not self.plan.outputs:
            return "The weights need no change."
        if not self.is_written:
            return f"Of the weights only the headers were read. {space_sentence(self.plan)}"
        compared = ", and the kept rows are identical" if self.plan.changed else ""
        return f"The safetensors library read the weights{compared}. The model itself was not run."

    @property
    def table_lines(self) -> list[str]:
        return [
            f"{table.tensor.name} ({table.tensor.dtype}, in {table.file}): {table.rows:,} → {rows:,} rows"
            for table, rows in self.plan.tables
        ]

    @property
    def advice(self) -> list[str]:
        plan, rows = self.plan, self.plan.rows
        lines = [rows_sentence(rows)] if plan.weights.part.tables else []
        if rows.started:
            lines.append(
                f"{count(len(rows.started), 'new row')}, {id_phrase(rows.started)}, still "
                f"{'needs' if len(rows.started) == 1 else 'need'} training: until then the model is worse at any "
                f"text that uses {'it' if len(rows.started) == 1 else 'them'}. {self._starts}"
            )
        return [*lines, *side_effects(plan, self.is_written)]

    @property
    def _starts(self) -> str:
        rows = self.plan.rows
        chosen = [name for name in rows.started.values() if name in rows.options.like]
        without = [name for row, name in rows.started.items() if row in rows.texts and row not in self.pieces]
        parts = [f"{quote_some(chosen)} from the text that you gave"] if chosen else []
        parts += [f"{quote_some(without)} from the table's mean, for want of pieces with rows"] if without else []
        unknown = self._only_unknown
        advice = "a text of your own would be a better start"
        parts += [f"{quote_some(unknown)} from the unknown token, so {advice}"] if unknown else []
        if len(chosen) + len(without) + len(unknown) < len(rows.started):
            parts.append(f"{'the rest ' if parts else ''}from {_STARTS[rows.options.init]}")
        return f"Started {'; '.join(parts)}."

    @property
    def _only_unknown(self) -> list[str]:
        """Those whose text the old tokenizer could not spell at all."""
        old, rows = self.plan.weights.tokenizer, self.plan.rows
        unknown, space = old.id_of(old.roles.get("unk_token", "")), old.id_of("▁")
        found = (rows.started[row] for row, ids in self.pieces.items() if set(ids) - {space} == {unknown})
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
        }
