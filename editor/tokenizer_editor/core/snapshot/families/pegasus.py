"""Pegasus puts `offset` markers in front of its SentencePiece pieces."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...errors import RefusedError
from ...formats.sentencepiece_model import SentencePieceFile
from ...phrases import quote
from ...schema.token import make_token
from .base import Family, Recount, count_setting, newly_special, without
from .view import V, View

_UNKNOWN = re.compile(r"<unk_(\d{1,12})>")


class Pegasus(Family):
    classes = "PegasusTokenizer"
    layout_is_known = computes_ids = always_ends = True
    count_key, count_moves_ids = "offset", True
    own_layout = "Pegasus has its <unk_N> markers in front of the pieces, so their number shifts every piece."

    def recount(self, snapshot: View, count: int) -> Recount:
        """By the ids, since a marker may have been given a name of its own."""
        if count < 2:
            raise RefusedError("offset must be at least 2, for the two mask tokens.")
        unknown = snapshot.id_of(snapshot.roles.get("unk_token", "")) or 0
        now = unknown - 2 if unknown > 2 else self.stated_count(snapshot.settings)
        block = [snapshot.name_of(n + 2) or f"<unk_{n}>" for n in range(2, now)]
        if named := next((name for name in block[count - 2 :] if not _UNKNOWN.fullmatch(name)), None):
            raise RefusedError(f"{quote(named)} is id {snapshot.id_of(named)}, which that offset would take away.")
        return Recount([*block[: count - 2], *(f"<unk_{n}>" for n in range(now, count))], block[count - 2 :])

    def own_order(self, names: Sequence[str], recount: Recount) -> list[str]:
        others = without(names, recount.wanted)
        return others[:4] + recount.wanted + others[4:]

    def fixed_by_slow_class(self, after: View, moved: Iterable[str]) -> str | None:
        if not after.files_of(SentencePieceFile):
            return None
        roles = {**self.default_roles, **after.written_roles}
        front = self.lay_out([roles["pad_token"] or "", roles["eos_token"] or ""], after.settings, roles)
        places = {name: place for place, name in enumerate(front)}
        return next((name for name in moved if name in places and places[name] != after.id_of(name)), None)

    def _unknowns(self, config: Mapping[str, Any]) -> list[str]:
        return [f"<unk_{n}>" for n in range(2, self.stated_count(config))]

    def generated_list(self, config: Mapping[str, Any]) -> list[str]:
        sentence = config.get("mask_token_sent", "<mask_1>")
        return [*([sentence] if isinstance(sentence, str) else []), *self._unknowns(config)]

    def lay_out(self, pieces: list[str], config: Mapping[str, Any], roles: Mapping[str, str | None]) -> list[str]:
        masks = [name for role in ("mask_token_sent", "mask_token") if (name := roles.get(role))]
        return pieces[:2] + masks + self._unknowns(config) + pieces[2:]

    def adding_moves_ids(self, contents: Iterable[str]) -> bool:
        return True  # No computed id moves, but transformers 4 loses the addition.

    def listed_twice(self, snapshot: View) -> str | None:
        """The name that transformers 4 would list twice, and raise on, when it pads the list to `offset`."""
        if snapshot.written_list is None:
            return None
        sentence = snapshot.roles.get("mask_token_sent")
        listed = {*snapshot.written_list, *([sentence] if sentence else [])}
        padding = (f"<unk_{n}>" for n in range(len(listed), self.stated_count(snapshot.settings) - 1))
        return next((name for name in padding if name in listed), None)

    def roles_move_ids(self, snapshot: View) -> bool:
        """With another pad, eos or unk, transformers 4 converts the model anew. Whether that moves ids."""
        roles = {**self.default_roles, **snapshot.written_roles}
        fixed = [roles.get(role) for role in ("pad_token", "eos_token", "unk_token")]
        if fixed == ["<pad>", "</s>", "<unk>"]:
            return False
        if [snapshot.id_of(name or "") for name in fixed] != [0, 1, self.stated_count(snapshot.settings) + 2]:
            return True
        models = snapshot.files_of(SentencePieceFile)
        laid_out = self.lay_out(models[0].pieces, snapshot.settings, roles) if models else []
        plain = make_token(0, "", {"special": True}).flag_values
        # The conversion knows nothing of appended tokens, or of flags.
        loses = any(token.id >= len(laid_out) or token.flag_values != plain for token in snapshot.table.tokens)
        return snapshot.tokenizer is not None and (loses or laid_out != list(snapshot.base_ids))

    def restore_rules(self, before: V, after: V) -> V:
        # Only markers in their home position, id N + 2, belong to the block that `offset` measures.
        fresh = [name for name in newly_special(before, after, _UNKNOWN) if after.id_of(name) == int(name[5:-1]) + 2]
        listed = after.listed + fresh
        old, new = before.roles.get("mask_token_sent"), after.roles.get("mask_token_sent")
        if new and new not in listed and (fresh or new != old):
            listed = [new, *(name for name in listed if name != old)]
        if listed != after.listed:
            after = after.with_listed(listed)
        offset = max((int(name[5:-1]) + 1 for name in fresh), default=0)
        if offset > count_setting(after.settings, "offset", 0):
            after = after.with_setting("offset", offset)
        if self.roles_move_ids(after) and not self.roles_move_ids(before):
            raise RefusedError(
                "With another pad, eos or unk token, transformers 4 rebuilds a Pegasus vocabulary from spiece.model, "
                "which would fail or move ids here. Change the class to PreTrainedTokenizerFast first."
            )
        if (twice := self.listed_twice(after)) and not self.listed_twice(before):
            raise RefusedError(
                f"Pegasus keeps offset − 1 special tokens in its list; with fewer, transformers 4 adds {quote(twice)} "
                "a second time and fails. Rename the token instead."
            )
        return after
