"""Reading the difference between two texts of a file as edits of tokens, entries, roles and settings."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..core.derived import cached
from ..core.errors import RefusedError
from ..core.formats.base import File, JsonFile
from ..core.formats.role_files import DECODER, LIST, ConfigFile, RoleFile
from ..core.formats.template_files import TemplateFile
from ..core.formats.token_lists import Row
from ..core.formats.tokenizer_json import TokenizerFile
from ..core.formats.vocabulary_files import AddedTokensFile, VocabJsonFile, VocabTextFile
from ..core.phrases import quote
from ..core.schema.id_map import IdMap
from ..core.schema.settings import PIPELINE_SETTINGS
from ..core.schema.token import FLAGS, AddedToken, NewToken, check_content, make_token
from ..core.schema.vocabulary import Vocabulary, merge_names
from ..core.snapshot.snapshot import Snapshot
from ..core.values import ABSENT, same
from .adding import AddTokens
from .base import Operation
from .chat_templates import ChangeTemplate
from .compound import Steps
from .entries import AddEntries, NewEntry
from .flags import ChangeFlags
from .moving import Reorder
from .removing import RemoveTokens
from .renaming import RenameTokens, id_map_of_renames, rename_everywhere
from .roles import AssignRole
from .settings import ChangeSetting, get_setting
from .token_store import keep_family_rules
from .trimming import RemoveEntries
from .updating import UpdateTokens


def tokens_in(file: File) -> Sequence[AddedToken] | None:
    if isinstance(file, AddedTokensFile):
        return [make_token(token_id, name, {}) for name, token_id in file.value.items()]
    return file.tokens if isinstance(file, TokenizerFile | ConfigFile) else None


def entries_in(file: File) -> Mapping[str, int] | None:
    if isinstance(file, VocabJsonFile):
        return dict(file.value)
    vocabulary: Vocabulary | None = file.vocabulary if isinstance(file, TokenizerFile | VocabTextFile) else None
    return vocabulary.ids if vocabulary else None


def _listed_entries(file: File) -> Sequence[str]:
    """In the files that number their entries by position, and so can have one twice."""
    if isinstance(file, TokenizerFile) and file.vocabulary.kind == "Unigram":
        return [name for name, _ in file.model["vocab"]]
    return file.lines if isinstance(file, VocabTextFile) else ()


def _repeats(file: File) -> set[str]:
    return {name for name, times in Counter(_listed_entries(file)).items() if times > 1}


def _twice(name: str, times: int) -> str:
    return f"{quote(name)} is written {times} times."


def _renames(old: Mapping[str, int], new: Mapping[str, int]) -> dict[str, str]:
    """An id that has only another name."""
    gone = {token_id: name for name, token_id in old.items() if name not in new}
    return {gone.pop(token_id): name for name, token_id in new.items() if name not in old and token_id in gone}


class _RenameEntries(Operation):
    """Unlike `RenameTokens`, it makes no added token, since the text has none."""

    names: Mapping[str, str]

    def edit(self, snapshot: Snapshot) -> Snapshot:
        for name in self.names.values():
            check_content(name)
            if (taken := snapshot.id_of(name)) is not None:
                raise RefusedError(f"{quote(name)} is already id {taken}.")
        return keep_family_rules(snapshot, rename_everywhere(snapshot, self.names))

    def id_map(self, before: Snapshot, after: Snapshot) -> IdMap:
        return id_map_of_renames(before, after, self.names)


class TypedEdits:
    """`make` takes them as `steps`. `keys` are the settings among them, and `line` is that of the one being made."""

    def __init__(self, old: File, typed: File, steps: Steps) -> None:
        self._old, self._typed, self._steps = old, typed, steps
        self.keys: set[str] = set()
        self.line: int | None = None
        # New entries that did not get the place that they were typed in.
        self.appended: list[str] = []
        was, now = tokens_in(old), tokens_in(typed)
        # Without the key, a config's tokens are still those of the other files.
        self._old_tokens, self._tokens = (was or (), now) if now is not None and was != now else ((), ())
        before, after = entries_in(old), entries_in(typed)
        self._old_entries, self._entries = (
            (before, after) if before and after is not None and before != after else ({}, {})
        )

    @property
    def changes_ids(self) -> bool:
        return self._old_entries != self._entries or [(t.id, t.content) for t in self._old_tokens] != [
            (t.id, t.content) for t in self._tokens
        ]

    @cached
    def renames(self) -> dict[str, str]:
        tokens = ({token.content: token.id for token in side} for side in (self._old_tokens, self._tokens))
        return _renames(self._old_entries, self._entries) | _renames(*tokens)

    def _now(self, name: str) -> str:
        return self.renames.get(name, name)

    def make(self) -> None:
        """Removals come last, when no role or list names their tokens any more."""
        take, added = self._steps.take, self._steps.snapshot.table.by_content
        self._check_entries()
        if tokens := {old: new for old, new in self.renames.items() if old in added}:
            take(RenameTokens.of(tokens, keep_flags=True))
        if entries := {old: new for old, new in self.renames.items() if old not in added}:
            take(_RenameEntries(names=entries))
        self._place_entries()
        if rows := self._changed_rows():
            take(UpdateTokens(name="", rows=rows))
        self._change_settings()
        self._remove()

    def _check_entries(self) -> None:
        """A slip that would shift every later entry."""
        old, new = self._old_entries, self._entries
        for name in sorted(_repeats(self._typed) - _repeats(self._old)) if new else ():
            raise RefusedError(f"{quote(name)} is already id {old[name]}." if name in old else _twice(name, 2))
        last = max(len(old), len(new), max(old.values(), default=0) + 1) - 1
        if far := next((name for name, token_id in new.items() if token_id > last and name in old), None):
            raise RefusedError(f"{quote(far)} cannot have id {new[far]}: the last entry's is {last}.")

    def _place_entries(self) -> None:
        """A new entry goes after the last id, wherever it was typed, so that it moves no other."""
        snapshot, ids = self._steps.snapshot, {self._now(name): i for name, i in self._entries.items()}
        kept = sorted((name for name in ids if name in snapshot.base_ids), key=ids.__getitem__)
        for token_id, times in Counter(map(ids.__getitem__, kept)).most_common(1):
            if times > 1:
                raise RefusedError(f"{times} entries have id {token_id}.")
        slots = sorted(snapshot.ids_of(kept))
        if moved := [name for name, slot in zip(kept, slots, strict=True) if snapshot.id_of(name) != slot]:
            self._steps.take(Reorder(tokens=moved))
        known = {token.content for token in self._tokens}
        if new := [name for name in ids if snapshot.id_of(name) is None and name not in known]:
            self._steps.take(AddEntries(entries=self._with_merges(new)))
            self.appended = [name for name in new if self._steps.snapshot.id_of(name) != ids[name]]

    def _with_merges(self, names: list[str]) -> list[NewEntry]:
        vocabulary = self._typed.vocabulary if isinstance(self._typed, TokenizerFile) else None
        merges = (merge_names(merge, vocabulary.prefix) for merge in vocabulary.merges) if vocabulary else ()
        makers = {parts[-1]: list(parts[:2]) for parts in merges}
        return [makers.get(name, name) for name in names]

    def _changed_rows(self) -> list[Row]:
        """Only what was typed counts, so a file that disagreed with the others before changes nothing in them."""
        snapshot, old = self._steps.snapshot, {self._now(token.content): token for token in self._old_tokens}
        for name, times in Counter(token.content for token in self._tokens).most_common(1):
            if times > 1:
                raise RefusedError(_twice(name, times))
        staying = {
            token.id for token in self._tokens if (was := old.get(self._now(token.content))) and was.id == token.id
        }
        rows = []
        for number, token in enumerate(self._tokens, 1):
            name = self._now(token.content)
            if was := old.get(name):
                token_id, flags = (
                    token.id if token.id != was.id else None,
                    dict(token.flags.items() - was.flags.items()),
                )
            else:  # A new token that was typed with a taken id gets the next free one.
                is_free = token.id not in staying and snapshot.name_of(token.id) not in snapshot.base_ids
                token_id = token.id if is_free else None
                flags = {} if isinstance(self._typed, AddedTokensFile) else token.flags
            if token_id is not None or flags or not was:
                rows.append(Row(number, token_id, NewToken(name, flags)))
        return rows

    def _change_settings(self) -> None:
        old, typed = self._old, self._typed
        if isinstance(typed, TemplateFile):
            for name, text in typed.templates.items():
                self._steps.take(ChangeTemplate(text=text, name=name))
        if not (isinstance(old, JsonFile) and isinstance(typed, RoleFile | TokenizerFile)):
            return
        keys = (
            PIPELINE_SETTINGS if isinstance(typed, TokenizerFile) else {**typed.value, **old.value}.keys() - {DECODER}
        )
        # A count comes before the special list, which it would otherwise just follow.
        counting = self._steps.snapshot.family.count_key
        for key in sorted(keys, key=lambda key: (key != "tokenizer_class", key != counting, key)):
            value = typed.value.get(key, ABSENT)
            for edit in () if same(value, old.value.get(key, ABSENT)) else self._edits_for(key, value):
                self.line = typed.source.line_of([key]) if value is not ABSENT else None
                self._steps.take(edit)
                self.keys.add(key)
        self.line = None

    def _edits_for(self, key: str, value: object) -> Iterator[Operation]:
        old, typed, snapshot = self._old, self._typed, self._steps.snapshot
        if isinstance(old, RoleFile) and isinstance(typed, RoleFile):
            if key == typed.list_key and typed.listed is not None:
                yield from self._list_edits(list(map(self._now, typed.listed)), set(old.listed or ()))
                return
            if key in typed.roles or key in old.roles:
                yield from self._role_edits(key, old, typed)
            if typed.roles.get(key) or not isinstance(typed, ConfigFile):
                return
        if value is None or not same(value, get_setting(snapshot, key)):
            yield ChangeSetting.of(key, value)

    def _list_edits(self, listed: list[str], before: set[str]) -> Iterator[Operation]:
        """Loaders add a listed name that is no token. One that a count has just cut is not brought back."""
        if new := [name for name in listed if self._steps.snapshot.id_of(name) is None and name not in before]:
            yield AddTokens(tokens=list(new), listed=True)
        snapshot = self._steps.snapshot
        still = set(snapshot.listed)
        yield ChangeSetting.of(LIST, [name for name in listed if name in still or snapshot.id_of(name) is not None])

    def _role_edits(self, role: str, old: RoleFile, typed: RoleFile) -> Iterator[Operation]:
        name = self._now(written) if (written := typed.roles.get(role)) else None
        if self._steps.snapshot.roles.get(role) != name and (name or not isinstance(typed, ConfigFile)):
            yield AssignRole.of(role, name)
        was, now = old.role_values.get(role), typed.role_values.get(role)
        if name and name in self._steps.snapshot.table.by_content and isinstance(was, dict) and isinstance(now, dict):
            flags = {flag: now[flag] for flag in FLAGS if type(now.get(flag)) is bool and now[flag] != was.get(flag)}
            yield from [ChangeFlags(tokens=[name], **flags)] * bool(flags)

    def _remove(self) -> None:
        snapshot, kept = self._steps.snapshot, {self._now(token.content) for token in self._tokens}
        gone = {name: token.id for token in self._old_tokens if (name := self._now(token.content)) not in kept}
        entries = [name for name in self._old_entries if name not in self._entries and name not in self.renames]
        if tokens := [name for name in gone if name in snapshot.table.by_content]:
            # The text says whether the gaps close.
            closes = not set(gone.values()).isdisjoint(token.id for token in self._tokens)
            self._steps.take(RemoveTokens(tokens=tokens, renumber=closes or not gone.keys().isdisjoint(entries)))
        if entries := [name for name in entries if name in self._steps.snapshot.base_ids]:
            self._steps.take(RemoveEntries(entries=entries))
