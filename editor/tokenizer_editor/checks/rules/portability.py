"""Files, keys and class names that some loader cannot take."""

import difflib
from collections.abc import Iterator

from ...core.formats import names, tokenizer_json
from ...core.formats.base import BrokenFile
from ...core.formats.parse import MENDED
from ...core.formats.role_files import EXTRA, LIST
from ...core.phrases import quote, quote_some
from ...core.schema.roles import STANDARD_ROLES
from ...core.schema.token import FLAGS
from ...core.snapshot.families.classes import GENERIC_CLASS, known_classes, known_processors, names_own_class
from ...core.snapshot.families.pegasus import Pegasus
from ...core.snapshot.generation import is_static
from ...core.snapshot.processor import has_own_code, has_processor, processor_class
from ...core.snapshot.snapshot import Snapshot
from ...core.values import ABSENT, Json
from ...encoding.staging import path_keys
from ...operations.repairs.portability import CompleteFlags, NameProcessor, SaveAsUtf8, StoreListPortably, WriteKey
from ...operations.roles import AssignRole
from ...operations.token_store import explain_failure_in_4
from ...operations.unsaved import Unsaved
from ..problem import Finding, Fix, applicable, disk_rule, file_rule
from .shared import generic_class_fixes, key_fix

# Old configs carry these paths, and every loader replaces them with its own.
_HARMLESS_PATHS = ("special_tokens_map_file", "full_tokenizer_file")


@disk_rule("error", "A file is not plain UTF-8")
def file_encoding(unsaved: Unsaved) -> Iterator[Finding]:
    """A file has a byte order mark, is in UTF-16, or was copied from a web page. Loaders fail without naming it."""
    for name, flaw in unsaved.flaws.items():
        if flaw == MENDED or unsaved.edited.files.get(name) is not unsaved.saved.files[name]:
            continue  # It is written anew.
        fix = Fix("Save it as plain UTF-8", True, [SaveAsUtf8(file=name)])
        yield Finding(
            name,
            f"{name} {flaw}, which loaders reject. Saving writes it as plain UTF-8.",
            fixes=[fix],
            key=name,
        )


@file_rule("error", "A file cannot be read")
def unreadable_file(snapshot: Snapshot) -> Iterator[Finding]:
    """The tokenizer can be edited without it. It is exported as it is, and edits do not reach it."""
    for file in snapshot.files_of(BrokenFile):
        yield Finding(file.name, f"{file.error} Edits do not reach it.", key=file.name)


@file_rule("error", "tokenizer.json is malformed")
def malformed_tokenizer_json(snapshot: Snapshot) -> Iterator[Finding]:
    """tokenizer.json has an unknown top-level key, or a token without all five flags. No loader accepts either."""
    if snapshot.tokenizer is None:
        return
    for key in snapshot.tokenizer.value:
        if key not in tokenizer_json.KEYS:
            fix = Fix(f"Delete {quote(key)}", False, [WriteKey(key=key, file="tokenizer.json")])
            yield Finding(
                names.TOKENIZER,
                f"The key {quote(key)} is unknown, so no loader accepts the file.",
                fixes=[fix],
                key=key,
            )
    flags = set(FLAGS)
    if partial_entries := [entry["content"] for entry in snapshot.tokenizer.entries if not flags <= entry.keys()]:
        message = f"{quote_some(partial_entries)} lacks some of the five flags, so no loader accepts the file."
        yield Finding(
            names.TOKENIZER, message, partial_entries, [Fix("Write the missing flags", True, [CompleteFlags()])]
        )


@file_rule("error", "A role is written in a form that fails")
def role_object_untyped(snapshot: Snapshot) -> Iterator[Finding]:
    """A role in the config is an object without `"__type": "AddedToken"`, so transformers raises TypeError."""
    for role in STANDARD_ROLES:
        value = snapshot.settings.get(role)
        if isinstance(value, dict) and "__type" not in value:
            yield Finding(
                names.CONFIG,
                f'{role} is an object without "__type": "AddedToken", so transformers raises TypeError.',
                fixes=[key_fix("Add the type", True, role, {"__type": "AddedToken", **value})],
                key=role,
                setting=role,
            )


