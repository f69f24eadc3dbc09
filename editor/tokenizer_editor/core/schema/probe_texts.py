"""Texts on which a step of a pipeline acts, so that a loader which leaves that step out gives other ids."""

import re
from collections.abc import Iterator

from ..values import Json
from .stages import CUTTING_STAGES, steps_of

# Whitespace, digits, case and scripts: where classes part from tokenizer.json.
VARIED_TEXTS = (
    "Hello, World! It's 2024.",
    "Café naïve Zürich",
    "Dear Ann,\n\nthank you.\tBen",
    "def f(x):\n    return x ** 2",
    "Price:   45 euros",
    " Spaces at both ends ",
    "你好, мир 🙂",
)
_COMPOSED = "Cafe\u0301 café \u212b"
_COMPATIBLE = "\ufb01ne \uff21\u2460 x\u00b2"
_INVISIBLE = "a\u200bb\u00a0c\x07d"
_BY_TYPE = {
    **dict.fromkeys(("NFC", "NFD", "StripAccents"), (_COMPOSED,)),
    **dict.fromkeys(("NFKC", "NFKD", "Precompiled"), (_COMPOSED, _COMPATIBLE)),
    **dict.fromkeys(("Nmt", "BertNormalizer"), (_INVISIBLE,)),
    "Digits": ("a1 10 100 2000 1234567",),
    "Punctuation": ("a...b?! (c), ->",),
    "UnicodeScripts": ("abcмир你好",),
}
_MOST_TEXTS, _MOST_REPEATS = 200, 64

_ESCAPE = r"\\(?:[pPx]\{[^}]*\}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)"
_ATOM = re.compile(
    rf"(?P<atom>\(\?(?:<?[=!]|<\w+>|[\w-]*:?)|\[(?:{_ESCAPE}|[^\]\\])*\]|{_ESCAPE}|.)"
    r"(?:[?*+]|\{(?P<least>\d{0,6}),?\d*\})?[?+]?",
    re.DOTALL,
)
_CLASSES = {"s": " ", "d": "1", "pN": "1", "pP": "!", "pS": "+", "pZ": " ", "pM": "\u0301", "pH": "你", "W": "!"}
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", **dict.fromkeys("bBAzZ", ""), **_CLASSES}


def _character(atom: str) -> str:
    """One that an escape, a class or a plain character matches."""
    if atom.startswith("[") and len(atom) > 1:
        first = re.match(rf"{_ESCAPE}|.", atom[1:], re.DOTALL)
        return "~" if first is None or first[0] == "^" else _character(first[0]) if len(first[0]) > 1 else first[0]
    if len(atom) == 1:
        return {"^": "", "$": "", ".": "a"}.get(atom, atom)
    name = re.sub(r"(?<=.)[{}]", "", atom[1:])
    if re.fullmatch(r"[xu][0-9a-fA-F]{1,5}", name):
        return chr(int(name[1:], 16)).encode(errors="replace").decode()
    return _ESCAPED.get(name[:2], "a" if name[0].isalnum() else name)


def regex_examples(pattern: str) -> list[str]:
    """A likely match for each alternative. Python's `re` cannot read these patterns, and a miss does no harm."""
    groups = [("", [""])]
    for match in _ATOM.finditer(pattern):
        atom, times = match["atom"], min(int(match["least"] or 1), _MOST_REPEATS)
        if atom.startswith("("):
            groups.append((atom, [""]))
        elif atom == "|":
            groups[-1][1].append("")
        elif atom == ")" and len(groups) > 1:
            opening, alternatives = groups.pop()
            if not opening.endswith(("=", "!")):
                groups[-1][1][-1] += alternatives[0][:_MOST_REPEATS] * max(times, 1)
        else:
            groups[-1][1][-1] += _character(atom) * max(times, 1)
    return groups[0][1]


def _matches(step: Json) -> list[str]:
    pattern = step["pattern"] if isinstance(step.get("pattern"), dict) else {}
    regex = pattern.get("Regex")
    found = (pattern.get("String"), step.get("delimiter"), *regex_examples(regex if type(regex) is str else ""))
    return [each for each in found if each and isinstance(each, str)]


def _texts_for(step: Json) -> Iterator[str]:
    yield from _BY_TYPE.get(str(step.get("type")), ())
    for found in _matches(step):
        yield from (f"a{found}b", found * 2)


def probe_texts(*pipelines: Json) -> list[str]:
    """The varied texts, and those for the steps that cut text in any of these pipelines."""
    steps = (
        step for pipeline in pipelines for stage in CUTTING_STAGES for step in steps_of(stage, pipeline.get(stage))
    )
    return list(dict.fromkeys([*VARIED_TEXTS, *(text for step in steps for text in _texts_for(step))]))[:_MOST_TEXTS]


def near_misses(step: Json) -> list[str]:
    """Long texts that almost match its pattern, on which a regular expression that backtracks never ends."""
    starts = dict.fromkeys(start for found in _matches(step)[:_MOST_TEXTS] for start in (found, found[0], found[:-1]))
    return [start * _MOST_REPEATS + "\ue000" for start in (*starts, "a", "1", " ") if start] if starts else []
