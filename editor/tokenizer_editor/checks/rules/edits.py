"""Harm that only shows beside what the folder was before. These rules run in a save, and not in a check."""

from collections.abc import Iterator

from ...core.formats import names
from ...core.formats.role_files import DECODER
from ...core.formats.token_keys import leaves, spelt
from ...core.phrases import quote, quote_some, some
from ...core.schema.jinja_source import mentioned, rename_in_text
from ...core.schema.vocabulary import MARKER
from ...core.values import shared_ends
from ...operations.trimming import lost_characters
from ...operations.unsaved import Unsaved
from ...storage.other_files import configs_of, loaded_instead
from ..problem import Finding, edit_rule

# The tokens themselves, the templates, which have rules of their own, and a classifier's labels. Nor is a path one.
_NO_REFERENCES = frozenset({DECODER, "chat_template", "id2label", "label2id", "id_to_text", "vocab_list"})


@edit_rule("The vocabulary is not here to follow")
def edit_misses_vocabulary(unsaved: Unsaved) -> Iterator[Finding]:
    """In a config with no vocabulary, an id got another name or a token another id. The model's own tokenizer.json or
    vocabulary still has the old one, so beside that the token loads with a new id, and later ids may move.
    """
    if unsaved.edited.vocabulary is not None or unsaved.opened.vocabulary is not None:
        return
    now = unsaved.edited.table.by_id
    if changed := [t.content for t in unsaved.opened.table.tokens if now.get(t.id, t).content != t.content]:
        yield Finding(
            names.CONFIG,
            f"There is no vocabulary here to change {quote_some(changed)} in. The model's vocabulary would keep the "
            "old name, so the tokens would load with other ids. Attach the vocabulary first.",
            changed,
        )


@edit_rule("A token has taken an ordinary entry's place")
def entry_taken_over(unsaved: Unsaved) -> Iterator[Finding]:
    """A token took the id of an entry that a merge made. Text that had that entry is now cut into smaller pieces,
    which the model did not learn. Allow it for an entry that `untrained` finds free in your corpus.
    """
    saved, edited, id_map = unsaved.saved, unsaved.edited, unsaved.id_map
    if id_map.is_new_vocabulary:
        return
    taken = {name for i in id_map.dropped & id_map.new if (name := saved.name_of(i)) and edited.id_of(name) is None}
    if not (taken and saved.vocabulary and edited.vocabulary) or edited.vocabulary.size != saved.vocabulary.size:
        return
    if entries := sorted(saved.vocabulary.made_by_merges(taken)):
        yield Finding(
            edited.vocabulary.file,
            f"{quote_some(entries)} gave way to another token, so that text is now cut into smaller pieces. "
            "Unless your text never has it, the model gets worse.",
            entries,
        )


@edit_rule("A config still has a token's old name")
def old_name_remains(unsaved: Unsaved) -> Iterator[Finding]:
    """A token was renamed or removed, and a config of the model has its old name in a place that the editor does not
    follow. Whatever reads that place would no longer find the token.
    """
    if not (gone := _names_gone(unsaved)):
        return
    for file, config in configs_of(unsaved.edited, unsaved.source).items():
        # In the files that the editor knows, a plain word is a model's type, a label or the like.
        query = [name for name in gone if not name.isalnum()] if file in unsaved.edited.files else gone
        markers, exact = dict.fromkeys(filter(MARKER.fullmatch, query)), set(query)
        values = list(leaves(config))
        keys = {path[: place + 1]: step for path, _ in values for place, step in enumerate(path) if step in markers}
        for path, text in [*values, *keys.items()]:
            if not isinstance(text, str) or not _NO_REFERENCES.isdisjoint(path) or str(path[-1]).endswith("_path"):
                continue
            may_hold = markers if "<" in text or "[" in text else ()
            if (
                found := [text]
                if text in exact
                else mentioned(text, may_hold, unsaved.edited.table.by_content, rename_in_text)
            ):
                yield Finding(
                    file,
                    f"{spelt(path)} in {file} still has {quote(found[0])}, which is no token any more. The editor does "
                    "not know that key, so change it by hand.",
                    found,
                    key=(file, path),
                )


def _names_gone(unsaved: Unsaved) -> list[str]:
    """Of the added tokens, and of the base entries that a rename has made added tokens."""
    saved, edited = unsaved.saved, unsaved.edited
    head, _ = shared_ends(saved.table.tokens, edited.table.tokens)
    old: list[str | None] = [token.content for token in saved.table.tokens[head:]]
    if saved.vocabulary is not edited.vocabulary:
        back = unsaved.id_map.inverse()
        old += [
            saved.name_of(was) for token in edited.table.tokens[head:] if (was := back.follow(token.id)) is not None
        ]
    return [name for name in dict.fromkeys(old) if name and name.strip() and edited.id_of(name) is None]


@edit_rule("Another tokenizer file loads")
def edit_misses_loaded_file(unsaved: Unsaved) -> Iterator[Finding]:
    """`fast_tokenizer_files` makes transformers load another file than tokenizer.json, and edits do not reach it."""
    old, new = unsaved.saved.tokenizer, unsaved.edited.tokenizer
    if old is not new and (files := loaded_instead(unsaved.edited)):
        yield Finding(
            files[0],
            f"transformers loads {some(files)} in the place of {names.TOKENIZER}, and would not see these edits. "
            "Delete the setting fast_tokenizer_files first.",
        )


@edit_rule("Text becomes unknown")
def character_becomes_unknown(unsaved: Unsaved) -> Iterator[Finding]:
    """A character's own entry was removed, so text that holds it is unknown to the tokenizer, or is dropped."""
    is_trimmed = unsaved.id_map.dropped and not unsaved.id_map.is_new_vocabulary
    if is_trimmed and (lost := lost_characters(unsaved.saved, unsaved.edited)):
        assert unsaved.edited.vocabulary
        yield Finding(unsaved.edited.vocabulary.file, f"Text that holds {quote_some(lost)} could no longer be spelt.")
