"""Changes to a list of token objects, shared by tokenizer.json and `added_tokens_decoder`."""

from collections.abc import Sequence

from ..model.changes import Add, Change, Drop, Rename, SetFlags
from ..model.token import FLAGS, AddedToken
from .json_values import Json, with_key

Entry = tuple[int, Json]
TOKEN_CHANGES = (Add, Drop, Rename, SetFlags)


def with_flags(entry: Json, flags: Json) -> Json:
    for flag, value in flags.items():
        entry = with_key(entry, flag, value)
    return entry


def changed_entries(entries: list[Entry], change: Change, key_order: Sequence[str]) -> list[Entry] | None:
    """The entries after a change, or None if it concerns none of them."""
    match change:
        case Add():
            return _added(entries, change, key_order)
        case Drop(contents):
            kept = [entry for entry in entries if entry[1]["content"] not in contents]
            return kept if len(kept) < len(entries) else None
        case Rename(names):
            return _replaced(
                entries,
                {i: {**e, "content": names[e["content"]]} for i, (_, e) in enumerate(entries) if e["content"] in names},
            )
        case SetFlags(contents, flags):
            return _replaced(
                entries,
                {i: with_flags(e, dict(flags)) for i, (_, e) in enumerate(entries) if e["content"] in contents},
            )
    return None


def _replaced(entries: list[Entry], updates: dict[int, Json]) -> list[Entry] | None:
    if all(entries[index][1] is entry for index, entry in updates.items()):
        return None
    result = entries.copy()
    for index, entry in updates.items():
        result[index] = (entries[index][0], entry)
    return result


def _added(entries: list[Entry], change: Add, key_order: Sequence[str]) -> list[Entry] | None:
    present = {entry["content"]: entry for _, entry in entries}

    is_usual_order = tuple(key_order) == ("id", "content", *FLAGS)

    def fresh(token: AddedToken) -> Entry:
        values = token.as_dict()
        return token.id, values if is_usual_order else {key: values[key] for key in key_order}

    if change.overwrite:
        contents, ids = {t.content for t in change.tokens}, {t.id for t in change.tokens}
        result = [(i, entry) for i, entry in entries if entry["content"] not in contents and i not in ids]
        for token in change.tokens:
            _, entry = fresh(token)
            result.append((token.id, with_flags(present.get(token.content, entry), entry)))
        result.sort(key=lambda entry: entry[0])
        unchanged = len(result) == len(entries) and all(
            a[0] == b[0] and a[1] is b[1] for a, b in zip(result, entries, strict=True)
        )
        return None if unchanged else result

    missing = [token for token in change.tokens if token.content not in present]
    taken = {token_id for token_id, _ in entries}
    new = sorted((fresh(token) for token in missing if token.id not in taken), key=lambda entry: -entry[0])
    if not new:
        return None
    # Merged by id without re-sorting: the order of what is there decides ids, so it is not ours to change.
    result = []
    for old in entries:
        while new and new[-1][0] < old[0]:
            result.append(new.pop())
        result.append(old)
    return result + new[::-1]


def key_order(entries: list[Entry], default: Sequence[str]) -> Sequence[str]:
    """New entries spell their keys in the order that the file already uses."""
    return list(entries[0][1]) if entries and set(entries[0][1]) == set(default) else default
