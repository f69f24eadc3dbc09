"""What a training run did to the rows of the tokens that were new when it started."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from ...checks.rules.meanings import MEDIA_ROLES
from ...core.errors import RefusedError
from ...core.phrases import count
from ...core.schema.vocabulary import is_reserved
from ...core.snapshot.generation import generates_text, served_stop_ids
from ...core.snapshot.snapshot import Snapshot
from ...core.values import consecutive
from ...encoding.context import Context
from ...operations.unsaved import Unsaved
from .at_hand import weights_at_hand
from .candidates import part_with_embeddings
from .effective_rows import EffectiveRows, Row, Side
from .row_starts import Starts, new_tokens, old_entry_pieces, old_pieces, precision
from .rows import Rows
from .stored_table import lengths
from .untrained import untrained_among
from .weights import Weights

_LONGEST_LIST, _MOST_SPARE = 64, 1024
# How many old rows are compared, and the cosine above which one is taken for the same row.
_SAMPLED, _ALIKE = 64, 0.5
# transformers 5 loads some tables, such as GPT-NeoX's head, under other names than their files have.
_RENAMED_IN_5 = {"embed_out": "lm_head", "output": "lm_head", "unembed": "lm_head", "tok_embeddings": "embed_tokens"}
_HEADLESS_TASKS = ("SEQ_CLS", "TOKEN_CLS", "QUESTION_ANS", "FEATURE_EXTRACTION")


class RetrainedStartError(RefusedError):
    """It may well be where training started, so its user must hear that nothing was checked."""


class Unmoved(NamedTuple):
    """The new tokens whose rows did not move in some `tables`, with their ids."""

    tables: str
    ids: Mapping[str, int]


@dataclass(frozen=True)
class Training:
    """`is_related` is false where the rows of the tokens that both models have are quite unlike.

    `cure` is the argument of peft's LoraConfig that trains the new rows, if any of them did not move.
    """

    new: Sequence[str]
    unmoved: Sequence[Unmoved]
    cure: str
    is_related: bool
    file: str

    @property
    def advice(self) -> str:
        return lora_advice(self.cure) if self.cure else ""

    @property
    def summary(self) -> str:
        if not self.new:
            return "No token was new at the start of training."
        left = len({name for each in self.unmoved for name in each.ids})
        return f"Training moved the rows of {len(self.new) - left:,} of {count(len(self.new), 'new token')}."


def spelt_ids(ids: Sequence[int]) -> str:
    """A Python list to paste, with ranges if it is long."""
    if len(ids) <= _LONGEST_LIST:
        return str(sorted(ids))
    runs = (str(first) if end == first + 1 else f"*range({first}, {end})" for first, end in consecutive(set(ids)))
    return f"[{', '.join(runs)}]"


def lora_option(model: EffectiveRows | None, ids: Sequence[int]) -> str:
    """The argument of LoraConfig that trains these rows alone. A tied head follows its embeddings."""
    is_untied = model and not model.is_tied
    tables = list(filter(None, map(model.base_table, get_args(Side)))) if model and is_untied else []
    listed = ", ".join(
        f"{json.dumps(_RENAMED_IN_5.get(table.module, table.module))}: {spelt_ids(ids)}" for table in tables
    )
    return f"trainable_token_indices={f'{{{listed}}}' if listed else spelt_ids(ids)}"


def lora_advice(option: str) -> str:
    return f"LoRA trains new rows only with {option} in its LoraConfig, or with the tables in modules_to_save."


def _is_same(now: Rows, was: Rows) -> bool:
    """Weight decay shrinks a row that gets no gradient, and saving may round it."""
    if now.shape != was.shape:
        return False
    old = was.astype(np.float64)
    scale, error = min(float(now @ old / (old @ old or 1)), 1), 2 * precision(now)
    scales = (1, scale) if scale > 0.5 else (1,)
    return any(bool((np.abs(now - each * old) <= error * np.abs(old) + 1e-7).all()) for each in scales)


def _has_update(now: Row, was: Row | None) -> bool:
    if now.update is None or not now.update.any():
        return False
    return was is None or was.update is None or not _is_same(now.update, was.update)


def never_trained(snapshot: Snapshot) -> set[str | None]:
    """Padding is masked, and the features of an image take its token's place."""
    pad = snapshot.roles.get("pad_token")
    is_stop = pad is not None and snapshot.id_of(pad) in served_stop_ids(snapshot)
    return {None if is_stop else pad, *map(snapshot.roles.get, MEDIA_ROLES)}


