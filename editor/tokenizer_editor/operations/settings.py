"""Changing a setting, and whatever else has to change for it to take effect."""

import json
from typing import Annotated, Any, Self

from pydantic import AfterValidator

from ..core.errors import RefusedError, UnreadableError
from ..core.formats import names
from ..core.formats.json_reader import parse_json
from ..core.formats.role_files import DECODER, LIST, content_of
from ..core.formats.template_files import KEY as TEMPLATE_KEY
from ..core.notes import add_note
from ..core.phrases import quote
from ..core.schema.changes import SetSetting
from ..core.schema.roles import STANDARD_ROLES, is_role_key, role_label
from ..core.schema.settings import BERT_OPTIONS, PIPELINE_SETTINGS, SETTINGS, validated
from ..core.schema.token import check_text
from ..core.snapshot.generation import FRAME_SETTINGS
from ..core.snapshot.snapshot import Snapshot
from ..core.values import ABSENT, Json
from ..encoding.context import Context
from .base import Applied, Operation
from .chat_templates import set_template
from .compound import Compound
from .counting import MatchCount, counting_family
from .fields import InvalidFieldError, Option, Positional, blaming
from .flags import set_list
from .removing import have_rows
from .repairs.portability import WriteKey
from .roles import set_framing, set_role
from .token_store import refuse_new_failures, with_defaults_written, with_ids_written
from .unread_settings import refuse_if_unread
from .unsaved import Unsaved

_STRATEGIES = {"LongestFirst": "longest_first", "OnlyFirst": "only_first", "OnlySecond": "only_second"}


def parse_value(text: str) -> Any:
    check_text(text)
    try:
        return parse_json("The value", text)
    except UnreadableError as error:
        hint = f' Write text in double quotes: "{text}".' if text[:1].isalpha() or text.startswith("<") else ""
        raise UnreadableError(quote(text), f"this is not a JSON value ({error.cause.rstrip('.')}).{hint}") from None


def as_json(value: Any) -> Any:
    """A copy, as a file would hold it."""
    try:
        return value if value is ABSENT else parse_value(json.dumps(value))
    except (TypeError, ValueError) as error:
        raise InvalidFieldError("value", f"this must be a JSON value: {error}.") from None


class ChangeSetting(Operation):
    """Change a setting.

    `truncation.stride` and the like change one field. With T5's `extra_ids` or Pegasus's `offset`, the tokens that it
    counts grow or are cut.
    """

    op = "set"
    can_move_ids = True

    key: Annotated[str, Positional("KEY")]
    value: Annotated[
        Any,
        AfterValidator(as_json),
        Positional("JSON", "the value, as JSON: text goes in double quotes", count="?", read=parse_value),
    ] = ABSENT
    unset: Annotated[bool, Option("delete the key")] = False
    renumber: Annotated[bool, Option("lay out the tokens that it counts as the class does, which moves ids")] = False

    @classmethod
    def of(cls, key: str, value: Any) -> Self:
        """ABSENT deletes the key."""
        return cls(key=key, value=value, unset=value is ABSENT)

    @property
    def title(self) -> str:
        if self.key in FRAME_SETTINGS and isinstance(self.value, bool):
            return f"Turn Add {role_label(FRAME_SETTINGS[self.key][1]).upper()} {'on' if self.value else 'off'}"
        return f"{'Clear' if self.unset else 'Set'} {self.key}"

    def check_values(self) -> None:
        # Padding takes its token and id from the folder.
        if not self.unset and self.key != "padding":
            with blaming("value"):
                validated(self.key, self.value)

    def counting(self, snapshot: Snapshot) -> MatchCount | None:
        """If the key counts tokens. One that is deleted counts as many as the class's default."""
        if (family := counting_family(snapshot, self.key)) is None:
            if self.renumber:
                raise RefusedError(
                    f"{self.key} counts no tokens of {snapshot.class_name}, so there are none to renumber."
                )
            return None
        if self.value is ABSENT and self.key not in snapshot.settings:
            return None
        if self.value is not ABSENT and validated(self.key, self.value) is None:
            raise RefusedError(f"{self.key} must be {SETTINGS[self.key].expects}.")
        return MatchCount(key=self.key, value=family.stated_count({self.key: self.value}), renumber=self.renumber)

    def _in_steps(self, counting: MatchCount) -> Compound:
        deleting = [WriteKey(key=self.key)] if self.value is ABSENT else []
        return Compound(name=self.title, operations=[counting, *deleting], recorded=[self])

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        if not (counting := self.counting(unsaved.edited)):
            return self
        keep_ids = have_rows(unsaved, counting.recount(unsaved.edited).gone)
        return self._in_steps(counting.model_copy(update={"keep_ids": keep_ids}))

    def apply(self, snapshot: Snapshot) -> Applied:
        counting = self.counting(snapshot)
        return self._in_steps(counting).apply(snapshot) if counting else super().apply(snapshot)

    def edit(self, snapshot: Snapshot) -> Snapshot:
        check_text(self.key)
        result = _set_setting(snapshot, self.key, self.value)
        if self.value is not ABSENT:
            refuse_if_unread(snapshot, result, self.key, self.value)
        refuse_new_failures(snapshot, result)
        return result


def get_setting(snapshot: Snapshot, key: str) -> Any:
    if key in PIPELINE_SETTINGS:
        return snapshot.tokenizer.value.get(key) if snapshot.tokenizer else None
    return snapshot.settings.get(key)


