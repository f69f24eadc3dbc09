"""Changing how text is cut and joined again: one stage of the pipeline at a time."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator

from ..core.errors import LoaderError, RefusedError
from ..core.formats import names
from ..core.notes import add_note
from ..core.phrases import quote_some
from ..core.schema.pipeline_steps import completed
from ..core.schema.probe_texts import near_misses, probe_texts
from ..core.schema.stages import STAGES, Stage, stage_label, stage_of, steps_of
from ..core.snapshot.in_effect import with_class_settings_in_steps
from ..core.snapshot.snapshot import Snapshot
from ..core.values import Json
from ..encoding.child import ChildDiedError
from ..encoding.context import Context
from ..encoding.cutting import ask_library, load, pipeline_of, real_loader
from ..encoding.loader import ENCODE_SECONDS
from .base import Operation
from .compound import Compound, Steps
from .fields import InvalidFieldError, Option, Positional
from .flags import ChangeFlags
from .pipeline_files import with_generic_class, with_stage_obeyed
from .repairs.loading import WriteTokenizerJson
from .settings import as_json, parse_value
from .token_store import with_ids_written
from .unsaved import Unsaved


def _stage_named(text: object) -> str:
    return str(text).strip().lower().replace("-", "_").replace("pretok", "pre_tok").replace("postproc", "post_proc")


class SetStage(Operation):
    """Replace a stage of the pipeline, or add a step to it.

    Where the class would drop that, the generic class takes its place. A step that the stage has is not added again.
    """

    op = "stage"

    stage: Annotated[Stage, BeforeValidator(_stage_named), Positional("STAGE", ", ".join(STAGES))]
    value: Annotated[
        Any,
        AfterValidator(as_json),
        Positional("JSON", 'a step, as tokenizer.json has it: {"type": "NFC"}', count="?", read=parse_value),
    ] = None
    unset: Annotated[bool, Option("leave the stage empty")] = False
    first: Annotated[bool, Option("add the step before the others")] = False
    last: Annotated[bool, Option("add the step after the others")] = False

    @classmethod
    def of(cls, stage: Stage, steps: Sequence[Json]) -> Self:
        return cls(stage=stage, value=stage_of(stage, steps), unset=not steps)

    def model_post_init(self, context: Any) -> None:
        if self.first and self.last:
            raise InvalidFieldError("last", "give either first or last.")
        if self.unset and (self.first or self.last):
            raise InvalidFieldError("unset", "first and last add a step, so give one.")

    @property
    def title(self) -> str:
        verb = "Empty" if self.unset else "Add a step to" if self.first or self.last else "Change"
        return f"{verb} the {stage_label(self.stage)}"

    def _new_stage(self, snapshot: Snapshot) -> Any:
        assert snapshot.tokenizer
        old = snapshot.tokenizer.value.get(self.stage)
        kept = steps_of(self.stage, old)
        new = None if self.value is None else completed(self.stage, self.value, kept, snapshot.id_of)
        if not (self.first or self.last):
            return new
        if not (added := [step for step in steps_of(self.stage, new) if step not in kept]):
            add_note(f"The {stage_label(self.stage)} has that step already. To move it, give the whole stage.")
            return old
        return stage_of(self.stage, [*added, *kept] if self.first else [*kept, *added])

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        (steps := Steps(unsaved, context)).take(WritePipeline())
        snapshot = with_class_settings_in_steps(steps.snapshot)
        assert snapshot.tokenizer
        old, new = snapshot.tokenizer.value.get(self.stage), self._new_stage(snapshot)
        _refuse_second_frame(steps_of(self.stage, old), steps_of(self.stage, new))
        as_loaded = _tried(self.stage, old, new, context)
        if new == old and _is_dropped(snapshot, self.stage, as_loaded, context):
            return steps.recorded_as(self, _ObeyStage(stage=self.stage))
        guards = _guarding_special_tokens(snapshot, old, new, context) if self.stage == "normalizer" else []
        return steps.recorded_as(self, self, *guards)

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if snapshot.tokenizer is None:
            raise RefusedError(f"The pipeline is stored in {names.TOKENIZER}, and this folder has none.")
        before = with_class_settings_in_steps(snapshot)
        after = before.with_key(names.TOKENIZER, [self.stage], self._new_stage(before))
        assert before.tokenizer and after.tokenizer
        is_same = after.tokenizer.pipeline == before.tokenizer.pipeline
        return snapshot if is_same else with_stage_obeyed(before, after, self.stage)


class ReplaceShownStage(Operation):
    """A stage that was built from the `shown` steps. A part of the model that has others must not lose them."""

    shown: list[Json]
    change: SetStage

    @property
    def title(self) -> str:
        return self.change.title

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        stage = self.change.stage
        if unsaved.edited.place.name and steps_of(stage, pipeline_of(unsaved.edited, context)[stage]) != self.shown:
            raise RefusedError(f"Its {stage_label(stage)} has other steps than are shown.")
        return self.change.resolve(unsaved, context)


def _refuse_second_frame(old: list[Json], new: list[Json]) -> None:
    """The library would panic on a pair."""
    was, now = (sum(str(step.get("type")).endswith("Processing") for step in steps) for steps in (old, new))
    if now > max(was, 1):
        raise RefusedError("The post-processor has a step that adds tokens already, and takes only one. Edit that one.")


def _tried(stage: Stage, old: Any, new: Any, context: Context) -> Any:
    """Run it in the library, whose regular expressions are not Python's. Returns it as the library writes it."""
    kept = steps_of(stage, old)
    texts = [text for step in steps_of(stage, new) if step not in kept for text in near_misses(step)]

    def run(value: Any) -> Any:
        request = {"stages": {stage: value}, "texts": [*probe_texts({stage: value}), *texts]}
        return ask_library(context, Json, "try_stages", ENCODE_SECONDS, **request)[stage]

    try:
        return run(new)
    except LoaderError as error:
        if isinstance(error, ChildDiedError) or "retry-limit" in str(error):
            raise RefusedError(
                f"tokenizers does not get through a short text with this {stage_label(stage)}. A pattern that repeats "
                f"a repetition, as (a+)+ does, tries too many ways. {error}"
            ) from None
        cause = str(error).removeprefix("Exception: ").partition(" at line 1 column")[0].rstrip(".")
    try:
        run(stage_of(stage, [step for step in steps_of(stage, new) if step in kept]))
    except LoaderError:  # It is a step of the file's own, such as one of a later version.
        return new
    raise RefusedError(f"tokenizers cannot run this {stage_label(stage)}: {cause}.")


