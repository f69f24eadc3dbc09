"""Forms of tokenizer.json that a loader's version of the tokenizers library does not know."""

import difflib
from collections.abc import Iterator

from ...core.errors import RefusedError
from ...core.formats import names
from ...core.formats.token_keys import Path
from ...core.phrases import in_a_row, quote
from ...core.snapshot.snapshot import Snapshot
from ...encoding.loader import Loader
from ...encoding.loaders import Loaders
from ...operations.repairs.portability import ReplaceValue, SpellMerges
from ..problem import Finding, Fix, loader_rule


def _has_failed(loader: Loader) -> bool:
    """With an error. A form that a library does not know never makes it crash."""
    return bool(loader.error) and not (loader.lacks or loader.crashes)


def _unknown_types(loader: Loader) -> dict[Path, str]:
    if (tokenizer := loader.snapshot.tokenizer) is None or not _has_failed(loader):
        return {}
    known = loader.library_format
    unread = ((path, name) for path, name in tokenizer.step_types.items() if path[0] not in known.stages_read)
    return {path: name for path, name in unread if name not in known.types[path[0]]}


def _cannot_read_merges(loader: Loader) -> bool:
    if (tokenizer := loader.snapshot.tokenizer) is None or not _has_failed(loader):
        return False
    return tokenizer.has_merges_as_pairs and not loader.library_format.reads_merges_as_pairs


def has_unknown_format(loader: Loader) -> bool:
    """Whether one of these rules says why it failed."""
    return bool(_unknown_types(loader)) or _cannot_read_merges(loader)


def _opening(loader: Loader) -> str:
    return f"{loader.label} cannot load this folder, because tokenizers {loader.library_format.version}"


def _meant_type(loader: Loader, path: Path, name: str) -> str | None:
    known = {each.lower(): each for each in loader.library_format.types[path[0]]}
    return next(map(known.get, difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.9)), None)


@loader_rule("error", "tokenizer.json is of an unknown format")
def unknown_format(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """tokenizer.json names a type of model or step that a loader's version of tokenizers does not have."""
    for loader in loaders.all:
        if not (unknown := _unknown_types(loader)):
            continue
        steps = dict.fromkeys(f"{path[0].replace('_', '-')} {quote(name)}" for path, name in unknown.items())
        meant = {path: close for path, name in unknown.items() if (close := _meant_type(loader, path, name))}
        fixes, advice = [], "A newer version, or another program, wrote this tokenizer.json."
        if (own := loaders.as_written) and own.report:
            advice = f"Upgrade it: {own.label} reads the file."
        elif len(meant) == len(unknown):
            spelt = in_a_row(list(dict.fromkeys(meant.values())))
            operations = [
                ReplaceValue(file=names.TOKENIZER, paths=[list(path)], old=unknown[path], value=name)
                for path, name in meant.items()
            ]
            fixes, advice = [Fix(f"Use {spelt}", False, operations)], f"Did you mean {spelt}?"
        message = f"{_opening(loader)} does not know the {in_a_row(list(steps))}. {advice}"
        yield Finding(names.TOKENIZER, message, fixes=fixes, key=loader.key)


@loader_rule("error", "An older tokenizers cannot read the merges")
def merges_as_pairs(snapshot: Snapshot, loaders: Loaders) -> Iterator[Finding]:
    """Each merge is a pair, as tokenizers writes it from 0.20 on, and your own Python has an older version."""
    for loader in filter(_cannot_read_merges, loaders.all):
        fixes = [Fix("Write each merge as one string", True, [SpellMerges()])]
        try:
            fixes[0].operation.apply(snapshot)
            advice = "Every version reads a merge that is written as one string."
        except RefusedError as error:
            fixes, advice = [], f"{error} Upgrade to tokenizers 0.20 or later."
        message = f"{_opening(loader)} cannot read merges that are written as pairs. {advice}"
        yield Finding(names.TOKENIZER, message, fixes=fixes, key=loader.key)