def _set_setting(snapshot: Snapshot, key: str, value: Any) -> Snapshot:
    group, _, field = key.partition(".")
    if group in PIPELINE_SETTINGS:
        if field:
            fields = {**(get_setting(snapshot, group) or {}), field: value}
            value = {name: each for name, each in fields.items() if each is not ABSENT}
        value = None if value is ABSENT else value
        return _set_truncation(snapshot, value) if group == "truncation" else _set_padding(snapshot, value)
    if not key or key == DECODER:
        raise RefusedError("Added tokens are edited in their table." if key else "A setting needs a name.")
    if key in STANDARD_ROLES or key in snapshot.written_roles or (is_role_key(key) and isinstance(value, str)):
        if value is not None and value is not ABSENT and content_of(value) is None:
            raise RefusedError(f"{key} must be a token's name, or null.")
        return set_role(snapshot, key, content_of(value))
    if key == LIST:
        contents = [] if value is None or value is ABSENT else value
        if not isinstance(contents, list) or not all(isinstance(item, str) for item in contents):
            raise RefusedError(f"{key} must be a list of token names.")
        return set_list(snapshot, contents)
    if key == TEMPLATE_KEY and isinstance(value, str):
        return set_template(snapshot, value)
    if value is not ABSENT:
        value = validated(key, value)
    if key in FRAME_SETTINGS and value is not ABSENT:
        if value is None:
            raise RefusedError(f"{key} must be true or false: loaders disagree on what null means.")
        return set_framing(snapshot, key, value)
    if key == "tokenizer_class" and value != snapshot.settings.get(key):
        snapshot = with_defaults_written(with_ids_written(snapshot) if snapshot.computes_ids else snapshot)
    result = snapshot.with_setting(key, value).apply(SetSetting(key, value))
    return _follow_in_pipeline(snapshot.family.follow_setting(snapshot, result, key), key, value)


def _follow_in_pipeline(snapshot: Snapshot, key: str, value: Any) -> Snapshot:
    """Loaders read some settings from the config and some from tokenizer.json, so both must say the same."""
    tokenizer = snapshot.tokenizer
    if tokenizer is None or value is None or value is ABSENT:
        return snapshot
    if key in ("padding_side", "truncation_side"):
        is_stored = tokenizer.value.get(group := key.removesuffix("_side"))
        return snapshot.with_key(names.TOKENIZER, [group, "direction"], value.title()) if is_stored else snapshot
    if key in BERT_OPTIONS and isinstance(value, bool):
        return snapshot.with_files(tokenizer.with_bert_option(BERT_OPTIONS[key], value))
    if key != "add_prefix_space":
        return snapshot
    if snapshot.family_in_4.prefix_space_harm(snapshot):
        snapshot = snapshot.with_setting(key, ABSENT)
        add_note(
            "add_prefix_space is kept in tokenizer.json only: in the config it makes transformers 4 "
            "rebuild the vocabulary from a SentencePiece model."
        )
    return snapshot.with_files(tokenizer.with_prefix_space(value))


def _mirror(snapshot: Snapshot, values: Json) -> Snapshot:
    """transformers copies stored padding and truncation into the config, and then prefers those copies."""
    return snapshot.with_files(snapshot.config.with_present(values)) if snapshot.config else snapshot


def truncation_obstacle(snapshot: Snapshot, rule: Json) -> str | None:
    assert snapshot.tokenizer
    specials = sum(map(len, snapshot.tokenizer.frame.values()))
    room = rule["max_length"] - specials
    if room < 1:
        return f"max_length {rule['max_length']} leaves no room for text beside the {specials} special tokens."
    if rule.get("stride", 0) >= room:
        return f"The stride must be below {room} (max_length less the special tokens), or encoding a long text panics."
    return None


def _set_truncation(snapshot: Snapshot, value: Any) -> Snapshot:
    rule = validated("truncation", value)
    result = snapshot.with_key(names.TOKENIZER, ["truncation"], rule)
    if rule is None:
        return result
    if obstacle := truncation_obstacle(result, rule):
        raise RefusedError(obstacle)
    copies = {
        "truncation_side": rule["direction"].lower(),
        "truncation_strategy": _STRATEGIES[rule["strategy"]],
    }
    return _mirror(result, copies | {"max_length": rule["max_length"], "stride": rule["stride"]})


def _set_padding(snapshot: Snapshot, value: Any) -> Snapshot:
    if isinstance(value, dict):
        pad = value.get("pad_token", snapshot.roles.get("pad_token"))
        if pad is None:
            raise RefusedError("Padding needs a pad token. Pick one under Special tokens first.")
        pad_id = snapshot.id_of(pad) if isinstance(pad, str) else None
        if pad_id is None:
            raise RefusedError(f"There is no token {quote(str(pad))} to pad with.")
        if value.get("pad_id", pad_id) != pad_id:
            raise RefusedError(f"padding.pad_id must be {pad_id}, the id of {quote(pad)}.")
        value = {**value, "pad_token": pad, "pad_id": pad_id}
    rule = validated("padding", value)
    result = snapshot.with_key(names.TOKENIZER, ["padding"], rule)
    if rule is None:
        return result
    if rule["pad_token"] != snapshot.roles.get("pad_token"):
        result = set_role(result, "pad_token", rule["pad_token"])
    copies = {"padding_side": rule["direction"].lower(), "pad_token_type_id": rule["pad_type_id"]}
    return _mirror(result, copies | {"pad_to_multiple_of": rule["pad_to_multiple_of"]})
