"""The Python interface for notebooks and scripts. It imports no Qt."""

import json
import os
import weakref
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from typing import Any, Literal, Self

from . import export
from .checks.problem import Problem
from .checks.runner import apply_fixes, by_severity, read_problems, run_problems, with_origins
from .compare.differences import compare
from .encoding.context import Context
from .encoding.loaders import Loaders
from .encoding.pool import Pool
from .encoding.results import Encoding, Query
from .model.errors import EditorError, RefusedError, UnreadableError
from .model.ranges import Number, Range
from .model.roles import role_label
from .model.token import AddedToken
from .operations import renaming, roles, settings
from .operations.adding import AddTokens
from .operations.attaching import AttachOpened
from .operations.flags import ChangeFlags
from .operations.ranges import AddRange, range_fields
from .operations.removing import RemoveTokens
from .operations.settings import ChangeSetting
from .snapshot.history import History
from .snapshot.snapshot import Edit, Snapshot
from .storage.reading import open_address

__all__ = [
    "AddedToken",
    "Editor",
    "EditorError",
    "Encoding",
    "Problem",
    "RefusedError",
    "UnreadableError",
    "open",
]
PathLike = str | os.PathLike[str]


def open(path: PathLike, *, python: str | None = None) -> "Editor":
    """Open a folder, a file or hf://OWNER/NAME. `python` is an interpreter whose transformers checks it too."""
    return Editor(path, python=python)


class Editor:
    """An open tokenizer. Each edit is one undo step, and raises RefusedError if it cannot be made."""

    def __init__(self, path: PathLike, *, python: str | None = None) -> None:
        opened = open_address(os.fspath(path))
        self._source = opened.source
        self._history = History(opened.snapshot)
        self._context = Context(Pool(), python)
        self._loaders: Loaders | None = None
        self._close = weakref.finalize(self, self._context.pool.close)

    @property
    def _snapshot(self) -> Snapshot:
        return self._history.current

    @property
    def _saved(self) -> Snapshot:
        return self._history.saved

    @property
    def tokens(self) -> list[AddedToken]:
        """The added tokens, in id order."""
        return list(self._snapshot.table.tokens)

    @property
    def roles(self) -> dict[str, str]:
        return {role_label(role): content for role, content in self._snapshot.roles.items()}

    def get(self, key: str) -> Any:
        """A setting's value, or None."""
        return deepcopy(settings.get_setting(self._snapshot, key))

    def _edit(self, edit: Edit) -> None:
        self._history.do("", edit)

    def add(
        self,
        *tokens: str,
        listed: bool = False,
        into: str | None = None,
        first_id: int | None = None,
        **flag_values: Any,
    ) -> None:
        self._edit(AddTokens(tokens=list(tokens), listed=listed, into=into, first_id=first_id, **flag_values).edit)

    def add_range(
        self,
        pattern: str,
        first: Number,
        last: Number,
        *,
        step: Number = 1,
        repeat: bool = False,
        listed: bool = False,
        into: str | None = None,
        first_id: int | None = None,
        **flag_values: Any,
    ) -> None:
        spec = range_fields(Range.of(pattern, first, last, step, repeat))
        self._edit(AddRange(**spec, listed=listed, into=into, first_id=first_id, **flag_values).edit)

    def rename(self, old: str, new: str) -> None:
        self._edit(lambda snapshot: renaming.rename(snapshot, {old: new}))

    def remove(self, *tokens: str, renumber: bool = False) -> None:
        self._edit(RemoveTokens(tokens=list(tokens), renumber=renumber).edit)

    def set_flags(self, *tokens: str, **flag_values: Any) -> None:
        self._edit(ChangeFlags(tokens=list(tokens), **flag_values).edit)

    def set_role(self, role: str, token: str | None, *, first_id: int | None = None) -> None:
        self._edit(lambda snapshot: roles.set_role(snapshot, role, token, first_id))

    def set(self, key: str, value: Any) -> None:
        try:
            stored = settings.parse_value(json.dumps(value))
        except (TypeError, ValueError) as error:
            raise RefusedError(f"{key} must be a JSON value: {error}.") from None
        self._edit(ChangeSetting.of(key, stored).edit)

    def attach_vocabulary(self, path: PathLike) -> None:
        other = open_address(os.fspath(path))
        self._edit(AttachOpened(opened=other).edit)

    def fix(self, rules: Iterable[str] = ()) -> list[Problem]:
        """Apply every safe fix, or the named rules' fixes whether safe or not. Returns what was fixed."""
        result, fixed = apply_fixes(
            self._snapshot, [rules] if isinstance(rules, str) else list(rules), self._context.load
        )
        self._edit(lambda _: result)
        return fixed

    def undo(self) -> None:
        self._history.go_to(self._history.position - 1)

    def redo(self) -> None:
        self._history.go_to(self._history.position + 1)

    def _loaded(self) -> Loaders:
        if self._loaders is None or self._loaders.snapshot is not self._snapshot:
            if self._loaders:
                self._loaders.close()
            self._loaders = None
            self._loaders = self._context.load(self._snapshot)
        return self._loaders

    def check(self) -> list[Problem]:
        problems = [*read_problems(self._snapshot), *run_problems(self._loaded())]
        if problems and self._snapshot is not self._saved:
            with self._context.load(self._saved) as saved:
                problems = with_origins(
                    problems, self._snapshot, [*read_problems(self._saved), *run_problems(saved)], self._saved
                )
        return by_severity(problems)

    def encode(
        self,
        text: str,
        pair: str | None = None,
        *,
        special_tokens: bool = True,
        pad_truncate: bool = False,
        loader: Literal["transformers", "tokenizers"] = "transformers",
    ) -> Encoding:
        return self._loaded().named(loader).encode(Query(text, pair, special_tokens, pad_truncate)).in_plain_lists()

    def diff(self, other: PathLike | None = None) -> dict[str, list[dict[str, Any]]]:
        """The changes from the saved state, or from another tokenizer, as the `diff` command gives them."""
        start = self._saved if other is None else open_address(os.fspath(other)).snapshot
        return deepcopy(compare(start, self._snapshot).as_dict())

    def export(self, folder: PathLike) -> list[str]:
        """Verify, then write to a new or empty folder. Returns what is left to do for the model."""
        return export.export(self._saved, self._snapshot, Path(folder).expanduser(), self._context).advice

    def save(self) -> list[str]:
        """Verify, then write in place. Returns what is left to do for the model."""
        outcome = export.save(self._saved, self._snapshot, self._source, self._context)
        self._source, self._history.saved = outcome.source or self._source, self._snapshot
        return outcome.advice

    def close(self) -> None:
        """Stop the child processes. That also happens when the object is collected."""
        if self._loaders:
            self._loaders.close()
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
