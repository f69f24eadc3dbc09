"""A base vocabulary: the entries that the tokenizer's model holds, before any added token."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from operator import eq

from ..derived import cached

Merge = str | Sequence[str]
# How CLIP and others mark the last piece of a word.
WORD_END = "</w>"
_RESERVED = re.compile(
    r"""(?:▁(?=\[))?[<\[]\|?
    (?: unused | reserved(?:_special)?(?:_token)? | control | dummy | unk | placeholder | spare
      | special | extra | pad | extra_token | custom_token )
    [_-]?\d+ \|?[>\]] | madeupword\d+""",
    re.VERBOSE | re.IGNORECASE,
)
MARKER = re.compile(r"<[|｜][^\s<>]{1,60}[|｜]>|</?[A-Za-z][\w-]{0,60}>|\[/?[A-Z][A-Z0-9_]{1,60}\]")
_PARSED = re.compile(
    r"\W*(?:tool[_▁]?calls?(?:[_▁](?:begin|end|start))?|function[_▁]?calls?|think(?:ing)?|python_tag)\W*",
    re.IGNORECASE,
)


def is_parsed_marker(content: str) -> bool:
    """Whether a server looks for this tool-call or reasoning marker in decoded text."""
    return _PARSED.fullmatch(content) is not None


def is_reserved(content: str) -> bool:
    """Whether a name is one that model makers give to spare slots."""
    return _RESERVED.fullmatch(content) is not None


def merge_parts(merge: Merge) -> Sequence[str]:
    return merge.split(" ") if isinstance(merge, str) else merge


def joined(left: str, right: str, prefix: str) -> str:
    """What a merge makes. `prefix` marks an entry that continues a word."""
    return left + right[len(prefix) :]


def merge_names(merge: Merge, prefix: str) -> Sequence[str]:
    """Its two parts and its result."""
    parts = merge_parts(merge)
    return (*parts, joined(parts[0], parts[1], prefix)) if len(parts) == 2 else (" ".join(parts),)


class _Dense(Mapping[int, str]):
    """Names by id where the ids are 0, 1, 2…, in a fifth of a dictionary's memory. The collector skips a tuple."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names

    def __getitem__(self, index: int) -> str:
        if not 0 <= index < len(self._names):
            raise KeyError(index)
        return self._names[index]

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self._names)))

    def __len__(self) -> int:
        return len(self._names)


class Vocabulary:
    """Look-ups are built on first use: most commands never need them."""

    def __init__(
        self,
        kind: str,
        file: str,
        size: int,
        ids: Callable[[], Mapping[str, int]],
        merges: Sequence[Merge] = (),
        prefix: str = "",
        scores: Callable[[], Mapping[str, float]] = dict,
    ) -> None:
        self.kind = kind
        self.file = file
        self.size = size
        self.merges = merges
        self.prefix = prefix
        self._ids = ids
        self._scores = scores

    @classmethod
    def of_list(
        cls, kind: str, file: str, names: Sequence[str], scores: Callable[[], Mapping[str, float]] = dict
    ) -> "Vocabulary":
        return cls(kind, file, len(names), lambda: {name: index for index, name in enumerate(names)}, scores=scores)

    @cached
    def ids(self) -> Mapping[str, int]:
        return self._ids()

    @cached
    def scores(self) -> Mapping[str, float]:
        """Unigram has them, and so has any SentencePiece model."""
        return self._scores()

    @cached
    def names(self) -> Mapping[int, str]:
        if all(map(eq, self.ids.values(), range(len(self.ids)))):
            return _Dense(tuple(self.ids))
        return {index: name for name, index in self.ids.items()}

    @cached
    def reserved(self) -> list[str]:
        return [name for name in self.ids if (name[:1] in "<[m" or name[:2] == "▁[") and is_reserved(name)]

    @cached
    def markers(self) -> list[str]:
        """Entries that look like control tokens and are not spare slots."""
        return [n for n in self.ids if n[:1] in "<[" and MARKER.fullmatch(n) and not is_reserved(n)]

    @cached
    def holes(self) -> list[int]:
        if isinstance(self.names, _Dense):
            return list(range(len(self.names), self.size))
        return [index for index in range(self.size) if index not in self.names]

    @cached
    def orphaned_merges(self) -> list[tuple[int, str]]:
        """Each merge that needs an entry which is not there: its index, and that entry."""
        ids = self.ids
        return [(i, name) for i, names in self._merge_names() for name in names if name not in ids]

    def spelt_merges(self) -> list[str]:
        """As merges.txt has them, whichever way the file does."""
        return [merge if isinstance(merge, str) else " ".join(merge) for merge in self.merges]

    def merge_needing(self, contents: Collection[str]) -> tuple[Merge, str] | None:
        for index, names in self._merge_names():
            for name in names:
                if name in contents:
                    return self.merges[index], name
        return None

    def made_by_merges(self, contents: Collection[str]) -> set[str]:
        return {names[-1] for _, names in self._merge_names() if names[-1] in contents}

    def _merge_names(self) -> Iterator[tuple[int, Sequence[str]]]:
        return enumerate(merge_names(merge, self.prefix) for merge in self.merges)


def _byte_alphabet() -> dict[str, int]:
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    return {chr(byte): byte for byte in printable} | {chr(256 + i): byte for i, byte in enumerate(others)}


_BYTES = _byte_alphabet()
BYTE_LETTERS = "".join(_BYTES)
_LETTERS = {byte: letter for letter, byte in _BYTES.items()}
_BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")


def byte_of(piece: str) -> int | None:
    """The byte that a byte-fallback entry such as <0xE3> stands for."""
    match = _BYTE_PIECE.fullmatch(piece) if piece.startswith("<0x") else None
    return int(match[1], 16) if match else None


def byte_pieces(text: str) -> list[str]:
    return [f"<0x{byte:02X}>" for byte in text.encode()]


def byte_spelling(text: str | bytes) -> str:
    """As a byte-level vocabulary writes it."""
    return "".join(map(_LETTERS.__getitem__, text.encode(errors="replace") if isinstance(text, str) else text))


def piece_bytes(piece: str, byte_level: bool) -> bytes:
    """The UTF-8 that a vocabulary entry stands for."""
    if byte_level:
        try:
            return bytes(map(_BYTES.__getitem__, piece))
        except KeyError:
            return piece.encode()
    return piece.replace("▁", " ").encode() if (byte := byte_of(piece)) is None else bytes([byte])


def piece_text(piece: str, byte_level: bool) -> str:
    """The text that a vocabulary entry stands for. Part of a character reads as \\xNN."""
    return piece_bytes(piece, byte_level).decode(errors="backslashreplace")
