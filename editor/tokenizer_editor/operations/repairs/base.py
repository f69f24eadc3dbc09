"""What sets a repair apart."""

from collections.abc import Iterable
from typing import ClassVar

from ...core.formats.referring import ReferringFile
from ...core.schema.changes import MoveIds
from ...core.schema.id_map import IdMap
from ...core.schema.token import AddedToken
from ...core.snapshot.loaded_ids import Ids, loaded_ids, support_for, written_ids
from ...core.snapshot.snapshot import Snapshot
from ..base import Operation
from ..renumbering import with_role_ids_written


class Repair(Operation):
    """It mends files that disagree or are malformed, often with no change to the table."""

    has_command = False


class IdRepair(Repair):
    """One that may change which id a token loads with. The model's configs and rows then follow that token.

    They are taken to go by the ids that load, unless the configs fit the written or the mended ids better.
    """

    mends_ids = True
    # Whether the written ids win where the configs fit both equally.
    trusts_written: ClassVar[bool] = False

    def mend(self, snapshot: Snapshot) -> Snapshot:
        """The tokenizer's own files."""
        raise NotImplementedError

    def edit(self, snapshot: Snapshot) -> Snapshot:
        result = self.mend(snapshot)
        if result is snapshot or not (moved := self.id_map(snapshot, result).moved):
            return result
        result = result.with_files(*(file.apply(MoveIds(moved)) for file in result.files_of(ReferringFile)))
        return with_role_ids_written(result, moved)

    def renamed(self, ids: Ids) -> Ids:
        """Ids under the names that their tokens have afterwards."""
        return ids

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        if before.vocabulary is None or after.vocabulary is None:
            return IdMap.by_name(self.renamed(written_ids(before)), written_ids(after))
        readings = [loaded_ids(before), written_ids(before)]
        learnt = max(readings[::-1] if self.trusts_written else readings, key=lambda ids: support_for(ids, before))
        mended = loaded_ids(after)
        if support_for(mended, before, after.vocabulary.size) > support_for(learnt, before):
            return IdMap()
        old, new = self.renamed({**before.base_ids, **learnt}), {**after.base_ids, **mended}
        return IdMap.by_name(old, new)


def changes_loaded_ids(operation: Operation, snapshot: Snapshot) -> bool:
    """Whether a token that stays would load with another id after it."""
    old, new = loaded_ids(snapshot), loaded_ids(operation.apply(snapshot).snapshot)
    return any(new.get(name, token_id) != token_id for name, token_id in old.items())


def present(snapshot: Snapshot, contents: Iterable[str]) -> list[AddedToken]:
    added = snapshot.table.by_content
    return [added[name] for name in contents if name in added]
