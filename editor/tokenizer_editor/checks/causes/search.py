"""Narrowing a failure down, by loading the folder without its suspects."""

from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ...core.errors import UnreadableError
from ...core.values import ABSENT, same
from ...encoding.attempts import Attempts, OutOfAttemptsError
from ...encoding.loader import Loader
from ...encoding.worker.protocol import Attempt
from .respelling import respellings
from .suspects import Changes, Suspect, changed, inner_groups, left_out


class Search:
    """Its `culprits` are the fewest that it has shown to hold the fault, whenever it is cut short."""

    def __init__(self, loader: Loader, attempts: Attempts, error: str) -> None:
        self.loader, self.snapshot, self.attempts = loader, loader.snapshot, attempts
        self.culprits: list[Suspect] = []
        self.is_narrowed = False
        # What tokenizer.json alone makes of the texts, where that is known.
        self.ids_as_written: list[list[int]] = []
        self._tried: dict[object, Attempt] = {(loader.key, frozenset()): Attempt(error)}

    def attempt(self, changes: Changes, loader: Loader | None = None) -> Attempt:
        loader = loader or self.loader
        key = (loader.key, frozenset((suspect, repr(value)) for suspect, value in changes.items()))
        if key not in self._tried:
            try:
                self._tried[key] = self.attempts.load(loader, changed(self.snapshot, changes))
            except UnreadableError as error:
                self._tried[key] = Attempt(str(error))
        return self._tried[key]

    def working_form(self, suspect: Suspect, others: Changes) -> Any:
        """Another form of its value with which the folder loads, or ABSENT. `others` mend the other culprits."""
        value, error = suspect.value_in(self.snapshot), self.attempt(others).error or ""
        forms = (form for form in respellings(value, suspect.file, error) if not same(form, value))
        return next((form for form in forms if self.attempt({**others, suspect: form}).loads), ABSENT)

    def run(self, groups: Iterable[list[Suspect]], required: Iterable[Suspect]) -> None:
        """Those that are `required` may not be left out, so they are tried in other forms."""
        with suppress(OutOfAttemptsError):
            self.culprits = next((group for group in groups if self._loads_without(group)), [])
            self.culprits = self._fewest(self.culprits, [])
            self.is_narrowed = True
            for culprit in list(self.culprits):
                self._look_inside(culprit)
            if not self.culprits:
                self.culprits = next(([each] for each in required if self.working_form(each, {}) is not ABSENT), [])

    def _loads_without(self, suspects: list[Suspect]) -> bool:
        return self.attempt(left_out(suspects)).loads

    def _fewest(self, group: list[Suspect], others: list[Suspect]) -> list[Suspect]:
        """Of a group without which it loads. The last of the shortest start that has to go is one of them."""
        found: list[Suspect] = []

        def suffices(length: int) -> bool:
            return self._loads_without([*others, *found, *group[:length]])

        while group and not (found and suffices(0)):
            *group, last = group[: bisect_left(range(len(group)), True, lo=1, key=suffices)]
            found.insert(0, last)
        return found

    def _look_inside(self, culprit: Suspect) -> None:
        others = [each for each in self.culprits if each != culprit]
        groups = inner_groups(self.snapshot, culprit)
        if not groups or self.working_form(culprit, left_out(others)) is not ABSENT:
            return
        for group in groups:
            if self._loads_without([*others, *group]):
                inner = self._fewest(group, others)
                self.culprits = [*others, *inner]
                for each in inner:
                    self._look_inside(each)
                return
