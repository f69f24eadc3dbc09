"""What every edit is: a validated value, declared once.

Its fields are the arguments of its command and of its Python method, and the keys of its recipe step. Its docstring
is their help, and its title is the entry in the history.
"""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ..core.errors import RefusedError, UnreadableError
from ..core.notes import Note, collecting_notes
from ..core.phrases import count, quote, quote_some
from ..core.schema.id_map import IdMap
from ..core.schema.token import FLAGS
from ..core.schema.vocabulary import is_reserved
from ..core.snapshot.loaded_ids import misloaded
from ..core.snapshot.references import reserved_names, spare_among
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from .fields import InvalidFieldError, Option, Positional, first_fault
from .unsaved import Unsaved


@dataclass(frozen=True)
class Applied:
    """`snapshot` is the very one that went in if nothing changed."""

    operation: "Operation"
    snapshot: Snapshot
    id_map: IdMap
    notes: tuple[Note, ...]
    mends_ids: bool = False

    @property
    def cautions(self) -> list[str]:
        """The notes that tell more than that the edit was made."""
        return [note.text for note in self.notes if not note.is_routine]


class Operation(BaseModel):
    """It names tokens, not ids, so that it also applies to another folder."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)

    # The name of its recipe step and of its command. Giving one puts the class in OPERATIONS.
    op: ClassVar[str]
    # The name of its method on `Editor`, if that is not `op`. With None it has no method.
    method: ClassVar[str | None]
    has_command: ClassVar[bool] = True
    # `resolve` reads another tokenizer or a corpus, or runs the rules.
    reads_elsewhere: ClassVar[bool] = False
    # A second run finds nothing left to do.
    is_repeatable: ClassVar[bool] = True
    # Its command offers the id map.
    can_move_ids: ClassVar[bool] = False
    # It renumbers the base vocabulary, so its command asks for the weights before any slow work.
    drops_entries: ClassVar[bool] = False
    # It is the way to make the written ids those that load.
    mends_ids: ClassVar[bool] = False
    # In a model of several parts it is made in each, unless it is about the very files that are shown.
    reaches_every_part: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "op" in vars(cls):
            assert cls.op not in OPERATIONS, f"Two operations are named {cls.op}."
            OPERATIONS[cls.op], cls.method = cls, vars(cls).get("method", cls.op.replace("-", "_"))

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise first_fault(error, self.key_of) from None

    @property
    def title(self) -> str:
        return self.summary().removesuffix(".")

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or "").partition("\n")[0]

    @classmethod
    def arguments(cls) -> dict[str, Positional | Option]:
        """How each field is given to the command, words first."""
        marked = {
            name: mark
            for name, info in cls.model_fields.items()
            for mark in info.metadata
            if isinstance(mark, Positional | Option)
        }
        return dict(sorted(marked.items(), key=lambda item: isinstance(item[1], Option)))

    @classmethod
    def key_of(cls, field: str) -> str:
        """What its option and its key in a recipe call a field."""
        mark = cls.arguments().get(field)
        return (mark.name if isinstance(mark, Option) else None) or field

    def check_complete(self) -> None:
        """Raise InvalidFieldError if a command or a step says too little to mean anything.

        A list of words needs at least one, and a word that may be left out needs `unset` in its place. A Python
        method that takes several words is not asked, since a loop may pass none.
        """
        for name, mark in self.arguments().items():
            if not isinstance(mark, Positional):
                continue
            value, field = getattr(self, name), type(self).model_fields[name]
            if mark.count == "+" and not value:
                raise InvalidFieldError(name, f"give at least one {mark.metavar.lower()}.")
            if mark.count == "?" and (value is field.default) != dict(self)["unset"]:
                raise InvalidFieldError(name, f"give either a {name} or unset.")

    def check_values(self) -> None:
        """Raise InvalidFieldError for a value that no folder would take, so that a recipe can name it at once."""

    def resolve(self, unsaved: Unsaved, context: Context) -> "Operation":
        """Do whatever reads a file, the weights or a loader. The result is pure, so undo and redo never repeat that."""
        return self

    def edit(self, snapshot: Snapshot) -> Snapshot:
        """Pure. Raises RefusedError with the reason."""
        raise NotImplementedError

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        """What `edit` made of each id. An operation that does more than append ids must say so here."""
        if before.vocabulary:
            return IdMap(new=frozenset(range(before.size, after.size)))
        return IdMap(new=frozenset(after.table.by_id.keys() - before.table.by_id.keys()))

    def apply(self, snapshot: Snapshot) -> Applied:
        """Of a resolved operation: its snapshot, id map and notes. Raises RefusedError."""
        try:
            with collecting_notes() as notes:
                after = self.edit(snapshot)
        except UnreadableError as error:  # A file could not be read back with this value in it.
            raise RefusedError(error.cause) from None
        id_map = IdMap() if after is snapshot else self.id_map(snapshot, after)
        return Applied(self, after, id_map, tuple(notes), self.mends_ids)

    def perform(self, unsaved: Unsaved, context: Context) -> Applied:
        """Resolve and apply it, and hold the result against the weights. This is how a user's edit is made."""
        before, applied = unsaved.edited, self.resolve(unsaved, context).apply(unsaved.edited)
        if unsaved.weights is None or applied.mends_ids:
            return applied
        # No edit brings that fault, so a large table need only be gone through if the model's own has it.
        if applied.id_map and misloaded(unsaved.weights.tokenizer) and (tokens := misloaded(before)):
            raise RefusedError(
                f"{quote_some(tokens)} loads with another id than is written, so this edit would give tokens each "
                "other's rows. Mend that first: a check lists the problem and its fixes."
            )
        slots = _slots_named(unsaved.weights.tokenizer, before, applied)
        return replace(applied, id_map=applied.id_map.then(IdMap(dropped=slots, new=slots))) if slots else applied

    def returned(self, applied: Applied) -> object:
        """What its Python method returns."""
        return None

    def steps(self) -> Sequence["Operation"] | None:
        """How a recipe records it. None where only its effect can be recorded."""
        return (self,)

    # A recipe asks these to tell how much of it a folder has had already.

    def introduced(self) -> Collection[str]:
        """The names that it makes tokens of."""
        return ()

    def placed(self) -> Collection[str]:
        """The names that it gives other ids, not counting those that make room."""
        return ()

    def removed(self) -> Collection[str]:
        return ()

    def can_remove(self, snapshot: Snapshot, name: str) -> bool:
        """Whether one of those is still there."""
        return name in snapshot.table.by_content

    def renamed_in(self, result: Snapshot) -> Mapping[str, str]:
        """The old and new names, supposing that it has been applied."""
        return {}

    def without(self, contents: Container[str]) -> "Operation | None":
        """The part of it that concerns other tokens than these."""
        return self


