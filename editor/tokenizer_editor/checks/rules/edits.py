"""Harm that only shows beside what the folder was before. These rules run in a save, and not in a check."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ...core.formats import names
from ...core.formats.role_files import DECODER
from ...core.formats.token_keys import leaves, spelt
from ...core.phrases import quote, quote_some, some
from ...core.schema.id_map import IdMap
from ...core.schema.jinja_source import mentioned, rename_in_text
from ...core.schema.vocabulary import MARKER
from ...core.snapshot.snapshot import Snapshot
from ...core.values import shared_ends
from ...operations.trimming import lost_characters
from ...storage.other_files import configs_of, loaded_instead
from ...storage.source import Source
from ..problem import Finding, Rule

# The tokens themselves, the templates, which have rules of their own, and a classifier's labels. Nor is a path one.
_NO_REFERENCES = frozenset({DECODER, "chat_template", "id2label", "label2id", "id_to_text"})


@dataclass(frozen=True)
class Edit:
    """All that is unsaved. `id_map` leads from `saved` to `edited`, and `opened` is the document's first state."""

    opened: Snapshot
    saved: Snapshot
    edited: Snapshot
    id_map: IdMap
    source: Source


def edit_rule(title: str) -> Callable[[Callable[[Edit], Iterable[Finding]]], Rule]:
    return lambda find: Rule.of(find, title, "warning", False, blocks=True, judges_edits=True)


@edit_rule("The vocabulary is not here to follow")
def edit_misses_vocabulary(edit: Edit) -> Iterator[Finding]:
    """In a config with no vocabulary, an id got another name or a token another id. The model's own tokenizer.json or
    vocabulary still has the old one, so beside that the token loads with a new id, and later ids may move.
    """
    if edit.edited.vocabulary is not None or edit.opened.vocabulary is not None:
        return
    now = edit.edited.table.by_id
    if changed := [t.content for t in edit.opened.table.tokens if now.get(t.id, t).content != t.content]:
        yield Finding(
            names.CONFIG,
            f"There is no vocabulary here to change {quote_some(changed)} in. The model's vocabulary would keep the "
            "old name, so the tokens would load with other ids. Attach the vocabulary first.",
            changed,
        )


@edit_rule("A config still has a token's old name")
def old_name_remains(edit: Edit) -> Iterator[Finding]:
    """A token was renamed or removed, and a config of the model has its old name in a place that the editor does not
    follow. Whatever reads that place would no longer find the token.
    """
    if not (gone := _names_gone(edit)):
        return
    for file, config in configs_of(edit.edited, edit.source).items():
        # In the files that the editor knows, a plain word is a model's type, a label or the like.
        query = [name for name in gone if not name.isalnum()] if file in edit.edited.files else gone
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
                else mentioned(text, may_hold, edit.edited.table.by_content, rename_in_text)
            ):
                yield Finding(
                    file,
                    f"{spelt(path)} in {file} still has {quote(found[0])}, which is no token any more. The editor does "
                    "not know that key, so change it by hand.",
                    found,
                    key=(file, path),
                )


def _names_gone(edit: Edit) -> list[str]:
    """Of the added tokens, and of the base entries that a rename has made added tokens."""
    saved, edited = edit.saved, edit.edited
    head, _ = shared_ends(saved.table.tokens, edited.table.tokens)
    old: list[str | None] = [token.content for token in saved.table.tokens[head:]]
    if saved.vocabulary is not edited.vocabulary:
        back = edit.id_map.inverse()
        old += [
            saved.name_of(was) for token in edited.table.tokens[head:] if (was := back.follow(token.id)) is not None
        ]
    return [name for name in dict.fromkeys(old) if name and name.strip() and edited.id_of(name) is None]


@edit_rule("Another tokenizer file loads")
def edit_misses_loaded_file(edit: Edit) -> Iterator[Finding]:
    """`fast_tokenizer_files` makes transformers load another file than tokenizer.json, and edits do not reach it."""
    old, new = edit.saved.tokenizer, edit.edited.tokenizer
    if old is not new and (files := loaded_instead(edit.edited)):
        yield Finding(
            files[0],
            f"transformers loads {some(files)} in the place of {names.TOKENIZER}, and would not see these edits. "
            "Delete the setting fast_tokenizer_files first.",
        )


@edit_rule("Text becomes unknown")
def character_becomes_unknown(edit: Edit) -> Iterator[Finding]:
    """A character's own entry was removed, so text that holds it is unknown to the tokenizer, or is dropped."""
    if edit.id_map.dropped and (lost := lost_characters(edit.saved, edit.edited)):
        assert edit.edited.vocabulary
        yield Finding(edit.edited.vocabulary.file, f"Text that holds {quote_some(lost)} could no longer be spelt.")
