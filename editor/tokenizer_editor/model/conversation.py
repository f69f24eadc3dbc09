"""A conversation as the user types it for the chat preview."""

import json
import re
from typing import Any

from .errors import RefusedError

_SPEAKER = re.compile(r"^(system|developer|user|assistant|tool): ?", re.MULTILINE | re.IGNORECASE)


def parse_conversation(text: str) -> list[Any]:
    """Lines that start with “user:” and the like, or a JSON list of messages."""
    if text.lstrip().startswith("["):
        try:
            messages = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise RefusedError(f"The conversation is not valid JSON: {error}.") from None
        if not messages or not all(isinstance(message, dict) for message in messages):
            raise RefusedError('Each message must be an object such as {"role": "user", "content": "Hi"}.')
        return list(messages)
    before, *turns = _SPEAKER.split(text)
    if before.strip() or not turns:
        raise RefusedError("Start each message with system:, user:, assistant: or tool:, or type a JSON list.")
    pairs = zip(turns[::2], turns[1::2], strict=True)
    return [{"role": role.lower(), "content": content.removesuffix("\n")} for role, content in pairs]
