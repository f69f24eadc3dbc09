"""What the tokenizer in a GGUF's header says. Every row is a token, and its type tells whether it is an added one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from typing import Self

from ...core import limits
from ...core.derived import cached
from ...core.errors import RefusedError, UnreadableError
from ...core.formats.base import Facts, File
from ...core.formats.template_files import template_references
from ...core.formats.tokenizer_json import TokenizerFile
from ...core.phrases import size_text
from ...core.schema.jinja_source import DEFAULT
from ...core.schema.references import Bond, Reference, TokenQuery
from ...core.schema.roles import role_phrase
from ...core.schema.token import AddedToken
from ...core.schema.vocabulary import MARKER, Vocabulary, is_reserved
from .defaults import ALWAYS_WITH_BOS, DEFAULTS, PRES_WITH_BOS, Defaults
from .embedded import read_embedded
from .header import ARRAY, BOOL, INT32, STRING, UINT32, Header, read_header
from .keys import (
    ADDED_TYPES,
    EMBEDDED,
    FIM_STOP_ROLES,
    FRAME_KEYS,
    MERGES,
    MODEL,
    NAME,
    OLD_ROLE_KEYS,
    PRE,
    ROLE_KEYS,
    SCORES,
    SPECIAL_TYPES,
    SUPPRESSED,
    TEMPLATE,
    TOKENS,
    TURN_ROLES,
    TYPES,
    TokenType,
)
from .readable import comparable, header_text, texts_of
from .stop_names import END_NAMES, stopping_names

_STOP_ROLES = ("eos_token", *TURN_ROLES, *FIM_STOP_ROLES)
# It stands for a key: the list is in llama.cpp, and not in the file.
STOP_NAMES = "llama.cpp's stop names"
_ROLES_KEYS = {*ROLE_KEYS.values(), *OLD_ROLE_KEYS.values()}
_ID_KEY = re.compile(r"_token_id$|\.token_ids_|\.suppress_tokens$")
# llama.cpp takes the bos token for cls.
_BONDS: dict[str, Bond] = {SUPPRESSED: "lists", "tokenizer.ggml.cls_token_id": "mentions"}
_COMPARED_APART = {TOKENS, TYPES, SCORES, MERGES, *_ROLES_KEYS, *FRAME_KEYS.values()}
_MOST_TEMPLATES = 100


class GgufContents(File):
    """Its `data` is the header alone. The tensors stay on disk until an export copies them."""

    def __init__(
        self,
        header: Header,
        previous: Self | None = None,
        stop_ids: list[int] | None = None,
        named_roles: Mapping[str, str] = {},
    ) -> None:
        """The last two are for one that stands for a folder, which can have more stops, and roles with no id."""
        self.name, self.header, self._stop_ids, self._named_roles = NAME, header, stop_ids, named_roles
        if (
            previous
            and "embedded" in vars(previous)
            and previous.header.values.get(EMBEDDED) is header.values.get(EMBEDDED)
        ):
            self.embedded = previous.embedded
        if previous and previous.header.values.get(MERGES) is header.values.get(MERGES):
            self.merges = previous.merges
            if previous.header.values[TOKENS] is header.values[TOKENS]:
                self.entries, self.vocabulary = previous.entries, previous.vocabulary

    @classmethod
    def checked(cls, label: str, header: Header) -> Self:
        values = header.values
        if TOKENS not in values:
            raise UnreadableError(label, "this GGUF holds no tokenizer. An adapter or a projector uses its model's.")
        for key, kind in ((TOKENS, STRING), (TYPES, INT32), (MERGES, STRING), (SCORES, None)):
            if key in values and (values[key].kind != ARRAY or kind not in (None, values[key].item_kind)):
                raise UnreadableError(label, f"this GGUF is damaged: {key} has the wrong type.")
        if not 0 < (size := values[TOKENS].length) <= limits.GGUF_TOKENS:
            raise UnreadableError(label, f"it has {size:,} tokens; the editor reads 1 to {limits.GGUF_TOKENS:,}.")
        for key in (TYPES, SCORES):
            if key in values and values[key].length != size:
                cause = f"it has {size:,} tokens, but {key} has {values[key].length:,} items"
                raise UnreadableError(label, f"this GGUF is damaged: {cause}.")
        file, longest = cls(header), limits.TOKEN_CHARACTERS
        # Decoding one huge string would take many times its size.
        is_huge = max(values[key].longest for key in (TOKENS, MERGES) if key in values) > 8 * longest
        if is_huge or max(map(len, file.entries)) > longest:
            raise UnreadableError(label, f"a token passes the limit of {longest:,} characters.")
        sizes = [value.longest for key, value in values.items() if key.startswith(TEMPLATE)]
        if len(sizes) > _MOST_TEMPLATES or sum(sizes) > limits.PREVIEW_CHARACTERS:
            limit = f"{_MOST_TEMPLATES} of them, and {size_text(limits.PREVIEW_CHARACTERS)} in all"
            raise UnreadableError(label, f"its chat templates pass the limit of {limit}.")
        return file

    @classmethod
    def parse(cls, data: bytes) -> Self:
        return cls.checked(NAME, read_header(NAME, BytesIO(data), with_data=False))

    @property
    def data(self) -> bytes:
        return self.header.to_bytes()

    @property
    def model(self) -> str:
        """llama.cpp's name for the kind of tokenizer, such as gpt2."""
        return self.header.text(MODEL)

    @property
    def needs_merges(self) -> bool:
        return self.model in ("gpt2", "gemma4")

    @property
    def lower_cases(self) -> bool:
        """Of WordPiece."""
        return self.header.get("tokenizer.ggml.normalizer.lowercase", BOOL) is not False

    @property
    def _assumed(self) -> Defaults:
        return DEFAULTS.get(self.model) or Defaults(self.model[:40] or "unknown", {})

    @cached
    def entries(self) -> Sequence[str]:
        return tuple(texts_of(self.header.values[TOKENS]))

    @cached
    def merges(self) -> Sequence[str]:
        return tuple(texts_of(self.header.values.get(MERGES)))

    @cached
    def types(self) -> Sequence[int]:
        return tuple(self.header.get(TYPES, ARRAY) or [TokenType.NORMAL] * len(self.entries))

    @cached
    def vocabulary(self) -> Vocabulary:
        entries, scores = self.entries, self.header.values.get(SCORES)

        def ids() -> dict[str, int]:
            found = dict(zip(entries, range(len(entries)), strict=True))
            if len(found) < len(entries):  # As in the table, a name that is there twice means the first.
                found.update((entries[index], index) for index in reversed(range(len(entries))))
            return found

        def scored() -> dict[str, float]:
            return dict(zip(entries, scores.read(), strict=True)) if scores and scores.item_kind != STRING else {}

        return Vocabulary(self._assumed.kind, self.name, len(entries), ids, self.merges, scores=scored)

    @cached
    def tokens(self) -> list[AddedToken]:
        """llama.cpp matches them in the raw text, and has no other flag than special."""
        return [
            AddedToken(index, self.entries[index], normalized=False, special=kind in SPECIAL_TYPES)
            for index, kind in enumerate(self.types)
            if kind in ADDED_TYPES
        ]

    @cached
    def embedded(self) -> TokenizerFile | None:
        """Only an edit and `uses` ask, since it is slow to read. Raises RefusedError if it is damaged."""
        return read_embedded(self.header)

    def keys_of(self, role: str) -> list[str]:
        """Those that the file has for a role."""
        return [key for key in (ROLE_KEYS[role], OLD_ROLE_KEYS.get(role, "")) if key and key in self.header.values]

    @cached
    def written_role_ids(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for role, key in (*ROLE_KEYS.items(), *OLD_ROLE_KEYS.items()):
            token_id = self.header.get(key, UINT32)
            if token_id is not None and (token_id < len(self.entries) or role not in found):
                found[role] = token_id
        return found

    @cached
    def other_ids(self) -> dict[str, list[int]]:
        """Under keys that are no role's, such as the suppressed tokens or a decoder's start."""
        return {
            key: value.read() if value.kind == ARRAY else [value.read()]
            for key, value in self.header.values.items()
            if _ID_KEY.search(key) and key not in _ROLES_KEYS and (value.item_kind or value.kind) in (INT32, UINT32)
        }

    @cached
    def role_ids(self) -> dict[str, int]:
        """Those that llama.cpp uses: its own, where the file has none or one that is out of range."""
        both = [*self._assumed.roles.items(), *self.written_role_ids.items()]
        return {role: token_id for role, token_id in both if token_id < len(self.entries)}

    @cached
    def roles(self) -> dict[str, str]:
        return {role: self.entries[token_id] for role, token_id in self.role_ids.items()} | dict(self._named_roles)

    @property
    def stops_by_name(self) -> list[int]:
        ids = self.vocabulary.ids
        return [ids[name] for name in stopping_names(ids.__contains__, self.role_ids)]

    @property
    def stops_by_role(self) -> list[int]:
        return [self.role_ids[role] for role in _STOP_ROLES if role in self.role_ids]

    @property
    def stop_ids(self) -> list[int]:
        return self._stop_ids or list(dict.fromkeys([*self.stops_by_role, *self.stops_by_name]))

    @cached
    def framing(self) -> dict[str, bool]:
        """Whether llama.cpp adds bos, and eos."""
        assumed = ["add_bos_token"] if self.header.text(PRE) in PRES_WITH_BOS else self._assumed.frame
        written = {setting: self.header.get(key, BOOL) for setting, key in FRAME_KEYS.items()}
        if self.model == ALWAYS_WITH_BOS:
            written["add_bos_token"] = True
        return {setting: setting in assumed if value is None else value for setting, value in written.items()}

    @property
    def templates(self) -> Mapping[str, str]:
        keys = (key for key in self.header.values if key == TEMPLATE or key.startswith(f"{TEMPLATE}."))
        return {key[len(TEMPLATE) + 1 :] or DEFAULT: self.header.text(key) for key in keys}

    def _keys_giving(self, role: str) -> list[str]:
        giving = [key for key in self.keys_of(role) if self.header.get(key, UINT32) == self.role_ids.get(role)]
        return giving or [ROLE_KEYS[role]]

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        for role, name in self.roles.items():
            for key in self._keys_giving(role) if name in query.names else ():
                yield Reference(name, self.name, key, phrase=role_phrase(role), role=role, part=("role", role))
        for key, ids in self.other_ids.items():
            bond = _BONDS.get(key, "needs")
            yield from (Reference(query.by_id[each], self.name, key, bond) for each in ids if each in query.by_id)
        for name in (self.entries[index] for index in self.stops_by_name):
            if name in query.names:
                yield Reference(name, self.name, STOP_NAMES, phrase=STOP_NAMES, part=("stop", STOP_NAMES))
        for each in template_references(self, query, TEMPLATE):
            yield replace(each, part=("template", each.key[len(TEMPLATE) + 1 :] or DEFAULT))

    def definitions(self, query: TokenQuery) -> Iterator[Reference]:
        yield from self._defining(query, TOKENS, self.vocabulary.ids)
        with suppress(RefusedError):
            if file := self.embedded:
                yield from (replace(each, file=self.name, key=EMBEDDED) for each in file.definitions(query))

    def facts(self) -> Facts:
        values = {
            key.removeprefix("tokenizer.").removeprefix("ggml."): comparable(value)
            for key, value in self.header.values.items()
            if key.startswith("tokenizer.") and not key.startswith(TEMPLATE) and key not in _COMPARED_APART
        }
        scores = self.header.values.get(SCORES)
        lists = {"scores": scores.read()} if scores and scores.item_kind != STRING else {}
        return Facts(values, {"merges": self.merges, **lists}, self.entries)

    @property
    def readable(self) -> bytes:
        return header_text(self.header, self.entries, self.types)

    def spells_text(self, index: int) -> bool:
        """As an added token it would be matched inside words, and decode as its spelling and not as its bytes."""
        kind, bare = self.types[index], self.entries[index].removeprefix("▁")
        is_marker = is_reserved(bare) or MARKER.fullmatch(bare) or bare in END_NAMES
        return kind == TokenType.BYTE or (kind == TokenType.NORMAL and not is_marker)
