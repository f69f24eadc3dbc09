"""The markers that a chat template joins from parts, such as '<|' + message.role + '|>'.

The template is parsed, never run. Each expression stands for the set of texts that it may give.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice, product
from typing import Any

from .jinja_source import parsed

_HOLE = "\0"  # Text that only the conversation knows.
_UNKNOWN, _NOTHING = frozenset({_HOLE}), frozenset({""})
_FIELDS = {
    "role": frozenset({"system", "developer", "user", "assistant", "tool", "function", "ipython", "observation"}),
    "from": frozenset({"system", "human", "gpt", "user", "assistant"}),
    "type": frozenset({"text", "image", "audio", "video"}),
}
_CASES = {"upper": str.upper, "lower": str.lower, "title": str.title, "capitalize": str.capitalize}
_MARKER = re.compile(r"<[^\s<>]{1,80}>|\[[^\s\[\]]{1,80}\]")
_FIELD = re.compile(r"%\d*[sd]|\{\w*(?::\w*)?\}")
_HEAD, _TAIL = re.compile(r"[^\s<>\[\]]{0,80}[>\]]?"), re.compile(r"[<\[]?[^\s<>\[\]]{0,80}\Z")
_MOST_TEXTS = 400
Texts = frozenset[str]


class _Reader:
    def __init__(self) -> None:
        self.built: set[str] = set()
        self._variables: defaultdict[str, Texts] = defaultdict(frozenset)
        self._compared: defaultdict[str, Texts] = defaultdict(frozenset)
        self._macros: dict[str, list[str]] = {}

    def joined(self, parts: Iterable[Texts]) -> Texts:
        result = _NOTHING
        for part in parts:
            pairs = islice(product(sorted(result), sorted(part)), _MOST_TEXTS)
            result = frozenset(self._join(left, right) for left, right in pairs)
        return result

    def _join(self, left: str, right: str) -> str:
        """Only the ends of the result can still become part of a marker, so the rest is let go."""
        text = left + right
        self.built.update(match[0] for match in _MARKER.finditer(text) if match.start() < len(left) < match.end())
        head, tail = _HEAD.match(text), _TAIL.search(text, max(0, len(text) - 81))
        assert head and tail
        if head.end() >= tail.start():
            return text
        return f"{head[0] if head[0][-1:] in '>]' else ''} {tail[0] if tail[0][:1] in '<[' else ''}"

    def body(self, nodes: Iterable[Any]) -> Texts:
        return self.joined(map(self.texts, nodes))

    def note_comparison(self, node: Any) -> None:
        """What a field is compared with, as in m.role == 'environment', is a value that it may have."""
        left = node.expr
        name = (
            getattr(left, "attr", None)
            or getattr(getattr(left, "arg", None), "value", None)
            or getattr(left, "name", None)
        )
        for operand in node.ops if isinstance(name, str) else ():
            values = (getattr(item, "value", None) for item in getattr(operand.expr, "items", [operand.expr]))
            words = frozenset(value for value in values if isinstance(value, str) and value.isidentifier())
            self._compared[str(name)] |= words

    def _assign(self, target: Any, texts: Texts) -> Texts:
        self._variables[getattr(target, "attr", None) or getattr(target, "name", "")] |= texts
        return _NOTHING

    def _formatted(self, patterns: Texts, values: list[Texts]) -> Texts:
        def parts(pattern: str) -> Iterable[Texts]:
            for index, literal in enumerate(_FIELD.split(pattern)):
                yield values[index - 1] if 0 < index <= len(values) else _NOTHING
                yield frozenset({literal})

        return frozenset().union(*(self.joined(parts(pattern)) for pattern in patterns))

    def _any_of(self, nodes: Iterable[Any]) -> Texts:
        return frozenset().union(*(self.texts(node) for node in nodes if node is not None)) or _UNKNOWN

    def _named(self, name: Any) -> Texts:
        known = self._variables[name] | _FIELDS.get(name, frozenset())
        return (known or _UNKNOWN) | self._compared[name] if self._compared[name] else known or _UNKNOWN

    def _member(self, owner: Any, name: Any) -> Texts:
        """A table's values, a namespace's variable or a message's field."""
        known = self._named(name)
        return self.texts(owner) if known is _UNKNOWN else known

    def _call(self, node: Any) -> Texts:
        values, method = self._arguments(node), getattr(node.node, "attr", None)
        for keyword in node.kwargs:
            self._variables[keyword.key] |= self.texts(keyword.value)
        if method:
            return self._filtered(method, self.texts(node.node.node), values)
        for parameter, texts in zip(self._macros.get(name := getattr(node.node, "name", ""), ()), values, strict=False):
            self._variables[parameter] |= texts
        return self._named(name)

    def _arguments(self, node: Any) -> list[Texts]:
        return [self.texts(each) for each in (*node.args, *(keyword.value for keyword in node.kwargs))]

    def _filtered(self, name: str, texts: Texts, values: list[Texts]) -> Texts:
        if name == "format":
            return self._formatted(texts, values)
        if name in _CASES:
            return frozenset(map(_CASES[name], texts))
        return texts.union(*values[-1:]) if name in ("default", "get", "replace") else texts

    def texts(self, node: Any) -> Texts:
        match type(node).__name__:
            case "Const" | "TemplateData":
                return frozenset({str(node.as_const() if hasattr(node, "value") else node.data)})
            case "Add":
                return self.body((node.left, node.right))
            case "Concat" | "Output":
                return self.body(node.nodes)
            case "Mod":
                values = getattr(node.right, "items", [node.right])
                return self._formatted(self.texts(node.left), list(map(self.texts, values)))
            case "Name":
                return self._named(node.name)
            case "Getattr":
                return self._member(node.node, node.attr)
            case "Getitem":
                return self._member(node.node, getattr(node.arg, "value", None))
            case "Filter":
                if node.name == "join" and not node.args and hasattr(node.node, "items"):
                    return self.body(node.node.items)
                return self._filtered(node.name, self._any_of([node.node]), self._arguments(node))
            case "Call":
                return self._call(node)
            case "CondExpr":
                return self._any_of((node.expr1, node.expr2))
            case "Pair":
                return self.texts(node.value)
            case "Assign":
                return self._assign(node.target, self.texts(node.node))
            case "AssignBlock":
                return self._assign(node.target, self.body(node.body))
            case "Macro":
                self._macros[node.name] = [parameter.name for parameter in node.args]
                return self._assign(node, self.body(node.body))
            case "If":
                return frozenset().union(*map(self.body, (node.body, *(each.body for each in node.elif_), node.else_)))
            case "For":
                self._assign(node.target, self.texts(node.iter))
                return self.body(node.body)
        return self.body(node.body) if hasattr(node, "body") else self._any_of(node.iter_child_nodes())


@lru_cache(maxsize=16)
def built_markers(template: str) -> re.Pattern[str] | None:
    """Matches them. A marker with an unknown part counts only if its own letters say which tokens it means."""
    from jinja2 import TemplateError, nodes

    reader = _Reader()
    try:
        tree = parsed(template)
        for comparison in tree.find_all(nodes.Compare):
            reader.note_comparison(comparison)
        for _ in range(2):  # A macro is read before the calls that give it its values.
            reader.texts(tree)
    except (TemplateError, RecursionError, ValueError):
        return None
    markers = sorted(marker for marker in reader.built if re.search(r"[^\W_]", marker) and marker.count(_HOLE) < 4)
    spelt = (r"\w+".join(map(re.escape, re.split(f"{_HOLE}+", marker))) for marker in markers)
    return re.compile("|".join(spelt)) if markers else None
