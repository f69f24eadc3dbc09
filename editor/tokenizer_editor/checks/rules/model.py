"""The tokenizer against the model's configs and its processor."""

from collections.abc import Iterator
from functools import reduce
from operator import getitem

from ...core.formats import names
from ...core.formats.foreign_vocabulary import TEKKEN
from ...core.formats.model_config import STOP_KEY
from ...core.formats.referring import ReferringFile, ids_in, role_of
from ...core.formats.sentence_config import SentenceConfigFile
from ...core.formats.token_keys import Path, misspelt_ids, sections, spelt
from ...core.phrases import id_phrase, quote
from ...core.schema.settings import is_unlimited
from ...core.snapshot.families.classes import facts_of
from ...core.snapshot.families.translation import SOURCE, TARGET, Translator
from ...core.snapshot.generation import framed_by, generates_text
from ...core.snapshot.snapshot import Snapshot
from ...operations.repairs.agreement import UnifyNames
from ...operations.repairs.references import ReplaceSplitPattern, WriteTokenIds
from ...operations.roles import AssignRole
from ...operations.unsaved import Unsaved
from ..problem import Finding, Fix, applicable, disk_rule, file_rule
from .meanings import MEDIA_ROLES, is_unused, meant_token, missing_processor_tokens, single_ids, wrong_ids
from .row_warnings import warning_of_rows
from .shared import key_fix, known_vocabulary, setting_fix

