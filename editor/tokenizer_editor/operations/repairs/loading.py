"""Giving a folder a tokenizer.json, and the class that loads it as written."""

from collections.abc import Sequence
from typing import Self

from ...core.errors import RefusedError
from ...core.formats import names
from ...core.formats.parse import parse_file
from ...core.schema.changes import Add
from ...core.snapshot.families.classes import GENERIC_CLASS
from ...core.snapshot.in_effect import GENERAL_SETTINGS, input_names, value_when_unset
from ...core.snapshot.snapshot import Snapshot
from ...core.values import Json
from ...encoding.context import Context
from ..base import Operation
from ..token_store import with_defaults_written, with_ids_written
from ..unsaved import Unsaved
from .base import Repair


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
        if snapshot.vocabulary and snapshot.vocabulary.file == names.VOCAB_TXT and result.base_ids != snapshot.base_ids:
            # transformers strips an entry that is whitespace, such as Chinese BERT's U+2028.
            result = result.with_key(names.TOKENIZER, ["model", "vocab"], dict(snapshot.base_ids))
        return result.apply(Add(snapshot.table.tokens, result.base_ids))

    def steps(self) -> Sequence[Operation]:
        """Each folder builds its own."""
        return (type(self)(),)


class UseGenericClass(Repair):
    """Name the class that loads tokenizer.json as written, and write down what the old one supplied."""

    op = "use-generic-class"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if all(family.is_generic for family in snapshot.families):
            return snapshot
        if reason := _why_class_must_stay(snapshot):
            raise RefusedError(reason)
        supplied: Json = {"model_input_names": input_names(snapshot)}
        for family in snapshot.families:
            supplied |= {key: value for key, value in family.own_settings.items() if key in GENERAL_SETTINGS}
        result = with_defaults_written(with_ids_written(snapshot)).with_setting("tokenizer_class", GENERIC_CLASS)
        for key, value in supplied.items():
            if key not in result.settings and value != value_when_unset(result, key):
                result = result.with_setting(key, value)
        if not result.family.is_generic:
            raise RefusedError(
                f"transformers 5 loads every {snapshot.architecture.model_type} model with {result.class_name}, "
                "whichever class the config names."
            )
        return result


def _why_class_must_stay(snapshot: Snapshot) -> str | None:
    if needed := next((family for family in snapshot.families if family.needs_own_code), None):
        return f"The model needs the code of {needed.name}, which encodes or decodes in a way of its own."
    if snapshot.place.is_of_diffusers:
        return f"diffusers loads the class that {names.PIPELINE_INDEX} names, whichever the config does."
    return None
