"""A GGUF's header as a file that follows each change, or refuses it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Self

from ...core.errors import RefusedError
from ...core.notes import add_note
from ...core.phrases import quote, quote_some
from ...core.schema import changes
from ...core.schema.jinja_source import DEFAULT, rename_in_template
from ...core.schema.roles import role_label
from ...core.schema.token import AddedToken, Flags
from ...core.schema.vocabulary import is_reserved
from .contents import GgufContents
from .embedded import Said, followed
from .header import BOOL, INT32, STRING, UINT32, Value
from .keys import (
    ADDED_TYPES,
    EMBEDDED,
    FRAME_KEYS,
    ROLE_KEYS,
    SPECIAL_TYPES,
    SUPPRESSED,
    TEMPLATE,
    TEMPLATE_NAMES,
    TOKENS,
    TURN_ROLES,
    TYPES,
    TokenType,
)
from .stop_names import INFILL_NAMES

CONVERT_AGAIN = "edit the model's folder and convert it again"
ROWS_STAY = f"A GGUF's rows cannot come, go or move. Rename the token, or {CONVERT_AGAIN}."


class GgufFile(GgufContents):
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
            values[TEMPLATE_NAMES] = Value.of_list(STRING, [name.encode() for name in named]) if named else None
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
        value = None if token_id is None else Value.of(UINT32, token_id)
        return self.with_values(dict.fromkeys(self.keys_of(role) or [ROLE_KEYS[role]], value))

    def with_framing(self, setting: str, is_on: bool | None) -> Self:
        """None deletes the key."""
        if self.framing[setting] == is_on:
            return self
        result = self.with_values({FRAME_KEYS[setting]: None if is_on is None else Value.of(BOOL, is_on)})
        if is_on not in (None, result.framing[setting]):
            raise RefusedError("llama.cpp always adds a bos for this kind of tokenizer.")
        return self._with_embedded_following(result)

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
        return self._with_embedded_following(self._changed(change))

    def _with_embedded_following(self, after: Self) -> Self:
        """`after`, with its tokenizer.json edited to match."""
        if after is self or EMBEDDED not in self.header.values:
            return after
        old, new = (Said.of(each.entries, each.types, each.role_ids, each.framing) for each in (self, after))
        if old == new or (file := self.embedded) is None or (edited := followed(file, old, new)) is file:
            return after
        result = after.with_values({EMBEDDED: Value.of(STRING, edited.data)})
        result.embedded = edited
        return result

    def _changed(self, change: changes.Change) -> Self:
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

    def _with_special(self, special: Mapping[int, bool]) -> Self:
        types = list(self.types)
        for index, is_special in special.items():
            self.refuse_if_spells_text(index)
            if not is_special and types[index] in SPECIAL_TYPES and index in self.stops_by_name:
                raise RefusedError(f"llama.cpp makes any token named {quote(self.entries[index])} special.")
            if not (is_special and types[index] in SPECIAL_TYPES):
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
        named = zip(ids, change.names.values(), strict=True)
        slots = {index for index, new in named if is_reserved(self.entries[index]) and not is_reserved(new)}
        values = {TOKENS: Value.of_list(STRING, stored), **self._suppressed_without(slots)}
        return result.with_templates(templates).with_values(values)

    def _suppressed_without(self, slots: set[int]) -> dict[str, Value | None]:
        """A token that takes over a suppressed slot could never be generated."""
        listed = self.other_ids.get(SUPPRESSED, [])
        if not (leaving := [self.entries[index] for index in listed if index in slots]):
            return {}
        add_note(f"{quote_some(leaving)} left {SUPPRESSED}.")
        kept, kind = [index for index in listed if index not in slots], self.header.values[SUPPRESSED].item_kind
        return {SUPPRESSED: Value.of_list(kind or INT32, kept) if kept else None}


def _template_key(name: str) -> str:
    return TEMPLATE if name == DEFAULT else f"{TEMPLATE}.{name}"


def _check_flags(flags: Flags) -> None:
    """A new token is `normalized` unless it says otherwise, so that counts only where it is asked for alone."""
    asked = ["lstrip", "rstrip", "single_word", *["normalized"] * ("special" not in flags)]
    if lost := next((flag for flag in asked if flags.get(flag)), None):
        raise RefusedError(f"A GGUF cannot store {lost}. Its only flag is special.")
