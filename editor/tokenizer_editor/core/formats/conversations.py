"""Conversations as people type them, and as datasets store them in JSON or JSONL."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from .. import limits
from ..errors import UnreadableError
from ..schema.conversation import Conversation
from .json_reader import has_more_items, parse_json
from .records import CHAT_FIELDS, parse_line, value_in
from .text import lines_of

_SPEAKER = re.compile(r"^(system|developer|user|assistant|tool): ?", re.MULTILINE | re.IGNORECASE)
_FENCED = re.compile(r"\s*```\w*\r?\n(.*)```\s*", re.DOTALL)
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant", "observation": "tool", "model": "assistant"}
# Where a record keeps its messages. Those of one group are joined in this order.
_MESSAGE_KEYS = (*zip(CHAT_FIELDS), ("prompt", "completion"), ("prompt", "chosen"))
_ONE_CONVERSATION = r'\A\s*(?:\{\s*"messages"\s*:\s*)?\[(?=\s*\{\s*"(?:role|from|content)")'
_SYSTEM_KEYS = ("system", "system_instruction", "systemInstruction")
_NESTED_VARIABLES = "chat_template_kwargs"
# Arguments of apply_chat_template that choose what it returns, and never reach a template.
NOT_VARIABLES = (
    *("chat_template", "conversation", "conversations", "messages", "tokenize", "tokenizer_kwargs", "self"),
    *("padding", "truncation", "max_length", "sanitize_control_tokens"),
    *("return_tensors", "return_dict", "return_assistant_tokens_mask"),
)
_SHAPE = 'expected a list of messages such as {"role": "user", "content": "Hi"}, or an object with “messages”.'


class _Records(Sequence[Conversation]):
    """A dataset's records, each read only when it is asked for. So an odd one spoils no other."""

    def __init__(self, name: str, records: Sequence[Callable[[], Any]]) -> None:
        self._name, self._records = name, records

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: Any) -> Any:
        record = self._records[index]()
        return conversation_of(f"{self._name}, record {index + 1}" if len(self) > 1 else self._name, record)


def read_conversations(name: str, text: str) -> Sequence[Conversation]:
    """Lines that start with “user:” and the like, JSON, or JSONL with a conversation a line."""
    text = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
    if not text.lstrip().startswith(("[", "{")):
        _refuse_if_long(name, len(text) > limits.PREVIEW_CHARACTERS)
        return [_from_speakers(name, text)]
    lines = ((number, line) for number, line in enumerate(lines_of(text), 1) if line.strip())
    start = list(islice(lines, 2))
    first = value_in(start[0][1]) if len(start) > 1 else None
    if _is_record(first):
        return _Records(name, [partial(parse_line, name, *line) for line in chain(start, lines)])
    most = limits.PREVIEW_CHARACTERS // len('{"role":0}')
    _refuse_if_long(name, first is None and has_more_items(text, _ONE_CONVERSATION, most))
    # Lines that are each one message are one conversation. One more than `most` is enough to have it refused.
    messages = (parse_line(name, *line) for line in islice(chain(start, lines), most + 1))
    value = parse_json(name, text) if first is None else list(messages)
    records = value if isinstance(value, list) and value and _is_record(value[0]) else [value]
    return _Records(name, [partial(records.__getitem__, index) for index in range(len(records))])


def _refuse_if_long(name: str, is_long: bool) -> None:
    if is_long:
        raise UnreadableError(name, f"it has too many characters; the limit is {limits.PREVIEW_CHARACTERS:,}.")


def _is_record(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, dict) and not value.keys() & {"role", "from", "content"})


def _from_speakers(name: str, text: str) -> Conversation:
    before, *turns = _SPEAKER.split(text.replace("\r\n", "\n"))
    if before.strip() or not turns:
        raise UnreadableError(name, "start each message with system:, user:, assistant: or tool:, or give JSON.")
    pairs = zip(turns[::2], turns[1::2], strict=True)
    return Conversation([{"role": role.lower(), "content": content.rstrip("\n")} for role, content in pairs])


def conversation_of(name: str, record: Any) -> Conversation:
    """A list of messages, or a dataset's record, that is short enough to show."""
    _refuse_if_long(name, len(json.dumps(record, ensure_ascii=False)) > limits.PREVIEW_CHARACTERS)
    return conversation_in(name, record)


