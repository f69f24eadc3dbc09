"""Reading the pickle that torch.save writes for a model's tensors, without running anything.

Python's own unpickler calls whatever a pickle names, and hashes and allocates as the pickle says. This one only knows
the opcodes of plain containers, and turns the few names with which torch rebuilds a tensor into plain values.
"""

import pickletools
from typing import Any, BinaryIO, NamedTuple

from ...core.phrases import quote

# fmt: off
_KINDS = {
    "Double": "F64", "Float": "F32", "Half": "F16", "BFloat16": "BF16", "ComplexFloat": "C64", "Bool": "BOOL",
    "Long": "I64", "Int": "I32", "Short": "I16", "Char": "I8", "Byte": "U8", "storage.Untyped": "U8",
}
# fmt: on
_STORAGES = {f"torch.{kind}Storage": dtype for kind, dtype in _KINDS.items()}
# These have no storage class, so a tensor names them itself.
_DTYPES = {
    **{f"torch.uint{bits}": f"U{bits}" for bits in (16, 32, 64)},
    **{f"torch.float8_{kind}": f"F8_{kind.upper()}" for kind in ("e5m2", "e4m3fnuz", "e5m2fnuz")},
    "torch.float8_e4m3fn": "F8_E4M3",
    "torch.float8_e8m0fnu": "F8_E8M0",
}
_DICT, _SIZE, _WITH_TYPE = "collections.OrderedDict", "torch.Size", "torch._tensor._rebuild_from_type_v2"
_TENSORS = tuple(f"torch._utils._rebuild_tensor{version}" for version in ("", "_v2", "_v3"))
_PARAMETERS = ("torch._utils._rebuild_parameter", "torch._utils._rebuild_parameter_with_state")
_CLASSES = ("torch.Tensor", "torch.nn.parameter.Parameter")
_ALLOWED = frozenset({*_STORAGES, *_DTYPES, _DICT, _SIZE, _WITH_TYPE, *_TENSORS, *_PARAMETERS, *_CLASSES})

