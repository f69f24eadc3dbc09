"""Giving a config the vocabulary of another folder."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import InstanceOf

from ..encoding.context import Context
from ..formats import names
from ..formats.base import BrokenFile
from ..model.changes import Add, Drop
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..snapshot.snapshot import Snapshot
from ..storage.reading import Opened, open_address
from .base import Operation
from .fields import Positional


class AttachVocabulary(Operation):
    """Give a config the vocabulary of another folder."""

    op = "attach"

    other: Annotated[str, Positional("OTHER", is_address=True)]

    @property
    def title(self) -> str:
        return f"Attach the vocabulary of {self.other}"

    def resolve(self, snapshot: Snapshot, context: Context) -> Operation:
        return AttachOpened(opened=open_address(self.other, context.progress, context.cancel))


class AttachOpened(Operation):
    """`AttachVocabulary`, once the other folder has been read."""

    opened: InstanceOf[Opened]

    @property
    def title(self) -> str:
        return f"Attach the vocabulary of {self.opened.source.name}"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        other = self.opened.snapshot
        if snapshot.vocabulary and snapshot.base_ids == other.base_ids:
            return snapshot.with_note("This tokenizer has that vocabulary already.")
        result = _attach(snapshot, other)
        notices = self.opened.all_notices
        return result.with_note(" ".join(notices)) if notices else result

    def steps(self) -> Sequence[Operation]:
        return [AttachVocabulary(other=self.opened.source.address)]


def _attach(snapshot: Snapshot, other: Snapshot) -> Snapshot:
    """Copy another folder's vocabulary files, provided that this config's ids hold with them."""
    if snapshot.vocabulary is not None:
        raise RefusedError("This tokenizer already has a vocabulary.")
    files = [f for name, f in other.files.items() if name in names.VOCABULARY_FILES and not isinstance(f, BrokenFile)]
    if other.vocabulary is None or not files:
        raise RefusedError("That folder has no vocabulary either.")
    if (tokenizer := other.tokenizer) and snapshot.has_decoder:
        # The config's tokens are the document; the other folder's own additions stay behind.
        foreign = {token.content for token in tokenizer.tokens} - snapshot.table.by_content.keys()
        ours = tokenizer.apply(Drop(foreign)).apply(Add(snapshot.table.tokens, (), overwrite=True))
        files = [ours if file is tokenizer else file for file in files]
    result = snapshot.with_files(*files)
    assert result.vocabulary
    following = result.vocabulary.size
    for token in result.table.tokens:
        loaded = result.base_ids.get(token.content, following)
        following += token.content not in result.base_ids
        if loaded != token.id:
            owner = result.vocabulary.names.get(token.id)
            raise RefusedError(
                (
                    "That vocabulary does not fit: "
                    f"{quote(token.content)} is id {token.id} here, but would load as {loaded}"
                )
                + (f", because id {token.id} is {quote(owner)}." if owner else ".")
                + " If you renamed it, rename it back, attach the vocabulary, and rename it again." * bool(owner)
            )
    return result
