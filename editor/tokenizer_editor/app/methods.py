"""Making an operation's Python method from its fields, as `cli/arguments.py` makes its command."""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, getdoc, signature
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typing_extensions import is_typeddict

from ..operations.base import Operation
from ..operations.fields import Option, Positional
from .forks import holding_off_forks
from .python_arguments import as_address, as_addresses, as_list


class _Spelt(str):
    """A type or a default that a signature shows as it is written."""

    def __repr__(self) -> str:
        return self


def _spelt(annotation: Any) -> str:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _spelt(inner[0])
    if origin is Literal:
        return type(inner[0]).__name__
    if origin in (Union, UnionType):
        return " | ".join(map(_spelt, inner))
    if origin:
        return f"{origin.__name__}[{', '.join(map(_spelt, inner))}]"
    return "None" if annotation is NoneType else "dict[str, Any]" if is_typeddict(annotation) else annotation.__name__


def _parameter(kind: type[Operation], name: str, mark: Positional | Option) -> Parameter:
    field = kind.model_fields[name]
    is_list = get_origin(field.annotation) is list
    item = _spelt(get_args(field.annotation)[0] if is_list else field.annotation)
    item = item.replace("str", "PathLike") if mark.is_address else item
    if isinstance(mark, Positional):
        how = Parameter.VAR_POSITIONAL if is_list else Parameter.POSITIONAL_OR_KEYWORD
        item = item if mark.count == "?" else item.removesuffix(" | None")
        return Parameter(mark.keyword or name, how, annotation=_Spelt(item))
    return Parameter(
        name,
        Parameter.POSITIONAL_OR_KEYWORD if mark.by_position else Parameter.KEYWORD_ONLY,
        default=Parameter.empty if field.is_required() else () if is_list else field.default,
        annotation=_Spelt(f"{item} | Iterable[{item}]" if is_list else item),
    )


def _value(given: Any, mark: Positional | Option, annotation: Any) -> Any:
    if annotation is bool and not isinstance(given, str):  # As `if` takes it: None, 0 and numpy's own too.
        return bool(given)
    if isinstance(given, Mapping):
        return dict(given)
    if mark.repeats if isinstance(mark, Option) else mark.count in ("*", "+"):
        return as_addresses(given) if mark.is_address else as_list(given)
    return as_address(given) if mark.is_address and (given is not None or isinstance(mark, Positional)) else given


def method_for(kind: type[Operation]) -> Callable[..., object]:
    """The command's words are its positional parameters, and the options its keywords.

    Where a word can be left out for `--unset`, the method takes None in its place.
    """
    marks = kind.arguments()
    optional = next((n for n, mark in marks.items() if isinstance(mark, Positional) and mark.count == "?"), None)
    parameters = {
        name: _parameter(kind, name, mark) for name, mark in marks.items() if not (optional and name == "unset")
    }
    in_order = sorted(parameters.values(), key=lambda parameter: parameter.kind)
    returns = signature(kind.returned).return_annotation
    own = Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)
    shown = Signature([own, *in_order], return_annotation=_Spelt("None" if returns is object else _spelt(returns)))
    # A loop may pass no token at all, which is no mistake.
    takes_several = any(parameter.kind is Parameter.VAR_POSITIONAL for parameter in in_order)

    @holding_off_forks()
    def method(editor: Any, *words: Any, **keywords: Any) -> object:
        others = {key: keywords.pop(key) for key in keywords.keys() - shown.parameters.keys()}
        given = shown.bind(editor, *words, **keywords).arguments
        fields = {
            name: _value(given[each.name], marks[name], kind.model_fields[name].annotation)
            for name, each in parameters.items()
            if each.name in given
        }
        if optional:
            fields["unset"] = fields[optional] is kind.model_fields[optional].default
        if takes_several:
            fields = {name: [] for name, each in parameters.items() if each.kind is each.VAR_POSITIONAL} | fields
        operation = kind(**fields | others)
        if not takes_several:
            operation.check_complete()
        return operation.returned(editor._apply(operation))  # noqa: SLF001

    result = "" if returns is object else f"\n\nReturns t{(getdoc(kind.returned) or '')[1:]}"
    vars(method)["__signature__"], method.__doc__ = shown, f"{getdoc(kind)}{result}"
    method.__name__, method.__qualname__ = str(kind.method), f"Editor.{kind.method}"
    method.__module__, method.__annotations__ = "tokenizer_editor", {}
    return method