# These opcodes push their argument.
_VALUES = frozenset(
    {"BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "BINUNICODE", "SHORT_BINUNICODE", "BINSTRING"}
    | {"SHORT_BINSTRING", "BINBYTES", "SHORT_BINBYTES", "NONE"}
)
_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


class ForbiddenError(Exception):
    """The pickle holds something that is no tensor or plain container. Its text says what."""


class Global(NamedTuple):
    name: str


class Storage(NamedTuple):
    """The file keeps its bytes under `key`. It has `items` of its dtype."""

    key: str
    dtype: str
    items: int


class PickledTensor(NamedTuple):
    """A view of a storage. `offset` and `strides` count items of `dtype`."""

    storage: Storage
    dtype: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


def unpickle(stream: BinaryIO) -> Any:
    """The next pickle of a stream. Raises ForbiddenError, and ValueError if it is damaged."""
    stack: list[Any] = []
    marked: list[list[Any]] = []
    memo: dict[int, Any] = {}
    try:
        for opcode, argument, _ in pickletools.genops(stream):
            name = opcode.name
            if name in _VALUES:
                stack.append(argument)
            elif name in ("BINPUT", "LONG_BINPUT", "MEMOIZE"):
                memo[len(memo) if argument is None else argument] = stack[-1]
            elif name in ("BINGET", "LONG_BINGET"):
                stack.append(memo[argument or 0])
            elif name == "MARK":
                marked.append(stack)
                stack = []
            elif name in ("TUPLE", "APPENDS", "SETITEMS"):
                items, stack = stack, marked.pop()
                _gather(name, items, stack)
            elif name not in ("PROTO", "FRAME", "STOP"):
                _step(name, argument, stack)
        (value,) = stack
    # pickletools warns of a bad escape in a name, which a program may have made an error.
    except (IndexError, KeyError, TypeError, OverflowError, DeprecationWarning) as error:
        raise ValueError from error
    return value


def _taken(stack: list[Any], count: int) -> list[Any]:
    return [stack.pop() for _ in range(count)][::-1]


def _gather(name: str, items: list[Any], stack: list[Any]) -> None:
    if name == "TUPLE":
        stack.append(tuple(items))
    elif name == "APPENDS":
        _expect(stack[-1], list).extend(items)
    else:
        _set_items(_expect(stack[-1], dict), items[::2], items[1::2])


def _set_items(target: dict[Any, Any], keys: list[Any], values: list[Any]) -> None:
    """Hashing a tuple that is nested in itself takes for ever, and numbers can be made to collide."""
    for key, value in zip(keys, values, strict=True):
        target[key if type(key) is str else str(_expect(key, int))] = value


def _step(name: str, argument: Any, stack: list[Any]) -> None:
    if name in _TUPLES:
        stack.append(tuple(_taken(stack, _TUPLES[name])))
    elif name in ("NEWTRUE", "NEWFALSE"):
        stack.append(name == "NEWTRUE")
    elif name in ("EMPTY_LIST", "EMPTY_DICT"):
        stack.append([] if name == "EMPTY_LIST" else {})
    elif name in ("APPEND", "SETITEM"):
        _gather(f"{name}S", _taken(stack, 1 if name == "APPEND" else 2), stack)
    elif name in ("GLOBAL", "STACK_GLOBAL", "INST"):
        path = argument.split(" ") if argument else [_expect(each, str) for each in _taken(stack, 2)]
        if (named := ".".join(path)) not in _ALLOWED or name == "INST":
            raise ForbiddenError(quote(named))
        stack.append(Global(named))
    elif name == "BINPERSID":
        stack.append(_storage(*_expect(stack.pop(), tuple)))
    elif name == "REDUCE":
        stack.append(_rebuilt(*_taken(stack, 2)))
    elif name == "BUILD":  # A state dict's own attributes, which no loader of safetensors gets.
        _expect(_taken(stack, 1) and stack[-1], dict)
    else:
        raise ForbiddenError(f"the opcode {name}")


def _expect(value: Any, kind: type) -> Any:
    if type(value) is not kind or (isinstance(value, int) and not 0 <= value < 2**63):
        raise ValueError
    return value


def _storage(tag: Any, kind: Any, key: Any, _device: Any, items: Any, view: Any = None) -> Storage:
    if _expect(tag, str) != "storage" or view is not None:
        raise ValueError
    return Storage(_expect(key, str), _STORAGES[_expect(kind, Global).name], _expect(items, int))


def _rebuilt(function: Any, arguments: Any) -> Any:
    name, arguments = _expect(function, Global).name, _expect(arguments, tuple)
    if name == _WITH_TYPE and _expect(arguments[1], Global).name in _CLASSES:
        name, arguments = _expect(arguments[0], Global).name, _expect(arguments[2], tuple)
    if name == _DICT and not arguments:
        return {}
    if name == _SIZE:
        return _expect(arguments[0], tuple)
    if name in _PARAMETERS:
        return _expect(arguments[0], PickledTensor)
    if name not in _TENSORS:
        raise ForbiddenError(f"a call of {quote(name)}")
    storage, has_dtype = _expect(arguments[0], Storage), name == _TENSORS[2]
    if any(arguments[7 if has_dtype else 6 :]):
        raise ForbiddenError("a tensor that is stored negated or conjugated")
    shape, strides = (_sizes(each) for each in arguments[2:4])
    dtype = _DTYPES[_expect(arguments[6], Global).name] if has_dtype else storage.dtype
    return PickledTensor(storage, dtype, _expect(arguments[1], int), shape, strides)


def _sizes(value: Any) -> tuple[int, ...]:
    if len(_expect(value, tuple)) > 32:
        raise ValueError
    return tuple(_expect(each, int) for each in value)
