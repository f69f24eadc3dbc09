"""Keeping the text of a phrase of ids, as in `bad_words_ids`, when a new vocabulary cuts that text otherwise."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from ..core.formats.referring import ReferringFile
from ..core.formats.token_keys import Path, sites_in
from ..core.schema.vocabulary import byte_of, joined
from ..core.snapshot.snapshot import Snapshot
from ..core.snapshot.spelling import Spelling
from ..encoding.context import Context
from ..encoding.cutting import cut_entries, load_as_written, real_loader
from .base import Operation

# A file's name, and the path of one list in it.
Place = tuple[str, Path]


class SetPhrases(Operation):
    ids: Mapping[Place, Sequence[int]]

    def edit(self, snapshot: Snapshot) -> Snapshot:
        for file in snapshot.files_of(ReferringFile):
            if edits := {path: ids for (name, path), ids in self.ids.items() if name == file.name}:
                snapshot = snapshot.with_files(file.with_phrases(edits))
        return snapshot


def phrases_in(snapshot: Snapshot) -> dict[Place, list[str]]:
    """The pieces of each phrase that holds a base entry."""
    found: dict[Place, list[str]] = {}
    for file in snapshot.files_of(ReferringFile):
        for member in file.members:
            for site in sites_in(*member) if member[2] in ("phrases", "biases") else ():
                if isinstance(site.token, int) and site.path[:-1] != site.key:
                    found.setdefault((file.name, site.path[:-1]), []).append(snapshot.name_of(site.token) or "")
    added = snapshot.table.by_content.keys()
    return {place: names for place, names in found.items() if all(names) and not added >= {*names}}


def _with_bytes_read(pieces: Sequence[str]) -> Iterator[str]:
    """Byte entries that are no whole characters stay as they are."""
    for are_bytes, group in groupby(pieces, key=lambda name: byte_of(name) is not None):
        run = list(group)
        try:
            yield from [bytes(byte_of(name) or 0 for name in run).decode()] if are_bytes else run
        except UnicodeDecodeError:
            yield from run


def _words(snapshot: Snapshot, pieces: Sequence[str], fixed: set[str]) -> list[str]:
    """Each stretch that the model cuts at once, spelt as one entry would be."""
    spelling, words = Spelling.of(snapshot), list[str]()
    prefix, suffix = spelling.prefix, spelling.suffix
    for name in _with_bytes_read(pieces):
        is_open = words and not ((suffix and words[-1].endswith(suffix)) or {words[-1], name} & fixed)
        words.append(joined(words.pop(), name, prefix) if is_open and name.startswith(prefix) else name)
    return words


def cut_anew(phrases: Mapping[Place, Sequence[str]], old: Snapshot, new: Snapshot, context: Context) -> SetPhrases:
    """The phrases of `old`, with the ids that `new` gives their texts."""
    names = {name for pieces in phrases.values() for name in pieces}
    fixed = {name for name in names if name in old.table.by_content or byte_of(name) is not None}
    words = {place: _words(old, pieces, fixed) for place, pieces in phrases.items()}
    ids = {name: known for name in fixed if (known := new.ids_of([name]))}
    others = sorted({word for each in words.values() for word in each} - ids.keys())
    with load_as_written(new, context) as loaders:
        found = cut_entries(real_loader(loaders), others, Spelling.of(old), with_unknown=True)
    ids.update(zip(others, found, strict=True))
    return SetPhrases(ids={place: [i for word in each for i in ids[word]] for place, each in words.items()})
