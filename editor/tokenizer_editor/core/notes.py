"""What an edit tells the user of its side effects. Notes belong to the edit's result, and never to a snapshot."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Note(NamedTuple):
    """Something that an edit did. A routine note says what the window's tables show anyway."""

    text: str
    is_routine: bool = False


_collected: ContextVar[list[Note]] = ContextVar("notes")


def add_note(text: str, is_routine: bool = False) -> None:
    """Add to the notes of the edit that this thread is making. Outside an edit it does nothing."""
    _collected.get([]).append(Note(text, is_routine))


@contextmanager
def collecting_notes() -> Iterator[list[Note]]:
    """Keep the notes that are added inside, apart from those of any edit around it."""
    notes: list[Note] = []
    outer = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(outer)
