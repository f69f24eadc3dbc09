"""What it takes for every loader to go by a pipeline: a tokenizer.json, and a class that does not build its own."""

from collections.abc import Sequence
from typing import Self

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.parse import parse_file
from ..core.formats.sentencepiece_model import SentencePieceFile
from ..core.notes import add_note
from ..core.phrases import in_a_row, some
from ..core.schema.changes import Add, SetSetting
from ..core.schema.pipeline_steps import Stage, stage_label
from ..core.schema.settings import BERT_OPTIONS
from ..core.snapshot.families.classes import GENERIC_CLASS, names_own_class
from ..core.snapshot.generation import FRAME_SETTINGS, adds_token
from ..core.snapshot.in_effect import GENERAL_SETTINGS, adds_prefix_space, lower_cases, value_when_unset
from ..core.snapshot.snapshot import Snapshot
from ..core.values import Json
from ..encoding.context import Context
from .base import Operation
from .repairs.base import Repair
from .token_store import with_defaults_written, with_ids_written
from .unsaved import Unsaved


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


class UseGenericClass(Repair):
    """Name the class that loads tokenizer.json as written, and write down what the old one supplied."""

    op = "use-generic-class"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if all(family.is_generic for family in snapshot.families):
            return snapshot
        if reason := _why_class_must_stay(snapshot):
            raise RefusedError(reason)
        # The generic class returns token_type_ids in transformers 4 and not in 5, whatever the old one did.
        types = snapshot.family_in_4.returns_token_types and not snapshot.architecture.rejects_token_types
        supplied: Json = {"model_input_names": ["input_ids", *["token_type_ids"] * types, "attention_mask"]}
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


def _class_settings(snapshot: Snapshot, stage: Stage) -> dict[str, str]:
    """The settings from which the class builds that stage, each with the option of the step that it fills."""
    step, own = (
        (snapshot.tokenizer.value.get(stage) if snapshot.tokenizer else None) or {},
        snapshot.family.own_settings,
    )
    if step.get("type") == "BertNormalizer" and step.get("clean_text"):
        return {key: option for key, option in BERT_OPTIONS.items() if key in own}
    is_plain = (stage, step.get("type"), step.get("use_regex", True)) == ("pre_tokenizer", "ByteLevel", True)
    return {"add_prefix_space": "add_prefix_space"} if is_plain and own.get("add_prefix_space") is not None else {}


def with_class_settings_in_steps(snapshot: Snapshot) -> Snapshot:
    """Both majors put these settings over what tokenizer.json says, so they are what the model has had."""
    for stage in ("normalizer", "pre_tokenizer"):
        for key, option in _class_settings(snapshot, stage).items():
            value = snapshot.settings.get(key, snapshot.family.own_settings[key])
            if isinstance(value, bool):
                snapshot = snapshot.with_key(names.TOKENIZER, [stage, option], value)
    return snapshot


def _is_by_settings(before: Snapshot, after: Snapshot, stage: Stage) -> bool:
    """Whether the class builds the new stage, once it is given other settings."""
    assert before.tokenizer and after.tokenizer
    if not (options := _class_settings(before, stage)) or options != _class_settings(after, stage):
        return False
    old, new = (side.tokenizer.value[stage] for side in (before, after) if side.tokenizer)
    return all(old.get(key, new[key]) == new[key] for key in new.keys() - options.values())


def with_stage_obeyed(before: Snapshot, after: Snapshot, stage: Stage) -> Snapshot:
    """Once a stage has changed in tokenizer.json, see to it that both majors go by that. Raises RefusedError."""
    assert after.tokenizer
    if names_own_class(after.settings):
        raise RefusedError(f"{after.class_name} is the folder's own code, which decides how text is cut.")
    is_kept = after.family.keeps_in_5(stage) and after.family_in_4.keeps_in_4(after, stage)
    # With no post-processor in the file, a class makes its own.
    is_kept = is_kept and (after.family.is_generic or after.tokenizer.value.get(stage) is not None)
    if not (is_kept or _is_by_settings(before, after, stage)):
        after = with_generic_class(after, stage)
    if stage != "post_processor" and (models := after.files_of(SentencePieceFile)):
        stale = some([model.name for model in models])
        add_note(f"{stale} cannot follow. Whatever reads it, such as llama.cpp's converter, keeps the old pipeline.")
    return _with_settings_in_step(before, after, stage)


def with_generic_class(snapshot: Snapshot, stage: Stage) -> Snapshot:
    name = next(family.name for family in snapshot.families if not family.is_generic)
    try:
        result = UseGenericClass().edit(snapshot)
    except RefusedError as error:
        raise RefusedError(f"{name} builds its own {stage_label(stage)}, and would drop this change. {error}") from None
    lost = dict.fromkeys(f"{method}()" for family in snapshot.families for method in family.methods)
    add_note(
        f"The class is now {GENERIC_CLASS}, because {name} builds its own {stage_label(stage)}. Every loader now goes "
        f"by {names.TOKENIZER}." + f" Only the old class had {in_a_row(list(lost))}." * bool(lost)
    )
    return result


def _with_settings_in_step(before: Snapshot, after: Snapshot, stage: Stage) -> Snapshot:
    """A setting that is written must say the same, and so must one whose default some loader puts over the step."""
    assert after.tokenizer
    step, wanted = after.tokenizer.value.get(stage) or {}, dict[str, bool | None]()
    defaults = {key: after.family.own_settings[key] for key in _class_settings(after, stage)}
    if stage == "post_processor":
        wanted = {key: adds_token(after, key) for key in FRAME_SETTINGS}
    if stage == "normalizer":
        for bert in after.tokenizer.steps(stage, "BertNormalizer"):
            wanted = {key: bert.get(option) for key, option in BERT_OPTIONS.items()}
        wanted["do_lower_case"] = lower_cases(after)
        if lower_cases(before) != lower_cases(after):
            after = after.apply(SetSetting("do_lower_case", lower_cases(after)))
    if stage == "pre_tokenizer" and step.get("type") == "ByteLevel":
        defaults.setdefault("add_prefix_space", False)  # transformers 4 does that for any class.
    if stage in ("normalizer", "pre_tokenizer") and (defaults or after.settings.get("add_prefix_space") is not None):
        wanted["add_prefix_space"] = adds_prefix_space(after)
    for key, value in wanted.items():
        if after.settings.get(key, defaults.get(key, value)) != value:
            after = after.with_setting(key, value)
    return after
