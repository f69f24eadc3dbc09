"""Settings that harm training or serving, are ignored, or contradict the pipeline."""

from collections.abc import Iterator

from ...core.errors import RefusedError
from ...core.formats import names
from ...core.phrases import quote
from ...core.schema.roles import role_label
from ...core.schema.settings import PIPELINE_SETTINGS, SETTINGS, is_unlimited, validated
from ...core.snapshot.families.classes import names_own_class
from ...core.snapshot.generation import FRAME_SETTINGS, adds_token, generates_text, is_static
from ...core.snapshot.references import references_to
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT
from ...operations.placing import free_slots
from ...operations.roles import AssignRole
from ...operations.settings import get_setting, truncation_obstacle
from ..problem import Finding, Fix, applicable, file_rule
from .row_warnings import warning_of_rows
from .shared import key_fix, setting_fix

_LARGEST_PADDING = 1_000_000
_PAD_NAMES = ("<pad>", "<|pad|>", "[PAD]", "<|padding|>", "<|finetune_right_pad_id|>")


def _refusal(snapshot: Snapshot, key: str) -> str | None:
    try:
        validated(key, get_setting(snapshot, key))
    except RefusedError as error:
        return str(error)
    return None


@file_rule("error", "A setting is not valid")
def invalid_setting(snapshot: Snapshot) -> Iterator[Finding]:
    """A setting has the wrong type, or a value at which the loaders panic or run out of memory."""
    for key in SETTINGS:
        value, file = (
            get_setting(snapshot, key),
            snapshot.tokenizer if key in PIPELINE_SETTINGS else snapshot.config,
        )
        if value is None or file is None:
            continue
        cause = _refusal(snapshot, key)
        if cause and key in file.source.value:
            cause = f"Line {file.source.line_of([key])}: {cause}"
        elif not cause and key == "truncation":
            cause = truncation_obstacle(snapshot, value)
        elif not cause and key == "padding":
            fixed = value["strategy"]["Fixed"] if isinstance(value.get("strategy"), dict) else 0
            if (length := max(fixed, value.get("pad_to_multiple_of") or 0)) > _LARGEST_PADDING:
                cause = f"Padding to {length:,} tokens exhausts memory, and the loader aborts."
        if cause:
            yield Finding(
                file.name,
                cause,
                fixes=[setting_fix(f"Clear {key}", False, key, ABSENT)],
                key=key,
                setting=key,
            )


def _pad_choices(snapshot: Snapshot) -> list[str]:
    """Those that need no new embedding row come first."""
    if (only := snapshot.family.only_spare_token) is not None:
        return [only] if snapshot.id_of(only) is not None else []
    spare = [name for name in ("<|endoftext|>", "<|end_of_text|>") if name in snapshot.table.by_content]
    candidates = [*_PAD_NAMES, *spare, *free_slots(snapshot)[:1], snapshot.roles.get("unk_token", "")]
    existing = [name for name in candidates if snapshot.id_of(name) is not None]
    # Padding is masked in training, so a token that a text or a chat holds will not do.
    in_texts = {each.token for each in references_to(snapshot, existing) if each.key.startswith(("chat_", "post_"))}
    existing = [name for name in existing if name not in (*in_texts, snapshot.roles.get("eos_token"))]
    rows = snapshot.embedding_rows or snapshot.size
    existing.sort(key=lambda name: (snapshot.id_of(name) or 0) >= rows)
    return [*existing, *(["<|pad|>"] if snapshot.vocabulary and snapshot.id_of("<|pad|>") is None else [])]


def pad_fixes(snapshot: Snapshot) -> list[Fix]:
    """One for each other token that could pad."""
    fixes = []
    for name in dict.fromkeys(_pad_choices(snapshot)):
        if name != snapshot.roles.get("pad_token"):
            title = f"Pad with {quote(name)}" + (", a new token" if snapshot.id_of(name) is None else "")
            fixes.append(warning_of_rows(snapshot, Fix(title, False, [AssignRole.of("pad", name)]), name))
    return applicable(snapshot, *fixes)


@file_rule("warning", "The pad token is the eos token")
def pad_equals_eos(snapshot: Snapshot) -> Iterator[Finding]:
    """Collators leave padding out of the loss, and eos with it, so a model that generates never learns to stop."""
    pad = snapshot.roles.get("pad_token")
    if pad is not None and pad == snapshot.roles.get("eos_token") and generates_text(snapshot):
        yield Finding(
            names.CONFIG,
            f"{quote(pad)} is both the pad and the eos token. Collators that mask padding also mask every real "
            "end of text, so a fine-tuned model may never stop.",
            fixes=pad_fixes(snapshot),
            setting="pad_token",
        )


@file_rule("warning", "Every text is cut")
def stored_truncation(snapshot: Snapshot) -> Iterator[Finding]:
    """tokenizer.json cuts every text. The tokenizers library obeys; a plain transformers call does not."""
    if rule := get_setting(snapshot, "truncation"):
        yield Finding(
            names.TOKENIZER,
            f"tokenizer.json stores truncation at {rule.get('max_length')} tokens. The tokenizers library, and servers "
            "built on it, silently cut every text there; a plain transformers call does not.",
            fixes=[setting_fix("Clear the stored truncation", False, "truncation", None)],
            setting="truncation",
        )


