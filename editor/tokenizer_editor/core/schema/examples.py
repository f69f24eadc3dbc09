"""The example conversations. The workbench offers them, and the rules render them."""

from typing import Any

from .conversation import Conversation

QUESTION, ANSWER, FOLLOW_UP = "What is the capital of France?", "It is Paris.", "And of Italy?"


def _turn(role: str, content: Any, **more: Any) -> dict[str, Any]:
    return {"role": role, "content": content, **more}


_WEATHER = {
    "name": "get_weather",
    "description": "Look up the weather in a city.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string", "description": "The city's name."}},
        "required": ["city"],
    },
}
_FUNCTION = {"name": "get_weather", "arguments": {"city": "Oslo"}}
# Mistral's templates take only ids of nine letters and digits.
_CALL = {"id": "call12345", "type": "function", "function": _FUNCTION}
_REASONING = "17 times 3 is 30 plus 21."

PLAIN = Conversation([_turn("user", QUESTION), _turn("assistant", ANSWER)])
SEVERAL_TURNS = Conversation([*PLAIN.messages, _turn("user", FOLLOW_UP), _turn("assistant", "That is Rome.")])
SYSTEM = Conversation([_turn("system", "Answer in one sentence."), *PLAIN.messages])
TOOLS = Conversation(
    [
        _turn("user", "Is it cold in Oslo?"),
        _turn("assistant", "", tool_calls=[_CALL]),
        _turn("tool", "-3 degrees, snow", name="get_weather", tool_call_id=_CALL["id"]),
        _turn("assistant", "Yes, it is 3 below zero."),
    ],
    {"tools": [{"type": "function", "function": _WEATHER}]},
)
# Some formats take a call without the wrapping.
FLAT_TOOLS = Conversation(
    [TOOLS.messages[0], _turn("assistant", "", tool_calls=[{**_CALL, **_FUNCTION}]), *TOOLS.messages[2:]],
    TOOLS.variables,
)
IMAGE = Conversation(
    [
        _turn("user", [{"type": "image"}, {"type": "text", "text": "What is in this picture?"}]),
        _turn("assistant", [{"type": "text", "text": "A red bicycle."}]),
    ]
)
REASONING = Conversation(
    # Templates read the reasoning under either key.
    [
        _turn("user", "What is 17 times 3?"),
        _turn("assistant", "51.", reasoning_content=_REASONING, thinking=_REASONING),
    ],
    {"enable_thinking": True},
)
EXAMPLES = {
    "Question and answer": PLAIN,
    "Several turns": SEVERAL_TURNS,
    "System prompt": SYSTEM,
    "Tool call": TOOLS,
    "Image": IMAGE,
    "Reasoning": REASONING,
}