@file_rule("error", "The special list breaks transformers 4")
def list_breaks_transformers_4(snapshot: Snapshot) -> Iterator[Finding]:
    """`extra_special_tokens` is a list, as transformers 5 saves it. transformers 4 fails with an AttributeError."""
    read = (snapshot.config, None if snapshot.has_decoder else snapshot.specials)
    if file := next((file for file in read if file and isinstance(file.value.get(EXTRA), list)), None):
        yield Finding(
            file.name,
            f"{EXTRA} is a list, which transformers 4 cannot load. Both versions can read a list stored as {LIST}.",
            fixes=[Fix(f"Store the list as {LIST}", True, [StoreListPortably()])],
        )


@file_rule("error", "The class breaks transformers 4")
def class_breaks_transformers_4(snapshot: Snapshot) -> Iterator[Finding]:
    """The class is `TokenizersBackend`, a name that transformers 4 does not have."""
    if snapshot.settings.get("tokenizer_class") == "TokenizersBackend":
        keys: Json = {"tokenizer_class": GENERIC_CLASS}
        if snapshot.architecture.rejects_token_types and "model_input_names" not in snapshot.settings:
            keys["model_input_names"] = ["input_ids", "attention_mask"]  # Or transformers 4 adds token_type_ids.
        yield Finding(
            names.CONFIG,
            f"transformers 4 has no class TokenizersBackend. Versions 4 and 5 both know it as {GENERIC_CLASS}.",
            fixes=[Fix(f"Use {GENERIC_CLASS}", True, [WriteKey(key=key, value=value) for key, value in keys.items()])],
            setting="tokenizer_class",
        )


@file_rule("error", "A setting breaks transformers 4")
def setting_breaks_transformers_4(snapshot: Snapshot) -> Iterator[Finding]:
    """transformers 4 raises on an unset role or a setting that this class cannot take, such as BERT without cls."""
    for key in snapshot.family_in_4.failures_in_4(snapshot):
        fixes = [key_fix(f"Remove {key}", False, key, ABSENT)]
        if key in STANDARD_ROLES:
            usual = snapshot.assumed_roles.get(key, "")
            fixes = [Fix(f"Use {quote(usual)}", False, [AssignRole.of(key, usual)])] * (
                snapshot.id_of(usual) is not None
            )
        message = explain_failure_in_4(snapshot, key)
        yield Finding(names.CONFIG, message, fixes=applicable(snapshot, *fixes), key=key, setting=key)


@file_rule("error", "Unknown tokenizer class", blocks=True)
def unknown_class(snapshot: Snapshot) -> Iterator[Finding]:
    """transformers has no such tokenizer class. Version 4 raises, and version 5 silently takes another.

    It is a warning unless the name is close to a known one.
    """
    named, known = snapshot.named_class, {name.lower(): name for name in known_classes()}
    if named is None or names_own_class(snapshot.settings) or named.removesuffix("Fast") in known.values():
        return
    stem = named.strip().lower().removesuffix("fast")
    close = [known[name] for name in difflib.get_close_matches(stem, known, n=1, cutoff=0.9)]
    close = [GENERIC_CLASS if GENERIC_CLASS.startswith(name) else name for name in close]
    fixes = [key_fix(f"Use {name}", stem in known, "tokenizer_class", name) for name in close]
    if not close and snapshot.tokenizer:
        fixes = generic_class_fixes(snapshot)
    yield Finding(
        names.CONFIG if snapshot.settings.get("tokenizer_class") else names.MODEL_CONFIG,
        f"transformers has no class {quote(named)}. Version 4 raises, and 5 loads {snapshot.class_name} instead."
        + (f" Did you mean {close[0]}?" if close else ""),
        fixes=fixes,
        key=named,
        severity=None if close else "warning",
        setting="tokenizer_class",
    )


