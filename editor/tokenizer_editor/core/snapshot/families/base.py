"""What is assumed of a class that is in no family, and what a family may say otherwise."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any, ClassVar, NamedTuple

from ...errors import RefusedError
from ...formats import names
from ...formats.sentencepiece_model import SentencePieceFile
from ...schema.changes import Side
from ...schema.references import Reference, TokenQuery
from ...schema.token import AddedToken
from ...schema.vocabulary import Vocabulary
from ...values import ABSENT
from .classes import facts_of
from .view import V, View


class Recount(NamedTuple):
    """The tokens that have to be there, by their numbers, and those that have to go."""

    wanted: list[str]
    gone: list[str]


@dataclass(frozen=True)
class Family:
    """A tokenizer class, named without “Fast”."""

    name: str

    # A pattern for the names of the family's classes.
    classes: ClassVar[str]
    # It loads tokenizer.json as written.
    is_generic: ClassVar[bool] = False
    # `lay_out` is right for it. Other classes shift a SentencePiece model's pieces in ways of their own.
    layout_is_known: ClassVar[bool] = False
    # It gives ids to tokens that its SentencePiece model does not hold.
    computes_ids: ClassVar[bool] = False
    # The setting that says how many tokens of its own it has, and whether that number shifts the pieces' ids.
    count_key: ClassVar[str | None] = None
    count_moves_ids: ClassVar[bool] = False
    # What `own_order` does, for a user.
    own_layout: ClassVar[str] = ""
    built_in_vocabulary: ClassVar[Sequence[str]] = ()
    # The flags from which transformers 4 builds a post-processor, and those that are on unless set.
    framing_flags: ClassVar[tuple[str, ...]] = ()
    framing_flags_on: ClassVar[tuple[str, ...]] = ()
    # It ends every text with eos, and adds nothing else.
    always_ends: ClassVar[bool] = False
    # Where bos and cls share a token, its post-processor means bos.
    frames_with_bos: ClassVar[bool] = False
    # Unless the role is written down, transformers 4 gives the mask token this class's flags.
    forces_mask_flags: ClassVar[bool] = True
    lower_cases_by_default: ClassVar[bool] = False
    # Its callers need methods that the generic class lacks, such as a choice of language.
    has_own_methods: ClassVar[bool] = False
    # It makes its own frame from a language code, not from the bos and eos roles.
    frames_with_language: ClassVar[bool] = False
    # A role that names no entry is its usual way to get a token, and no slip.
    appends_role_tokens: ClassVar[bool] = False
    # It puts its own flags on some tokens: see `as_loaded`.
    forces_flags: ClassVar[bool] = False
    serves_ctc: ClassVar[bool] = False
    # Its models embed a text and generate none. They read the padding too, so the pad token is part of their input.
    serves_encoder: ClassVar[bool] = False
    # Its model's generate() raises on a list of stop ids.
    takes_one_stop_id: ClassVar[bool] = False
    # Where a new token would do harm, the one that nothing uses.
    only_spare_token: ClassVar[str | None] = None
    # The token whose id a key of the model's configs must hold, where no role says.
    meant_by_key: ClassVar[Mapping[str, str]] = {}
    # With `add_prefix_space` in the config, transformers 4 converts the SentencePiece model anew.
    prefix_space_reconverts: ClassVar[bool] = False

    @property
    def default_roles(self) -> Mapping[str, str]:
        roles: Mapping[str, str] = facts_of("tokenizers", self.name).get("roles", {})
        return roles

    @property
    def always_frames(self) -> bool:
        """It puts cls and sep around every text. Cohere's has a cls token too, but goes by its flags."""
        return "cls_token" in self.default_roles and not self.framing_flags

    @property
    def own_settings(self) -> Mapping[str, Any]:
        """The keys that its constructor names in transformers 5, with their defaults."""
        settings: Mapping[str, Any] = facts_of("tokenizers", self.name).get("settings", {})
        return settings

    @property
    def returns_token_types(self) -> bool:
        """In transformers 4, unless `model_input_names` says otherwise."""
        return bool(facts_of("tokenizers", self.name).get("token_types"))

    @property
    def needs_own_code(self) -> bool:
        """It encodes or decodes in a way of its own, so the generic class cannot take its place."""
        return self.has_own_methods or bool(facts_of("tokenizers", self.name).get("needs_code"))

    @property
    def methods(self) -> Sequence[str]:
        """Those that the generic class lacks, and that encoding and decoding do without."""
        found: Sequence[str] = facts_of("tokenizers", self.name).get("methods", ())
        return found

    def keeps_in_5(self, stage: str) -> bool:
        """Whether transformers 5 takes that stage from tokenizer.json."""
        keeps_frame = stage == "post_processor" and facts_of("tokenizers", self.name).get("keeps_post_processor")
        return self.is_generic or bool(keeps_frame)

    def keeps_in_4(self, snapshot: View, stage: str) -> bool:
        reconverts = self.prefix_space_reconverts and snapshot.settings.get("add_prefix_space") is not None
        rewritten = {"normalizer": "tokenize_chinese_chars" in self.own_settings, "post_processor": self.framing_flags}
        return not (reconverts or rewritten.get(stage) or self.needs_own_code)

    def failures_in_4(self, snapshot: View) -> list[str]:
        """The settings whose values make transformers 4 raise."""
        facts = facts_of("tokenizers", self.name)
        converts = snapshot.vocabulary is not None and snapshot.tokenizer is None
        failing = facts.get("fails_converting" if converts else "fails_in_4", ())
        written = {**snapshot.settings, **snapshot.written_roles}
        return [key for key, value in failing if written.get(key, ABSENT) is value]

    def references(self, snapshot: View, query: TokenQuery) -> Iterator[Reference]:
        """The names that its code looks up, beside the roles."""
        return iter(())

    def _looked_up(self, query: TokenQuery, fixed: Iterable[str]) -> Iterator[Reference]:
        phrase, obstacle = f"the code of {self.name}", f"{self.name} looks this name up in its own code."
        for name in fixed:
            if name in query.names:
                yield Reference(name, names.CONFIG, "tokenizer_class", phrase=phrase, obstacle=obstacle)

    def as_loaded(self, token: AddedToken, base: Container[str]) -> AddedToken:
        return token

    def extend_vocabulary(self, vocabulary: Vocabulary, config: Mapping[str, Any]) -> Vocabulary:
        """The entries of vocab.json, and those that the class numbers after them."""
        return vocabulary

    def check_role_change(self, snapshot: View, role: str) -> None:
        """Refuse it if this role cannot go to another token."""

    def follow_setting(self, before: V, after: V, key: str) -> V:
        """Bring the other files in step with one of the class's own settings, or refuse its value."""
        return after

    def _refuse_role_change(self, role: str, roles: Container[str]) -> None:
        if role in roles:
            raise RefusedError(
                f"{self.name} gives a fixed id to whatever {role} names, so another token cannot take the role. "
                "Rename the current one instead."
            )

    def framing_roles(self, side: Side) -> tuple[str, str]:
        """The roles that can frame a sequence. Where both name the token used, the first one is meant."""
        general, encoder = ("bos_token", "cls_token") if side == "start" else ("eos_token", "sep_token")
        return (general, encoder) if self.frames_with_bos else (encoder, general)

    def generated_list(self, config: Mapping[str, Any]) -> list[str]:
        """The additional special tokens that the class makes up when none are written."""
        return []

    def stated_count(self, config: Mapping[str, Any]) -> int:
        """The value of `count_key`, or else the class's default."""
        return count_setting(config, self.count_key or "", self.own_settings.get(self.count_key or "", 0))

    def fixed_by_slow_class(self, after: View, moved: Iterable[str]) -> str | None:
        """One of the moved tokens that the slow class gives an id of its own choice, whatever is written."""
        return None

    def recount(self, snapshot: View, count: int) -> Recount:
        """What it takes for `count_key` to be true with this value."""
        raise NotImplementedError

    def own_order(self, names: Sequence[str], recount: Recount) -> list[str]:
        """All the names by id, once those that `recount` counts are where the class itself would put them."""
        raise NotImplementedError

    def lay_out(self, pieces: list[str], config: Mapping[str, Any], roles: Mapping[str, str | None]) -> list[str]:
        """The base vocabulary that the class makes of a SentencePiece model's pieces."""
        return pieces

    def adding_moves_ids(self, contents: Iterable[str]) -> bool:
        """Whether appending these tokens would disturb the ids that the class computes."""
        return False

    def role_moves_ids(self, role: str) -> bool:
        """Whether giving this role to another token would."""
        return True

    def prefix_space_harm(self, snapshot: View) -> str | None:
        """What goes wrong when `add_prefix_space` makes transformers 4 convert this folder's model anew."""
        reconverts = self.prefix_space_reconverts and snapshot.settings.get("add_prefix_space") is not None
        if not (reconverts and snapshot.tokenizer):
            return None
        models = snapshot.files_of(SentencePieceFile)
        return self._conversion_harm(snapshot, models[0]) if models else "and this folder has none"

    def _conversion_harm(self, snapshot: View, model: SentencePieceFile) -> str | None:
        return None

    def restore_rules(self, before: V, after: V) -> V:
        """Give the files what the class demands after an edit of tokens or roles, or refuse the edit."""
        return after


def count_setting(config: Mapping[str, Any], key: str, default: int) -> int:
    value = config.get(key, default)
    return value if type(value) is int and 0 <= value <= 1_000_000 else default


def newly_special(before: View, after: View, pattern: re.Pattern[str]) -> list[str]:
    """Special tokens of a family's own kind that an edit brought and did not list."""
    listed, old = set(after.listed), before.table.by_content
    return [
        token.content
        for token in after.table.tokens
        if token.special
        and token.content not in listed
        and not (token.content in old and old[token.content].special)
        and pattern.fullmatch(token.content)
    ]


def without(names: Iterable[str], unwanted: Iterable[str]) -> list[str]:
    return list(filterfalse(set(unwanted).__contains__, names))
