"""Where a text can be cut so that its parts, encoded apart, give the ids of the whole.

A cut lies before a space. It is safe where no stage of the pipeline, and no added token, reaches across it. A stage
that is not known here allows no cut.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from .loaded import LibraryTokenizer
from .stages import steps_of

# A stretch that follows a space is encoded after this word and a space.
ANCHOR = "a"
_APART = (("Punctuation", "Isolated"), ("Punctuation", "Contiguous"))
_LOCAL_NORMALIZERS = {
    *("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "BertNormalizer", "Precompiled", "Nmt"),
    *("Strip", "Prepend", "Replace"),
}
_RUNS_OF_SPACES = (" ", " {2,}", r"\s+", r"\s{2,}|[\n\r\t]")
_CONTRACTIONS = re.compile(r"\(\?i:(?:'[a-z]+\|?)+\)\??")
# A branch of the usual patterns: it takes a space only as its first character, or else takes only whitespace.
_BRANCH = re.compile(
    r"""(?: \ \? | \[\^(?:\\[rn]|\\p\{\w+\})+\]\? )?
    (?: (?: ['a-z] | \\p\{[LMN][a-z]?\} | \[(?:\\p\{[LMN][a-z]?\}|\\[rn]|/)+\] | \[\^\\s(?:\\p\{\w+\})*\] )
        (?: [*+] | \{1,\d\} )? )*
    | \\s\*\[\\r\\n\]\+? | \\s\+(?:\(\?!\\S\))?""",
    re.VERBOSE,
)


class Cuts(NamedTuple):
    """A space is a safe cut after one of the `endings`. `split` leaves those spaces out."""

    endings: set[str]
    split: Callable[[str], list[str]]


@cache
def _candidates() -> str:
    """Letters, digits and punctuation of the scripts that use spaces. None of them joins the character before it."""
    blocks = (range(0x21, 0x1100), range(0x1200, 0x2060), range(0xAC00, 0xD7A4))
    return "".join(chr(code) for block in blocks for code in block if unicodedata.category(chr(code))[0] in "LNPS")


def _is_local(step: dict[str, Any]) -> bool:
    if step["type"] != "Replace":
        return step["type"] in _LOCAL_NORMALIZERS
    ((kind, pattern),) = step["pattern"].items()
    if pattern in _RUNS_OF_SPACES:
        return step["content"] in (" ", "▁")
    return kind == "String" and not re.search(r"[\s▁]", pattern) and bool(pattern)


def _cuts_at(step: dict[str, Any], gap: str) -> bool:
    """Whether a pre-tokenizer ends a piece wherever a space follows other text. `gap` is the normalized space."""
    kind = step["type"]
    if kind == "Metaspace":
        return bool(step["split"]) and step["replacement"] == "▁"
    if kind == "Split":
        branches = _CONTRACTIONS.sub("", step["pattern"].get("Regex", "")).split("|")
        keeps_matches = step["behavior"] == "Isolated" or (step["behavior"], step["invert"]) == ("Removed", True)
        return gap == " " and keeps_matches and r"\s+" in branches and all(map(_BRANCH.fullmatch, branches))
    return gap == " " and (kind in ("Whitespace", "WhitespaceSplit", "BertPreTokenizer") or bool(step.get("use_regex")))


def _joining_characters(backend: Any, gap: str) -> set[str] | None:
    """Those that the model may join to a space after them. None stands for any."""
    for step in steps_of(backend, "pre_tokenizer"):
        if _cuts_at(step, gap):
            return set()
        if step["type"] == "Metaspace" and step["replacement"] == "▁":
            gap = "▁"
        elif not (step["type"] == "Digits" or (step["type"], step.get("behavior")) in _APART or _is_idle(step, gap)):
            return None
    # BPE over a whole text joins only what one of its entries holds.
    model = backend.model
    if gap != "▁" or type(model).__name__ != "BPE" or model.token_to_id("▁") is None:
        return None
    if model.ignore_merges or model.continuing_subword_prefix or model.end_of_word_suffix:
        return None
    names = [name for name in backend.get_vocab(False) if "▁" in name.lstrip("▁")]
    return None if any("<0x" in name for name in names) else set(re.findall("(.)(?=▁)", "\n".join(names)))


def _is_idle(step: dict[str, Any], gap: str) -> bool:
    """Gemma splits at spaces, of which its normalizer has left none."""
    return gap == "▁" and step.get("pattern") == {"String": " "} and not step["invert"]


def safe_cuts(loaded: LibraryTokenizer) -> Cuts | None:
    endings = _safe_endings(loaded) if loaded.backend else ""
    return Cuts(set(endings), re.compile(f" (?<=[{re.escape(endings)}] )").split) if ANCHOR in endings else None


def _safe_endings(loaded: LibraryTokenizer) -> str:
    backend = loaded.backend
    steps = steps_of(backend, "normalizer")
    normal = backend.normalizer.normalize_str if steps else str
    if getattr(backend.model, "dropout", None) or not all(map(_is_local, steps)):
        return ""
    gap = normal("a a")[-2:-1]
    if gap not in (" ", "▁") or (unsafe := _joining_characters(backend, gap)) is None:
        return ""
    for step in steps:
        unsafe.update(step["pattern"].get("String", "")[-1:] if step["type"] == "Replace" else "")
    # These two act on each stretch between added tokens, so what follows a token differs from what follows a word.
    starts_anew = any(step["type"] in ("Strip", "Prepend") for step in steps)
    for _, token in loaded.added_tokens():
        for content in {token.content, normal(token.content) if token.normalized else token.content}:
            if content.strip(" ▁") == ANCHOR or (content[:1] in (" ", "▁") and token.single_word):
                return ""
            unsafe.update(re.findall(r"(.)(?=[ ▁])", content), content[-1:] if token.rstrip or starts_anew else "")
            if token.rstrip and not content.strip(" ▁"):
                unsafe.update(" ▁")

    def is_safe(character: str) -> bool:
        last = normal(character)[-1:]
        return bool(last.strip(" ▁").strip()) and last not in unsafe and character not in unsafe

    return "".join(filter(is_safe, _candidates()))
