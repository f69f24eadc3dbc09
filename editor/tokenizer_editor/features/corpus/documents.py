"""What a file's records hold: the text of some fields, or a chat. Counting reads documents, and an audit samples."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from ...core import limits
from ...core.errors import NeedsOptionError, UnreadableError
from ...core.formats.datasets import Sample, as_messages, chat_of, filled_fields, has_shape, samples_of, stored_value
from ...core.formats.records import TEXT_FIELDS, is_chat, text_fields, text_of
from ...core.formats.tables import plain_name
from ...core.phrases import quote_text, some
from ...core.schema.conversation import Conversation
from .files import NOT_UTF8, CorpusFile, Record

KeyPath = tuple[str, ...]
# So many of a file's first records decide on its fields, since any one may be damaged.
_DECIDING = 20
_BESIDE_A_CHAT = ("tools", "documents")


class Text(NamedTuple):
    """One document, with its UTF-8 as `data`. Until a template has laid a `chat` out, its text is all that it says."""

    line: int
    text: str
    data: bytes
    chat: Conversation | None = None


class Documents:
    """Iterating gives a file's documents, and raises UnreadableError at the first fault.

    `in_use` are the fields that were chosen, or the only one, once reading has begun. With none, each record is read
    by its own shape.
    """

    def __init__(self, file: CorpusFile, has_template: bool = False) -> None:
        self.file, self._has_template = file, has_template
        self.in_use: dict[str, KeyPath] = {}

    def records(self) -> Iterator[Record]:
        """Raises NeedsOptionError if the first ones leave open which field to read."""
        first = list(islice(records := iter(self.file), _DECIDING))
        if objects := [each for each in first if isinstance(each.value, dict)]:
            self._choose(objects)
        return chain(first, records)

    def _choose(self, records: list[Record]) -> None:
        file, chosen = self.file, self.file.chosen
        paths = {".".join(path): path for each in records for path in text_fields(each.value) if path[0]}
        file.offered = file.offered or list(paths)
        by_plain_name = {plain_name(name): name for name in reversed(paths)}
        if not chosen and (by_plain_name.keys() & TEXT_FIELDS or any(has_shape(each.value) for each in records)):
            return
        found = [field if field in paths else by_plain_name.get(plain_name(field)) for field in chosen]
        if None in found or not (found or len(paths) == 1):
            lacking = chosen and f"there is no field {quote_text(chosen[found.index(None)])}"
            has = some(map(quote_text, file.offered)) or "none"
            cause = f"{lacking or 'it is unclear which field is the text'}. It has {has}."
            raise NeedsOptionError(file.name, cause, "field", records[0].line)
        self.in_use = {name: paths[name] for name in found if name} or paths

    def __iter__(self) -> Iterator[Text]:
        file = self.file
        for line, value, _ in self.records():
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
        if isinstance(record, UnreadableError):
            raise record
        try:
            return self._contents_of(line, record)
        except UnreadableError as error:
            if not (isinstance(record, dict) and (odd := [key for key in _BESIDE_A_CHAT if record.get(key)])):
                raise UnreadableError(error.file, error.cause, line) from None
        # Tools that no template could take are still text of the corpus.
        return [*self._contents(line, record | dict.fromkeys(odd)), *(str(record[key]) for key in odd)]

    def _contents_of(self, line: int, record: Any) -> list[Conversation | str]:
        name = self.file.name
        if not isinstance(record, dict):
            return [chat_of(name, {}, record) if is_chat(record) else text_of(name, line, record)]
        if self.in_use:
            values = self._values(record)
        elif not (fields := filled_fields(record)).get("text") and has_shape(record):
            return [sample.content for sample in samples_of(name, record, self._has_template)]
        elif any(plain_name(key) in TEXT_FIELDS for key in record):
            values = [next((fields[key] for key in TEXT_FIELDS if key in fields), None)]
        else:
            raise UnreadableError(name, "this record has no “text”, and is no chat.")
        # Two fields of messages are one chat, unless each holds a whole one.
        chats = [messages for value in values if (messages := as_messages(value))]
        if len(chats) == 2 and chats[1][0].get("role") == "assistant":
            chats = [chats[0] + chats[1]]
        texts = [text_of(name, line, value) for value in values if not as_messages(value)]
        return [*texts, *(chat_of(name, record, messages) for messages in chats)]

    def samples(self, record: Any) -> list[Sample]:
        """What a trainer makes of a record's value. Of two chosen fields, the first is the prompt."""
        if isinstance(record, UnreadableError):
            raise record
        if self.in_use and isinstance(record, dict):
            values = self._values(record)
            keys = ["prompt", "completion"] if values[1:] else ["messages" if as_messages(values[0]) else "text"]
            kept = {key: record.get(key) for key in ("system", "chat_template_kwargs", *_BESIDE_A_CHAT)}
            record = kept | dict(zip(keys, values, strict=False))
        return samples_of(self.file.name, record, self._has_template)

    def _values(self, record: dict[str, Any]) -> list[Any]:
        values = []
        for name, path in self.in_use.items():
            value: Any = record
            for key in path:
                if not isinstance(value, dict) or key not in value:
                    raise UnreadableError(self.file.name, f"this record has no {quote_text(name)}.")
                value = value[key]
            values.append(stored_value(path[-1], value))
        return values
