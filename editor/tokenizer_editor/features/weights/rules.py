"""The tokenizer and the configs against the weights themselves."""

from collections.abc import Iterator

from ...checks.problem import Finding, Fix, file_rule
from ...checks.rules.meanings import MEDIA_ROLES
from ...checks.rules.shared import model_fixes
from ...core.formats import names
from ...core.formats.template_files import KEY as TEMPLATE_KEY
from ...core.phrases import quote, quote_some
from ...core.snapshot.processor import processor_tokens
from ...core.snapshot.references import references_to
from ...core.snapshot.snapshot import Snapshot
from .operations import RestartRows, SetVocabSize
from .untrained import stored_rows, untrained_among


@file_rule("warning", "A weight file is damaged")
def weights_unreadable(snapshot: Snapshot) -> Iterator[Finding]:
    """A weight file is cut off or has a false header, so the model cannot be loaded."""
    if snapshot.weights and (obstacle := snapshot.weights.obstacle) and obstacle.kind == "damaged":
        yield Finding(obstacle.file, f"{obstacle.file} cannot be read: {obstacle.cause}")


@file_rule("error", "vocab_size does not match the weights")
def vocab_size_mismatch(snapshot: Snapshot) -> Iterator[Finding]:
    """`vocab_size` in config.json is not the number of rows that the weights have, so the model does not load."""
    weights, written = snapshot.weights, snapshot.architecture.output_rows
    if weights and weights.rows and written and written != weights.rows and not weights.is_adapter:
        fix = SetVocabSize(rows=weights.rows)
        yield Finding(
            names.MODEL_CONFIG,
            f"vocab_size is {written}, but the weights have {weights.rows} rows, so the model does not load. "
            "Correct the config, or save with the model.",
            fixes=[Fix(fix.title, False, [fix])],
        )


@file_rule("warning", "The weights have the old ids")
def rows_not_moved(snapshot: Snapshot) -> Iterator[Finding]:
    """Tokens were renumbered and saved here without the model, which now reads each as another token."""
    if (weights := snapshot.weights) is None or not weights.lag.moved or not (weights.tables or weights.obstacle):
        return
    moves = ((weights.tokenizer.name_of(old) or "", old) for old in sorted(weights.lag.moved))
    if moved := [
        name for name, old in moves if old < (snapshot.embedding_rows or 0) and snapshot.id_of(name) not in (None, old)
    ]:
        yield Finding(
            weights.obstacle.file if weights.obstacle else weights.files[0].name,
            f"{quote_some(moved)} got another id in a save without the model, whose rows are still in the old order. "
            + ("Saving or exporting with the model moves them." if weights.can_follow else "Export offers a script."),
            moved,
            model_fixes(snapshot),
        )


def rows_in_use(snapshot: Snapshot) -> dict[str, int]:
    """The stored rows of the tokens that the model must know.

    Padding is masked, a BPE model seldom meets unk, and the features of an image take its token's place.
    """
    if (weights := snapshot.weights) is None or not weights.tables:
        return {}
    skipped_roles = {"pad_token", *(["unk_token"] if snapshot.vocabulary and snapshot.vocabulary.kind == "BPE" else [])}
    used = [name for role, name in snapshot.roles.items() if role not in skipped_roles]
    if templates := " ".join(text for file in snapshot.files.values() for text in file.templates.values()):
        # A marker that the template joins from parts at least starts as one of them does.
        likely = [name for name in snapshot.table.by_content if name[:2] in templates]
        used += [
            each.token
            for each in references_to(snapshot, likely)
            if each.bond == "needs" and each.key.startswith(TEMPLATE_KEY)
        ]
    named, config = {**snapshot.roles, **processor_tokens(snapshot)}, snapshot.model_config
    media = [named.get(role) for role in MEDIA_ROLES] + [
        snapshot.name_of(value)
        for path, value in (config.token_ids() if config else {}).items()
        if path[-1].startswith(MEDIA_ROLES) and type(value) is int
    ]
    return stored_rows(snapshot, [name for name in dict.fromkeys(used) if name not in media])


@file_rule("warning", "A token in use was never trained")
def untrained_row(snapshot: Snapshot) -> Iterator[Finding]:
    """A role or the chat template uses a token whose embedding row is zero, or equal to an unused row.

    The model cannot tell such tokens apart, and a fine-tune that leaves the embeddings frozen never learns them.
    """
    if (weights := snapshot.weights) and (found := untrained_among(weights, rows_in_use(snapshot))):
        first, look = next(iter(found.items()))
        yield Finding(
            weights.tables[0].file,
            f"{quote_some(found)} {'is' if len(found) == 1 else 'are'} in use but seemingly never trained: "
            f"the embedding row of {quote(first)} is {look}. A new start helps, and still needs training.",
            list(found),
            [Fix("Start the rows from their texts' pieces", False, [RestartRows(tokens=list(found))], True)],
        )