_LLAMA_3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_LEAD, _UPPER, _LOWER = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_TEKKEN_PATTERN = (
    f"{_LEAD}{_UPPER}*{_LOWER}+|{_LEAD}{_UPPER}+{_LOWER}*" r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def _described(snapshot: Snapshot, value: object) -> str:
    name = snapshot.name_of(ids_in(value)[0])
    return f"{value} ({quote(name)})" if name else str(value)


def _id_fix(snapshot: Snapshot, title: str, file: str, path: Path, token: str, append: bool = False) -> Fix:
    writing = WriteTokenIds(tokens=[token], file=file, key=spelt(path), append=append)
    return warning_of_rows(snapshot, Fix(title, False, [writing]), token)


@disk_rule("error", "The pad id has no embedding row")
def pad_id_past_rows(unsaved: Unsaved) -> Iterator[Finding]:
    """`pad_token_id` in config.json is not below `vocab_size`, so the model cannot be built, even to be resized.

    It is a warning for a model type that is not known to check this.
    """
    snapshot, config = unsaved.edited, unsaved.edited.model_config
    moved = unsaved.id_map.moved.values() if unsaved.weights else ()  # Those are only ever saved with their rows.
    for path, section, is_other in sections(config.value) if config else ():
        facts = facts_of("model_types", section.get("model_type"))
        # Only the language model's own section falls back on its class's size.
        default = facts.get("rows") if config and path == config.text_sections[0][0] else None
        pad, rows = section.get("pad_token_id"), section.get("vocab_size", default)
        if is_other or type(pad) is not int or type(rows) is not int or pad < rows or pad in moved:
            continue
        key, raises = (*path, "pad_token_id"), facts.get("pads_embedding")
        stand_ins = (snapshot.roles.get(role, "") for role in ("pad_token", "eos_token", "unk_token"))
        usable = next((name for name in stand_ins if (i := snapshot.id_of(name)) is not None and i < rows), None)
        yield Finding(
            names.MODEL_CONFIG,
            f"{spelt(key)} is {pad}, but the model has {rows} embedding rows, so "
            + ("it cannot be built, even to be resized." if raises else "padding is an index error."),
            fixes=[
                _id_fix(
                    snapshot, f"Use the id of {quote(usable)} until the row exists", names.MODEL_CONFIG, key, usable
                )
            ]
            if usable
            else [],
            key=key,
            severity=None if raises else "warning",
            setting="pad_token",
        )


def _fixed_pad_id(snapshot: Snapshot, file: str, path: Path, written: int) -> Finding:
    """Here it is the role that has to give way."""
    name = snapshot.name_of(written)
    fixes = [Fix(f"Pad with {quote(name)}", False, [AssignRole.of("pad", name)])] if name else []
    return Finding(
        file,
        f"{spelt(path)} is {_described(snapshot, written)}, but the pad token is {quote(snapshot.roles['pad_token'])}. "
        "This model counts its positions from that id, so padding on the left would shift them.",
        fixes=applicable(snapshot, *fixes),
        key=(file, path),
        setting="pad_token",
    )


def _pooled_past_eos(snapshot: Snapshot) -> Iterator[Finding]:
    """CLIP's old eos id, 2, does no harm while the eos token has the highest id."""
    config, eos = snapshot.model_config, snapshot.eos_ids
    if not (config and eos and snapshot.architecture.pools_at_highest_id and eos[0] < snapshot.size - 1):
        return
    section, text = config.text_sections[0]
    if text.get(STOP_KEY) == 2:
        path, last = (*section, STOP_KEY), snapshot.name_of(snapshot.size - 1) or ""
        yield Finding(
            config.name,
            f"{spelt(path)} is 2, so the model takes a text's highest id for its end. A text that holds "
            f"{quote(last)} is pooled at that token, and the words after it are lost from that vector.",
            fixes=[_id_fix(snapshot, f"Set it to {eos[0]}", config.name, path, snapshot.roles["eos_token"])],
            key=(config.name, path),
            setting="eos_token",
        )


@file_rule("warning", "The model's config has a wrong id")
def model_config_id(snapshot: Snapshot) -> Iterator[Finding]:
    """An id in the model's or the processor's configs is not that of the token meant.

    A role, the processor, the class's code or the key itself says which that is. A wrong image, video or audio id
    is an error, since a forward pass raises. An id that the model never reads is left alone.
    """
    yield from _pooled_past_eos(snapshot)
    for file, path, meant in wrong_ids(snapshot):
        role, value, real = role_of(path[-1]), reduce(getitem, path, file.value), snapshot.id_of(meant)
        if role == "pad_token" and snapshot.waiting_pad:
            continue
        if (
            role == "pad_token"
            and snapshot.architecture.counts_positions_from_pad
            and value == snapshot.architecture.pad_id
        ):
            yield _fixed_pad_id(snapshot, file.name, path, value)
            continue
        is_list, is_media = isinstance(value, list), role in MEDIA_ROLES and file.name == names.MODEL_CONFIG
        subject = f"the {role.removesuffix('_token')} token is" if role in snapshot.roles else "it stands for"
        fix = _id_fix(snapshot, f"Set it to {[*value, real] if is_list else real}", file.name, path, meant, is_list)
        yield Finding(
            file.name,
            f"{spelt(path)} is {_described(snapshot, value)}, but {subject} {quote(meant)}, id {real}. "
            + (
                "The model will not find what the processor marks."
                if is_media
                else "The model and the tokenizer will disagree."
            ),
            fixes=[fix],
            key=(file.name, path),
            severity="error" if is_media else None,
            setting=role if role in snapshot.roles else None,
        )


@file_rule("warning", "The model's configs disagree on an id")
def model_ids_conflict(snapshot: Snapshot) -> Iterator[Finding]:
    """Two places give different ids for one key, such as `decoder_start_token_id`, and no role says which is right."""
    first: dict[str, tuple[ReferringFile, Path, object]] = {}
    for file in snapshot.files_of(ReferringFile):
        for path, value in single_ids(file).items():
            if meant_token(snapshot, file, path) or is_unused(snapshot, path[-1]):
                continue
            other = first.setdefault(role_of(path[-1]), here := (file, path, value))
            if set(ids_in(value)).isdisjoint(ids_in(other[2])):
                fixes = [
                    _id_fix(
                        snapshot,
                        f"Use {_described(snapshot, right[2])}, as {right[0].name} does",
                        wrong[0].name,
                        wrong[1],
                        name,
                    )
                    for right, wrong in ((here, other), (other, here))
                    if (name := snapshot.name_of(ids_in(right[2])[0]))
                ]
                yield Finding(
                    file.name,
                    f"{spelt(path)} is {_described(snapshot, value)} in {file.name}, but {spelt(other[1])} is "
                    f"{_described(snapshot, other[2])} in {other[0].name}. Training follows config.json, and "
                    "generation follows generation_config.json.",
                    fixes=fixes,
                    key=(file.name, path),
                )


@file_rule("warning", "An id is not a whole number")
def id_not_whole_number(snapshot: Snapshot) -> Iterator[Finding]:
    """A config writes an id as a decimal or as text. Loaders reject or ignore it, and edits do not reach it."""
    for file in snapshot.files_of(ReferringFile):
        for key, value, shape in file.members:
            if found := misspelt_ids(value, shape):
                message = (
                    f"{spelt(key)} holds {found[0]!r}, which is not written as a whole number. Edits do not reach it."
                )
                yield Finding(file.name, message, key=(file.name, key))


@file_rule("warning", "An id has no token", blocks=True)
def id_without_token(snapshot: Snapshot) -> Iterator[Finding]:
    """A config holds an id that no token has. The next token that is added would take its place."""
    if known_vocabulary(snapshot) is None:
        return
    explained = {(file.name, path) for file, path, _ in wrong_ids(snapshot)}
    rows = snapshot.embedding_rows or 0
    for file in snapshot.files_of(ReferringFile):
        strays: dict[Path, list[int]] = {}
        for site in file.sites:
            # Suppressing the spare rows is sound.
            if isinstance(site.token, int) and site.token >= max(snapshot.size, rows if site.entry else 0):
                strays.setdefault(site.key, []).append(site.token)
        for key, ids in strays.items():
            if (file.name, key) not in explained and not is_unused(snapshot, key[-1]):
                message = f"{spelt(key)} holds {id_phrase(ids)}, but the last token is id {snapshot.size - 1}."
                yield Finding(file.name, message, key=(file.name, key))


@file_rule("error", "The processor's token is missing")
def processor_token_missing(snapshot: Snapshot) -> Iterator[Finding]:
    """The processor marks images, video or audio with a name that is no token: usually a rename that missed it."""
    for role, (name, written) in missing_processor_tokens(snapshot).items():
        owner = snapshot.name_of(written)
        fixes = [Fix(f"Use {quote(owner)} everywhere", False, [UnifyNames(names={name: owner})])] if owner else []
        yield Finding(
            next((file for file in names.PROCESSOR_CONFIGS if file in snapshot.files), names.CONFIG),
            f"The processor's {role} is {quote(name)}, which is not a token, so the model never gets its id, "
            f"{_described(snapshot, written)}.",
            fixes=applicable(snapshot, *fixes),
            key=role,
            severity=None if owner else "warning",
        )


@file_rule("warning", "The language settings disagree", blocks=True)
def language_conflict(snapshot: Snapshot) -> Iterator[Finding]:
    """A translation model's `src_lang` or `tgt_lang` is no token, or generation is forced into another language."""
    if not isinstance(family := snapshot.family, Translator):
        return
    for key in (SOURCE, TARGET):
        if (name := family.language_token(snapshot.settings, key)) and not family.accepts(snapshot, name):
            default = "" if snapshot.settings.get(key) else " by default"
            message = f"{key} is {quote(name)}{default}, which is not a language token."
            yield Finding(names.CONFIG, message, key=key, setting=key)
    language, target = snapshot.settings.get(TARGET), family.language_token(snapshot.settings, TARGET)
    for file, path, forced in family.forced_languages(snapshot) if language and target else ():
        if target and forced != target and snapshot.id_of(target) is not None:
            yield Finding(
                file,
                f"{spelt(path)} makes generation start with {quote(forced)}, but {TARGET} is {quote(target)}.",
                fixes=applicable(snapshot, setting_fix(f"Generate {quote(target)}", False, TARGET, language)),
                key=(file, path),
                setting=TARGET,
            )


@file_rule("warning", "Labels never hold the stop token")
def text_ends_without_eos(snapshot: Snapshot) -> Iterator[Finding]:
    """An encoder-decoder's texts end with sep, which is no stop id. A model tuned on such labels never stops."""
    ending, stops = framed_by(snapshot, "end"), snapshot.stops.ids
    if not (snapshot.architecture.is_encoder_decoder and stops and ending == [snapshot.roles.get("sep_token")]):
        return
    if generates_text(snapshot) and snapshot.id_of(ending[0]) not in stops and (eos := snapshot.name_of(stops[0])):
        yield Finding(
            names.CONFIG,
            f"Every text ends with the sep token, {quote(ending[0])}, but the model stops at {quote(eos)}. "
            "Labels will never hold that token, so a fine-tuned model will not stop.",
            fixes=applicable(snapshot, Fix(f"Make {quote(eos)} the sep token", False, [AssignRole.of("sep", eos)])),
            setting="sep_token",
        )


@file_rule("warning", "The length limit is too high")
def length_past_positions(snapshot: Snapshot) -> Iterator[Finding]:
    """A length limit lets through longer texts than the model has positions for."""
    positions = snapshot.architecture.positions
    if positions is None or snapshot.architecture.has_relative_positions:
        return
    key, title = "model_max_length", f"Set it to {positions}"
    stored = snapshot.tokenizer.truncation.get("max_length") if snapshot.tokenizer else None
    limits = [
        (names.CONFIG, key, snapshot.settings.get(key), key_fix(title, False, key, positions), key),
        (
            names.TOKENIZER,
            "truncation.max_length",
            stored,
            setting_fix(title, False, "truncation.max_length", positions),
            "truncation",
        ),
        *(
            (file.name, "The length limit", file.length_limit, setting_fix(title, False, key, positions), key)
            for file in snapshot.files_of(SentenceConfigFile)
        ),
    ]
    for file, name, limit, fix, setting in limits:
        if type(limit) is int and not is_unlimited(limit) and limit > positions:
            message = f"{name} is {limit}, but the model has {positions} positions. Longer texts fail or degrade."
            yield Finding(file, message, fixes=applicable(snapshot, fix), key=file, setting=setting)


@file_rule("warning", "The model rejects token_type_ids", blocks=True)
def token_type_ids_rejected(snapshot: Snapshot) -> Iterator[Finding]:
    """The tokenizer returns `token_type_ids`, which this model rejects."""
    key, written = "model_input_names", snapshot.settings.get("model_input_names")
    if not snapshot.architecture.rejects_token_types:
        return
    if isinstance(written, list):
        returns, who, right = "token_type_ids" in written, key, [name for name in written if name != "token_type_ids"]
    else:
        returns = snapshot.named_class is not None and snapshot.family_in_4.returns_token_types
        who, right = f"In transformers 4, {snapshot.named_class}", ["input_ids", "attention_mask"]
    if returns:
        outcome = "generate(**inputs) raises" if generates_text(snapshot) else "model(**inputs) can raise"
        yield Finding(
            names.CONFIG,
            f"{who} makes the tokenizer return token_type_ids, which a "
            f"{snapshot.architecture.model_type} model does not take: {outcome}.",
            fixes=[key_fix(f"Leave them out of {key}", True, key, right)],
            setting=key,
        )


@file_rule("warning", "Mistral with Llama 3's split pattern")
def mistral_split_pattern(snapshot: Snapshot) -> Iterator[Finding]:
    """A Mistral model's tokenizer.json has Llama 3's split pattern, which some conversions wrote for tekken's own."""
    is_mistral = snapshot.architecture.is_mistral or TEKKEN in snapshot.files
    if is_mistral and snapshot.tokenizer and _LLAMA_3_PATTERN in snapshot.tokenizer.split_patterns:
        yield Finding(
            names.TOKENIZER,
            "This Mistral model's tokenizer.json splits text by Llama 3's pattern, not by tekken's, so numbers and "
            "some words get other ids than in Mistral's training. fix_mistral_regex changes transformers alone. "
            "Keep the pattern if the model was trained with it.",
            fixes=[
                Fix(
                    "Write tekken's pattern to tokenizer.json",
                    False,
                    [ReplaceSplitPattern(old=_LLAMA_3_PATTERN, new=_TEKKEN_PATTERN)],
                )
            ],
        )
