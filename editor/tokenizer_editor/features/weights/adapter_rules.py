"""An adapter against its base model."""

import os
from collections.abc import Iterator
from pathlib import Path

from ...checks.problem import Finding, Fix, disk_rule
from ...checks.rules.shared import model_fixes
from ...core.formats import names
from ...core.phrases import count, quote, quote_some
from ...operations.stopping import StopAt
from ...operations.unsaved import Unsaved
from ...storage.base_model import adapter_configs, base_name, leads_to
from .adapter_tables import TRAINED_TOKENS
from .base_edits import CATCH_UP, disagreement, missing_stops, replaces_all_tables
from .base_plan import is_own
from .operations import NameBase
from .weights import weights_in


@disk_rule("error", "The adapter does not fit its base")
def adapter_misfits_base(unsaved: Unsaved) -> Iterator[Finding]:
    """An adapter's tokenizer gives a token another id than its base model's does, so the token reads another's row.

    It is a warning if only their tables have different numbers of rows, which a resize at loading mends.
    """
    if not ((weights := weights_in(unsaved)) and weights.base):
        return
    fault = disagreement(weights.base, weights.tokenizer)
    if fault and disagreement(weights.base, unsaved.edited) and not replaces_all_tables(weights):
        yield Finding(names.ADAPTER_CONFIG, f"{fault}. {CATCH_UP}", key="ids")
    elif (base := weights.of_base) and base.rows and weights.part.rows not in (None, base.rows):
        yield Finding(
            weights.part.tables[0].file,
            f"The adapter's tables have {weights.part.rows} rows, but its base, {quote(weights.base.source.name)}, has "
            f"{base.rows}. Loading it fails with a size mismatch, unless the base is resized first.",
            fixes=[] if fault else model_fixes(weights),
            key="rows",
            severity="warning",
        )


@disk_rule("warning", "The base does not stop where the adapter does")
def base_misses_stop(unsaved: Unsaved) -> Iterator[Finding]:
    """An adapter's eos token, or one of its stop ids, is no stop id of its base model, whose settings peft uses."""
    if not ((weights := weights_in(unsaved)) and weights.base) or disagreement(weights.base, weights.tokenizer):
        return
    edited, learnt = unsaved.edited, weights.part.lag.then(unsaved.id_map).inverse()
    stops = weights.base.snapshot.stops.ids
    if tokens := [
        name
        for name in missing_stops(weights.base.snapshot, edited)
        if learnt.follow(edited.id_of(name) or 0) not in stops
    ]:
        yield Finding(
            names.ADAPTER_CONFIG,
            f"peft generates with the stop ids of the base model, {quote(weights.base.source.name)}, which lack "
            f"{quote_some(tokens)}. So the model runs on past that, until its base is written with it.",
            tokens,
            [Fix("Give the base these stop ids", False, [StopAt(tokens=tokens)], True)]
            if edited.stops.are_assumed
            else model_fixes(weights),
        )


@disk_rule("error", "The adapter has trained other tokens than it lists")
def trained_tokens_mismatch(unsaved: Unsaved) -> Iterator[Finding]:
    """`trainable_token_indices` has more or fewer ids than the adapter has trained rows, so peft cannot load it."""
    files = {file.name: file for file in weights.files} if (weights := weights_in(unsaved)) else {}
    for config in adapter_configs(unsaved.edited):
        if (file := files.get(config.name.removesuffix(names.ADAPTER_CONFIG) + names.ADAPTER_WEIGHTS)) is None:
            continue
        key = "token_indices" if config.value.get("peft_type") == "TRAINABLE_TOKENS" else "trainable_token_indices"
        lists = value.values() if isinstance(value := config.value.get(key), dict) else [value]
        listed = {len(ids) for ids in lists if ids and isinstance(ids, list)}
        stored = {each.shape[0] for each in file.header.tensors if each.name.endswith(TRAINED_TOKENS) and each.shape}
        if listed != stored:
            ids, rows = (max(one - other or one or {0}) for one, other in ((listed, stored), (stored, listed)))
            yield Finding(
                config.name,
                f"{key} lists {count(ids, 'id')}, but {file.name} has {count(rows, 'trained row')}, so peft cannot "
                "load what was trained. To train other tokens, list them in the config of a new adapter.",
                key=(config.name, ids),
            )


@disk_rule("warning", "The adapter names another base than the one in use")
def base_path_outdated(unsaved: Unsaved) -> Iterator[Finding]:
    """An adapter's config does not lead to the base that you chose, or to its own subfolder `base` after a move."""
    weights, named = weights_in(unsaved), base_name(unsaved.edited)
    if not (weights and (base := weights.base) and (folder := base.source.folder)):
        return
    if is_own(base, weights) and Path(named).is_absolute():
        is_outdated = not (os.path.exists(named) and folder.samefile(named))  # noqa: PTH110
    else:
        is_chosen = unsaved.source.base_address and not base.source.read_only
        is_outdated = bool(is_chosen) and not leads_to(unsaved.source, unsaved.edited, base)
    if is_outdated:
        yield Finding(
            names.ADAPTER_CONFIG,
            f"peft would look for the base at {quote(named)}, but the one in use here is {folder}.",
            fixes=[Fix("Name the base that is in use", is_own(base, weights), [NameBase(folder=str(folder))])],
        )


@disk_rule("note", "The adapter's base was not checked")
def base_not_found(unsaved: Unsaved) -> Iterator[Finding]:
    """An adapter's base cannot be read, or its weights are neither where the config says nor in the Hub cache."""
    if (weights := weights_in(unsaved)) and weights.lacks_base and not unsaved.saved.place.name:
        advice = "" if weights.base_fault else " Name the base's folder, or its address on the Hub."
        message = f"It is unknown whether this adapter fits its base, whose rows cannot follow. {weights.why_no_base}"
        yield Finding(names.ADAPTER_CONFIG, message + advice)
