"""Giving a config the vocabulary of another folder."""

from collections.abc import Sequence
from itertools import count
from typing import Annotated

from pydantic import InstanceOf

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.base import BrokenFile, File
from ..core.notes import add_note
from ..core.phrases import id_phrase, quote, quote_some
from ..core.schema.changes import Add, Drop
from ..core.schema.id_map import IdMap
from ..core.schema.token import AddedToken
from ..core.snapshot.families.pegasus import Pegasus
from ..core.snapshot.loaded_ids import written_ids
from ..core.snapshot.snapshot import Snapshot
from ..encoding.context import Context
from ..storage.reading import Opened, read_address
from .base import Operation
from .fields import Positional
from .renumbering import move_tokens
from .settings import ChangeSetting
from .token_store import with_ids_written
from .unsaved import Unsaved


class AttachVocabulary(Operation):
    """Give a config the vocabulary of another folder."""

    op = "attach"
    method = "attach_vocabulary"
    reads_elsewhere = True
    can_move_ids = True

    other: Annotated[str, Positional("OTHER", is_address=True, keyword="path")]

    @property
    def title(self) -> str:
        return f"Attach the vocabulary of {self.other}"

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        return AttachOpened(opened=read_address(self.other, context.progress, context.cancel))


class AttachOpened(Operation):
    """`AttachVocabulary`, once the other folder has been read."""

    opened: InstanceOf[Opened]

    @property
    def title(self) -> str:
        return f"Attach the vocabulary of {self.opened.source.name}"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        other = self.opened.snapshot
        if snapshot.vocabulary and snapshot.base_ids == other.base_ids:
            add_note("This tokenizer has that vocabulary already.")
            return snapshot
        result = _attach(snapshot, other)
        if notices := self.opened.all_notices:
            add_note(" ".join(notices))
        return result

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        moved = IdMap.by_name(written_ids(before), written_ids(after)).moved
        return IdMap(moved)

    def steps(self) -> Sequence[Operation]:
        return [AttachVocabulary(other=self.opened.source.address)]


def _attach(snapshot: Snapshot, other: Snapshot) -> Snapshot:
    """Copy another folder's vocabulary files, provided that this config's ids hold with them."""
    if snapshot.vocabulary is not None:
        raise RefusedError("This tokenizer already has a vocabulary.")
    files = [f for name, f in other.files.items() if name in names.VOCABULARY_FILES and not isinstance(f, BrokenFile)]
    if other.vocabulary is None or not files:
        raise RefusedError("That folder has no vocabulary either.")
    result = _with_vocabulary(snapshot, other, files)
    if moves := _true_ids(snapshot, other, result):
        result = _with_vocabulary(move_tokens(snapshot, moves), other, files)
        tokens, ids = quote_some(token.content for token, _ in moves), id_phrase(new_id for _, new_id in moves)
        add_note(f"That vocabulary does not have {tokens}, which goes after it, to {ids}.")
    if result.family_in_4.prefix_space_harm(result):
        result = ChangeSetting.of("add_prefix_space", result.settings["add_prefix_space"]).edit(result)
    # From the pieces alone, transformers 5 gives Pegasus's two mask tokens each other's ids.
    return with_ids_written(result) if isinstance(result.family, Pegasus) else result


def _with_vocabulary(snapshot: Snapshot, other: Snapshot, files: Sequence[File]) -> Snapshot:
    if (tokenizer := other.tokenizer) and snapshot.has_decoder:
        # The config's tokens are the document; the other folder's own additions stay behind.
        foreign = {token.content for token in tokenizer.tokens} - snapshot.table.by_content.keys()
        ours = tokenizer.apply(Drop(foreign)).apply(Add(snapshot.table.tokens, (), overwrite=True))
        files = [ours if file is tokenizer else file for file in files]
    return snapshot.with_files(*files)


def _true_ids(config: Snapshot, other: Snapshot, joined: Snapshot) -> list[tuple[AddedToken, int]]:
    """The tokens that were added to the config under a guessed id, each with the id that it loads with.

    Any other token that would load with another id shows that this is the wrong vocabulary.
    """
    assert joined.vocabulary
    tokens, free = joined.table.tokens, count(joined.vocabulary.size)
    own = {name for family in config.families for name in family.generated_list(config.settings)}
    own.update(config.assumed_roles.values())
    last_known = max((token.id for token in tokens if other.id_of(token.content) is not None), default=None)
    moves = []
    for token in tokens:
        loaded = joined.base_ids[token.content] if token.content in joined.base_ids else next(free)
        if loaded == token.id:
            continue
        # A token in the place of one that the other side has added is that token under another name.
        is_renamed = token.id in other.table.by_id and config.id_of(other.table.by_id[token.id].content) is None
        if last_known is None or token.id <= last_known or token.content in own or is_renamed:
            owner = joined.vocabulary.names.get(token.id)
            raise RefusedError(
                f"That vocabulary does not fit: {quote(token.content)} is id {token.id} here, "
                f"but would load as {loaded}"
                + (f", because id {token.id} is {quote(owner)}." if owner else ".")
                + " If you renamed it, rename it back, attach the vocabulary, and rename it again." * bool(owner)
            )
        moves.append((token, loaded))
    return moves