def _guarding_special_tokens(snapshot: Snapshot, old: Any, new: Any, context: Context) -> list[Operation]:
    """A normalized token that is respelt decodes in its new form, which skip_special_tokens then misses."""
    if not (tokens := [token.content for token in snapshot.table.tokens if token.special and token.normalized]):
        return []
    try:
        were, are = (ask_library(context, list[str], "respelt", normalizer=each, texts=tokens) for each in (old, new))
    except LoaderError:  # It has a step of a later version.
        return []
    if not (tokens := sorted(set(are).difference(were))):
        return []
    remark = f"The normalizer would have respelt {quote_some(tokens)}, so normalized is now off there."
    return [Compound(name="", operations=[ChangeFlags(tokens=tokens, normalized=False)], remarks=[remark])]


def _is_dropped(snapshot: Snapshot, stage: Stage, written: Any, context: Context) -> bool:
    """Whether the class builds something else than the stage that the file has."""
    if snapshot.family.keeps_in_5(stage):
        return False
    with load(snapshot, context) as loaders:
        if not (loaders.real and (loader := real_loader(loaders)).has_backend):
            return False
        return steps_of(stage, loader.pipeline()[stage]) != steps_of(stage, written)


class _ObeyStage(Operation):
    """For a stage that was written by hand before, and that the class drops."""

    stage: Stage

    def edit(self, snapshot: Snapshot) -> Snapshot:
        return with_stage_obeyed(
            snapshot, with_generic_class(with_class_settings_in_steps(snapshot), self.stage), self.stage
        )


class WritePipeline(Operation):
    """Give a folder that has none a tokenizer.json, with the pipeline that transformers builds."""

    def resolve(self, unsaved: Unsaved, context: Context) -> Operation:
        if (snapshot := unsaved.edited).tokenizer:
            return Compound(name=self.title, operations=[])
        stages = pipeline_of(snapshot, context)
        if snapshot.computes_ids:
            return _WriteIdsAndStages(stages=stages)
        remark = f"{names.TOKENIZER} was added, with the pipeline that {snapshot.class_name} builds."
        return Compound(name=self.title, operations=[WriteTokenizerJson().resolve(unsaved, context)], remarks=[remark])


class _WriteIdsAndStages(Operation):
    """transformers 5 would number some of these tokens otherwise than the config says."""

    stages: Json

    def edit(self, snapshot: Snapshot) -> Snapshot:
        result = with_ids_written(snapshot)
        assert result.tokenizer
        return result.with_files(result.tokenizer.with_present(self.stages))
