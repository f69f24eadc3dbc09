"""The shapes in which trainers take a record, each read as the sequences that are trained on."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ..errors import UnreadableError
from ..phrases import quote_text
from ..schema.conversation import Conversation
from .conversations import NOT_VARIABLES, conversation_in
from .records import CHAT_FIELDS, is_chat, is_message, value_in
from .tables import plain_name

_PAIRS = (("chosen", "rejected"), ("preferred_output", "non_preferred_output"))
_PROMPTS = ("prompt", "question", "input")
_ANSWERS = ("completion", "output", "response")
# A header that has one of these is that of a dataset.
SHAPE_FIELDS = ("prompt", "instruction", "chosen", "conversations")
_READ = {*CHAT_FIELDS, *_PAIRS[0], *_PAIRS[1], *_PROMPTS, *_ANSWERS, "instruction", "context", "history", "text"}
_KNOWN = {*_READ, "content", "system", "tools"}
_MAY_BE_SPELT = {*CHAT_FIELDS, *_PAIRS[0]}
_NOT_VARIABLES = {*_READ, *NOT_VARIABLES}


class Sample(NamedTuple):
    """One sequence. Where the record has a prompt, `prompt` is how many messages or characters belong to that."""

    content: Conversation | str
    prompt: int | None = None
    # Which of a pair of answers it has.
    side: str = ""


@lru_cache(maxsize=1024)
def _known_key(key: str) -> str:
    plain = plain_name(key)
    return "system" if plain == "system_prompt" else plain if plain in _KNOWN else key


def stored_value(key: str, value: Any) -> Any:
    """A table's cell holds a chat as JSON. Under any other key, such text is text."""
    if isinstance(value, str) and value.startswith("[") and _known_key(key) in _MAY_BE_SPELT:
        return parsed if is_chat(parsed := value_in(value)) else value
    return value


def filled_fields(record: Mapping[str, Any]) -> dict[str, Any]:
    """Parquet gives every record every key, and a spreadsheet may capitalise them."""
    return {_known_key(key): stored_value(key, value) for key, value in record.items() if value is not None}


def as_messages(value: Any) -> list[Any] | None:
    if isinstance(value, dict):
        return [value] if is_message(value) else as_messages(value.get("messages"))
    return value if is_chat(value) else None


def has_shape(record: Mapping[str, Any]) -> bool:
    """Whether it is a chat, or a prompt with its answers."""
    fields = filled_fields(record)
    is_answered = fields.keys() & {*_PROMPTS, "instruction"} and not fields.keys().isdisjoint(_ANSWERS)
    is_pair = any(fields.keys() >= set(pair) for pair in _PAIRS)
    return bool(is_answered or is_pair or _chat_in(fields) or as_messages(fields.get("prompt")))


def _chat_in(fields: Mapping[str, Any]) -> list[Any] | None:
    """A “conversation” may also be an id, or a list of plain texts."""
    lists = (value for key in CHAT_FIELDS if isinstance(value := fields.get(key), list))
    return next((each for each in lists if each and isinstance(each[0], dict)), None)


def chat_of(name: str, record: Mapping[str, Any], messages: Any) -> Conversation:
    """These messages, with the record's system prompt, tools and variables."""
    others = {key: value for key, value in filled_fields(record).items() if key not in _NOT_VARIABLES}
    return conversation_in(name, others | {"messages": messages})


def samples_of(name: str, record: Any, has_template: bool = True) -> list[Sample]:
    """Two for a preference, and otherwise one. Raises UnreadableError.

    Texts with an instruction or a system prompt are a chat, if the tokenizer `has_template`.
    """
    if isinstance(record, str):
        return [Sample(record)]
    if not isinstance(record, dict):
        return [Sample(conversation_in(name, record))]
    fields = filled_fields(record)
    chat, prompt = _chat_in(fields), _prompt_in(name, fields, has_template)
    if pair := next((pair for pair in _PAIRS if not fields.keys().isdisjoint(pair)), None):
        if lacking := next((key for key in pair if key not in fields), None):
            raise UnreadableError(name, f"it is a preference without {quote_text(lacking)}.")
        return [_answered(name, fields, prompt or chat, fields[key])._replace(side=key) for key in pair]
    if chat and prompt is None and "completion" in fields:
        return [_answered(name, fields, chat, fields["completion"])]
    if chat:
        return [Sample(chat_of(name, fields, chat))]
    answer = next((fields[key] for key in _ANSWERS if key in fields), None)
    text = None if is_message(record) else fields.get("text", fields.get("content"))
    if prompt is not None and (answer is not None or (text is None and fields.keys() & {"prompt", "instruction"})):
        sample = _answered(name, fields, prompt, answer)
        return [sample._replace(prompt=None) if "instruction" in fields and has_template else sample]
    if isinstance(text, str):
        return [Sample(text)]
    if "messages" in fields:
        raise UnreadableError(name, "its “messages” must be a list of objects, each with a role and its content.")
    keys = ", ".join(map(quote_text, list(record)[:8])) or "none"
    shapes = "“messages”, “conversations”, “instruction”, “prompt”, “chosen” or “text”"
    raise UnreadableError(name, f"it has no chat or text under {shapes}. Its keys are {keys}.")


def _prompt_in(name: str, fields: Mapping[str, Any], has_template: bool) -> Any:
    if "instruction" in fields and not _chat_in(fields):
        return _instruction(name, fields, has_template)
    prompt = next((as_messages(fields[key]) or fields[key] for key in _PROMPTS if key in fields), None)
    if not (isinstance(prompt, str) and isinstance(system := fields.get("system"), str)):
        return prompt
    return [{"role": "user", "content": prompt}] if has_template else f"{system}\n{prompt}" if system else prompt


def _instruction(name: str, fields: Mapping[str, Any], as_chat: bool) -> Any:
    parts = [fields["instruction"], fields.get("input") or fields.get("context") or ""]
    history = fields.get("history") or []
    if not all(isinstance(part, str) for part in parts):
        raise UnreadableError(name, "its instruction and input must be text.")
    if not (isinstance(history, list) and all(isinstance(turn, list) and len(turn) == 2 for turn in history)):
        raise UnreadableError(name, "its “history” must be a list of questions with their answers.")
    said = [*(words for turn in history for words in turn), "\n".join(filter(None, parts))]
    if not as_chat:
        return "".join(f"{words}\n" for words in (fields.get("system"), *said) if words)
    return [{"role": ("user", "assistant")[place % 2], "content": words} for place, words in enumerate(said)]


def _answered(name: str, fields: Mapping[str, Any], prompt: Any, answer: Any) -> Sample:
    answer = as_messages(answer) or answer
    if not all(isinstance(part, str | list | None) for part in (prompt, answer)):
        raise UnreadableError(name, "a prompt and its answer must be text, or lists of messages.")
    if not (isinstance(prompt, list) or isinstance(answer, list)):
        return Sample((prompt or "") + (answer or ""), None if prompt is None else len(prompt))
    answer = [{"role": "assistant", "content": answer}] if isinstance(answer, str) else answer or []
    if is_chat(answer) and (not prompt or answer[0].get("role", answer[0].get("from")) in ("system", "user", "human")):
        return Sample(chat_of(name, fields, answer))  # It holds its own prompt.
    prompt = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt or []
    chat = chat_of(name, fields, [*prompt, *answer])
    return Sample(chat, len(chat.messages) - len(answer))
