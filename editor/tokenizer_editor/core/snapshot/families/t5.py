"""T5 counts its sentinels in `extra_ids`, and numbers them down from the end of the vocabulary."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...formats.sentencepiece_model import SentencePieceFile
from ...notes import add_note
from ...values import ABSENT
from .base import Family, Recount, newly_special, without
from .view import V, View

_SENTINEL = "<extra_id_"
_NUMBERED_SENTINEL = re.compile(r"<extra_id_(\d{1,12})>")


class WithSentinels(Family):
    count_key = "extra_ids"

    def sentinels_in(self, contents: Iterable[str]) -> list[str]:
        return [content for content in contents if _SENTINEL in content]

    def generated_list(self, config: Mapping[str, Any]) -> list[str]:
        return [f"{_SENTINEL}{n}>" for n in range(self.stated_count(config))]

    def recount(self, snapshot: View, count: int) -> Recount:
        wanted = self.generated_list({"extra_ids": count})
        present = filter(_NUMBERED_SENTINEL.fullmatch, dict.fromkeys([*snapshot.table.by_content, *snapshot.listed]))
        return Recount(wanted, without(present, wanted))

    def _with_sentinels_counted(self, before: V, after: V) -> V:
        listed = after.listed + newly_special(before, after, _NUMBERED_SENTINEL)
        if self.sentinels_in(listed) == self.sentinels_in(before.listed):
            return after
        numbers = {name: int(match[1]) for name in listed if (match := _NUMBERED_SENTINEL.fullmatch(name))}
        ascending = iter(sorted(numbers, key=numbers.__getitem__))
        after = after.with_listed([next(ascending) if name in numbers else name for name in dict.fromkeys(listed)])
        return after.with_setting("extra_ids", len(self.sentinels_in(after.listed)))


class ByT5(WithSentinels):
    """Its sentinels count up from the last byte. It saves 0 for `extra_ids`, which then goes by the list."""

    classes = "ByT5Tokenizer"
    own_layout = "ByT5's own layout has the sentinels right after the bytes, from <extra_id_0> up."
    built_in_vocabulary = ("<pad>", "</s>", "<unk>", *map(chr, range(256)))

    def recount(self, snapshot: View, count: int) -> Recount:
        is_by_list = count == self.stated_count(snapshot.settings) == 0
        return Recount(self.sentinels_in(snapshot.listed), []) if is_by_list else super().recount(snapshot, count)

    def own_order(self, names: Sequence[str], recount: Recount) -> list[str]:
        others, first = without(names, recount.wanted), len(self.built_in_vocabulary)
        return others[:first] + recount.wanted + others[first:]

    def restore_rules(self, before: V, after: V) -> V:
        return self._with_sentinels_counted(before, after) if self.stated_count(before.settings) else after


class T5(WithSentinels):
    classes = "M?T5Tokenizer"
    layout_is_known = computes_ids = always_ends = prefix_space_reconverts = True
    own_layout = (
        "T5's own layout has <extra_id_0> last, and the others before it. Span-corruption code relies on that, since "
        "it counts down from the vocabulary's end."
    )

    def own_order(self, names: Sequence[str], recount: Recount) -> list[str]:
        return without(names, recount.wanted) + recount.wanted[::-1]

    def lay_out(self, pieces: list[str], config: Mapping[str, Any], roles: Mapping[str, str | None]) -> list[str]:
        return pieces + self.generated_list(config)[::-1]

    def adding_moves_ids(self, contents: Iterable[str]) -> bool:
        return bool(self.sentinels_in(contents))

    def role_moves_ids(self, role: str) -> bool:
        return role == "eos_token"

    def _conversion_harm(self, snapshot: View, model: SentencePieceFile) -> str | None:
        converted = list(enumerate(self.generated_list(snapshot.settings)[::-1], len(model.pieces)))
        fits = snapshot.vocabulary and snapshot.vocabulary.size == len(model.pieces) + len(converted)
        if fits and all(snapshot.id_of(name) == index for index, name in converted):
            return None
        return "which gives the sentinels other ids than tokenizer.json"

    def restore_rules(self, before: V, after: V) -> V:
        after = self._with_sentinels_counted(before, after)
        if self.prefix_space_harm(after) and not self.prefix_space_harm(before):
            after = after.with_setting("add_prefix_space", ABSENT)
            add_note(
                "add_prefix_space was removed from tokenizer_config.json: with it, transformers 4 rebuilds the "
                "vocabulary from the SentencePiece model and moves the sentinels. tokenizer.json holds that setting."
            )
        return after
