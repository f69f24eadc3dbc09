"""Writing what the files say once more, where another runtime looks for it."""

from collections.abc import Sequence
from typing import Self

from ...core.errors import RefusedError
from ...core.formats import names
from ...core.formats.parse import parse_file
from ...core.formats.template_files import KEY, stored_form
from ...core.schema.changes import Add
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...operations.base import Operation
from ...operations.repairs.base import Repair
from ...operations.token_store import with_added_tokens_file, with_decoder
from ...operations.unsaved import Unsaved


class WriteAddedTokens(Repair):
    """Write the added tokens that follow the SentencePiece model's pieces to added_tokens.json."""

    op = "write-added-tokens"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if names.ADDED in snapshot.files and not snapshot.legacy_added:
            raise RefusedError(f"{names.ADDED} cannot be read.")
        return with_added_tokens_file(snapshot)


class WriteDecoder(Repair):
    """Write every added token, with its flags, to `added_tokens_decoder`."""

    op = "write-decoder"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        result = snapshot if snapshot.has_decoder else with_decoder(snapshot)
        assert result.config
        return result.with_files(result.config.apply(Add(snapshot.table.tokens, snapshot.base_ids)))


class WriteTemplatesToConfig(Repair):
    """Write the chat templates that load to tokenizer_config.json as well, which is made if need be."""

    op = "write-templates-to-config"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        is_there = (snapshot.config.templates if snapshot.config else {}) == snapshot.templates
        return snapshot.with_config() if is_there else snapshot.with_setting(KEY, stored_form(snapshot.templates))


class WriteTokenizerJson(Repair):
    """Add the tokenizer.json that transformers builds from the other files."""

    op = "write-tokenizer-json"

    text: str | None = None

    def resolve(self, unsaved: Unsaved, context: Context) -> Self:
        if self.text is not None or unsaved.edited.tokenizer:
            return self
        with context.load(unsaved.edited) as loaders:
            return self.model_copy(update={"text": loaders.default.tokenizer_json()})

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if snapshot.tokenizer:
            return snapshot
        if self.text is None:
            raise RefusedError(f"transformers builds no {names.TOKENIZER} from these files.")
        result = snapshot.with_config().with_files(parse_file(names.TOKENIZER, self.text.encode())[0])
        return result.apply(Add(snapshot.table.tokens, result.base_ids))

    def steps(self) -> Sequence[Operation]:
        """Each folder builds its own."""
        return (type(self)(),)
