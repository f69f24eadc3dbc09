"""Migrating the steps of a version 1 recipe to those that give what they gave then.

Then a word got the loaders' default flags, a rename changed none, the last tokens left no placeholder, a removed
token's entry stayed, and `extra_ids` was only a number. Where that result is harmful, the save refuses it as it would
any other edit's.
"""

from ...core.errors import RefusedError
from ...core.phrases import quote_some
from ...core.schema.token import Flags, NewToken, with_loader_defaults
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT
from ...encoding.context import Context
from ...operations.adding import AddTokens
from ...operations.base import Operation
from ...operations.ranges import AddRange, EditRange
from ...operations.removing import RemoveTokens
from ...operations.renaming import RenameTokens
from ...operations.repairs.portability import WriteKey
from ...operations.settings import ChangeSetting
from ...operations.token_store import with_ids_written
from ...operations.unsaved import Unsaved
from ...operations.usual_flags import is_plain_text
from ...operations.word_sorting import is_whole_already


class _AddAsReleased(AddTokens):
    """Its list is read only when it is applied, and so are that list's flags."""

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        snapshot = unsaved.edited
        given = self.with_list_read(context).new_tokens(snapshot)
        plain = [name for name, flags in given if not (flags or self.listed) and name not in snapshot.table.by_content]
        if twins := [name for name in plain if is_whole_already(snapshot, name) and name not in snapshot.base_ids]:
            raise RefusedError(
                f"The vocabulary has {quote_some(twins)} as one entry already, and this version 1 recipe would add a "
                "token that takes its place. Take the word out, or change the version to 2, which skips it."
            )
        tokens = [
            NewToken(name, with_loader_defaults(flags) if is_plain_text(snapshot, name) and not self.listed else flags)
            for name, flags in given
        ]
        return AddTokens.of(tokens, self.placement)


class _RangeAsReleased(AddRange):
    def default_flags(self, snapshot: Snapshot) -> Flags:
        return {}


class _SetAsReleased(WriteKey):
    def edit(self, snapshot: Snapshot) -> Snapshot:
        is_same = snapshot.settings.get(self.key, ABSENT) == self.value
        return snapshot if is_same else super().edit(with_ids_written(snapshot))


# The steps that version 2 reads otherwise.
CHANGED = (AddTokens, AddRange, RenameTokens, RemoveTokens, EditRange, _SetAsReleased)


def migrated(step: Operation) -> Operation:
    if isinstance(step, AddTokens):
        return _AddAsReleased(**dict(step))
    if isinstance(step, AddRange):
        return _RangeAsReleased(**dict(step))
    if isinstance(step, RenameTokens):
        return step.model_copy(update={"keep_flags": True})
    if isinstance(step, ChangeSetting) and step.key in ("extra_ids", "offset"):
        return _SetAsReleased(key=step.key, value=step.value)
    if isinstance(step, RemoveTokens | EditRange):
        return step.model_copy(update={"keep_ids": False, "keep_entries": True})
    return step
