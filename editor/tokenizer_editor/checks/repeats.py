"""Listing a problem once, however many loaders and rules show it."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from ..core.phrases import in_a_row
from .problem import Problem, key_parts


def _identity(place: int, problem: Problem) -> Hashable:
    if not problem.loader:
        return place
    subject = key_parts(problem.key)[1:]
    return problem.rule, subject, problem.file, problem.tokens, problem.severity, problem.inherited


def _joined(alike: Sequence[Problem]) -> Problem:
    """Loaders that say the same share a sentence."""
    sayers: dict[tuple[str, str], list[str]] = {}
    for each in alike:
        start, found, end = each.message.partition(each.loader)
        sayers.setdefault((start, end), []).append(found)
    message = " ".join(start + in_a_row(labels) + end for (start, end), labels in sayers.items())
    fixes = {fix.title: fix for each in alike for fix in each.fixes}
    return replace(alike[0], message=message, fixes=tuple(fixes.values()), blocks=any(each.blocks for each in alike))


def once_each(problems: Iterable[Problem]) -> list[Problem]:
    """Only once they are known to be old or new, which each loader tells for itself."""
    groups: dict[Hashable, list[Problem]] = {}
    for place, problem in enumerate(problems):
        if not problem.is_foretold:
            groups.setdefault(_identity(place, problem), []).append(problem)
    return [alike[0] if len(alike) == 1 else _joined(alike) for alike in groups.values()]
