"""A conversation, and the variables that a chat template gets with it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

PROMPT = "add_generation_prompt"
_REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_CALL_PARTS = ("tool_use", "tool_call", "function_call")


def _text_in(value: Any) -> str:
    if isinstance(value, str) or value is None:
        return value or ""
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text_in, value)))
    if isinstance(value, dict) and "type" in value:  # A part. That of an image has no text.
        return _text_in(value.get("text") or value.get("thinking") or value.get("content"))
    return json.dumps(value, ensure_ascii=False, default=str)


def words_of(message: Mapping[str, Any]) -> str:
    """Its content, whether that is text or a list of parts."""
    return _text_in(message.get("content"))


def reasoning_of(message: Mapping[str, Any]) -> str:
    return _text_in(next(filter(None, map(message.get, _REASONING_KEYS)), None))


def calls_of(message: Mapping[str, Any]) -> list[Any]:
    """Each tool call, without its wrapping."""
    calls, content = message.get("tool_calls") or message.get("function_call") or [], message.get("content")
    if isinstance(content, list) and not calls:
        calls = [part for part in content if isinstance(part, dict) and part.get("type") in _CALL_PARTS]
    each = calls if isinstance(calls, list) else [calls]
    return [call.get("function") or call if isinstance(call, dict) else call for call in each]


def _spelt_call(call: Any) -> str:
    if isinstance(call, dict) and isinstance(call.get("arguments"), str):  # They are JSON already.
        return f"{call.get('name')} {call['arguments']}"
    return call if isinstance(call, str) else json.dumps(call, ensure_ascii=False, default=str)


def text_of_message(message: Mapping[str, Any]) -> str:
    """All that it says: its reasoning, its content and its tool calls."""
    if len(message) == 2 and isinstance(content := message.get("content"), str):
        return content
    return "\n".join(filter(None, (reasoning_of(message), words_of(message), *map(_spelt_call, calls_of(message)))))


@dataclass(frozen=True)
class Conversation:
    """`variables` are the other arguments of apply_chat_template, such as `tools`."""

    messages: Sequence[Mapping[str, Any]]
    variables: Mapping[str, Any] = field(default_factory=dict)

    def first(self, messages: int, prompt: bool) -> "Conversation":
        return Conversation(
            self.messages[:messages], {**self.variables, PROMPT: prompt, "continue_final_message": False}
        )

    @property
    def has_tools(self) -> bool:
        return self.variables.get("tools") is not None

    @property
    def assistant_turns(self) -> list[int]:
        return [index for index, message in enumerate(self.messages) if message.get("role") == "assistant"]

    @property
    def plain_text(self) -> str:
        """All that it says, tools included, for where no template lays it out."""
        tools = self.variables.get("tools") or []
        texts = [
            *(json.dumps(tool, ensure_ascii=False, default=str) for tool in tools),
            *map(text_of_message, self.messages),
        ]
        return "\n".join(filter(None, texts))

    def as_record(self) -> dict[str, Any]:
        return {"messages": list(self.messages), **self.variables}
