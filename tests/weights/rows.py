"""What each token reads in a folder's weights."""

from tests.support import append, build, snapshot, update, with_weights
from tests.weight_files import TABLES, load


def small_model(folder, spare=0):
    """BERT's layout, which is quick to verify, with <a>, <b> and <c> as its last tokens."""
    build("bert", folder)
    for name in ("<a>", "<b>", "<c>"):
        append(folder, name, special=True)
    update(folder, "config.json", model_type="bert")
    return with_weights(folder, spare)


def stored_rows(folder):
    """By id, the bytes that all the tables have for it."""
    tensors = load(folder)
    return [b"".join(row.tobytes() for row in rows) for rows in zip(*map(tensors.get, TABLES), strict=True)]


def rows_by_token(folder):
    state = snapshot(folder)
    return {name: row for index, row in enumerate(stored_rows(folder)) if (name := state.name_of(index))}


def without(rows, *names):
    return {name: row for name, row in rows.items() if name not in names}
