"""The text that an entry stands for, whichever way its vocabulary marks spaces and bytes."""

import re
import unicodedata
from typing import NamedTuple, Self

from ..formats import names
from ..schema.vocabulary import MARKER, WORD_END, byte_of, byte_spelling, piece_bytes
from .snapshot import Snapshot

_HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f]")
_WORD = re.compile(rb" ?[^ ]+| +(?![^ ])")


def _stands_alone(text: str) -> bool:
    """BERT makes a word of each mark and Chinese character, with or without a space before it."""
    is_mark = len(text) == 1 and (unicodedata.category(text)[0] == "P" or (text.isascii() and not text.isalnum()))
    return is_mark or _HAN.fullmatch(text) is not None


class Spelling(NamedTuple):
    """Where it `drops_spaces`, a piece continues a word if it has the `prefix`, or ends one if it has the `suffix`."""

    is_byte_level: bool
    drops_spaces: bool
    prefix: str
    suffix: str

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        assert snapshot.vocabulary
        suffix = snapshot.tokenizer.model.get("end_of_word_suffix") if snapshot.tokenizer else None
        suffix = str(suffix or WORD_END * (f"a{WORD_END}" in snapshot.base_ids))
        prefix = snapshot.vocabulary.prefix or "##" * (snapshot.vocabulary.file == names.VOCAB_TXT)
        return cls(snapshot.is_byte_level, snapshot.keeps_no_spaces or bool(suffix), prefix, suffix)

    def __str__(self) -> str:
        if self.drops_spaces:
            return f"with “{mark}”" if (mark := self.suffix or self.prefix) else "of whole words"
        return "of bytes" if self.is_byte_level else "with “▁” for a space"

    def _bare(self, name: str) -> str:
        return name.removeprefix(self.prefix).removesuffix(self.suffix) or name

    def bare_text(self, name: str) -> bytes:
        """Without the marks that tell its place in a word."""
        return piece_bytes(self._bare(name), self.is_byte_level)

    def texts(self, name: str) -> tuple[bytes, ...]:
        """The likeliest first. A word's own piece stands for the space before it too, as it does in most text."""
        if not self.drops_spaces or MARKER.fullmatch(name):
            return (piece_bytes(name, self.is_byte_level),)
        bare, text = self._bare(name), self.bare_text(name)
        if not (name.endswith(self.suffix) if self.suffix else bare == name):
            return (text,)
        return (text, b" " + text) if _stands_alone(bare) else (b" " + text,)

    def is_makeshift(self, name: str) -> bool:
        """Whether text hardly ever reaches it while another entry has the same, as with <0x61> beside “a”."""
        if not self.drops_spaces:
            return byte_of(name) is not None
        bare = self._bare(name)
        return _stands_alone(bare) and (bare == name) == bool(self.suffix)

    def words(self, text: bytes) -> list[str]:
        """Each stretch of a text, spelt as one entry would be. Only bytes can spell a part of a character."""
        words = _WORD.findall(text)
        if not self.drops_spaces:
            return [self._letters(word).replace(" ", "▁") for word in words]
        marked = ((self._letters(word.strip()), word[:1].isspace()) for word in words)
        return [
            word + self.suffix if starts or _stands_alone(word) else self.prefix + word
            for word, starts in marked
            if word
        ]

    def _letters(self, text: bytes) -> str:
        return byte_spelling(text) if self.is_byte_level else text.decode(errors="ignore")

    def respelt(self, name: str, other: "Spelling") -> list[str]:
        """One of its entries, as the words of another vocabulary."""
        return [name] if other == self else other.words(self.texts(name)[0])


def texts_of(snapshot: Snapshot, spelling: Spelling, name: str) -> tuple[bytes, ...]:
    """Of an added token or a base entry."""
    return (name.encode(errors="replace"),) if name in snapshot.table.by_content else spelling.texts(name)
