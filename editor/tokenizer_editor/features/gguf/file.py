"""The tokenizer in a GGUF's header. Every row is a token, and its type says whether it is an added one."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import reduce
from hashlib import sha256
from io import BytesIO
from typing import Any, Self

from ...core import limits
from ...core.derived import cached
from ...core.errors import RefusedError, UnreadableError
from ...core.formats.base import Facts, File
from ...core.formats.template_files import template_references
from ...core.phrases import quote, size_text
from ...core.schema import changes
from ...core.schema.jinja_source import DEFAULT, rename_in_template
from ...core.schema.references import Reference, TokenQuery
from ...core.schema.roles import role_label, role_phrase
from ...core.schema.token import AddedToken, Flags
from ...core.schema.vocabulary import MARKER, Vocabulary, is_reserved
from .defaults import ALWAYS_WITH_BOS, DEFAULTS, PRES_WITH_BOS, Defaults
from .header import ARRAY, BOOL, INT32, STRING, UINT32, Header, Value, read_header
from .stop_names import END_NAMES, INFILL_NAMES, STOPPING_INFILL_NAMES, stopping_names

# A GGUF is edited as one file of this name, which no folder holds.
NAME = "GGUF header"
MODEL, PRE, TOKENS, TYPES, SCORES, MERGES = (
    f"tokenizer.ggml.{key}" for key in ("model", "pre", "tokens", "token_type", "scores", "merges")
)
TEMPLATE, _TEMPLATE_NAMES = "tokenizer.chat_template", "tokenizer.chat_templates"
# Beside eos, llama.cpp has these two ids to stop at: the end of a turn, and of a message.
TURN_ROLES = ("eot_token", "eom_token")
FIM_STOP_ROLES = tuple(STOPPING_INFILL_NAMES)
_STOP_ROLES = ("eos_token", *TURN_ROLES, *FIM_STOP_ROLES)
_SPELT_OUT = {"unk": "unknown", "sep": "seperator", "pad": "padding"}
ROLE_KEYS = {
    f"{role}_token": f"tokenizer.ggml.{_SPELT_OUT.get(role, role)}_token_id"
    for role in (
        *("bos", "eos", "unk", "sep", "pad", "mask", "eot", "eom"),
        *(f"fim_{part}" for part in ("pre", "suf", "mid", "pad", "rep", "sep")),
    )
}
# It stands for a key: the list is in llama.cpp, and not in the file.
STOP_NAMES = "llama.cpp's stop names"
FRAME_KEYS = {setting: f"tokenizer.ggml.{setting}" for setting in ("add_bos_token", "add_eos_token")}
_COMPARED_APART = {TOKENS, TYPES, SCORES, MERGES, *ROLE_KEYS.values(), *FRAME_KEYS.values()}
CONVERT_AGAIN = "edit the model's folder and convert it again"
ROWS_STAY = f"A GGUF's rows cannot come, go or move. Rename the token, or {CONVERT_AGAIN}."
_MOST_TEMPLATES = 100


class TokenType(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


_SPECIAL = frozenset((TokenType.UNKNOWN, TokenType.CONTROL))
ADDED_TYPES = _SPECIAL | {TokenType.USER_DEFINED}


def _texts(value: Value | None) -> list[str]:
    return [item.decode(errors="backslashreplace") for item in value.read()] if value else []


class GgufFile(File):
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
        return tuple(_texts(self.header.values[TOKENS]))

    @cached
    def merges(self) -> Sequence[str]:
        return tuple(_texts(self.header.values.get(MERGES)))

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
            AddedToken(index, self.entries[index], normalized=False, special=kind in _SPECIAL)
            for index, kind in enumerate(self.types)
            if kind in ADDED_TYPES
        ]

    @cached
    def written_role_ids(self) -> dict[str, int]:
        found = {role: self.header.get(key, UINT32) for role, key in ROLE_KEYS.items()}
        return {role: token_id for role, token_id in found.items() if token_id is not None}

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

    def references(self, query: TokenQuery) -> Iterator[Reference]:
        for role, name in self.roles.items():
            if name in query.names:
                yield Reference(
                    name, self.name, ROLE_KEYS[role], phrase=role_phrase(role), role=role, part=("role", role)
                )
        for name in (self.entries[index] for index in self.stops_by_name):
            if name in query.names:
                yield Reference(name, self.name, STOP_NAMES, phrase=STOP_NAMES, part=("stop", STOP_NAMES))
        for each in template_references(self, query, TEMPLATE):
            yield replace(each, part=("template", each.key[len(TEMPLATE) + 1 :] or DEFAULT))

    def definitions(self, query: TokenQuery) -> Iterator[Reference]:
        return self._defining(query, TOKENS, self.vocabulary.ids)

    def facts(self) -> Facts:
        values = {
            key.removeprefix("tokenizer.").removeprefix("ggml."): _comparable(value)
            for key, value in self.header.values.items()
            if key.startswith("tokenizer.") and not key.startswith(TEMPLATE) and key not in _COMPARED_APART
        }
        scores = self.header.values.get(SCORES)
        lists = {"scores": scores.read()} if scores and scores.item_kind != STRING else {}
        return Facts(values, {"merges": self.merges, **lists}, self.entries)

    @property
    def readable(self) -> bytes:
        lines = [f"{key} = {_spelt(value)}" for key, value in self.header.values.items()]
        kinds = {kind.value: kind.name.lower() for kind in TokenType}
        rows = (
            f"{index}: {json.dumps(name, ensure_ascii=False)} {kinds.get(kind, kind)}"
            for index, (name, kind) in enumerate(zip(self.entries, self.types, strict=True))
        )
        return "\n".join([*lines, "", f"{TOKENS}, with their types", *rows, ""]).encode()

    def with_values(self, values: Mapping[str, Value | None]) -> Self:
        header = self.header.with_values(values)
        return self if header is self.header else type(self)(header, self)

    def with_templates(self, templates: Mapping[str, str]) -> Self:
        old = self.templates
        values = {
            _template_key(name): (Value.of(STRING, templates[name].encode()) if name in templates else None)
            for name in {**old, **templates}
            if old.get(name) != templates.get(name)
        }
        if (named := [name for name in templates if name != DEFAULT]) != [name for name in old if name != DEFAULT]:
            values[_TEMPLATE_NAMES] = Value.of_list(STRING, [name.encode() for name in named]) if named else None
        return self.with_values(values)

    def with_role(self, role: str, token_id: int | None) -> Self:
        if role not in ROLE_KEYS:
            instead = " llama.cpp takes the bos token for it." if role == "cls_token" else ""
            raise RefusedError(f"A GGUF has no {role_label(role)} role.{instead}")
        if token_id is None and (assumed := self._assumed.roles.get(role, len(self.entries))) < len(self.entries):
            raise RefusedError(
                f"With no {role_label(role)} id, llama.cpp takes id {assumed}, {quote(self.entries[assumed])}. "
                "Give the role to another token instead."
            )
        return self.with_values({ROLE_KEYS[role]: None if token_id is None else Value.of(UINT32, token_id)})

    def with_framing(self, setting: str, is_on: bool | None) -> Self:
        """None deletes the key."""
        if self.framing[setting] == is_on:
            return self
        result = self.with_values({FRAME_KEYS[setting]: None if is_on is None else Value.of(BOOL, is_on)})
        if is_on not in (None, result.framing[setting]):
            raise RefusedError("llama.cpp always adds a bos for this kind of tokenizer.")
        return result

    def with_stop(self, token_id: int) -> Self:
        if token_id in self.stop_ids:
            return self
        # A role is also free if its token would stop generation without it.
        stopping = {*self.stops_by_name, self.role_ids.get("eos_token"), None}
        free = [role for role in TURN_ROLES if self.role_ids.get(role) in stopping]
        if not free:
            raise RefusedError("Beside eos, a GGUF holds two stop ids, and both are taken. Take one off first.")
        return self.with_role(min(free, key=self.role_ids.__contains__), token_id)

    def without_stop(self, token_id: int) -> Self:
        result, name = self, quote(self.entries[token_id])
        if token_id in self.stops_by_name:
            raise RefusedError(f"llama.cpp stops at any token named {name}. Rename it first.")
        for role in TURN_ROLES:
            result = result.with_role(role, None) if self.role_ids.get(role) == token_id else result
        if token_id in result.stop_ids:
            raise RefusedError(f"llama.cpp stops at {name} because of its role. Give that to another token instead.")
        return result

    def apply(self, change: changes.Change) -> Self:
        match change:
            case changes.Rename():
                return self._renamed(change)
            case changes.Add(tokens):
                return self._with_added(tokens)
            case changes.SetFlags(contents, flags):
                _check_flags(flags)
                chosen = contents if "special" in flags else ()
                return self._with_special(dict.fromkeys(self._ids_of(chosen), flags.get("special", False)))
            case changes.SetRole(role, token):
                return self.with_role(role, token.id if token else None)
            case changes.SetTemplate(name, text):
                return self.with_templates({**self.templates, name: text})
            case changes.DropTemplate(name):
                return self.with_templates({other: text for other, text in self.templates.items() if other != name})
            case changes.ChangeStops(ids, unset):
                return reduce(lambda file, each: file.without_stop(each) if unset else file.with_stop(each), ids, self)
            case changes.Release() | changes.SetSetting():
                return self
        raise RefusedError(ROWS_STAY)

    def _ids_of(self, contents: Iterable[str]) -> list[int]:
        """Of two rows with one name, the table shows the added one."""
        added = {token.content: token.id for token in reversed(self.tokens)}
        return [added.get(name, self.vocabulary.ids[name]) for name in contents]

    def no_row_for(self, content: str) -> RefusedError:
        spare = self.vocabulary.reserved
        slots = f"Take over a reserved slot, such as {quote(spare[0])}, or " if spare else "To add it, "
        return RefusedError(f"{quote(content)} needs a new row, and a GGUF cannot get one. {slots}{CONVERT_AGAIN}.")

    def _with_added(self, tokens: Sequence[AddedToken]) -> Self:
        for token in tokens:
            if token.id >= len(self.entries):
                raise self.no_row_for(token.content)
            _check_flags(token.flags)
        return self._with_special({t.id: t.special for t in tokens if t.special or self.types[t.id] not in ADDED_TYPES})

    def refuse_if_spells_text(self, index: int) -> None:
        if self.spells_text(index):
            name = quote(self.entries[index])
            raise RefusedError(f"llama.cpp needs {name} to spell ordinary text. Use an added token or a reserved slot.")

    def spells_text(self, index: int) -> bool:
        """As an added token it would be matched inside words, and decode as its spelling and not as its bytes."""
        kind, bare = self.types[index], self.entries[index].removeprefix("▁")
        is_marker = is_reserved(bare) or MARKER.fullmatch(bare) or bare in END_NAMES
        return kind == TokenType.BYTE or (kind == TokenType.NORMAL and not is_marker)

    def _with_special(self, special: Mapping[int, bool]) -> Self:
        types = list(self.types)
        for index, is_special in special.items():
            self.refuse_if_spells_text(index)
            if not is_special and types[index] in _SPECIAL and index in self.stops_by_name:
                raise RefusedError(f"llama.cpp makes any token named {quote(self.entries[index])} special.")
            if not (is_special and types[index] in _SPECIAL):
                types[index] = TokenType.CONTROL if is_special else TokenType.USER_DEFINED
        return self if tuple(types) == self.types else self.with_values({TYPES: Value.of_list(INT32, types)})

    def _renamed(self, change: changes.Rename) -> Self:
        stored, ids = self.header.values[TOKENS].read(), self._ids_of(change.names)
        for index, new in zip(ids, change.names.values(), strict=True):
            if "\0" in new:
                raise RefusedError(f"llama.cpp would cut {quote(new)} off at its NUL character.")
            stored[index] = new.encode()
        templates = {n: rename_in_template(text, change.names, change.all_tokens) for n, text in self.templates.items()}
        for name, text in self.templates.items():
            if templates[name] != text and self.header.get(_template_key(name), STRING) != text.encode():
                raise RefusedError("The chat template is not UTF-8 text, so a rename would damage it. Mend it first.")
        # No text would reach a spare entry under its new name, unless it becomes an added token.
        result = self._with_special({index: False for index in ids if self.types[index] not in ADDED_TYPES})
        for role, known in INFILL_NAMES.items():  # A role that a token had for its name must now be written.
            if role not in self.role_ids and (found := [i for i in ids if self.entries[i] in known]):
                result = result.with_role(role, found[0])
        return result.with_templates(templates).with_values({TOKENS: Value.of_list(STRING, stored)})


def _template_key(name: str) -> str:
    return TEMPLATE if name == DEFAULT else f"{TEMPLATE}.{name}"


def _check_flags(flags: Flags) -> None:
    """A new token is `normalized` unless it says otherwise, so that counts only where it is asked for alone."""
    asked = ["lstrip", "rstrip", "single_word", *["normalized"] * ("special" not in flags)]
    if lost := next((flag for flag in asked if flags.get(flag)), None):
        raise RefusedError(f"A GGUF cannot store {lost}. Its only flag is special.")


def _comparable(value: Value) -> Any:
    """A list, such as a normalizer's table, or a long text is known by its digest."""
    if value.kind == ARRAY or len(value.data) > 200:
        return f"{size_text(len(value.data))}, SHA-256 {sha256(value.data).hexdigest()[:12]}"
    return value.read().decode(errors="replace") if value.kind == STRING else value.read()


def _spelt(value: Value) -> str:
    if value.longest > limits.PREVIEW_CHARACTERS:
        return f"[{size_text(len(value.data))}]"
    if value.kind == ARRAY and value.length > 8:
        return f"[{value.length:,} items]"
    read: Any = _texts(value) if value.item_kind == STRING else value.read()
    return read.decode(errors="replace") if isinstance(read, bytes) else json.dumps(read, ensure_ascii=False)
