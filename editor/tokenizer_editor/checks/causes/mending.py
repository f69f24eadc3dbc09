"""Other values for a key at fault. Each counts only once the folder has loaded with it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...core.formats import names
from ...core.formats.json_paths import members
from ...core.formats.role_files import DECODER
from ...core.schema.roles import is_role_key
from ...core.values import ABSENT
from .respelling import may_be
from .search import Search
from .suspects import Changes, Suspect


class Mend(NamedTuple):
    """One that `loses_nothing` says what the old value meant, in a form that loads."""

    suspect: Suspect
    value: Any
    loses_nothing: bool


def _is_redundant(suspect: Suspect, value: Any) -> bool:
    """A role's or a listed token is special anyway. A null says nothing, unless it unsets a role or sizes a model."""
    if suspect.key == "special" and suspect.file in (names.CONFIG, names.SPECIALS):
        return value is True and suspect.paths[0][0] != DECODER
    return value is None and suspect.file != names.MODEL_CONFIG and not is_role_key(str(suspect.key))


def _with_members(search: Search, suspect: Suspect) -> Iterator[Suspect]:
    """A member that is required cannot be found by leaving it out."""
    yield suspect
    for key in members(suspect.value_in(search.snapshot)):
        yield from _with_members(search, suspect.inside(key))


def _as_switch(search: Search, suspect: Suspect, others: Changes) -> Mend | None:
    """For a null. It loses nothing if texts then get tokenizer.json's ids.

    Without that file it must be false, as older loaders took a null, and the class's default must agree.
    """
    tried = {value: search.attempt({**others, suspect: value}) for value in (False, True)}
    if not (working := [value for value, attempt in tried.items() if attempt.loads]):
        return None
    if suspect.file not in (names.CONFIG, names.SPECIALS):  # Ids say nothing of the others.
        return Mend(suspect, working[0], False)
    meant = search.ids_as_written or search.attempt({**others, suspect: ABSENT}).ids
    value = next((value for value in working if tried[value].ids == meant), working[0])
    return Mend(suspect, value, bool(meant) and tried[value].ids == meant and bool(search.ids_as_written or not value))


def mend_for(search: Search, culprit: Suspect, others: Changes) -> Mend:
    """`others` take care of the other culprits. Leaving it out is the last resort."""
    error = search.attempt(others).error or ""
    for suspect in _with_members(search, culprit):
        is_switch = suspect.value_in(search.snapshot) is None and may_be("bool", suspect.file, error)
        if is_switch and (mend := _as_switch(search, suspect, others)):
            return mend
        if (value := search.working_form(suspect, others)) is not ABSENT:
            return Mend(suspect, value, True)
    return deletion_of(search, culprit)


def deletion_of(search: Search, culprit: Suspect) -> Mend:
    return Mend(culprit, ABSENT, _is_redundant(culprit, culprit.value_in(search.snapshot)))
