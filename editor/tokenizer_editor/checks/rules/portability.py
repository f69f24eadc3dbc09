"""Files, keys and class names that some loader cannot take."""

from collections.abc import Iterator

from ...encoding.staging import path_keys
from ...formats import names, tokenizer_json
from ...formats.base import BrokenFile
from ...formats.role_files import EXTRA, LIST
from ...model.escapes import quote, quote_some
from ...model.roles import STANDARD_ROLES
from ...model.token import FLAGS
from ...model.values import ABSENT
from ...operations.repairs.portability import CompleteFlags, SaveAsUtf8, StoreListPortably, WriteKey
from ...snapshot.families.classes import GENERIC_CLASS
from ...snapshot.families.pegasus import Pegasus
from ...snapshot.snapshot import Snapshot
from ..problem import Finding, Fix, file_rule
from .shared import generic_class_fixes, key_fix

# Old configs carry these paths, and every loader replaces them with its own.
_HARMLESS_PATHS = ("special_tokens_map_file", "full_tokenizer_file")


@file_rule("error")
def file_encoding(snapshot: Snapshot) -> Iterator[Finding]:
    """A file has a byte order mark, is in UTF-16, or was copied from a web page. Loaders fail without naming it."""
    for name, flaw in snapshot.flaws.items():
        fix = Fix("Save it as plain UTF-8", True, [SaveAsUtf8(file=name)])
        yield Finding(
            name,
            f"{name} {flaw}, which loaders reject. Saving writes it as plain UTF-8.",
            fixes=[fix],
            key=name,
        )


@file_rule("error")
def unreadable_file(snapshot: Snapshot) -> Iterator[Finding]:
    """An optional file cannot be read. It is exported as it is, and edits do not reach it."""
    for file in snapshot.files_of(BrokenFile):
        yield Finding(file.name, f"{file.error} Edits do not reach it.", key=file.name)


@file_rule("error")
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


@file_rule("error")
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


@file_rule("error")
def list_breaks_transformers_4(snapshot: Snapshot) -> Iterator[Finding]:
    """`extra_special_tokens` is a list, as transformers 5 saves it. transformers 4 fails with an AttributeError."""
    if isinstance(snapshot.settings.get(EXTRA), list):
        yield Finding(
            names.CONFIG,
            f"{EXTRA} is a list, which transformers 4 cannot load. Both majors read it as {LIST}.",
            fixes=[Fix(f"Store the list as {LIST}", True, [StoreListPortably()])],
        )


@file_rule("error")
def class_breaks_transformers_4(snapshot: Snapshot) -> Iterator[Finding]:
    """The class is `TokenizersBackend`, a name that transformers 4 does not have."""
    if snapshot.settings.get("tokenizer_class") == "TokenizersBackend":
        yield Finding(
            names.CONFIG,
            f"transformers 4 has no class TokenizersBackend. Both majors know it as {GENERIC_CLASS}.",
            fixes=[key_fix(f"Use {GENERIC_CLASS}", True, "tokenizer_class", GENERIC_CLASS)],
            setting="tokenizer_class",
        )


@file_rule("warning")
def no_tokenizer_class(snapshot: Snapshot) -> Iterator[Finding]:
    """No file names a class or a model type, so AutoTokenizer cannot tell how to load the vocabulary."""
    if snapshot.vocabulary and not snapshot.declared_class and not snapshot.model_config:
        who = "transformers 4" if snapshot.tokenizer else "AutoTokenizer"
        name = snapshot.class_name
        yield Finding(
            names.CONFIG,
            f"No file names a tokenizer class, so {who} cannot load this folder. The preview assumes {name}.",
            fixes=[key_fix(f"Name the class {name}", bool(snapshot.tokenizer), "tokenizer_class", name)],
            setting="tokenizer_class",
        )


@file_rule("error")
def transformers_4_reconverts(snapshot: Snapshot) -> Iterator[Finding]:
    """transformers 4 converts the SentencePiece model anew, which fails without it or moves ids.

    `add_prefix_space` causes that for T5 and Llama, and another pad, eos or unk token for Pegasus.
    """
    if isinstance(snapshot.family, Pegasus) and snapshot.family.roles_move_ids(snapshot):
        yield Finding(
            names.CONFIG,
            "Pegasus's pad, eos or unk token is not the usual one, so transformers 4 rebuilds the vocabulary "
            "from spiece.model, which fails or gives other ids than are written.",
            fixes=generic_class_fixes(snapshot) if snapshot.tokenizer else [],
            key="pegasus",
            setting="tokenizer_class",
        )
    if harm := snapshot.family.prefix_space_harm(snapshot):
        yield Finding(
            names.CONFIG,
            f"add_prefix_space makes transformers 4 rebuild the vocabulary from the SentencePiece model, {harm}.",
            fixes=[key_fix("Remove add_prefix_space from the config", True, "add_prefix_space", ABSENT)],
            setting="add_prefix_space",
        )


@file_rule("warning")
def path_in_config(snapshot: Snapshot) -> Iterator[Finding]:
    """The config holds a file path.

    Some loaders follow it and load another file, or fail; the editor never follows it.
    """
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
