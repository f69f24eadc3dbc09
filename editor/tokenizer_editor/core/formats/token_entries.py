"""Changes to a list of token objects, shared by tokenizer.json and `added_tokens_decoder`."""

from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from ..schema.changes import Add, Change, Drop, Rename, SetFlags
from ..schema.token import FLAGS, AddedToken
from ..values import Json
from .json_values import with_key

TokenEntry = tuple[int, Json]
TOKENIZER_KEYS = ("id", "content", *FLAGS)


class Splice(NamedTuple):
    """`entries` replace those from `start` to `stop`, so that a small edit of a long list is quick."""

    start: int
    stop: int
    entries: list[TokenEntry]


def with_flags(entry: Json, flags: Json) -> Json:
    for flag, value in flags.items():
        entry = with_key(entry, flag, value)
    return entry


class TokenEntries:
    """A file's `objects`, and the `tokens` that were read from them. `keys` are those of a whole object."""

    def __init__(self, tokens: Sequence[AddedToken], objects: Sequence[Json], keys: Sequence[str]) -> None:
        self._tokens, self._objects = tokens, objects
        # New entries spell their keys in the order that the file already uses.
        self._keys = tuple(objects[0] if objects and set(objects[0]) == set(keys) else keys)
        # The objects that were made for new tokens, by identity, so that the file need not read them back.
        self.made: dict[int, AddedToken] = {}

    def splice_for(self, change: Change) -> Splice | None:
        """None if the change leaves every entry as it is."""
        match change:
            case Add(tokens, _, overwrite):
                return self._overwritten(tokens) if overwrite else self._added(tokens)
            case Drop(contents):
                return self._mapped(contents, lambda _: None)
            case Rename(names):
                return self._mapped(names, lambda entry: {**entry, "content": names[entry["content"]]})
            case SetFlags(contents, flags):
                values = dict(flags)
                return self._mapped(contents, lambda entry: with_flags(entry, values))
        return None

    def _entries(self, start: int, stop: int) -> list[TokenEntry]:
        return [(self._tokens[index].id, self._objects[index]) for index in range(start, stop)]

    def _fresh(self, token: AddedToken) -> Json:
        return {key: getattr(token, key) for key in self._keys}

    def _mapped(self, contents: Container[str], change: Callable[[Json], Json | None]) -> Splice | None:
        objects = self._objects
        concerned = [index for index, token in enumerate(self._tokens) if token.content in contents]
        updates = {index: new for index in concerned if (new := change(objects[index])) is not objects[index]}
        if not updates:
            return None
        start, stop = min(updates), max(updates) + 1
        entries = ((self._tokens[index].id, updates.get(index, objects[index])) for index in range(start, stop))
        return Splice(start, stop, [(token_id, entry) for token_id, entry in entries if entry is not None])

    def _overwritten(self, tokens: Sequence[AddedToken]) -> Splice | None:
        entries = self._entries(0, len(self._tokens))
        present = {entry["content"]: entry for entry in self._objects}
        contents, ids = {t.content for t in tokens}, {t.id for t in tokens}
        result = [(i, entry) for i, entry in entries if entry["content"] not in contents and i not in ids]
        for token in tokens:
            entry = self._fresh(token)
            result.append((token.id, with_flags(present.get(token.content, entry), entry)))
        result.sort(key=lambda entry: entry[0])
        unchanged = len(result) == len(entries) and all(
            a[0] == b[0] and a[1] is b[1] for a, b in zip(result, entries, strict=True)
        )
        return None if unchanged else Splice(0, len(entries), result)

    def _added(self, tokens: Sequence[AddedToken]) -> Splice | None:
        present, taken = {t.content for t in self._tokens}, {t.id for t in self._tokens}
        wanted = [t for t in tokens if t.content not in present and t.id not in taken]
        if not wanted:
            return None
        new = [(t.id, self._fresh(t)) for t in wanted]
        self.made = {id(entry): token for (_, entry), token in zip(new, wanted, strict=True)}
        new.sort(key=lambda entry: -entry[0])
        lowest, stop = new[-1][0], len(self._tokens)
        start = next((index for index, token in enumerate(self._tokens) if token.id > lowest), stop)
        # Merged by id without re-sorting: the order of what is there decides ids, so it is not ours to change.
        result = []
        for old in self._entries(start, stop):
            while new and new[-1][0] < old[0]:
                result.append(new.pop())
            result.append(old)
        return Splice(start, stop, result + new[::-1])
