"""The methods of `Editor` that make an edit. Each follows from its operation, and so do the types in the stub."""

from ..operations.base import commands
from . import all_operations  # noqa: F401
from .methods import method_for


class EditMethods:
    pass


for _kind in commands().values():
    if _kind.method:
        setattr(EditMethods, _kind.method, method_for(_kind))
