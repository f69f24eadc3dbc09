"""Giving a model another tokenizer whole, with its ids, pipeline, roles and templates."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import replace
from typing import Annotated

from ...core.errors import RefusedError
from ...core.formats.layouts import PLAIN
from ...core.notes import collecting_notes
from ...core.phrases import count, in_a_row, percent, quote, quote_some
from ...core.schema.id_map import Donor, IdMap
from ...core.schema.probe_texts import probe_texts
from ...core.snapshot.families.classes import names_own_class
from ...core.snapshot.generation import FRAME_SETTINGS, framing_tokens
from ...core.snapshot.loaded_ids import all_ids
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...encoding.cutting import load, real_loader
from ...operations.compound import Reported, UseVersion
from ...operations.fields import InvalidFieldError, Option
from ...operations.id_phrases import SetPhrases, cut_anew, phrases_in
from ...operations.pipeline import WritePipeline
from ...operations.repairs.loading import UseGenericClass
from ...operations.token_store import with_defaults_written
from ...operations.unsaved import Unsaved
from ...storage.reading import Opened
from ..corpus import FIELD_HELP
from ..corpus.reading import Corpus
from ..corpus.steps import Fields
from ..corpus.tally import Tally, ids_in
from ..weights.weights import weights_in
from .matching import Matching
from .model_files import tokenizer_alone, with_model_files, with_model_settings, with_needed_tokens, with_stop_ids
from .other import WithOther, donor_of, require_sound_pair, with_rows

_TEXT_HELP = "a corpus, to tell how much of it has shared tokens; repeatable"


class Adopt(WithOther):
    """Give the model another tokenizer whole, with its ids, pipeline, roles and templates.

    A token with the same text keeps its row. The others start from the other model's rows, if it has weights.
    """

    op = "adopt"

    text: Annotated[list[str], Option(_TEXT_HELP, "FILE", repeats=True, is_address=True)] = []
    field: Annotated[Fields, Option(FIELD_HELP, "NAME", repeats=True)] = []

    @property
    def title(self) -> str:
        return f"Adopt the tokenizer of {self.other}"

    def with_opened(self, other: Opened, unsaved: Unsaved, context: Context) -> Reported:
        if self.field and not self.text:
            raise InvalidFieldError("text", "a field needs a corpus to read.")
        _require_fit(unsaved, other)
        if corpus := Corpus(self.text, self.field) if self.text else None:
            corpus.check()
        old, title = unsaved.edited, f"Adopt the tokenizer of {other.source.name}"
        with collecting_notes() as notes:
            result, matching, id_map = _adopted(old, other.snapshot, context)
        rows = max(other.snapshot.architecture.output_rows or 0, result.size)
        names = {index: name for name, index in all_ids(other.snapshot).items() if index not in matching.by_role}
        donor = donor_of(other, names, rows)
        result = with_rows(result, rows if id_map else other.snapshot.architecture.output_rows, id_map, unsaved)
        share = corpus_share(other.snapshot, matching.by_text, corpus, context) if corpus else None
        figures = {"tokens": result.size, "shared": len(matching.by_text), "corpus_share": share}
        figures |= {"new": (started := len(id_map.new) - len(id_map.copied)), "dropped": len(id_map.dropped)}
        if result.contents() == old.contents():
            steps, remarks, summary = [], [], "This model has that tokenizer already."
        elif id_map and unsaved.weights and unsaved.id_map.is_adopted and unsaved.id_map.donors:
            raise RefusedError(
                "This model has adopted a tokenizer since it was saved. Undo that first, or the rows that it dropped "
                "would be lost to this one too."
            )
        else:
            ids = replace(id_map, is_new_vocabulary=bool(id_map), is_adopted=True, donors=[donor])
            steps = [UseVersion(name=title, version=result, ids=ids)]
            summary = _shares(result, matching, share, corpus)
            remarks = [
                *_about_rows(old, result, matching, donor, started, unsaved.weights is not None),
                *(note.text for note in notes if not note.is_routine),
                *_about_frame(old, result),
            ]
        return Reported(
            name=title,
            operations=steps,
            recorded=[Adopt(other=other.source.address)],
            summary_line=summary,
            remarks=remarks,
            figures=figures,
            json_key=self.op,
        )


def _require_fit(unsaved: Unsaved, other: Opened) -> None:
    require_sound_pair(unsaved, other)
    old, new, weights = unsaved.edited, other.snapshot, weights_in(unsaved)
    if old.parts or old.place.is_of_diffusers:
        raise RefusedError("This model is made of several parts, which name their tokenizers' classes themselves.")
    if weights and weights.is_adapter:
        raise RefusedError("An adapter shares its base's tokenizer. Join them with peft's merge_and_unload() first.")
    if old.architecture.is_ctc:
        raise RefusedError("A CTC model has an output for each letter, which other tokens cannot take over.")
    if names_own_class(new.settings):
        raise RefusedError(f"{new.class_name} is that folder's own code, which is never run, so it cannot be checked.")
    own = next((family for family in old.families if family.needs_own_code), None)
    if own and old.model_config and own not in new.families:
        raise RefusedError(f"The model needs the code of {own.name}, and the other has {new.class_name}.")


def _adopted(old: Snapshot, other: Snapshot, context: Context) -> tuple[Snapshot, Matching, IdMap]:
    alone = tokenizer_alone(other)
    matching = Matching.of(old, alone)
    new = with_needed_tokens(alone, old, matching.heirs)
    matching = matching if new is alone else Matching.of(old, new)
    id_map, phrases = matching.id_map(old, new), phrases_in(old)
    # A phrase would leave its list with any of its old entries.
    emptied = SetPhrases(ids={place: [] for place in phrases}).edit(old)
    result = with_model_files(with_model_settings(new, old), emptied, id_map)
    if result.family != new.family:  # The class that loads beside this model does not supply the same roles.
        result = with_model_files(with_model_settings(with_defaults_written(new), old), emptied, id_map)
    result = with_stop_ids(_loading_as(other, result, context), old, other, matching.sources)
    return cut_anew(phrases, old, result, context).edit(result) if phrases else result, matching, id_map


def _loading_as(other: Snapshot, result: Snapshot, context: Context) -> Snapshot:
    """transformers 5 also goes by the model's type when it picks a class, and a class may build its own pipeline."""
    if result.family == other.family or (result.family.is_generic and other.family.is_generic):
        return result
    if result.tokenizer is None:
        written = WritePipeline().perform(Unsaved.alone(replace(other, place=PLAIN)), context).snapshot.tokenizer
        result = result.with_files(*filter(None, [written]))
    if _cut_alike(other, result, context):
        return result
    if not result.family.is_generic and _cut_alike(other, result := UseGenericClass().edit(result), context):
        return result
    raise RefusedError(
        f"Beside this model, transformers 5 would load that tokenizer with {result.class_name}, which cuts text "
        f"otherwise than its own {other.class_name}."
    )


