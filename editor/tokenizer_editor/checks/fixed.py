"""The step of the history that applying fixes leaves."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import InstanceOf

from ..core.notes import Note
from ..core.snapshot.snapshot import Snapshot
from ..operations.base import Applied
from ..operations.compound import Compound
from .problem import Problem


class Fixed(Compound):
    """The fixes that were worked out for one snapshot."""

    problems: Sequence[InstanceOf[Problem]]

    def apply(self, snapshot: Snapshot) -> Applied:
        applied = super().apply(snapshot)
        told = [
            Note(f"Fixed{' if the model is written' * fix.needs_model} [{problem.rule}]: {fix.title_for_commands}.")
            for problem in self.problems
            for fix in problem.fixes[:1]
        ]
        return replace(applied, notes=(*(told or [Note("There was nothing for those fixes to mend.")]), *applied.notes))