@file_rule("warning", "Every text is padded")
def stored_padding(snapshot: Snapshot) -> Iterator[Finding]:
    """tokenizer.json pads every text. The tokenizers library obeys; a plain transformers call does not."""
    if rule := get_setting(snapshot, "padding"):
        strategy = rule.get("strategy")
        fixed = strategy.get("Fixed") if isinstance(strategy, dict) else None
        yield Finding(
            names.TOKENIZER,
            f"tokenizer.json stores padding to {f'{fixed} tokens' if fixed else 'the longest text of a batch'}. The "
            "tokenizers library pads every text so, which distorts counts; a plain transformers call does not.",
            fixes=[setting_fix("Clear the stored padding", False, "padding", None)],
            severity=None if fixed else "note",
            setting="padding",
        )


@file_rule("warning", "No length limit")
def no_length_limit(snapshot: Snapshot) -> Iterator[Finding]:
    """There is no `model_max_length`, so truncation=True cuts nothing.

    It is a note unless config.json gives the model's limit.
    """
    limit = snapshot.settings.get("model_max_length", snapshot.settings.get("max_len"))
    if not is_unlimited(limit) or is_static(snapshot):
        return
    positions = snapshot.architecture.positions
    yield Finding(
        names.CONFIG,
        "model_max_length sets no limit, so truncation=True cuts nothing"
        + (f", but the model has {positions} positions." if positions else "."),
        fixes=[key_fix(f"Set it to {positions}", True, "model_max_length", positions)] if positions else [],
        severity=None if positions else "note",
        setting="model_max_length",
    )


@file_rule("warning", "A bos or eos setting is ignored", blocks=True)
def add_token_flag_ignored(snapshot: Snapshot) -> Iterator[Finding]:
    """`add_bos_token` or `add_eos_token` says otherwise than the post-processor, which is what fast loaders follow."""
    is_own = names_own_class(snapshot.settings)
    ignoring = (
        "tokenizers ignores the flag, and the model's own class may follow it."
        if is_own
        else "tokenizers and transformers 5 ignore the flag."
    )
    for key, (_, role) in FRAME_SETTINGS.items():
        stated = snapshot.settings.get(key)
        heeded = is_own or key in snapshot.family_in_4.framing_flags
        if stated is True and snapshot.vocabulary and not (snapshot.tokenizer or heeded):
            message = (
                f"{key} is true, but without a tokenizer.json to hold it, "
                f"transformers 4 ignores it for {snapshot.class_name}."
            )
            yield Finding(names.CONFIG, message, key=key, setting=key)
        if snapshot.tokenizer and isinstance(stated, bool) and stated != adds_token(snapshot, key):
            yield Finding(
                names.CONFIG,
                f"{key} is {str(stated).lower()}, but the post-processor {'does not add' if stated else 'adds'} the "
                f"{role_label(role)} token. {ignoring}",
                fixes=applicable(
                    snapshot,
                    setting_fix("Make the post-processor follow the flag", False, key, stated),
                    key_fix("Make the flag follow the post-processor", False, key, not stated),
                ),
                key=key,
                setting=key,
            )


@file_rule("warning", "Decoding removes spaces")
def cleanup_damages_text(snapshot: Snapshot) -> Iterator[Finding]:
    """`clean_up_tokenization_spaces` is on for a BPE tokenizer, which has no spaces to clean up."""
    key = "clean_up_tokenization_spaces"
    # One that marks the ends of words, as CLIP's does, decodes with a space before every full stop.
    keeps_spaces = snapshot.vocabulary and snapshot.vocabulary.kind == "BPE" and ".</w>" not in snapshot.base_ids
    if snapshot.settings.get(key) is True and keeps_spaces:
        yield Finding(
            names.CONFIG,
            f"{key} is on for a BPE tokenizer. transformers 4 decodes “cd ./x” as “cd./x”; "
            "transformers 5 ignores the setting.",
            fixes=[setting_fix("Turn it off", True, key, False)],
            setting=key,
        )


@file_rule("warning", "A setting contradicts tokenizer.json", blocks=True)
def setting_contradicts_pipeline(snapshot: Snapshot) -> Iterator[Finding]:
    """`do_lower_case` or `add_prefix_space` says otherwise than tokenizer.json.

    transformers follows the config, and tokenizers the file.
    """
    if snapshot.tokenizer is None or snapshot.config is None:
        return
    pipeline, pairs = snapshot.tokenizer.value, []
    if snapshot.family.lower_cases_by_default and (found := snapshot.tokenizer.steps("normalizer", "BertNormalizer")):
        pairs.append(("do_lower_case", True, "normalizer", found[0].get("lowercase")))
    if (pre_tokenizer := pipeline.get("pre_tokenizer") or {}).get("type") == "ByteLevel":
        pairs.append(("add_prefix_space", False, "pre-tokenizer", pre_tokenizer.get("add_prefix_space")))
    for key, default, stage, actual in pairs:
        stated = snapshot.settings.get(key, default)
        if isinstance(stated, bool) and isinstance(actual, bool) and stated != actual:
            yield Finding(
                names.CONFIG,
                f"{key} is {str(stated).lower()}{'' if key in snapshot.settings else ' by default'}, "
                "but tokenizer.json's "
                f"{stage} has it {str(actual).lower()}. "
                "transformers follows the config, and tokenizers follows tokenizer.json.",
                fixes=[
                    setting_fix(f"Set it to {str(value).lower()} in both files", False, key, value)
                    for value in (actual, stated)
                ],
                key=key,
                setting=key,
            )
