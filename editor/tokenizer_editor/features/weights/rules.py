"""The tokenizer and the configs against the weights themselves."""

from collections.abc import Iterator

from ...checks.problem import Finding, Fix, disk_rule
from ...checks.rules.meanings import MEDIA_ROLES, is_unused
from ...checks.rules.shared import model_fixes
from ...core.formats import names
from ...core.formats.processor_files import ProcessorFile
from ...core.formats.template_files import KEY as TEMPLATE_KEY
from ...core.phrases import count, id_phrase, quote, quote_some
from ...core.snapshot.processor import has_own_code, processor_tokens
from ...core.snapshot.references import references_to
from ...core.snapshot.snapshot import Snapshot
from ...operations.unsaved import Unsaved
from .operations import TIED_KEY, RestartRows, SetVocabSize, UntieHead
from .untrained import own_head, untrained_among
from .weights import stored_rows, weights_in


@disk_rule("warning", "The pad id waits for a resize")
def id_waits_for_rows(unsaved: Unsaved) -> Iterator[Finding]:
    """The pad token has no embedding row yet, so the model's configs keep the pad id that they had."""
    snapshot, weights = unsaved.edited, weights_in(unsaved)
    config, pad = snapshot.model_config, snapshot.waiting_pad
    if config and pad and config.takes_pad_id() and (real := snapshot.id_of(pad)) != snapshot.architecture.pad_id:
        kept = snapshot.architecture.pad_id
        then = f"resize the model, then set it to {real} in the model's config and generation config."
        if snapshot.architecture.counts_positions_from_pad and kept is not None:
            then = (
                "resize the model, but keep that id, since this model counts its positions from it. Pad on the right."
            )
        elif model_fixes(weights):
            then = "saving or exporting with the model adds the row and writes the id."
        yield Finding(
            names.MODEL_CONFIG,
            f"The pad token {quote(pad)} is id {real}, which has no embedding row yet, and a model with that pad id "
            f"cannot be built. So pad_token_id {'stays unset' if kept is None else f'stays {kept}'} and waits: {then}",
            [pad],
            setting="pad_token",
        )


@disk_rule("warning", "The model needs more rows")
def ids_past_embeddings(unsaved: Unsaved) -> Iterator[Finding]:
    """Some ids are past the model's embedding rows. Using one is an index error until the model is resized."""
    snapshot, weights = unsaved.edited, weights_in(unsaved)
    rows, model = unsaved.embedding_rows, snapshot.architecture
    if not rows or snapshot.size <= rows:
        return
    unused = [name for role, name in snapshot.roles.items() if is_unused(snapshot, role)]
    # A processor's own code puts other ids in a placeholder's place, so the model never reads that one.
    configs = snapshot.files_of(ProcessorFile) if has_own_code(snapshot) else ()
    unused += [name for file in configs for key, name in file.value.items() if key.endswith("_placeholder")]
    beyond = [token for token in snapshot.table.tokens if token.id >= rows and token.content not in unused]
    in_base = range(rows, snapshot.vocabulary.size if snapshot.vocabulary else 0)
    if beyond or in_base:
        ids = id_phrase(token.id for token in beyond)
        subjects = [f"{quote_some(token.content for token in beyond)} ({ids})"] if beyond else []
        if entries := sum(index not in snapshot.table.by_id for index in in_base):
            subjects.insert(0, count(entries, "base entry"))
        subject = " and ".join(subjects) or "the vocabulary does"
        code, fixes = model.resizing(snapshot.size), model_fixes(weights)
        how = "by saving or exporting with the model" if fixes else f"with {code}" if code else "by hand"
        if weights and weights.is_unsupported and model.has_untied_t5_head:  # That code would overwrite the head.
            how = "by hand"
        yield Finding(
            names.MODEL_CONFIG,
            f"The model's {rows} {model.row_name}s end before {subject}. Resize it to at least {snapshot.size} "
            f"{how}, or reuse an existing token.",
            [token.content for token in beyond],
            fixes,
        )


@disk_rule("warning", "A weight file is damaged")
def weights_unreadable(unsaved: Unsaved) -> Iterator[Finding]:
    """A weight file is cut off or has a false header, so the model cannot be loaded."""
    if (weights := weights_in(unsaved)) and (obstacle := weights.obstacle) and obstacle.kind == "damaged":
        yield Finding(obstacle.file, f"{obstacle.file} cannot be read: {obstacle.cause}")