def _cut_alike(other: Snapshot, result: Snapshot, context: Context) -> bool:
    texts = [*probe_texts(), *(f"a {token.content} b{token.content}c" for token in other.table.tokens[:20])]
    with load(other, context) as theirs, load(result, context) as ours:
        return bool(ours.real) and real_loader(theirs).ids(texts, True) == real_loader(ours).ids(texts, True)


def corpus_share(other: Snapshot, shared: Container[int], corpus: Corpus, context: Context) -> float:
    """Of the tokens that the other cuts a corpus into, the share that the model has rows for."""
    with load(other, context) as loaders:
        tally = Tally.of(corpus, loaders, context, keeps_ids=False)
    uses = Counter[bool]()
    for word, times in tally.words.items():
        for index in ids_in(word):
            uses[index in shared] += times
    return uses[True] / max(uses.total(), 1)


def _shares(new: Snapshot, matching: Matching, share: float | None, corpus: Corpus | None) -> str:
    shared = len(matching.by_text)
    said = f"{shared:,} of the {count(new.size, 'token')} ({percent(shared / new.size)}) are shared, by their text."
    return said if share is None or corpus is None else f"{said} They make up {percent(share)} of {corpus.name}."


def _about_rows(
    old: Snapshot, new: Snapshot, matching: Matching, donor: Donor, started: int, has_weights: bool
) -> Iterator[str]:
    if not has_weights:
        if len(matching.by_text) < new.size or any(now != was for now, was in matching.by_text.items()):
            yield "There are no weights here. A model needs its rows moved to these ids, and then training."
        return
    heirs: dict[int, list[str]] = {}
    for now, was in matching.by_role.items():
        heirs.setdefault(was, []).append(quote(new.name_of(now) or ""))
    if said := [f"{quote(old.name_of(was) or '')} goes to {in_a_row(names)}" for was, names in heirs.items()]:
        yield f"By their roles, the row of {'; that of '.join(said)}."
    if started:
        how = f"the rows of {donor.label}" if donor.has_rows else f"their pieces, as {donor.label} has no weights"
        yield f"{count(started, 'new token')} will start from {how}. The model needs training on the new tokenizer."


def _about_frame(old: Snapshot, new: Snapshot) -> Iterator[str]:
    for setting, (side, _) in FRAME_SETTINGS.items():
        if old.model_config and (were := framing_tokens(old, setting)) and not framing_tokens(new, setting):
            yield f"The model is used to texts that {side} with {quote_some(were)}. This tokenizer adds nothing there."
