"""A GGUF as a snapshot, so that the same tables, edits and history serve it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar, Self

from ...core.derived import cached, derived
from ...core.errors import RefusedError
from ...core.formats.base import File
from ...core.formats.template_files import KEY as TEMPLATE_KEY
from ...core.formats.template_files import stored_templates
from ...core.notes import add_note
from ...core.phrases import quote, quote_some
from ...core.schema.changes import SetFlags
from ...core.schema.roles import STANDARD_ROLES
from ...core.schema.vocabulary import Vocabulary
from ...core.snapshot.snapshot import Ability, Snapshot
from ...core.snapshot.stops import Stops
from ...core.snapshot.table import Table
from ...core.values import ABSENT, Json
from .conversion import converted_eos, stops_by_name
from .file import CONVERT_AGAIN, ROWS_STAY, GgufFile
from .from_folder import as_gguf
from .keys import FRAME_KEYS, NAME, ROLE_KEYS, TURN_ROLES
from .stop_names import END_NAMES, infill_role_of, stopping_names


class GgufSnapshot(Snapshot):
    """Its one file says everything, and it can get no other."""

    kind = "GGUF"
    lacks: ClassVar[Mapping[Ability, str]] = {
        "resize": ROWS_STAY,
        "pipeline": "This cannot be done on a GGUF. "
        "Open the model's folder for it, and convert it again after any edit.",
        "configs": "A GGUF has none of a folder's settings.",
    }
    stored_flags = ("special",)
    usual_roles: ClassVar[Mapping[str, str]] = {
        **{role: "" for role in STANDARD_ROLES if role in ROLE_KEYS},
        **dict(zip(TURN_ROLES, ("end of turn", "end of message"), strict=True)),
    }
    own_runtime = "llama.cpp"

    @classmethod
    def of(cls, file: GgufFile) -> Self:
        return cls({file.name: file})

    @property
    def gguf(self) -> GgufFile:
        file = self.file(NAME, GgufFile)
        assert file
        return file

    def check_addable(self, content: str) -> None:
        if content not in self.base_ids:
            raise self.gguf.no_row_for(content)
        self.gguf.refuse_if_spells_text(self.base_ids[content])

    def after_naming(self, before: Snapshot) -> Self:
        """llama.cpp stops at some tokens for their names alone, so a GGUF must then name them by id."""
        gguf, old, new = self.gguf, before.stops.ids, self.stops.ids
        for token_id in [each for each in old if each not in new]:
            was, said = before.name_of(token_id) or "", "will no longer stop at"
            if was in END_NAMES:
                with suppress(RefusedError):  # Both ids are taken.
                    gguf, said = gguf.with_stop(token_id), "now has a stop id for"
            note = f"llama.cpp stopped at {quote(was)} for its name, and {said} {quote(gguf.entries[token_id])}."
            if role := infill_role_of(was):
                note += f" To keep it as a marker of fill-in-the-middle, give it the {role} role."
            add_note(note)
        if gained := [gguf.entries[each] for each in new if each not in old]:
            add_note(f"llama.cpp will now stop at {quote_some(gained)}, for its name, and makes it special.")
            gguf = gguf.apply(SetFlags(set(gained), {"special": True}))
        return self.with_files(gguf)

    def in_own_terms(self, other: Snapshot) -> Snapshot:
        return other if isinstance(other, GgufSnapshot) else _converted(other, self.gguf)

    def is_matched_whole(self, content: str) -> bool:
        """llama.cpp also matches an entry that it stops at for its name."""
        return super().is_matched_whole(content) or (
            content in self.base_ids and bool(stopping_names({content}.__contains__))
        )

    @property
    def token_file(self) -> str:
        return NAME

    @property
    def template_file(self) -> str:
        return NAME

    @property
    def stops(self) -> Stops:
        return Stops(self.gguf.stop_ids, NAME, "stop_ids")

    def with_files(self, *files: File) -> Self:
        if other := next((file.name for file in files if file.name != NAME), None):
            raise RefusedError(f"That needs {other}, which a GGUF does not hold. To do it, {CONVERT_AGAIN}.")
        return super().with_files(*files)

    def with_config(self) -> Self:
        return self

    def with_setting(self, key: str, value: Any) -> Self:
        if key in FRAME_KEYS:
            return self.with_files(self.gguf.with_framing(key, None if value is ABSENT else value))
        if key == TEMPLATE_KEY:
            return self.with_files(self.gguf.with_templates(stored_templates({key: value})))
        raise RefusedError(f"A GGUF does not store {key}. Its settings are {' and '.join(FRAME_KEYS)}.")

    def with_listed(self, contents: list[str]) -> Self:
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


@derived
def _converted(folder: Snapshot, like: GgufFile) -> GgufSnapshot:
    return GgufSnapshot.of(as_gguf(folder, like))


def llama_cpp_stop_ids(snapshot: Snapshot) -> list[int]:
    """Where llama.cpp ends generation, in a GGUF or in what a folder would be converted to."""
    if isinstance(snapshot, GgufSnapshot):
        return snapshot.stops.ids
    eos = converted_eos(snapshot)
    return list(dict.fromkeys([*([] if eos is None else [eos]), *stops_by_name(snapshot)]))