def conversation_in(name: str, record: Any) -> Conversation:
    record = {"messages": record} if isinstance(record, list) else record
    lists = {key for key, value in record.items() if type(value) is list} if isinstance(record, dict) else set()
    keys = next((keys for keys in _MESSAGE_KEYS if lists.issuperset(keys)), ())
    messages = [message for key in keys for message in record[key]]
    if not messages or not all(isinstance(message, dict) for message in messages):
        raise UnreadableError(name, _SHAPE)
    variables = {key: value for key, value in record.items() if key not in keys}
    has_system = "system" in (messages[0].get("role"), messages[0].get("from"))
    if not has_system and (named := next(filter(variables.get, _SYSTEM_KEYS), None)):
        system = variables.pop(named)
        messages.insert(0, {**(system if isinstance(system, dict) else {"content": system}), "role": "system"})
    if isinstance(variables.get(_NESTED_VARIABLES), dict):
        variables = variables.pop(_NESTED_VARIABLES) | variables
    if isinstance(tools := variables.get("tools"), str):  # Datasets store them as text, since their shapes vary.
        variables["tools"] = parse_json(f"{name}, tools", tools) if tools.strip() else None
    for key in ("tools", "documents"):
        if (items := variables.get(key)) is not None and not (
            type(items) is list and all(type(i) is dict for i in items)
        ):
            raise UnreadableError(name, f"“{key}” must be a list of objects.")
    if taken := next((key for key in NOT_VARIABLES if key in variables), None):
        raise UnreadableError(name, f"“{taken}” is not a variable of the template. Take that key out.")
    return Conversation([_in_roles(name, number, each) for number, each in enumerate(messages, 1)], variables)


def _in_roles(name: str, number: int, message: dict[str, Any]) -> dict[str, Any]:
    if isinstance(message.get("parts"), list) and message.get("content") is None:
        return _from_parts(message)
    if message.get("role") is not None:
        words = None if "content" in message else message.get("text", message.get("value"))
        return message if words is None else {**message, "content": words}
    if not isinstance(speaker := message.get("from"), str) or "value" not in message:
        raise UnreadableError(name, f"message {number} has no “role”.")
    if speaker == "function_call" and isinstance(message["value"], str):
        calls = parse_json(f"{name}, message {number}", message["value"])
        wrapped = [{"type": "function", "function": call} for call in (calls if isinstance(calls, list) else [calls])]
        return {"role": "assistant", "content": "", "tool_calls": wrapped, **message}
    # Its own keys stay, for the templates that are written for ShareGPT.
    return {"role": _SHAREGPT_ROLES.get(speaker, speaker), "content": message["value"], **message}


def _from_parts(message: dict[str, Any]) -> dict[str, Any]:
    """As Gemini's datasets have them. A part is text, a thought, a tool call or a tool's answer."""
    role, texts, thoughts, calls = str(message.get("role") or "user"), list[str](), list[str](), []
    for each in message["parts"]:
        part = each if isinstance(each, dict) else {"text": each}
        if isinstance(call := part.get("functionCall") or part.get("function_call"), dict):
            calls.append({"type": "function", "function": {"name": call.get("name"), "arguments": call.get("args")}})
        elif isinstance(answer := part.get("functionResponse") or part.get("function_response"), dict):
            role = "tool"
            texts.append(json.dumps(answer.get("response"), ensure_ascii=False))
        elif (text := part.get("text", part.get("content"))) is not None:
            (thoughts if part.get("thought") else texts).append(str(text))
    extras = {"reasoning_content": "\n".join(thoughts), "tool_calls": calls}
    own = {key: value for key, value in message.items() if key != "parts"}
    made = {"role": _SHAREGPT_ROLES.get(role, role), "content": "\n".join(texts)}
    return own | made | {key: value for key, value in extras.items() if value}


def write_conversation(conversation: Conversation) -> str:
    """In the shortest form that reads back: “user:” lines, or JSON with a message a line."""
    messages = conversation.messages
    if not conversation.variables and all(len(each) == 2 and isinstance(each.get("content"), str) for each in messages):
        return "\n".join(f"{each['role']}: {each['content']}" for each in messages)
    return write_record(conversation)


def write_record(conversation: Conversation) -> str:
    """As JSON, which keeps any text as it is."""

    def spelt(value: Any) -> str:
        if not isinstance(value, list):
            return json.dumps(value, ensure_ascii=False, default=str)
        return "[\n" + ",\n".join(f"  {json.dumps(item, ensure_ascii=False, default=str)}" for item in value) + "\n]"

    return "{" + ",\n".join(f"{spelt(key)}: {spelt(value)}" for key, value in conversation.as_record().items()) + "}"
