"""How a long job tells what it is doing."""

from typing import NamedTuple, Protocol

from .phrases import size_text


class Bytes(NamedTuple):
    """How far a copy or a download has come."""

    done: int
    total: int

    def __str__(self) -> str:
        return f"{size_text(self.done)} of {size_text(self.total)}"


class Progress(Protocol):
    def __call__(self, message: str, amount: Bytes | None = None, /) -> None: ...


def quietly(message: str, amount: Bytes | None = None) -> None:
    """The default way to report progress."""
