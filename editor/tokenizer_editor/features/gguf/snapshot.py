"""A GGUF as a snapshot, so that the same tables, edits and history serve it."""

from collections.abc import Mapping
from typing import Any, Self

from ...core.derived import cached
from ...core.errors import RefusedError
from ...core.formats import names
from ...core.formats.base import File
from ...core.formats.template_files import KEY as TEMPLATE_KEY
from ...core.formats.template_files import stored_templates
from ...core.schema.vocabulary import Vocabulary
from ...core.snapshot.snapshot import Snapshot
from ...core.snapshot.table import Table
from ...core.values import ABSENT, Json
from .file import CONVERT_AGAIN, FRAME_KEYS, TURN_ROLES, GgufFile


class GgufSnapshot(Snapshot):
    """Its one file says everything, and it can get no other."""

    @classmethod
    def of(cls, file: GgufFile) -> Self:
        return cls({file.name: file})

    @property
    def gguf(self) -> GgufFile:
        file = self.file(names.GGUF, GgufFile)
        assert file
        return file

    def with_files(self, *files: File) -> Snapshot:
        if other := next((file.name for file in files if file.name != names.GGUF), None):
            raise RefusedError(f"That needs {other}, which a GGUF does not hold. To do it, {CONVERT_AGAIN}.")
        return super().with_files(*files)

    def with_config(self) -> Snapshot:
        return self

    def with_setting(self, key: str, value: Any) -> Snapshot:
        if key in FRAME_KEYS:
            return self.with_files(self.gguf.with_framing(key, None if value is ABSENT else value))
        if key == TEMPLATE_KEY:
            return self.with_files(self.gguf.with_templates(stored_templates({key: value})))
        raise RefusedError(f"A GGUF does not store {key}. Its settings are {' and '.join(FRAME_KEYS)}.")

    def with_listed(self, contents: list[str]) -> Snapshot:
        if contents:
            raise RefusedError("A GGUF has no list of special tokens. Turn the token's special flag on instead.")
        return self

    @property
    def settings(self) -> Json:
        return self.gguf.framing

    @property
    def has_decoder(self) -> bool:
        return True

    @property
    def embedding_rows(self) -> int | None:
        return self.gguf.header.tensors.embedding_rows

    @cached
    def declared_class(self) -> str | None:
        return "GGUF"

    @cached
    def written_roles(self) -> Mapping[str, str | None]:
        return {**dict.fromkeys(TURN_ROLES), **self.gguf.roles}

    @cached
    def table(self) -> Table:
        return Table(self.gguf.tokens)

    @cached
    def vocabulary(self) -> Vocabulary | None:
        return self.gguf.vocabulary

    @cached
    def is_byte_level(self) -> bool:
        return self.gguf.model == "gpt2"

    @cached
    def templates(self) -> Mapping[str, str]:
        return self.gguf.templates
