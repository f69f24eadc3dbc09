"""What every file of a tokenizer folder says at one moment, and what follows from that."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar, Literal, Self, TypeVar

from ..derived import cached
from ..errors import RefusedError
from ..formats import names
from ..formats.base import BrokenFile, File, JsonFile, PiecesFile
from ..formats.layouts import PLAIN, Place
from ..formats.model_config import ModelConfigFile
from ..formats.role_files import LIST, ConfigFile, RoleFile
from ..formats.template_files import TemplateFile
from ..formats.tokenizer_json import TokenizerFile
from ..formats.vocabulary_files import (
    AddedTokensFile,
    LanguageVocabulariesFile,
    MergesFile,
    SideVocabularyFile,
    VocabJsonFile,
    VocabTextFile,
)
from ..schema.changes import Change, SetListed
from ..schema.roles import STANDARD_ROLES
from ..schema.token import FLAGS, AddedToken, make_token
from ..schema.vocabulary import Vocabulary
from ..values import Json
from .architecture import Architecture
from .families import family_of
from .families.base import Family
from .families.classes import guessed_class, named_class, picked_class
from .families.ctc import LANGUAGE_KEY
from .stops import Stops, stops_of
from .table import Table, merge_tokens

F = TypeVar("F", bound=File)
# To gain, lose and move ids; to be loaded by transformers, with a pipeline; to hold settings and the model's configs.
Ability = Literal["resize", "pipeline", "configs"]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Immutable. Files may disagree, and a disagreement that no edit touches survives a save.

    A feature subclasses it for another container, such as a GGUF. Callers ask what it `can` do, never which it is.
    """

    # What a rule's `reads` calls it.
    kind: ClassVar[str] = "folder"
    # Why it cannot do a thing, in a sentence.
    lacks: ClassVar[Mapping[Ability, str]] = {}
    stored_flags: ClassVar[Sequence[str]] = FLAGS
    # The roles that it has a place for, each with its label if that is not its name.
    usual_roles: ClassVar[Mapping[str, str]] = dict.fromkeys(STANDARD_ROLES, "")
    # The runtime that it is made for, where transformers does not read it.
    own_runtime: ClassVar[str | None] = None

    # By their standard names, wherever `place` puts them.
    files: Mapping[str, File]
    place: Place = PLAIN
    # The model's other tokenizers, by the names of their places. They have no `parts` themselves.
    parts: Mapping[str, "Snapshot"] = field(default_factory=dict)

    def can(self, ability: Ability) -> bool:
        return ability not in self.lacks

    def require(self, ability: Ability) -> None:
        if reason := self.lacks.get(ability):
            raise RefusedError(reason)

    def check_addable(self, content: str) -> None:
        """Raise RefusedError if this name cannot become an added token at its own id, or at the next free one."""

    def after_naming(self, before: "Snapshot") -> Self:
        """Give the files what their runtime demands once some ids have other names."""
        return self

    def in_own_terms(self, other: "Snapshot") -> "Snapshot":
        """Another snapshot, spelt so that it can be compared with this one."""
        return other

    def is_matched_whole(self, content: str) -> bool:
        """Whether it is known, without a loader, that text gives this name's own id."""
        return content in self.table.by_content

    def apply(self, *changes: Change) -> Self:
        """Each file follows each change in its own way."""
        files = list(self.files.values())
        for change in changes:
            files = [file.apply(change) for file in files]
        return self.with_files(*files)

    def with_files(self, *files: File) -> Self:
        if all(self.files.get(file.name) is file for file in files):
            return self
        return replace(self, files={**self.files, **{file.name: file for file in files}})

    def with_key(self, name: str, path: Sequence[str | int], value: Any) -> Self:
        """Set, or with ABSENT delete, one key of one JSON file. No other file follows."""
        if (file := self.file(name, JsonFile)) is None:
            raise RefusedError(f"{path[0]} is stored in {name}, and this folder has none.")
        return self.with_files(file.with_key(path, value))

    def with_config(self) -> Self:
        if self.config:
            return self
        value = {} if self.declared_class else {"tokenizer_class": self.class_name}
        return self.with_files(ConfigFile.create(names.CONFIG, value))

    def with_setting(self, key: str, value: Any) -> Self:
        """Set a key of tokenizer_config.json, which is created if need be."""
        return self.with_config().with_key(names.CONFIG, [key], value)

    def with_listed(self, contents: list[str]) -> Self:
        if contents == self.written_list or not (contents or self.listed):
            return self
        if not contents and self.written_list is None:
            return self.with_setting(LIST, [])
        return self.with_config().apply(SetListed(contents))

    def without_file(self, name: str) -> Self:
        files = {other: file for other, file in self.files.items() if other != name}
        return replace(self, files=files)

    def file(self, name: str, kind: type[F]) -> F | None:
        file = self.files.get(name)
        return file if isinstance(file, kind) else None

    def files_of(self, kind: type[F]) -> list[F]:
        return [file for file in self.files.values() if isinstance(file, kind)]

    @property
    def unreadable(self) -> BrokenFile | None:
        """A file without which nothing can be edited. Only the window opens such a folder, to mend it."""
        broken = {file.name: file for file in self.files_of(BrokenFile)}
        signs = names.SIGNS_OF_A_TOKENIZER & self.files.keys()
        needed = sorted(signs) if signs <= broken.keys() else names.ESSENTIAL
        return next((broken[name] for name in needed if name in broken), None)

    def contents(self) -> dict[str, bytes]:
        return {name: file.data for name, file in self.files.items()}

    @property
    def stored_files(self) -> dict[str, File]:
        """Of all the parts, by their paths in the folder."""
        every = (self, *self.parts.values())
        return {part.place.path_of(name): file for part in every for name, file in part.files.items()}

    def stored_contents(self) -> dict[str, bytes]:
        """What a save writes."""
        return {path: file.data for path, file in self.stored_files.items()}

    def with_parts(self, parts: Mapping[str, "Snapshot"]) -> Self:
        is_same = parts.keys() == self.parts.keys() and all(self.parts[name] is part for name, part in parts.items())
        return self if is_same else replace(self, parts=parts)

    @property
    def tokenizer(self) -> TokenizerFile | None:
        return self.file(names.TOKENIZER, TokenizerFile)

    @property
    def config(self) -> ConfigFile | None:
        return self.file(names.CONFIG, ConfigFile)

    @property
    def specials(self) -> RoleFile | None:
        return self.file(names.SPECIALS, RoleFile)

    @property
    def legacy_added(self) -> AddedTokensFile | None:
        return self.file(names.ADDED, AddedTokensFile)

    @property
    def model_config(self) -> ModelConfigFile | None:
        return self.file(names.MODEL_CONFIG, ModelConfigFile)

    @property
    def settings(self) -> Json:
        return self.config.value if self.config else {}

    @property
    def has_decoder(self) -> bool:
        """Whether `added_tokens_decoder` exists. Then loaders ignore the two legacy files."""
        return self.config is not None and self.config.tokens is not None

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.model_config, self.family.serves_ctc)

    @property
    def embedding_rows(self) -> int | None:
        """By the files. `Unsaved.embedding_rows` goes by the weights, where there are any."""
        return self.architecture.readable_rows()

    @property
    def waiting_pad(self) -> str | None:
        """The pad token, if the model's config gives it no row yet."""
        pad = self.roles.get("pad_token")
        return None if pad is None or self.architecture.can_pad_with(self.id_of(pad) or 0) else pad

    @property
    def named_class(self) -> str | None:
        return named_class(self.settings, self.model_config.value if self.model_config else {})

    @cached
    def declared_class(self) -> str | None:
        """The class that transformers 5 picks, which is not always the one named."""
        is_byte_level = self.tokenizer is not None and self.tokenizer.is_byte_level
        return picked_class(self.settings, self.model_config.value if self.model_config else {}, is_byte_level)

    @cached
    def class_name(self) -> str:
        return self.declared_class or guessed_class(self.files, self.settings)

    @cached
    def family(self) -> Family:
        """Only the named class can number a SentencePiece model's pieces, whichever transformers 5 picks."""
        picked = family_of(self.class_name)
        needs_named = picked.is_generic and self.tokenizer is None and self.family_in_4.computes_ids
        return self.family_in_4 if needs_named else picked

    @cached
    def family_in_4(self) -> Family:
        return family_of(self.named_class or self.class_name)

    @property
    def families(self) -> list[Family]:
        """An edit has to suit both majors."""
        return list(dict.fromkeys((self.family, self.family_in_4)))

    @property
    def assumed_roles(self) -> Mapping[str, str]:
        """What either major takes for a role that is not written."""
        return {**self.family_in_4.default_roles, **self.family.default_roles}

    @cached
    def written_roles(self) -> Mapping[str, str | None]:
        roles = dict(self.config.roles) if self.config else {}
        if self.specials and not self.has_decoder:
            roles |= self.specials.roles
        pad = self.tokenizer.padding.get("pad_token") if self.tokenizer else None
        if isinstance(pad, str) and "pad_token" not in roles and "pad_token" not in self.family.default_roles:
            roles["pad_token"] = pad
        return roles

    @cached
    def roles(self) -> Mapping[str, str]:
        """The roles that load: those written, and the class's defaults where such a token exists."""
        written = self.written_roles
        defaults = {
            role: name
            for role, name in self.family.default_roles.items()
            if role not in written and self.id_of(name) is not None
        }
        return defaults | {role: name for role, name in written.items() if name is not None}

    @cached
    def written_list(self) -> list[str] | None:
        sources = (self.config, None if self.has_decoder else self.specials)
        lists = [file.listed for file in sources if file and file.listed is not None]
        if len(lists) == 2:
            first = set(lists[0])
            return lists[0] + [name for name in lists[1] if name not in first]
        return lists[0] if lists else None

    @cached
    def listed(self) -> list[str]:
        """The additional special tokens."""
        if self.written_list is not None:
            return self.written_list
        generated = dict.fromkeys(name for family in self.families for name in family.generated_list(self.settings))
        return [name for name in generated if self.id_of(name) is not None]

    @cached
    def table(self) -> Table:
        tokens = merge_tokens(
            self.tokenizer.tokens if self.tokenizer else (),
            self.config.tokens if self.config else None,
            self.legacy_added.value if self.legacy_added else {},
            [*self.written_roles.values(), *(self.written_list or ())],
        )
        if self.family.forces_flags:
            tokens = [self.family.as_loaded(token, self.base_ids) for token in tokens]
        if self.family.count_key and not self.tokenizer and (made := self._counted_by_class(tokens)):
            tokens = sorted([*tokens, *made], key=attrgetter("id"))
        return Table(tokens + self._appended_by_class(tokens) if self.family.appends_role_tokens else tokens)

    def _counted_by_class(self, tokens: Sequence[AddedToken]) -> list[AddedToken]:
        """Those that a setting such as `extra_ids` makes beside a vocabulary, and that no file has an entry for."""
        if self.vocabulary is None or self.has_decoder:
            return []
        written, base = {token.content for token in tokens}, self.base_ids
        made = (name for name in self.family.generated_list(self.settings) if name not in written)
        return [make_token(base[name], name, {"special": True}) for name in made if name in base]

    @cached
    def unnumbered(self) -> Table:
        """The tokens that such a setting makes where no file gives them ids. Their `id` is only their order."""
        family = self.family_in_4
        made = family.generated_list(self.settings) if family.count_key and self.vocabulary is None else []
        if not made or any(name in self.table.by_content for name in made):
            return Table([])
        in_order = [name for name in family.lay_out([], self.settings, self._roles_asked_for) if name]
        return Table([make_token(index, name, {"special": True}) for index, name in enumerate(in_order, self.size)])

    @property
    def shown_table(self) -> Table:
        """With the tokens that have no ids."""
        return self._table_with_unnumbered if self.unnumbered.tokens else self.table

    @cached
    def _table_with_unnumbered(self) -> Table:
        return Table([*self.table.tokens, *self.unnumbered.tokens])

    def _appended_by_class(self, tokens: Sequence[AddedToken]) -> list[AddedToken]:
        if self.vocabulary is None:
            return []
        roles, known = self._roles_asked_for, {*self.base_ids, *(token.content for token in tokens)}
        usual = (name for role in STANDARD_ROLES if (name := roles.get(role)) == self.family.default_roles.get(role))
        missing = dict.fromkeys(name for name in usual if name and name not in known)
        first = max(self.vocabulary.size, tokens[-1].id + 1 if tokens else 0)
        return [make_token(index, name, {"special": True}) for index, name in enumerate(missing, first)]

    @property
    def _roles_asked_for(self) -> dict[str, str | None]:
        return {**self.family.default_roles, **self.written_roles}

    def forget_table(self) -> None:
        """Its look-ups take several times the memory that an edit does. It is derived again on demand."""
        self.__dict__.pop("table", None)

    @cached
    def vocabulary(self) -> Vocabulary | None:
        if self.tokenizer:
            return self.tokenizer.vocabulary
        if ids := self.file(names.VOCAB_JSON, VocabJsonFile):
            merges = self.file(names.MERGES, MergesFile)
            return self.family.extend_vocabulary(ids.vocabulary(merges.merges if merges else ()), self.settings)
        if languages := self.file(names.VOCAB_JSON, LanguageVocabulariesFile):
            return languages.vocabulary(self.settings.get(LANGUAGE_KEY))
        if source := self.file(names.SOURCE_VOCABULARY, SideVocabularyFile):
            return source.vocabulary
        if lines := self.file(names.VOCAB_TXT, VocabTextFile):
            return lines.vocabulary
        for model in self.files_of(PiecesFile):
            if model.name not in names.SIDE_SENTENCEPIECE and model.pieces:
                roles = self._roles_asked_for
                key = (self.family, self.family.stated_count(self.settings), *roles.items())
                return model.vocabulary(key, partial(self.family.lay_out, config=self.settings, roles=roles))
        built_in = self.family.built_in_vocabulary
        return Vocabulary.of_list("Bytes", names.CONFIG, built_in) if built_in else None

    @property
    def computes_ids(self) -> bool:
        """Whether some ids are not written anywhere, but follow from the class and its settings."""
        return self.family.computes_ids and self.vocabulary is not None and self.vocabulary.file in names.SENTENCEPIECE

    @cached
    def is_byte_level(self) -> bool:
        return self.tokenizer.is_byte_level if self.tokenizer else {names.MERGES, names.VOCAB_JSON} <= self.files.keys()

    @property
    def keeps_no_spaces(self) -> bool:
        """Its pieces say where a word starts or ends, and not where the spaces were."""
        marks_ends = self.tokenizer and self.tokenizer.model.get("end_of_word_suffix")
        return bool(marks_ends or (self.vocabulary and self.vocabulary.kind in ("WordPiece", "WordLevel")))

    @property
    def unknown_token(self) -> str | None:
        """What text becomes that the vocabulary cannot spell."""
        return (self.tokenizer.unknown_token if self.tokenizer else None) or self.roles.get("unk_token")

    @property
    def unknown_id(self) -> int | None:
        return self.id_of(name) if (name := self.unknown_token) else None

    @property
    def base_ids(self) -> Mapping[str, int]:
        return self.vocabulary.ids if self.vocabulary else {}

    @cached
    def size(self) -> int:
        """One past the highest id known: the next free id, where there is a vocabulary."""
        tokens = self.table.tokens
        return max(self.vocabulary.size if self.vocabulary else 0, tokens[-1].id + 1 if tokens else 0)

    @cached
    def templates(self) -> Mapping[str, str]:
        """The chat templates that load, by name. Any template file displaces all of the config's."""
        from_files = {n: t for f in self.files_of(TemplateFile) for n, t in f.templates.items()}
        return from_files or (self.config.templates if self.config else {})

    @property
    def token_file(self) -> str:
        """Where a message about the added tokens points."""
        return names.TOKENIZER if self.tokenizer else names.CONFIG if self.config else names.ADDED

    @property
    def template_file(self) -> str:
        return names.TEMPLATE if names.TEMPLATE in self.files else names.CONFIG

    @property
    def eos_ids(self) -> list[int]:
        """That of the eos role, if it has one."""
        return self.ids_of([self.roles.get("eos_token", "")])

    @property
    def stops(self) -> Stops:
        """Where generation stops. Nothing else works that out."""
        return stops_of(self.file(names.GENERATION_CONFIG, ModelConfigFile), self.model_config, self.eos_ids)

    def id_of(self, content: str) -> int | None:
        token = self.table.by_content.get(content)
        return token.id if token else self.base_ids.get(content)

    def knows_by_name_only(self, content: str) -> bool:
        """Whether a config without a vocabulary mentions a token, but gives it no id."""
        is_named = content in self.written_roles.values() or content in self.listed
        return is_named and self.vocabulary is None and self.id_of(content) is None

    def name_of(self, token_id: int) -> str | None:
        token = self.table.by_id.get(token_id)
        return token.content if token else self.vocabulary.names.get(token_id) if self.vocabulary else None

    def roles_of(self, content: str) -> list[str]:
        return [role for role, name in self.roles.items() if name == content]

    def ids_of(self, contents: Iterable[str]) -> list[int]:
        return [token_id for token_id in map(self.id_of, contents) if token_id is not None]
