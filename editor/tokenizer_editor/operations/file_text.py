"""Applying a file's typed text. What it changes of tokens, roles and settings is made as those edits, so that the
other files and the rows follow. The rest of the text stands as it was typed.
"""

from collections import Counter
from collections.abc import Mapping

from pydantic import InstanceOf

from ..core.errors import RefusedError, UnreadableError
from ..core.formats import names
from ..core.formats.base import BrokenFile, CarriedFile, File
from ..core.formats.combining import combined
from ..core.formats.foreign_vocabulary import ForeignVocabularyFile
from ..core.formats.parse import reparsed
from ..core.formats.sentencepiece_model import SentencePieceFile
from ..core.formats.tokenizer_json import TokenizerFile
from ..core.formats.vocabulary_files import CountedWordsFile, LanguageVocabulariesFile, MergesFile, SideVocabularyFile
from ..core.notes import add_note
from ..core.phrases import count, quote, quote_some
from ..core.schema.stages import STAGES
from ..core.schema.vocabulary import Merge, merge_names, merge_parts
from ..core.snapshot.loaded_ids import Ids, all_ids, misloaded
from ..core.snapshot.snapshot import Snapshot
from ..core.values import changed_part
from ..encoding.context import Context
from .base import Operation
from .compound import Compound, Steps
from .pipeline_files import with_stage_obeyed
from .repairs.base import IdRepair
from .typed_edits import TypedEdits, entries_in, tokens_in
from .unsaved import Unsaved


def is_binary(name: str) -> bool:
    return name.endswith((".model", ".spm")) and name != "tiktoken.model"


def why_not_editable(snapshot: Snapshot, file: File) -> str | None:
    if is_binary(file.name):
        return "This is a binary model. Its entries are edited under Vocabulary."
    if not snapshot.can("configs"):
        return "This is a listing of a binary header. Its tokens, roles and templates are edited in their tabs."
    kinds = (ForeignVocabularyFile, SideVocabularyFile, LanguageVocabulariesFile, CountedWordsFile)
    if (
        isinstance(file, kinds)
        or (type(file) is CarriedFile and names.lists_entries(file.name))
        or "_tokenizer/" in file.name
    ):
        return "The ids in this file cannot be kept in step with the model's rows, so it is not edited as text."
    return None


class ApplyText(Operation):
    """`data` was typed over `began_as`. If the file has had another edit since, both are kept."""

    reaches_every_part = False

    name: str
    began_as: bytes
    data: bytes

    @property
    def title(self) -> str:
        return f"Edit {self.name} as text"

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        """Raises UnreadableError with the line at fault, or else with the first that changed."""
        snapshot = unsaved.edited
        if (old := snapshot.files.get(self.name)) is None:
            raise RefusedError(f"{self.name} is no longer among the files.")
        if reason := why_not_editable(snapshot, old):
            raise RefusedError(reason)
        if (data := self._on_top_of(old.data)) == old.data:
            return _Typed(name=self.title, operations=[])
        typed, steps = reparsed(old, data), Steps(unsaved, context)
        edits = TypedEdits(old, typed, steps)
        try:
            if (
                isinstance(old, BrokenFile)
                or type(old) is not type(typed)
                or (edits.changes_ids and _only_mends(snapshot, old, typed))
            ):
                steps.take(_Mend(file=typed, renames=edits.renames))
            else:
                edits.make()
                steps.take(_Settle(file=combined(old, typed, steps.snapshot.files[self.name], edits.keys)))
        except RefusedError as error:
            line = edits.line or data.count(b"\n", 0, changed_part(old.data, data)[0]) + 1
            raise UnreadableError(self.name, str(error), line) from None
        moved = len(steps.id_map.moved)
        remarks = [f"This text gave {count(moved, 'token')} another id."] * bool(moved)
        remarks += [f"{quote_some(edits.appended)} went to the end, so that no other id moves."] * bool(edits.appended)
        return _Typed(name=self.title, operations=steps.as_one(self.title).operations, remarks=remarks)

    def _on_top_of(self, now: bytes) -> bytes:
        if now == self.began_as:
            return self.data
        (start, end, new_end), (other, other_end, _) = (changed_part(self.began_as, each) for each in (self.data, now))
        if start <= other_end and other <= end:
            raise RefusedError(
                f"Another edit has changed this part of {self.name} since you began typing. Undo that, or revert this."
            )
        shift = len(now) - len(self.began_as) if other < start else 0
        return now[: start + shift] + self.data[start:new_end] + now[end + shift :]


class _Typed(Compound):
    def steps(self) -> None:
        """A recipe records its effect."""


