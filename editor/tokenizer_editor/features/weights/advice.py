"""What edits leave to be done for the model."""

from collections.abc import Iterator

from ...core.formats import names
from ...core.formats.sentence_config import SentenceConfigFile
from ...core.phrases import count, id_phrase, id_spans, quote_some
from ...core.schema.vocabulary import is_reserved
from ...core.snapshot.loaded_ids import loaded_ids
from ...core.snapshot.snapshot import Snapshot
from ...operations.unsaved import Unsaved
from .weights import weights_in


def advice(unsaved: Unsaved, is_export: bool = False) -> list[str]:
    """The rows that the model now needs, and the ids that it has not learnt."""
    by_part = {part.edited.place.name: _advice_for_part(part, is_export) for part in unsaved.each_part}
    shared = [line for line in next(iter(by_part.values())) if all(line in lines for lines in by_part.values())]
    return [*(f"In {name}: {line}" for name, lines in by_part.items() for line in lines if line not in shared), *shared]


def _advice_for_part(unsaved: Unsaved, is_export: bool) -> list[str]:
    original, edited, id_map = unsaved.saved, unsaved.edited, unsaved.id_map
    if original.vocabulary is None and edited.vocabulary and not id_map:  # It has only been attached.
        return []
    lines, rows = [], unsaved.embedding_rows
    code, unit = _resizing(edited), f"{edited.architecture.row_name}s"
    by_hand = "transformers cannot resize this model, so grow its table by hand."
    if edited.size > original.size and rows is None:
        lines.append(
            f"The model needs at least {edited.size} {unit}. {f'If it has fewer, run: {code}' if code else by_hand}"
        )
    elif rows is not None and edited.size > max(rows, original.size):
        lines.append(f"The model has {rows} {unit} and now needs {edited.size}. {f'Run: {code}' if code else by_hand}")
    elif edited.size > max(outputs := edited.architecture.output_rows or edited.size, original.size):
        lines.append(
            f"The model can read the new ids, but it generates and learns only ids below {outputs}. Grow its lm_head."
        )
    elif edited.size > original.size:
        lines.append(f"The model's {rows} {unit} are enough; it needs no resize.")
    if edited.size > max(rows or 0, original.size):
        lines += _resizing_cautions(edited)
    untrained = [
        token_id
        for token_id in id_map.new
        if token_id >= original.size
        or ((name := edited.name_of(token_id)) != original.name_of(token_id) and not is_reserved(name or ""))
    ]
    moved = id_map.moved.values()
    if untrained:
        lines.append(f"{count(len(untrained), 'id')} to train: {id_spans(untrained)}.")
    if moved:
        lines.append(
            f"{count(len(moved), 'token')} moved, to {id_phrase(moved)}. Move the {unit} to match, or retrain."
        )
    accounted = id_map.new.union(moved)
    at_other_ids = [
        token
        for token in edited.table.tokens
        if token.id not in accounted and original.id_of(token.content) not in (None, token.id)
        if rows is None or token.id < rows
    ]
    # A fix may only have written down the id that a token has been loading with.
    old_ids = loaded_ids(original) if at_other_ids else {}
    if passed_on := [token.content for token in at_other_ids if old_ids.get(token.content) != token.id]:
        lines.append(f"Renaming gave {quote_some(passed_on)} an id that the model has learnt as another token.")
    return [*lines, *_left_behind(unsaved, bool(untrained or moved), is_export)]


def _left_behind(unsaved: Unsaved, has_other_rows: bool, is_export: bool) -> Iterator[str]:
    if unsaved.restarted:
        yield f"The rows of {quote_some(unsaved.restarted)} were not started anew. Apply that fix again."
    if (weights := weights_in(unsaved)) is None or not (has_other_rows or unsaved.restarted):
        return
    if weights.is_unsupported:
        yield "The editor cannot change these weights. An export with the model gives the reason."
    elif weights.can_follow and not is_export:
        yield "The weights were left alone. To have them follow, save or export with the model."
    elif weights.can_follow:
        yield "The weights were left out. For a whole model, make these edits to the original, with the model."


def _resizing(edited: Snapshot) -> str | None:
    code = edited.architecture.resizing(edited.size)
    return code.replace("model.", "model[0].auto_model.", 1) if code and edited.files_of(SentenceConfigFile) else code


def _resizing_cautions(edited: Snapshot) -> Iterator[str]:
    if edited.architecture.is_ctc:
        yield "That starts the CTC head afresh. Copy the old lm_head's rows into it, or train it again."
    if edited.architecture.has_untied_t5_head:
        yield "A resize can overwrite this T5's own output head. Keep a copy of lm_head.weight, and put it back."
    if names.ADAPTER_CONFIG in edited.files:
        yield "Resize the base model before loading the adapter, and train the new rows with trainable_token_indices."