@file_rule("warning", "Unknown processor class", blocks=True)
def unknown_processor_class(snapshot: Snapshot) -> Iterator[Finding]:
    """transformers has no such processor class, so AutoProcessor silently gives another, or the tokenizer alone."""
    found, known = processor_class(snapshot), {name.lower(): name for name in known_processors()}
    if found is None or found[0] in known.values() or not has_processor(snapshot) or has_own_code(snapshot):
        return
    named, file = found
    close = [known[name] for name in difflib.get_close_matches(named.strip().lower(), known, n=1, cutoff=0.9)]
    yield Finding(
        file,
        f"transformers has no processor class {quote(named)}, so AutoProcessor silently gives something else."
        + (f" Did you mean {close[0]}?" if close else ""),
        fixes=[Fix(f"Use {name}", False, [NameProcessor(name=name)]) for name in close],
    )


@file_rule("note", "Another class loads than the one named")
def class_overruled(snapshot: Snapshot) -> Iterator[Finding]:
    """transformers 5 picks the class by the model type, and not the one that the config names."""
    named, picked = snapshot.family_in_4, snapshot.family
    if named != picked and named.name in known_classes() and not (named.is_generic and picked.is_generic):
        yield Finding(
            names.CONFIG,
            f"transformers 4 loads {snapshot.named_class}, as named, but transformers 5 loads {snapshot.class_name} "
            "for this model. The preview follows transformers 5.",
            setting="tokenizer_class",
        )


@file_rule("warning", "No class is named", blocks=True)
def no_tokenizer_class(snapshot: Snapshot) -> Iterator[Finding]:
    """No file names a class or a model type, so AutoTokenizer cannot tell how to load the vocabulary."""
    if snapshot.vocabulary and not (snapshot.declared_class or snapshot.model_config or is_static(snapshot)):
        who = "transformers 4" if snapshot.tokenizer else "AutoTokenizer"
        name = snapshot.class_name
        yield Finding(
            names.CONFIG,
            f"No file names a tokenizer class, so {who} cannot load this folder. The preview assumes {name}.",
            fixes=[key_fix(f"Name the class {name}", bool(snapshot.tokenizer), "tokenizer_class", name)],
            setting="tokenizer_class",
        )


@file_rule("error", "transformers 4 rebuilds the vocabulary")
def transformers_4_reconverts(snapshot: Snapshot) -> Iterator[Finding]:
    """transformers 4 converts the SentencePiece model anew, which fails without it or moves ids.

    `add_prefix_space` causes that for T5 and Llama, and another pad, eos or unk token for Pegasus.
    """
    if isinstance(family := snapshot.family_in_4, Pegasus) and family.roles_move_ids(snapshot):
        yield Finding(
            names.CONFIG,
            "Pegasus's pad, eos or unk token is not the usual one, so transformers 4 rebuilds the vocabulary "
            "from spiece.model, which fails or gives other ids than are written.",
            fixes=generic_class_fixes(snapshot) if snapshot.tokenizer else [],
            key="pegasus",
            setting="tokenizer_class",
        )
    if harm := family.prefix_space_harm(snapshot):
        yield Finding(
            names.CONFIG,
            f"add_prefix_space makes transformers 4 rebuild the vocabulary from the SentencePiece model, {harm}.",
            fixes=[key_fix("Remove add_prefix_space from the config", True, "add_prefix_space", ABSENT)],
            setting="add_prefix_space",
        )


@file_rule("warning", "The config holds a file path", blocks=True)
def path_in_config(snapshot: Snapshot) -> Iterator[Finding]:
    """Some loaders follow the path and load another file, or fail. The editor never follows it."""
    for key in path_keys(snapshot.settings):
        if key not in _HARMLESS_PATHS:
            yield Finding(
                names.CONFIG,
                f"{key} points to {quote(str(snapshot.settings[key]))}. "
                "A loader that follows it reads another file than "
                "you edit here, or fails if it is gone. The preview and checks leave it out.",
                fixes=[key_fix(f"Remove {key}", key == "tokenizer_file", key, ABSENT)],
                key=key,
                setting=key,
            )