class _Comparison:
    def __init__(self, trained: Weights, start: Weights, context: Context) -> None:
        self._context, self._now, self._then = context, trained.tokenizer, start.tokenizer
        self.was = EffectiveRows(start)
        self.model = EffectiveRows(trained, part_with_embeddings(start))
        old, new = self.was.table("embedding"), self.model.table("embedding")
        if old is None or new is None:
            lacking = start if old is None else trained
            cause = lacking.why_no_base if lacking.is_adapter else "It has no embeddings that the editor knows."
            raise RefusedError(f"The rows of {lacking.folder.name} cannot be compared. {cause}")
        if old.width != new.width:
            raise RefusedError(
                f"Training did not start from that model: its rows have {old.width:,} values, and these {new.width:,}."
            )
        if Starts(old, self._then, context).is_of_new_vocabulary():
            raise RetrainedStartError(
                f"Training cannot be checked against {start.folder.name}, whose files do not tell which rows its new "
                "vocabulary brought. Use the model from before it was retrained."
            )
        part, skipped = part_with_embeddings(start), never_trained(self._now)
        # A token that was added in a padded table has a spare row, and no start of its own.
        added_rows = {each.content: each.id for each in self._then.table.tokens if each.id < (part.rows or 0)}
        started = new_tokens(part, context).union(untrained_among(part, dict(list(added_rows.items())[-_MOST_SPARE:])))
        self._old_ids = {
            name: index
            for name in (*self._now.base_ids, *self._now.table.by_content)
            if (index := self._then.id_of(name)) is not None and index < old.rows
        }
        self.new = {
            name: index
            for name in dict.fromkeys((*self._now.base_ids, *self._now.table.by_content))
            if (name in started or name not in self._old_ids) and name not in skipped and not is_reserved(name)
            if (index := self._now.id_of(name)) is not None
        }
        self.new = dict(sorted(self.new.items(), key=lambda item: item[1]))
        lacking_names, added = [name for name in self.new if name not in self._old_ids], self._now.table.by_content
        self._pieces = old_pieces(self._then, [name for name in lacking_names if name in added], context)
        entries = [name for name in lacking_names if name not in added]
        self._pieces |= old_entry_pieces(self._then, self._now, entries, context)

    @property
    def is_related(self) -> bool:
        names = [name for name in self._old_ids if name not in self.new]
        ids = [(self._now.id_of(name) or 0, self._old_ids[name]) for name in names[:: len(names) // _SAMPLED + 1]]
        now, then = (side.rows("embedding", [pair[n] for pair in ids]) for n, side in enumerate((self.model, self.was)))
        pairs = [(now[new].values, then[old].values) for new, old in ids if new in now and old in then]
        return 2 * sum(bool(a @ b >= _ALIKE * lengths(a) * lengths(b)) for a, b in pairs) > len(pairs)

    def unmoved(self, side: Side) -> dict[str, int]:
        now = self.model.rows(side, list(self.new.values()))
        # A token that the start lacks may have taken over the row of a slot, or of no token.
        places = {name: self._old_ids.get(name, index) for name, index in self.new.items()}
        then, found, unknown = self.was.rows(side, list(places.values())), set(), {}
        for name, index in self.new.items():
            row, old = now.get(index), then.get(places[name])
            if row and _has_update(row, old):
                continue
            if row is None or (old and _is_same(row.values, old.values)):
                found.add(name)
            elif name not in self._old_ids:
                unknown[name] = row.values
        if unknown and (table := self.was.table(side)):
            starts, added = Starts(table, self._then, self._context, is_strict=True), self._now.table.by_content
            found |= starts.of_tokens({name: row for name, row in unknown.items() if name in added}, self._pieces)
            entries = ((name, row) for name, row in unknown.items() if name not in added)
            found |= {n for n, row in entries if starts.is_entry_start(self._now, n, row, self._pieces.get(n, ()))}
        return {name: index for name, index in self.new.items() if name in found}

    def findings(self) -> list[Unmoved]:
        model, embeddings = self.model, self.unmoved("embedding")
        has_head = generates_text(self._now) and model.config.get("task_type") not in _HEADLESS_TASKS
        is_one_table = model.is_tied and not model.has_adapter
        head = {} if not has_head else embeddings if is_one_table else self.unmoved("head")
        groups = {
            "the embeddings and the head": {name: index for name, index in head.items() if name in embeddings},
            "the embeddings": {name: index for name, index in embeddings.items() if name not in head},
            "the head": {name: index for name, index in head.items() if name not in embeddings},
        }
        return [Unmoved(tables, ids) for tables, ids in groups.items() if ids]


def compare_training(trained: Unsaved, start: Unsaved, context: Context) -> Training:
    """A token is new if the start lacks it, or if its row there is still a start. It reads the weights as saved."""
    weights = weights_at_hand(trained, context)
    comparison = _Comparison(weights, weights_at_hand(start, context), context)
    file = next((table.file for table in weights.part.tables), weights.files[0].name)
    unmoved = comparison.findings() if comparison.new else []
    cure = lora_option(comparison.model, list(comparison.new.values())) if unmoved else ""
    return Training(list(comparison.new), unmoved, cure, comparison.is_related, file)
