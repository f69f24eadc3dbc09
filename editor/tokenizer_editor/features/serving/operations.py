"""Writing what the files say once more, where another runtime looks for it."""

from ...core.errors import RefusedError
from ...core.formats import names
from ...core.formats.template_files import KEY, stored_form
from ...core.schema.changes import Add
from ...core.snapshot.snapshot import Snapshot
from ...operations.repairs.base import Repair
from ...operations.token_store import with_added_tokens_file, with_decoder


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
