"""What edits leave to be done for the model."""

from ..model.escapes import count, id_spans, quote_some
from ..model.id_map import IdMap
from ..model.vocabulary import is_reserved
from ..snapshot.snapshot import Snapshot


def advice(original: Snapshot, edited: Snapshot, id_map: IdMap) -> list[str]:
    """The rows that the model now needs, and the ids that it has not learnt."""
    lines, rows = [], edited.embedding_rows
    resize = f"model.resize_token_embeddings({edited.size})"
    if edited.size > original.size and rows is None:
        lines.append(f"The model needs at least {edited.size} embedding rows. If it has fewer, run: {resize}")
    elif rows is not None and edited.size > max(rows, original.size):
        lines.append(f"The model has {rows} embedding rows and now needs {edited.size}. Run: {resize}")
    elif edited.size > original.size:
        lines.append(f"The model's {rows} embedding rows are enough; it needs no resize.")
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
            f"{count(len(moved), 'token')} moved, to id {id_spans(moved)}. "
            "Move their embedding rows too, or retrain them."
        )
    accounted = id_map.new.union(moved)
    if handed_on := [
        token.content
        for token in edited.table.tokens
        if token.id not in accounted and original.id_of(token.content) not in (None, token.id)
    ]:
        lines.append(f"Renaming gave {quote_some(handed_on)} an id that the model has learnt as another token.")
    return lines
