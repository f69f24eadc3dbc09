"""A conversation, and the variables that a chat template gets with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

PROMPT = "add_generation_prompt"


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

    def as_record(self) -> dict[str, Any]:
        return {"messages": list(self.messages), **self.variables}
