"""Making the files say the same."""

from ...core.formats import names
from ...core.formats.base import File
from ...core.formats.role_files import RoleFile
from ...core.formats.sentencepiece_model import SentencePieceFile
from ...core.formats.vocabulary_files import AddedTokensFile, VocabJsonFile, VocabTextFile
from ...core.schema.changes import Add, Drop, Rename, SetFlags, SetListed, SetTemplate
from ...core.schema.jinja_source import DEFAULT
from ...core.schema.token import check_content, check_text
from ...core.snapshot.loaded_ids import Ids
from ...core.snapshot.snapshot import Snapshot
from ..base import TokensOperation, WithFlags
from ..renaming import rename_everywhere
from ..token_store import keep_family_rules, released
from .base import IdRepair, Repair, present


class CopyTokens(IdRepair, TokensOperation):
    """Write these tokens to each file that lacks them."""

    op = "copy-tokens"
    # The other file has every token, with the id that it was saved with.
    trusts_written = True

    def mend(self, snapshot: Snapshot) -> Snapshot:
        return snapshot.apply(Add(present(snapshot, self.tokens), snapshot.base_ids))


class DropTokens(IdRepair, TokensOperation):
    """Delete these tokens from every file, leaving no placeholder."""

    op = "drop-tokens"

    def mend(self, snapshot: Snapshot) -> Snapshot:
        gone = set(self.tokens)
        return released(snapshot, gone - snapshot.base_ids.keys()).apply(Drop(gone))


class WriteFlags(Repair, WithFlags, TokensOperation):
    """Write these flags wherever the tokens stand, with nothing else following."""

    op = "write-flags"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return snapshot.apply(SetFlags(set(self.tokens), self.flags))


class UnifyNames(IdRepair):
    """Replace each old name wherever it stands, although the new one is in use."""

    op = "unify-names"

    names: dict[str, str]

    def mend(self, snapshot: Snapshot) -> Snapshot:
        for new in self.names.values():
            check_content(new)
        return keep_family_rules(snapshot, rename_everywhere(snapshot, self.names))

    def renamed(self, ids: Ids) -> Ids:
        """Where the new name has an id of its own, that is the one which text has been getting."""
        same = {old: new for old, new in self.names.items() if old in ids and ids.get(new, ids[old]) == ids[old]}
        return {same.get(name, name): token_id for name, token_id in ids.items()}


class UnifyTemplate(Repair):
    """Write a template over each of the tokenizer's copies. A processor's own is left alone."""

    op = "unify-template"

    text: str
    name: str = DEFAULT

    def edit(self, snapshot: Snapshot) -> Snapshot:
        check_text(self.text)
        return snapshot.apply(SetTemplate(self.name, self.text))


class SyncFile(Repair):
    """Make added_tokens.json, the list in special_tokens_map.json or a vocabulary file follow what loads."""

    op = "sync-file"

    file: str

    def edit(self, snapshot: Snapshot) -> Snapshot:
        file, base = snapshot.files.get(self.file), snapshot.base_ids
        if isinstance(file, AddedTokensFile):
            return snapshot.with_files(file.with_ids_from(snapshot.id_of).apply(Add(snapshot.table.tokens, base)))
        if isinstance(file, RoleFile):
            return snapshot.with_listed(snapshot.listed).apply(SetListed(snapshot.listed))
        if file is None or not (wrong := misplaced_entries(snapshot, file)):
            return snapshot
        if isinstance(file, VocabTextFile):
            return snapshot.with_files(file.with_ids(base))
        renames = {old: new for old, index in wrong.items() if (new := snapshot.name_of(index)) is not None}
        renamed = file.apply(Rename(renames))
        if isinstance(renamed, VocabJsonFile) and misplaced_entries(snapshot, renamed):
            renamed = renamed.with_ids(base)
        return snapshot.with_files(renamed)


def misplaced_entries(snapshot: Snapshot, file: File) -> dict[str, int]:
    """The entries that a slow loader's vocabulary file has at an id which tokenizer.json gives to another."""
    if snapshot.tokenizer is None:
        return {}
    if isinstance(file, VocabJsonFile) and file.value != snapshot.base_ids:
        return {name: i for name, i in file.value.items() if snapshot.id_of(name) != i}
    if isinstance(file, VocabTextFile) and file.vocabulary.ids != snapshot.base_ids:
        return {name: i for i, name in enumerate(file.lines) if snapshot.id_of(name) != i}
    if (
        isinstance(file, SentencePieceFile)
        and file.name in names.SENTENCEPIECE
        and snapshot.family_in_4.layout_is_known
    ):
        return _renamed_pieces(snapshot, file)
    return {}


def _renamed_pieces(snapshot: Snapshot, model: SentencePieceFile) -> dict[str, int]:
    base = snapshot.base_ids
    if snapshot.vocabulary is None or model.fits(snapshot.vocabulary):
        return {}
    laid_out = snapshot.family_in_4.lay_out(model.pieces, snapshot.settings, snapshot.roles)
    pieces = set(model.pieces)
    return {
        name: index
        for index, name in enumerate(laid_out)
        if name not in base and name in pieces and (now := snapshot.name_of(index)) and now not in pieces
    }
