"""Reading and changing the text of a Jinja chat template, without running it."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

DEFAULT = "default"
STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TAG = re.compile(rf"\{{#.*?(?:#\}}|\Z)|\{{[{{%](?:{STRING}|.)*?(?:[%}}]\}}|\Z)", re.DOTALL)
_STRING = re.compile(STRING, re.DOTALL)
# One space may be part of a format, as in ChatGLM's.
_INDENTATION = re.compile(r"^(?:\t|  )[ \t]*(?=\{\{(?!-)|[<\[#]|\w+:)", re.MULTILINE)
_END_OF_GENERATION = re.compile(r"\{%[-+]?\s*endgeneration\s*[-+]?%\}")
_JOINED_ARGUMENTS = re.compile(
    rf"""(?P<string>{STRING})|\b\w+(?:\.\w+|\[['"]\w+['"]\])*(?:\.arguments\b|\[['"]arguments['"]\])(?=\s*(?:\+|-?\}}\}}))"""
)


def _map_text(template: str, change: Callable[[str, str], str]) -> str:
    """Apply `change(text, quote)` to literal output and string constants, never to code."""
    parts, position = [], 0
    for tag in _TAG.finditer(template):
        parts.append(change(template[position : tag.start()], ""))
        parts.append(_STRING.sub(lambda m: m[0][0] + change(m[0][1:-1], m[0][0]) + m[0][0], tag[0]))
        position = tag.end()
    parts.append(change(template[position:], ""))
    return "".join(parts)


def indentations(template: str) -> list[tuple[int, int]]:
    """The indentation that Jinja keeps, before a {{ … }}, a marker or a speaker. It drops only that before {% … %}."""
    tags = [tag.span() for tag in _TAG.finditer(template)]

    def is_kept(start: int) -> bool:
        before = bisect_right(tags, (start, len(template)))
        end = tags[before - 1][1] if before else 0
        return start >= end and not (template[max(end - 3, 0) : end][:1] == "-" and not template[end:start].strip())

    return [match.span() for match in _INDENTATION.finditer(template) if is_kept(match.start())]


def with_replaced(template: str, texts: Mapping[tuple[int, int], str]) -> str:
    for (start, end), text in sorted(texts.items(), reverse=True):
        template = template[:start] + text + template[end:]
    return template


def with_arguments_as_json(template: str) -> str:
    """A tool call's arguments may be text or an object, and only text can be joined to text."""

    def in_code(tag: re.Match[str]) -> str:
        return _JOINED_ARGUMENTS.sub(
            lambda m: m[0] if m["string"] else f"({m[0]} if {m[0]} is string else {m[0]} | tojson)", tag[0]
        )

    return _TAG.sub(in_code, template)


def with_ending_on_request(template: str) -> str:
    """What follows the last loop is written only for add_generation_prompt."""
    *_, loop = None, *re.finditer(r"\{%[-+]?\s*endfor\s*[-+]?%\}", template)
    if loop is None:
        return template
    # Jinja drops one newline from a template's end, and one after a tag.
    ending = template[loop.end() :].removesuffix("\n")
    opening = "{% if add_generation_prompt " + ("-%}" if loop[0].endswith("-%}") else "%}")
    return f"{template[: loop.end()]}{opening}{ending}{{% endif %}}"


def with_generation_prompt(template: str, prompt: str) -> str:
    written = _spelling(prompt, "'")
    return template.removesuffix("\n") + f"{{% if add_generation_prompt %}}{{{{ '{written}' }}}}{{% endif %}}"


def marks_answers(template: str) -> bool:
    return _END_OF_GENERATION.search(template) is not None


def _places_writing(template: str, name: str) -> list[tuple[int, int]]:
    """Where the text spells a token, and each {{ … }} that may write it."""
    tags = list(_TAG.finditer(template))
    spelt = (match.span() for match in re.finditer(re.escape(name), template))
    in_text = [span for span in spelt if not any(tag.start() <= span[0] < tag.end() for tag in tags)]
    printing = (tag for tag in tags if tag[0].startswith("{{"))
    return sorted([*in_text, *(tag.span() for tag in printing if name in tag[0] or "eos_token" in tag[0])])


def _wrapped(template: str, place: tuple[int, int], form: str) -> str:
    """What stands there, put for each @ of `form`, so that the whitespace around it is written as before."""
    written = template[place[0] : place[1]]
    form = "{%-" + form[2:] if written.startswith("{{-") and form.startswith("{%") else form
    form = form[:-2] + "-%}" if written.endswith("-}}") else form
    # Jinja drops one newline after a tag.
    return form.replace("@", written) + "\n" * template.startswith("\n", place[1])


def with_token_generated(template: str, name: str) -> Iterator[str]:
    """Texts that may bring a token into {% generation %}, the plainest first. Only rendering tells which does."""
    places = _places_writing(template, name)
    for end in _END_OF_GENERATION.finditer(template):
        if place := next((place for place in places if place[0] >= end.end()), None):
            moved = _wrapped(template, place, "@{% endgeneration %}")
            yield with_replaced(template, {end.span(): "", place: moved})
    marked = "{% generation %}@{% endgeneration %}"
    messages = dict.fromkeys(re.findall(r"\b(\w+)(?:\.role\b|\[['\"]role['\"]\])", template))
    forms = [marked, *(f"{{% if {m}['role'] == 'assistant' %}}{marked}{{% else %}}@{{% endif %}}" for m in messages)]
    after_answers = [place for place in places if marks_answers(template[: place[0]])]
    for chosen in (*([place] for place in after_answers), after_answers):
        for form in forms:
            yield with_replaced(template, {place: _wrapped(template, place, form) for place in chosen})


def variable_names(template: str) -> list[str]:
    """The names that a template reads and never sets. One that does not parse has none."""
    from jinja2 import TemplateError, nodes

    try:
        tree = parsed(template)
    except (TemplateError, RecursionError, ValueError):
        return []
    names = list(tree.find_all(nodes.Name))
    own = {name.name for name in names if name.ctx != "load"} | {macro.name for macro in tree.find_all(nodes.Macro)}
    called = {getattr(call.node, "name", None) for call in tree.find_all(nodes.Call)}
    tested = {getattr(test.node, "name", None) for test in tree.find_all(nodes.Test) if "defined" in test.name}
    # A default is given as “if x is not defined, set x”.
    free = (name.name for name in names if name.name not in (own - tested) | called | {"loop"})
    return list(dict.fromkeys(free))


@lru_cache(maxsize=4)
def parsed(template: str) -> Any:
    """Its syntax tree, as transformers reads it."""
    from jinja2 import Environment

    plain = re.sub(r"(\{%[-+]?\s*(?:end)?)generation\b", r"\1with", template)
    return Environment(extensions=["jinja2.ext.loopcontrols"], trim_blocks=True, lstrip_blocks=True).parse(plain)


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
