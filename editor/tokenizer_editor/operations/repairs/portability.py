"""Writing what the files say in a form that every loader takes."""

from copy import copy
from typing import Any, Literal

from ...core.errors import RefusedError, UnreadableError
from ...core.formats import names
from ...core.formats.base import JsonFile
from ...core.formats.json_paths import value_at, with_values
from ...core.schema.changes import SetListed
from ...core.schema.roles import STANDARD_ROLES
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT, same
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


class ReplaceValue(Repair):
    """Replace the `old` value at each of these `paths` of one file. With no `value`, delete it."""

    op = "replace-value"

    file: str
    paths: list[list[str | int]]
    old: Any
    value: Any = ABSENT

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if (file := snapshot.file(self.file, JsonFile)) is None:
            return snapshot
        paths = [path for path in map(tuple, self.paths) if path and same(value_at(file, path), self.old)]
        try:
            return snapshot.with_files(with_values(file, dict.fromkeys(paths, self.value)))
        except UnreadableError as error:
            raise RefusedError(str(error)) from None


class SpellMerges(Repair):
    """Write each merge of tokenizer.json as one string, which every version of tokenizers reads."""

    op = "spell-merges"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return snapshot.with_files(snapshot.tokenizer.with_merges_spelt()) if snapshot.tokenizer else snapshot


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
        result = snapshot.with_files(snapshot.config.with_list_for_both_majors(own)) if snapshot.config else snapshot
        specials = None if snapshot.has_decoder else snapshot.specials
        if specials and (moved := specials.with_list_for_both_majors({})) is not specials:
            result = result.with_files(moved)
            if result.config and result.config.listed is not None:  # transformers 5 then reads only that list.
                result = result.apply(SetListed(snapshot.listed))
        return result


class NameProcessor(Repair):
    """Write this `name` as the `processor_class` of each file that has one."""

    op = "name-processor"

    name: str

    def edit(self, snapshot: Snapshot) -> Snapshot:
        files = (snapshot.file(name, JsonFile) for name in (*names.PROCESSOR_CONFIGS, names.CONFIG, names.MODEL_CONFIG))
        return snapshot.with_files(*(file.with_present({"processor_class": self.name}) for file in files if file))
