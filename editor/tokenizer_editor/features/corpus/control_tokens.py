"""Finding the text in a record that the tokenizer turns into a control token."""

from collections.abc import Collection, Iterable

from ...checks.problem import Severity
from ...checks.rules.meanings import fills_media
from ...core.schema.conversation import Conversation, text_of_message
from ...core.schema.vocabulary import is_parsed_marker
from ...core.snapshot.snapshot import Snapshot

_FRAMING_ROLES = ("bos_token", "eos_token", "pad_token")
# Datasets spell these on purpose.
_MEANT = ("image", "img", "video", "audio", "vision", "tool_re", "function_re")


class ControlTokens:
    """`templates` is the text of those in use. A `new` token was added for the data, so it belongs there."""

    def __init__(self, snapshot: Snapshot, templates: str, stops: Iterable[int], new: Collection[int]) -> None:
        self._snapshot, self._templates, self._new = snapshot, templates, new
        self._special = {token.id: token.content for token in snapshot.table.tokens if token.special}
        framing = {*stops, *snapshot.ids_of(filter(None, map(snapshot.roles.get, _FRAMING_ROLES)))}
        self._framing = {index: name for index in framing if (name := snapshot.name_of(index) or "").strip()}
        self._names, self._severities = self._special | self._framing, dict[int, Severity | None]()

    @property
    def ids(self) -> Iterable[int]:
        return self._names

    def _severity(self, index: int) -> Severity | None:
        """A token that lays a chat out breaks it. Any other may be meant, and some surely are."""
        name = self._names[index]
        if index in self._framing:
            return "error"
        is_meant = is_parsed_marker(name) or any(word in name.lower() for word in _MEANT) or not name.strip()
        if is_meant or fills_media(self._snapshot, index) or name == self._snapshot.roles.get("unk_token"):
            return None
        return "error" if name in self._templates else None if index in self._new else "warning"

    def in_chat(self, chat: Conversation, ids: Iterable[int]) -> list[tuple[Severity, int, str]]:
        """Each with the index of the first message that spells it. `ids` are those that the chat became."""
        found, texts = [], list(map(text_of_message, chat.messages))
        everything = "\n".join(texts)
        for index in ids:
            if index not in self._names or (name := self._names[index]) not in everything:
                continue
            if index not in self._severities:
                self._severities[index] = self._severity(index)
            if severity := self._severities[index]:
                exempt = () if severity == "error" else chat.assistant_turns
                holders = (number for number, text in enumerate(texts) if name in text and number not in exempt)
                found += [(severity, number, name) for number in holders][:1]
        return found

    def in_text(self, text: str, ids: Collection[int]) -> str | None:
        """A text may end with eos. One that starts with a special token has been laid out by a template already."""
        text = text.strip()
        if any(text.startswith(self._special[index]) for index in ids if index in self._special):
            return None
        names = (self._framing[index] for index in ids if index in self._framing)
        return next((name for name in names if name in text.removesuffix(name)), None)
