"""Finding and renaming tokens that a regular expression spells out."""

import re
from collections.abc import Iterable, Mapping

_SPECIAL = frozenset(r"\.^$*+?{}[]|()")
# (?P<think>…) names a group, and no token.
_NO_GROUP = r"(?<!\(\?P)(?<!\(\?)"


def _spellings(name: str) -> str:
    """A pattern for each way to escape the name."""
    return "".join(
        re.escape(each) if each.isalnum() else r"\\" + "?" * (each not in _SPECIAL) + re.escape(each) for each in name
    )


def in_pattern(pattern: str, names: Iterable[str]) -> list[str]:
    """A word or a sign or two is too easily part of the syntax, so only markers and the like count."""
    plain = pattern.replace("\\", "")
    likely = (name for name in names if len(name) > 2 and not name[0].isalnum() and name.replace("\\", "") in plain)
    return [name for name in likely if name.strip() and re.search(_NO_GROUP + _spellings(name), pattern)]


def rename_in_pattern(pattern: str, names: Mapping[str, str]) -> str:
    if not (found := sorted(in_pattern(pattern, names), key=len, reverse=True)):
        return pattern

    def escaped(match: re.Match[str]) -> str:
        return "".join("\\" * (each in _SPECIAL) + each for each in names[found[(match.lastindex or 1) - 1]])

    return re.sub(_NO_GROUP + "(?:" + "|".join(f"({_spellings(name)})" for name in found) + ")", escaped, pattern)
