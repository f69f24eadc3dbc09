"""What every file in a folder can do."""

import hashlib
import json
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import ValidationError

from .. import limits
from ..derived import cached
from ..errors import UnreadableError
from ..schema.changes import Change
from ..schema.references import Reference, TokenQuery
from ..schema.token import AddedToken, make_token
from ..schema.vocabulary import Vocabulary
from ..values import Json
from .json_text import JsonText
from .json_values import with_path, with_present

_TYPE_NAMES = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "a whole number",
    bool: "true or false",
}


@dataclass(frozen=True)
class Facts:
    """What a file says beyond its tokens, roles and settings, in a form to compare. `lists` go by rank or by id.

    Where they go by id, `entries` has the entry that each item is about.
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    lists: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    entries: Sequence[str] = ()


class File:
    """An immutable file."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self._data = data

    @property
    def data(self) -> bytes:
        """The bytes that would be saved."""
        return self._data

    @property
    def readable(self) -> bytes:
        """What a diff and the Files tab show."""
        return self.data

    @property
    def templates(self) -> Mapping[str, str]:
        """The chat templates in this file, by name."""
        return {}

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        """Where it uses these tokens, by name or by id."""
        return iter(())

    def definitions(self, query: TokenQuery) -> Iterator[Reference]:
        """Where it gives them their ids. That may mean reading a whole vocabulary, so no edit asks."""
        return iter(())

    def _defining(self, query: TokenQuery, key: str, names: Container[str]) -> Iterator[Reference]:
        return (Reference(name, self.name, key, "defines") for name in query.names if name in names)

    def facts(self) -> Facts:
        return Facts()

    def facts_beside(self, other: Self) -> Facts:
        """For a comparison with `other`. It may leave out what the two share, where that is slow to list."""
        return self.facts()

    def apply(self, change: Change) -> Self:
        return self


class PiecesFile(File):
    """Entries with no ids of their own. Each class numbers them in its own way."""

    _laid_out: tuple[Hashable, Vocabulary] | None = None

    @cached
    def pieces(self) -> list[str]:
        raise NotImplementedError

    @property
    def kind(self) -> str:
        raise NotImplementedError

    def scores(self) -> Mapping[str, float]:
        return {}

    def vocabulary(self, key: Hashable, lay_out: Callable[[list[str]], list[str]]) -> Vocabulary:
        """The pieces in the order that a class gives them; `key` identifies that order."""
        if self._laid_out is None or self._laid_out[0] != key:
            self._laid_out = key, Vocabulary.of_list(self.kind, self.name, lay_out(self.pieces), self.scores)
        return self._laid_out[1]


class CarriedFile(File):
    """A file that some class needs, which travels with the folder unedited."""

    def facts(self) -> Facts:
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(self.data), dict):
                return Facts(value)
        return Facts({"sha256": hashlib.sha256(self.data).hexdigest()})


class BrokenFile(CarriedFile):
    """An optional file that could not be read. It is reported, and exported as it is."""

    def __init__(self, name: str, data: bytes, error: UnreadableError) -> None:
        super().__init__(name, data)
        self.error = error


class JsonFile(File):
    """A file that holds one JSON object."""

    def __init__(self, name: str, source: JsonText, value: Json, previous: Self | None = None) -> None:
        self.name = name
        self.source = source
        self.value = self.expect(value, dict, ())
        self.read(previous)

    @classmethod
    def of(cls, name: str, data: bytes, value: Any) -> Self:
        """From plain UTF-8 and the value that was parsed from it."""
        return cls(name, JsonText(data, value), value)

    @classmethod
    def create(cls, name: str, value: Json) -> Self:
        return cls.of(name, (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode(), value)

    @property
    def data(self) -> bytes:
        return self.source.render(self.value)

    def read(self, previous: Self | None) -> None:
        """Check the file's shape and derive what it says, reusing work done for its previous version."""

    def with_value(self, value: Json) -> Self:
        return self if value is self.value else type(self)(self.name, self.source, value, self)

    def with_key(self, path: Sequence[str | int], value: Any) -> Self:
        """Set a key at some depth, or delete it with ABSENT. Nothing else follows."""
        return self.with_value(with_path(self.value, path, value))

    def with_present(self, values: Mapping[str, Any]) -> Self:
        """Set those of the keys that the file already has."""
        return self.with_value(with_present(self.value, values))

    def error_at(self, path: Sequence[str | int], cause: str) -> UnreadableError:
        line = self.source.line_of(path) if self.value is self.source.value else None
        return UnreadableError(self.name, cause, line)

    def expect(self, value: Any, kind: type, path: Sequence[str | int]) -> Any:
        if type(value) is kind:
            return value
        if not path:
            raise UnreadableError(self.name, "wrong type: the file must hold a JSON object.", 1)
        found = json.dumps(value, ensure_ascii=False)[:40]
        raise self.error_at(path, f"wrong type: {_spell(path)} must be {_TYPE_NAMES[kind]}, not {found}.")

    def expect_few_enough(self, tokens: int) -> None:
        if tokens > limits.ADDED_TOKENS:
            raise UnreadableError(self.name, f"it has {tokens:,} added tokens; the limit is {limits.ADDED_TOKENS:,}.")

    def token_at(self, path: Sequence[str | int], token_id: Any, entry: Any) -> AddedToken:
        self.expect(entry, dict, path)
        try:
            return make_token(token_id, entry.get("content"), entry)
        except ValidationError as error:
            first = error.errors()[-1]
            # Positional arguments are reported by index.
            field = list(AddedToken.__dataclass_fields__)[int(first["loc"][0])]
            kind = "wrong type" if first["type"].endswith("_type") else "past the limit"
            where = (*path, field)
            raise self.error_at(where, f"{kind}: {_spell(where)}: {first['msg']}.") from None


def _spell(path: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")