# By `op`. `app/all_operations.py` sees to it that all have been imported.
OPERATIONS: dict[str, type[Operation]] = {}


def commands() -> dict[str, type[Operation]]:
    """The operations that have a command, in the order that --help lists them."""
    return {op: kind for op, kind in sorted(OPERATIONS.items()) if kind.has_command}


def _slots_named(learnt: Snapshot, before: Snapshot, applied: Applied) -> frozenset[int]:
    """The spare slots that a rename took over. A use that the model has not had yet has trained nothing."""
    after = applied.snapshot
    gone = [name for name in reserved_names(learnt) if after.id_of(name) is None and before.id_of(name) is not None]
    ids = map(applied.id_map.follow, before.ids_of(spare_among(learnt, gone)))
    return frozenset(i for i in ids if i is not None and not is_reserved(after.name_of(i) or ""))


class TokensOperation(Operation):
    """An edit of some existing tokens."""

    tokens: Annotated[list[str], Positional("TOKEN", count="+")]

    @property
    def subject(self) -> str:
        return quote(self.tokens[0]) if len(self.tokens) == 1 else count(len(self.tokens), "token")

    def without(self, contents: Container[str]) -> Operation | None:
        rest = [name for name in self.tokens if name not in contents]
        return self.model_copy(update={"tokens": rest}) if rest else None


class WithFlags(Operation):
    special: Annotated[bool | None, Option("a control token, skipped when decoding with skip_special_tokens")] = None
    normalized: Annotated[bool | None, Option("matched after the normalizer has run")] = None
    lstrip: Annotated[bool | None, Option("swallows the whitespace before it")] = None
    rstrip: Annotated[bool | None, Option("swallows the whitespace after it")] = None
    single_word: Annotated[bool | None, Option("matches only as a whole word")] = None

    @property
    def flags(self) -> dict[str, bool]:
        """Those that are given."""
        return {flag: value for flag in FLAGS if (value := getattr(self, flag)) is not None}