@disk_rule("error", "vocab_size does not match the weights")
def vocab_size_mismatch(unsaved: Unsaved) -> Iterator[Finding]:
    """`vocab_size` in config.json is not the number of rows that the weights have, so the model does not load."""
    weights, written = weights_in(unsaved), unsaved.edited.architecture.output_rows
    if weights and weights.rows and written and written != weights.rows and not weights.is_adapter:
        fix = SetVocabSize(rows=weights.rows)
        # An undo or a restored version has brought back an earlier size, which the weights are to follow.
        is_brought_back = written != unsaved.saved.architecture.output_rows
        yield Finding(
            names.MODEL_CONFIG,
            f"vocab_size is {written}, but the weights have {weights.rows} rows, so the model does not load. "
            "Correct the config, or save with the model.",
            fixes=[*(model_fixes(weights) if is_brought_back else ()), Fix(fix.title, False, [fix])],
        )


@disk_rule("warning", "The head is tied, yet stored apart")
def tied_head_differs(unsaved: Unsaved) -> Iterator[Finding]:
    """`tie_word_embeddings` is true, but the weights hold a head that is not the embeddings.

    transformers 4 and most servers put the embeddings in its place, and transformers 5 keeps it.
    """
    weights, config = weights_in(unsaved), unsaved.edited.model_config
    flags = [section[TIED_KEY] for _, section in config.text_sections if TIED_KEY in section] if config else []
    # T5's flag also says whether its outputs are scaled.
    if weights and flags and all(each is True for each in flags) and (head := own_head(weights.part)):
        is_t5 = "t5" in (unsaved.edited.architecture.model_type or "")
        yield Finding(
            names.MODEL_CONFIG,
            f"{TIED_KEY} is true, but {head} differs from the embeddings. transformers 4 loads the embeddings as "
            "the head and transformers 5 does not, so their logits differ.",
            fixes=[Fix(f"Set {TIED_KEY} to false", not is_t5, [UntieHead()])],
        )


@disk_rule("warning", "The weights have the old ids")
def rows_not_moved(unsaved: Unsaved) -> Iterator[Finding]:
    """Tokens were renumbered and saved here without the model, which now reads each as another token."""
    snapshot, weights = unsaved.edited, weights_in(unsaved)
    if weights is None or not weights.part.lag.moved or not (weights.part.tables or weights.obstacle):
        return
    moves = ((weights.tokenizer.name_of(old) or "", old) for old in sorted(weights.part.lag.moved))
    if moved := [
        name for name, old in moves if old < (unsaved.embedding_rows or 0) and snapshot.id_of(name) not in (None, old)
    ]:
        yield Finding(
            weights.obstacle.file if weights.obstacle else weights.files[0].name,
            f"{quote_some(moved)} got another id in a save without the model, whose rows are still in the old order. "
            + (
                "Saving or exporting with the model moves them." if weights.can_follow else "Restore the old tokenizer."
            ),
            moved,
            model_fixes(weights),
        )


def rows_in_use(unsaved: Unsaved) -> dict[str, int]:
    weights = weights_in(unsaved)
    return stored_rows(unsaved, tokens_the_model_needs(unsaved.edited)) if weights and weights.part.tables else {}


def tokens_the_model_needs(snapshot: Snapshot) -> list[str]:
    """Those of the roles and the templates.

    Padding is masked, a BPE model seldom meets unk, and the features of an image take its token's place.
    """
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
    return [name for name in dict.fromkeys(used) if name not in media]


def restart_fix(tokens: list[str]) -> Fix:
    return Fix("Start the rows from their texts' pieces", False, [RestartRows(tokens=tokens)], True)


@disk_rule("warning", "A token in use was never trained")
def untrained_row(unsaved: Unsaved) -> Iterator[Finding]:
    """A role or the chat template uses a token whose embedding row is zero, or equal to an unused row.

    The model cannot tell such tokens apart, and a fine-tune that leaves the embeddings frozen never learns them.
    """
    if (weights := weights_in(unsaved)) and (found := untrained_among(weights.part, rows_in_use(unsaved))):
        first, look = next(iter(found.items()))
        yield Finding(
            weights.part.tables[0].file,
            f"{quote_some(found)} {'is' if len(found) == 1 else 'are'} in use but seemingly never trained: "
            f"the embedding row of {quote(first)} is {look}. A new start helps, and still needs training.",
            list(found),
            [restart_fix(list(found))],
        )
