"""Handing a dataset's chats to a loader, each with the template that apply_chat_template would pick."""

from collections.abc import Sequence
from typing import Any

from ..core.errors import RefusedError
from ..core.schema.conversation import Conversation
from ..core.snapshot.snapshot import Snapshot
from ..core.snapshot.template_choice import template_for
from .loader import Loader
from .worker.protocol import Rendered


class Templates:
    """`texts` are the one for a chat without tools, and the one for a chat with them. Raises for a wrong `name`."""

    def __init__(self, snapshot: Snapshot, name: str | None = None) -> None:
        self._roles = dict(snapshot.roles)
        self.texts = [_template(snapshot, name, has_tools) for has_tools in (False, True)]

    def request(self, chat: Conversation) -> dict[str, Any]:
        variables = {**self._roles, **chat.variables}
        return {"template": int(chat.has_tools), "messages": chat.messages, "variables": variables}


def _template(snapshot: Snapshot, name: str | None, has_tools: bool) -> str:
    try:
        # A multimodal model may have only its processor's.
        return template_for(snapshot, name, not snapshot.templates, has_tools)
    except RefusedError as error:
        if name is not None:
            raise
        return "{{ raise_exception(" + repr(str(error)) + ") }}"


def render_chats(renderer: Loader, chats: Sequence[Conversation]) -> list[Rendered]:
    templates = Templates(renderer.snapshot)
    return renderer.render_all(list(map(templates.request, chats)), templates.texts)
