"""How an operation's fields are given to its command and its Python method, and how a wrong one is named."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError

from ..core.errors import RefusedError


@dataclass(frozen=True)
class Positional:
    """Marks a field as a word of the command. `count` is argparse's `nargs`, and `read` turns it into a value."""

    metavar: str
    help: str | None = None
    count: Literal["?", "*", "+"] | None = None
    read: Callable[[str], Any] | None = None
    is_address: bool = False
    # What the Python method calls it, if that is not the field's name.
    keyword: str | None = None


@dataclass(frozen=True)
class Option:
    """Marks a field as an option of the command. One with no `metavar` is a switch. `name` is not the field's."""

    help: str
    metavar: str | None = None
    name: str | None = None
    read: Callable[[str], Any] = str
    repeats: bool = False
    is_address: bool = False
    # The Python method also takes it without its keyword.
    by_position: bool = False


class InvalidFieldError(RefusedError):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field, self.cause = field, cause


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        raise InvalidFieldError(name, str(error)) from None


def first_fault(error: ValidationError, key_of: Callable[[str], str]) -> InvalidFieldError:
    # Of a union's complaints, the one that got furthest is about what was meant.
    first = max((each for each in error.errors() if each["loc"][:1] == error.errors()[0]["loc"][:1]), key=_depth)
    name, *inner = first["loc"]
    field = key_of(str(name))
    place = "".join(f", item {part + 1}" for part in inner if isinstance(part, int))
    if first["type"] == "missing":
        return InvalidFieldError(f"{field}{place}", f"{inner[-1] if inner else 'this'} is missing.")
    if first["type"] == "extra_forbidden":
        return InvalidFieldError(f"{field}{place}", f"there is no such key{f' as {inner[-1]}' if inner else ''}.")
    expected = first["msg"].replace("Input should be a valid", "expected a").replace("Input should be", "expected")
    expected = expected.removeprefix("Value error, ")
    given = repr(first["input"])
    return InvalidFieldError(f"{field}{place}", f"{expected.replace('a integer', 'an integer')}, not {given[:60]}.")


def _depth(detail: Mapping[str, Any]) -> int:
    return len(detail["loc"])
