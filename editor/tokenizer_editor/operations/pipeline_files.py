"""Seeing to it that every loader obeys a changed stage: by the class's settings, or else by the generic class."""

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.sentencepiece_model import SentencePieceFile
from ..core.notes import add_note
from ..core.phrases import in_a_row, some
from ..core.schema.changes import SetSetting
from ..core.schema.settings import BERT_OPTIONS
from ..core.schema.stages import CUTTING_STAGES, Stage, stage_label
from ..core.snapshot.families.classes import GENERIC_CLASS, names_own_class
from ..core.snapshot.generation import FRAME_SETTINGS, adds_token, flag_says
from ..core.snapshot.in_effect import (
    adds_prefix_space,
    lower_cases,
    step_settings,
    with_class_settings_in_steps,
)
from ..core.snapshot.snapshot import Snapshot
from .repairs.loading import UseGenericClass


def _is_by_settings(before: Snapshot, after: Snapshot, stage: Stage) -> bool:
    """Whether the class builds the new stage, once it is given other settings."""
    assert before.tokenizer and after.tokenizer
    if not (options := step_settings(before, stage)) or options != step_settings(after, stage):
        return False
    old, new = (side.tokenizer.value[stage] for side in (before, after) if side.tokenizer)
    return all(old.get(key, new[key]) == new[key] for key in new.keys() - options.values())


def _is_idle_change(before: Snapshot, after: Snapshot, stage: Stage) -> bool:
    """ByteLevel has the same options in each stage, and some do nothing there."""
    idle = {"pre_tokenizer": ["trim_offsets"], "decoder": ["trim_offsets", "add_prefix_space", "use_regex"]}
    old, new = (
        [step | dict.fromkeys(idle.get(stage, ())) if step.get("type") == "ByteLevel" else step for step in steps]
        for steps in (side.tokenizer.all_steps(stage) if side.tokenizer else () for side in (before, after))
    )
    return old == new


def with_stage_obeyed(before: Snapshot, after: Snapshot, stage: Stage) -> Snapshot:
    """Once a stage has changed in tokenizer.json, see to it that both majors go by that. Raises RefusedError."""
    assert after.tokenizer
    if names_own_class(after.settings):
        raise RefusedError(f"{after.class_name} is the folder's own code, which decides how text is cut.")
    is_kept = after.family.keeps_in_5(stage) and after.family_in_4.keeps_in_4(after, stage)
    # With no post-processor in the file, a class makes its own.
    is_kept = is_kept and (after.family.is_generic or after.tokenizer.value.get(stage) is not None)
    if not (is_kept or _is_idle_change(before, after, stage) or _is_by_settings(before, after, stage)):
        old = before.tokenizer.pipeline if before.tokenizer else {}
        untouched = [each for each in CUTTING_STAGES if old.get(each) == after.tokenizer.value.get(each)]
        after = with_generic_class(with_class_settings_in_steps(after, untouched), stage)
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
    for flag in snapshot.family_in_4.framing_flags if stage != "post_processor" else ():
        if (was_added := flag_says(snapshot, flag)) != adds_token(result, flag):
            add_note(
                f"transformers 4 went by {flag}, which the post-processor contradicts. To keep that in every loader, "
                f"set {flag} to {str(was_added).lower()} again."
            )
    return result


def _with_settings_in_step(before: Snapshot, after: Snapshot, stage: Stage) -> Snapshot:
    """A setting that is written must say the same, and so must one whose default some loader puts over the step."""
    assert after.tokenizer
    step, wanted = after.tokenizer.value.get(stage) or {}, dict[str, bool | None]()
    defaults = {key: after.family.own_settings[key] for key in step_settings(after, stage)}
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
    if stage in CUTTING_STAGES and (defaults or after.settings.get("add_prefix_space") is not None):
        wanted["add_prefix_space"] = adds_prefix_space(after)
    for key, value in wanted.items():
        if after.settings.get(key, defaults.get(key, value)) != value:
            after = after.with_setting(key, value)
    return after
