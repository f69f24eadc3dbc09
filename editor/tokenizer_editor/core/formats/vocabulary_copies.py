"""Whole vocabularies inside a config: SeamlessM4T's `id_to_text`, and the words of a WordWeights module."""

from collections.abc import Collection, Mapping

from ..schema.changes import Add, AppendEntries, Change, DropEntries, MoveIds, Release, Rename, ReplaceEntries
from ..values import Json
from .json_values import with_present, with_renamed_keys

Names = Mapping[int, str]


def _texts(config: Json) -> Names:
    texts = config.get("id_to_text")
    is_sound = isinstance(texts, dict) and all(
        key.isdecimal() and len(key) < 12 and isinstance(name, str) for key, name in texts.items()
    )
    return {int(key): name for key, name in config["id_to_text"].items()} if is_sound else {}


def _weighted_words(config: Json) -> list[str]:
    """A bag of words has the same keys, for a vocabulary of its own."""
    words = config.get("vocab")
    is_weighted = isinstance(config.get("word_weights"), dict) and "cumulative_term_frequency" not in config
    return words if is_weighted and isinstance(words, list) and all(isinstance(word, str) for word in words) else []


def names_in_copies(config: Json) -> dict[str, Collection[str]]:
    """By key."""
    weights = config["word_weights"] if _weighted_words(config) else ()
    found = {"id_to_text": set(_texts(config).values()), "word_weights": weights}
    return {key: names for key, names in found.items() if names}


def copies_with(config: Json, change: Change) -> Json:
    if (old := _texts(config)) and (new := _followed(old, change)) != old:
        return with_present(config, {"id_to_text": {str(index): new[index] for index in sorted(new)}})
    if not (isinstance(change, Rename | Release) and (words := _weighted_words(config))):
        return config
    if isinstance(change, Rename):
        return _with_weights(config, words, change.names, ())
    return _with_weights(config, words, {}, change.query.names)


def _followed(names: Names, change: Change) -> Names:
    match change:
        case Rename(new):
            return {index: new.get(name, name) for index, name in names.items()}
        case MoveIds(ids):
            staying = {index: name for index, name in names.items() if index not in ids}
            return staying | {ids[index]: name for index, name in names.items() if index in ids}
        case Release(query):
            return {index: name for index, name in names.items() if name not in query.names}
        case DropEntries(gone):
            return {index: name for index, name in names.items() if name not in gone}
        case Add(tokens):
            return _with_new(names, {token.content: token.id for token in tokens})
        case AppendEntries(ids):
            return _with_new(names, ids)
        case ReplaceEntries(ids):
            return {**names, **{index: name for name, index in ids.items()}}
    return names


def _with_new(names: Names, ids: Mapping[str, int]) -> Names:
    held = set(names.values())
    return {**{index: name for name, index in ids.items() if name not in held}, **names}


def _with_weights(config: Json, words: list[str], names: Mapping[str, str], gone: Collection[str]) -> Json:
    """Each word that stays keeps its weight. The module looks for its name, and then for that in lower case."""

    def weight_in(weights: Json, word: str) -> object:
        return weights.get(word, weights.get(word.lower(), config.get("unknown_word_weight", 1)))

    old = config["word_weights"]
    new = with_renamed_keys({word: weight for word, weight in old.items() if word not in gone}, names)
    wanted = {names.get(word, word): weight_in(old, word) for word in words if word not in gone}
    # Lower-case names first, since the others fall back on them.
    for word in sorted(wanted, key=lambda word: word != word.lower()):
        if weight_in(new, word) != wanted[word]:
            new[word] = wanted[word]
    return with_present(config, {"vocab": [names.get(word, word) for word in words], "word_weights": new})