def _ids_in(file: File) -> list[tuple[str, int]]:
    return [*(entries_in(file) or {}).items(), *((token.content, token.id) for token in tokens_in(file) or ())]


def _names_at_fault(snapshot: Snapshot) -> set[str]:
    """Those that load with another id than some file has for them, or that share one."""
    ids, written = all_ids(snapshot), {pair for file in snapshot.files.values() for pair in _ids_in(file)}
    holders = Counter(token_id for _, token_id in written)
    tokens = Counter(token.content for token in snapshot.table.tokens)
    unsure = (name for name, token_id in written if ids.get(name) != token_id or holders[token_id] > 1)
    return {*misloaded(snapshot), *unsure, *(name for name, times in tokens.items() if times > 1)}


def _only_mends(snapshot: Snapshot, old: File, typed: File) -> bool:
    """Whether the text changes only tokens that are at fault. Then it must not be made to agree with the rest."""
    if not (faults := _names_at_fault(snapshot)):
        return False
    changed = {name for name, _ in set(_ids_in(old)).difference(_ids_in(typed))}
    return changed <= faults and _names_at_fault(snapshot.with_files(typed)) <= faults


class _Mend(IdRepair):
    file: InstanceOf[File]
    renames: Mapping[str, str]

    def mend(self, snapshot: Snapshot) -> Snapshot:
        return snapshot.with_files(self.file)

    def renamed(self, ids: Ids) -> Ids:
        return {self.renames.get(name, name): token_id for name, token_id in ids.items()}


class _Settle(Operation):
    """Put the text in, once its edits have been made. It may then change no id."""

    file: InstanceOf[File]

    def edit(self, snapshot: Snapshot) -> Snapshot:
        result = _with_merges_shared(snapshot, snapshot.with_files(self.file), self.file)
        if result.table.tokens != snapshot.table.tokens or result.vocabulary is not snapshot.vocabulary:
            was, now = all_ids(snapshot), all_ids(result)
            if changed := [name for name in {**was, **now} if was.get(name) != now.get(name)]:
                raise RefusedError(
                    f"This text would give {quote_some(changed)} no id, or another than the other files."
                )
        if tokens_in(self.file) and (out_of_order := misloaded(result)) and not misloaded(snapshot):
            raise RefusedError(
                f"Loaders number the tokens in the order that they stand in, so {quote(out_of_order[0])} would not get "
                "its id. To move a token, change its id."
            )
        return _with_stages_obeyed(snapshot, result)


def _with_stages_obeyed(before: Snapshot, after: Snapshot) -> Snapshot:
    """Where no class would obey one, the text still stands, since it may mend the file. The save then judges it."""
    old, new = (side.tokenizer.pipeline if side.tokenizer else {} for side in (before, after))
    for stage in STAGES:
        if old.get(stage) != new.get(stage):
            try:
                after = with_stage_obeyed(before, after, stage)
            except RefusedError as error:
                add_note(str(error))
    return after


def _with_merges_shared(before: Snapshot, after: Snapshot, typed: File) -> Snapshot:
    """tokenizer.json and merges.txt hold the same merges."""
    if isinstance(typed, MergesFile):
        if before.files_of(MergesFile)[0].has_header and not typed.has_header:
            raise RefusedError("Keep the first line: a slow tokenizer skips it, and would lose the first merge.")
        merges, old = list[Merge](typed.merges), list[Merge](before.files_of(MergesFile)[0].merges)
    elif isinstance(typed, TokenizerFile) and before.tokenizer and typed.model is not before.tokenizer.model:
        merges, old = list(typed.vocabulary.merges), list(before.tokenizer.vocabulary.merges)
        if (merges != old or typed.vocabulary.scores != before.tokenizer.vocabulary.scores) and before.files_of(
            SentencePieceFile
        ):
            add_note("The SentencePiece model keeps its own scores, so a slow tokenizer cuts text as it did.")
    else:
        return after
    if merges == old:
        return after
    ids, prefix = after.base_ids, after.vocabulary.prefix if after.vocabulary else ""
    for merge in merges:
        if len(parts := merge_parts(merge)) != 2:
            raise RefusedError(f"A merge has two parts, and {quote(' '.join(parts))} does not.")
        if missing := next((name for name in merge_names(merge, prefix) if name not in ids), None):
            raise RefusedError(f"The merge {quote(' '.join(parts))} needs {quote(missing)}, which is no entry.")
    others = (file for file in (after.tokenizer, *after.files_of(MergesFile)) if file and file is not typed)
    return after.with_files(*(file.with_merges(merges) for file in others))
