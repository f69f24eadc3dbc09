"""Writing what the files say in a form that every loader takes."""

from copy import copy
from typing import Any, Literal

from ...core.formats import names
from ...core.formats.base import JsonFile
from ...core.schema.roles import STANDARD_ROLES
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT
from ...encoding.context import Context
from ..base import Operation
from ..compound import Compound
from ..unsaved import Unsaved
from .base import Repair


class SaveAsUtf8(Repair):
    """Write a file as plain UTF-8."""

    op = "save-as-utf8"

    file: str

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        return self if self.file in unsaved.flaws else Compound(name=self.title, operations=[], recorded=[self])

    def edit(self, snapshot: Snapshot) -> Snapshot:
        """A snapshot's files are plain UTF-8 already, so this one only has to count as edited."""
        return snapshot.with_files(copy(snapshot.files[self.file]))


class WriteKey(Repair):
    """Set one key of one file, with nothing else following. With no `value`, delete it."""

    op = "write-key"

    key: str
    value: Any = ABSENT
    file: Literal["tokenizer_config.json", "tokenizer.json"] = "tokenizer_config.json"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if self.value is ABSENT and self.file not in snapshot.files:
            return snapshot
        result = snapshot.with_config() if self.file == names.CONFIG else snapshot
        return result.with_key(self.file, [self.key], self.value)


class CompleteFlags(Repair):
    """Write all five flags for each token of tokenizer.json."""

    op = "complete-flags"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        tokenizer = snapshot.tokenizer
        if tokenizer is None or not tokenizer.entries:
            return snapshot
        return snapshot.with_files(tokenizer.with_complete_flags(snapshot.table.by_content))


class StoreListPortably(Repair):
    """Store a list in `extra_special_tokens` as `additional_special_tokens`."""

    op = "store-list-portably"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        own = {role: name for role, name in snapshot.roles.items() if role not in (*STANDARD_ROLES, "mask_token_sent")}
        return snapshot.with_files(snapshot.config.with_list_for_both_majors(own)) if snapshot.config else snapshot


class NameProcessor(Repair):
    """Write this `name` as the `processor_class` of each file that has one."""

    op = "name-processor"

    name: str

    def edit(self, snapshot: Snapshot) -> Snapshot:
        files = (snapshot.file(name, JsonFile) for name in (*names.PROCESSOR_CONFIGS, names.CONFIG, names.MODEL_CONFIG))
        return snapshot.with_files(*(file.with_present({"processor_class": self.name}) for file in files if file))
