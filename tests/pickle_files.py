"""Files as torch.save writes them, made without torch. tests/sweep holds the reader against torch's own."""

import pickle
import struct
import zipfile

_STORAGES = {"float32": "FloatStorage", "float16": "HalfStorage", "int64": "LongStorage"}


def value(item):
    """The opcodes that push it."""
    return pickle.dumps(item, 2)[2:-1]


def named(module, name):
    return f"c{module}\n{name}\n".encode()


def tensor(key, array, offset=0, shape=None, strides=None):
    storage = value("storage") + named("torch", _STORAGES[array.dtype.name]) + value(key) + value("cpu")
    strides = strides or tuple(stride // array.itemsize for stride in array.strides)
    view = (
        value(offset)
        + value(shape or array.shape)
        + value(strides)
        + value(False)
        + named("collections", "OrderedDict")
    )
    return named("torch._utils", "_rebuild_tensor_v2") + b"((" + storage + value(array.size) + b"tQ" + view + b")RtR"


def state_dict(items):
    """`items` are the opcodes of each value, by its name."""
    return b"\x80\x02}(" + b"".join(value(name) + opcodes for name, opcodes in items.items()) + b"u."


def store_pickled(path, tensors, is_zip=True, **other_items):
    """An array in column order is stored so, as a transposed tensor is."""
    storages = {str(number): array for number, array in enumerate(tensors.values())}
    items = {name: tensor(key, storages[key]) for name, key in zip(tensors, storages, strict=True)}
    data = state_dict(items | other_items)
    if not is_zip:
        start = b"".join(pickle.dumps(each, 2) for each in (0x1950A86A20F9469CFC6C, 1001, {"little_endian": True}))
        rest = b"".join(struct.pack("<q", array.size) + array.tobytes("A") for array in storages.values())
        path.write_bytes(start + data + pickle.dumps(list(storages), 2) + rest)
        return
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model/data.pkl", data)
        for key, array in storages.items():
            archive.writestr(f"model/data/{key}", array.tobytes("A"))
