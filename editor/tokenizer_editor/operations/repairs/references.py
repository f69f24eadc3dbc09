"""Pointing the pipeline and the model's configs at the right tokens."""

from typing import Literal

from ...core.errors import RefusedError
from ...core.formats.model_config import ModelConfigFile
from ...core.formats.referring import ReferringFile, ids_in
from ...core.formats.token_keys import spelt
from ...core.phrases import quote
from ...core.schema.changes import Side
from ...core.schema.token import make_token
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT
from ..base import TokensOperation
from ..uses import require_known
from .base import Repair


class CorrectPostProcessor(Repair):
    """Make the post-processor pair this token with its id or, if it is no token, its id with the right name."""

    op = "correct-post-processor"

    token: str

    def edit(self, snapshot: Snapshot) -> Snapshot:
        def corrected(name: str, written: int) -> tuple[str, int]:
            return (right_reference(snapshot, name, written) if name == self.token else None) or (name, written)

        tokenizer = snapshot.tokenizer
        return snapshot.with_files(tokenizer.with_processor_references(corrected)) if tokenizer else snapshot


def right_reference(snapshot: Snapshot, name: str, written: int) -> tuple[str, int] | None:
    if (real := snapshot.id_of(name)) is not None:
        return name, real
    return None if (owner := snapshot.name_of(written)) is None else (owner, written)


class Reframe(Repair):
    """Make the post-processor add the token `new` where it adds `old`, at one `side` of a text."""

    op = "reframe"

    side: Side
    old: str
    new: str

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if snapshot.tokenizer is None:
            return snapshot
        token = make_token(require_known(snapshot, self.new), self.new, {})
        return snapshot.with_files(snapshot.tokenizer.with_frame_token_replaced(self.side, self.old, token))


class CorrectPadding(Repair):
    """Make the stored padding use this token and its id."""

    op = "correct-padding"

    token: str

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if snapshot.tokenizer is None:
            return snapshot
        return snapshot.with_files(snapshot.tokenizer.with_pad_token(self.token, require_known(snapshot, self.token)))


class CorrectUnknownToken(Repair):
    """Make tokenizer.json's model use this base entry for text that it cannot spell."""

    op = "correct-unknown-token"

    token: str

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if self.token not in snapshot.base_ids:
            raise RefusedError(f"{quote(self.token)} is not in the base vocabulary.")
        return (
            snapshot.with_files(snapshot.tokenizer.with_unknown_token(self.token)) if snapshot.tokenizer else snapshot
        )


class WriteTokenIds(Repair, TokensOperation):
    """Set an id `key` that a model's config `file` has to these tokens' ids, or with `append` add those it lacks.

    With a `form`, the value is written so, and the key is made if need be.
    """

    op = "write-token-ids"

    file: str
    key: str
    append: bool = False
    form: Literal["id", "list", "null", "absent"] | None = None

    def check_complete(self) -> None:
        if self.form not in ("null", "absent"):
            super().check_complete()

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if (config := snapshot.file(self.file, ReferringFile)) is None:
            return snapshot
        values = config.token_ids() | {site.path: site.token for site in config.sites if site.meant}
        path = next((path for path in values if spelt(path) == self.key), tuple(self.key.split(".")))
        if not (path in values or (self.form and isinstance(config, ModelConfigFile) and config.may_have_id(path))):
            return snapshot
        if self.form in ("null", "absent"):
            return snapshot.with_key(self.file, path, None if self.form == "null" else ABSENT)
        written = values.get(path)
        ids = [require_known(snapshot, name) for name in self.tokens]
        ids = list(dict.fromkeys([*ids_in(written), *ids])) if self.append else ids
        is_list = self.form == "list" if self.form else isinstance(written, list)
        return snapshot.with_key(self.file, path, ids[0] if len(ids) == 1 and not is_list else ids)


class ReplaceSplitPattern(Repair):
    """Make tokenizer.json's pre-tokenizer split by the regular expression `new` where it has `old`."""

    op = "replace-split-pattern"

    old: str
    new: str

    def edit(self, snapshot: Snapshot) -> Snapshot:
        tokenizer = snapshot.tokenizer
        return snapshot.with_files(tokenizer.with_split_pattern(self.old, self.new)) if tokenizer else snapshot
