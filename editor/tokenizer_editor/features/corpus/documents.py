"""The documents in a file's records: the text of the chosen fields, or a chat."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...core import limits
from ...core.errors import NeedsOptionError, UnreadableError
from ...core.formats.datasets import Sample, as_messages, chat_of, has_shape, samples_of
from ...core.formats.records import TEXT_FIELDS, is_chat, text_fields, text_of
from ...core.formats.tables import plain_name
from ...core.phrases import quote_text, some
from ...core.schema.conversation import Conversation
from .files import NOT_UTF8, CorpusFile

KeyPath = tuple[str, ...]


class Text(NamedTuple):
    """One document, with its UTF-8 as `data`. Until a template has laid a `chat` out, its text is all that it says."""

    line: int
    text: str
    data: bytes
    chat: Conversation | None = None


class Documents:
    """Iterating gives a file's documents, and raises UnreadableError at the first fault.

    `offered` are its fields, and `in_use` those that are read, once reading has begun. None is in use where the
    records have a trainer's shape, and are read whole.
    """

    def __init__(self, file: CorpusFile, has_template: bool = False) -> None:
        self.file, self._has_template = file, has_template
        self.in_use: list[str] = []
        self._paths: list[KeyPath] | None = None

    @property
    def offered(self) -> list[str]:
        return self.file.offered

    def __iter__(self) -> Iterator[Text]:
        file = self.file
        for line, value, _ in file:
            for content in (value,) if type(value) is str else self._contents(line, value):
                chat, text = (None, content) if isinstance(content, str) else (content, content.plain_text)
                if len(text) > limits.DOCUMENT_CHARACTERS:
                    raise file.too_long(line)
                if file.is_verbatim or (text and not text.isspace()):
                    try:
                        yield Text(line, text, text.encode(), chat)
                    except UnicodeEncodeError:
                        raise UnreadableError(file.name, NOT_UTF8, line) from None

    def _contents(self, line: int, record: Any) -> list[Conversation | str]:
        name = self.file.name
        try:
            if isinstance(record, UnreadableError):
                raise record
            if not isinstance(record, dict):
                return [chat_of(name, {}, record) if is_chat(record) else text_of(name, line, record)]
            if not (values := self._values(record)):
                return [sample.content for sample in samples_of(name, record, self._has_template)]
            # Several fields of messages are one chat, unless each holds a whole one.
            chats = [messages for value in values if (messages := as_messages(value))]
            if len(chats) == 2 and chats[1][0].get("role") == "assistant":
                chats = [chats[0] + chats[1]]
            texts = [text_of(name, line, value) for value in values if not as_messages(value)]
            return [*texts, *(chat_of(name, record, messages) for messages in chats)]
        except UnreadableError as error:
            raise _on_line(error, line) from None

    def samples(self, line: int, record: Any) -> list[Sample]:
        """What a trainer makes of a record. Of two chosen fields, the first is the prompt."""
        try:
            if isinstance(record, UnreadableError):
                raise record
            if self.file.chosen and isinstance(record, dict):
                values = self._values(record)
                keys = ["prompt", "completion"] if values[1:] else ["messages" if as_messages(values[0]) else "text"]
                kept = {key: record.get(key) for key in ("system", "tools", "chat_template_kwargs")}
                record = kept | dict(zip(keys, values, strict=False))
            return samples_of(self.file.name, record, self._has_template)
        except UnreadableError as error:
            raise _on_line(error, line) from None

    def _values(self, record: dict[str, Any]) -> list[Any]:
        if self._paths is None:
            self._paths = self._choose(record)
        values = []
        for path in self._paths:
            value: Any = record
            for key in path:
                if not isinstance(value, dict) or key not in value:
                    raise UnreadableError(self.file.name, f"this record has no {quote_text('.'.join(path))}.")
                value = value[key]
            values.append(value)
        return values

    def _choose(self, record: dict[str, Any]) -> list[KeyPath]:
        """The keys of the fields that were asked for, in any letter case, or else of the usual or only one."""
        paths, chosen = {".".join(path): path for path in text_fields(record) if path[0]}, self.file.chosen
        self.file.offered = self.file.offered or list(paths)
        by_plain_name = {plain_name(name): name for name in reversed(paths)}
        found = [field if field in paths else by_plain_name.get(plain_name(field)) for field in chosen]
        if not chosen:
            usual = next(filter(None, map(by_plain_name.get, TEXT_FIELDS)), None)
            if has_shape(record) and (usual is None or plain_name(usual) == "messages"):
                return []
            found = [usual or (next(iter(paths)) if len(paths) == 1 else None)]
        if None in found:
            lacking = chosen and f"there is no field {quote_text(chosen[found.index(None)])}"
            has = some(map(quote_text, self.offered)) or "none"
            cause = f"{lacking or 'it is unclear which field is the text'}. It has {has}."
            raise NeedsOptionError(self.file.name, cause, "field")
        self.in_use = list(dict.fromkeys(filter(None, found)))
        return [paths[name] for name in self.in_use]


def _on_line(error: UnreadableError, line: int) -> UnreadableError:
    if isinstance(error, NeedsOptionError):
        return NeedsOptionError(error.file, error.cause, error.option, line)
    return UnreadableError(error.file, error.cause, line)
