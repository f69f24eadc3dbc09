"""Finding token names in a Jinja chat template, without running it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping

DEFAULT = "default"
STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TAG = re.compile(rf"\{{#.*?(?:#\}}|\Z)|\{{[{{%](?:{STRING}|.)*?(?:[%}}]\}}|\Z)", re.DOTALL)
_STRING = re.compile(STRING, re.DOTALL)


def _map_text(template: str, change: Callable[[str, str], str]) -> str:
    """Apply `change(text, quote)` to literal output and string constants, never to code."""
    parts, position = [], 0
    for tag in _TAG.finditer(template):
        parts.append(change(template[position : tag.start()], ""))
        parts.append(_STRING.sub(lambda m: m[0][0] + change(m[0][1:-1], m[0][0]) + m[0][0], tag[0]))
        position = tag.end()
    parts.append(change(template[position:], ""))
    return "".join(parts)


def _spelling(name: str, quote: str) -> str:
    if quote:
        return name.replace("\\", "\\\\").replace(quote, "\\" + quote).replace("\n", "\\n").replace("\r", "\\r")
    if re.search(r"\{[{%#]|\{\Z|\r|\A\s|\s\Z", name):
        return "{{ '" + _spelling(name, "'") + "' }}"
    return name


def _whole(name: str, quote: str) -> str:
    """A pattern for the name that does not match inside a longer word."""
    before = r"(?:(?<!\w)|(?<=\\[nt]))" if re.match(r"\w", name) else ""
    after = r"(?!\w)" if re.match(r"\w", name[-1]) else ""
    return before + re.escape(_spelling(name, quote) if quote else name) + after


def _renamer(source: str, names: Mapping[str, str], tokens: Iterable[str]) -> Callable[..., str] | None:
    """Replaces renamed tokens in a stretch of `source`, leaving alone the longer `tokens` that contain them."""
    # Whitespace in a template is layout, whichever token happens to spell it.
    present = [old for old in names if old.strip() and _may_hold(source, old)]
    if not present:
        return None
    longer = [name for name in tokens if name in source and any(old in name for old in present)]
    candidates = sorted({*present, *longer}, key=len, reverse=True)

    def change(text: str, quote: str, spelling: Callable[[str, str], str] = _spelling) -> str:
        if quote and text.isalpha():  # 'user' or 'content' names a role or a key
            return text

        def replace(match: re.Match[str]) -> str:
            name = candidates[(match.lastindex or 1) - 1]
            return spelling(names[name], quote) if name in present else match[0]

        return re.sub("|".join(f"({_whole(name, quote)})" for name in candidates), replace, text)

    return change


def rename_in_template(template: str, names: Mapping[str, str], tokens: Iterable[str]) -> str:
    change = _renamer(template, names, tokens)
    return _map_text(template, change) if change else template


def rename_in_text(text: str, names: Mapping[str, str], tokens: Iterable[str]) -> str:
    """For a prompt or a stop string, which is no template."""
    change = _renamer(text, names, tokens)
    return change(text, "", lambda name, _: name) if change else text


def _may_hold(template: str, name: str) -> bool:
    return name in template or _spelling(name, "'") in template or _spelling(name, '"') in template


def mentioned(
    source: str, names: Iterable[str], tokens: Collection[str], rename: Callable[..., str] = rename_in_template
) -> list[str]:
    """Those of `names` that a template writes, or with `rename_in_text` that a text holds."""
    return [name for name in names if _may_hold(source, name) and rename(source, {name: name + "'"}, tokens) != source]
