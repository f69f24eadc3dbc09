"""Files, keys and class names that some loader cannot take."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...encoding.staging import path_keys
from ...formats import names, tokenizer_json
from ...formats.base import BrokenFile
from ...formats.json_values import ABSENT, map_items, with_key
from ...formats.role_files import EXTRA, LIST, content_of
from ...formats.sentencepiece_model import SentencePieceFile
from ...model.escapes import quote, quote_some
from ...model.roles import STANDARD_ROLES
from ...model.token import FLAGS
from ...operations.family_rules import pegasus_would_move, reconverts_in_v4, sentinels_would_move
from ...operations.files import with_config_key, with_tokenizer_key
from ...snapshot.families import GENERIC_CLASS
from ...snapshot.snapshot import Snapshot
from ..fixes import generic_class_fixes
from ..problem import Finding, Fix, reads

# Old configs carry these paths, and every loader replaces them with its own.
_HARMLESS_PATHS = ("special_tokens_map_file", "full_tokenizer_file")


@reads("error")
def file_encoding(snapshot: Snapshot) -> Iterator[Finding]:
    """A file has a byte order mark, is in UTF-16, or was copied from a web page. Loaders fail without naming it."""
    for name, flaw in snapshot.flaws.items():
        fix = Fix("Save it as plain UTF-8", True, partial(_without_flaw, name=name))
        yield Finding(
            name,
            f"{name} {flaw}, which loaders reject. Saving writes it as plain UTF-8.",
            fixes=[fix],
            key=name,
        )


def _without_flaw(snapshot: Snapshot, name: str) -> Snapshot:
    return replace(snapshot, flaws={other: flaw for other, flaw in snapshot.flaws.items() if other != name})


@reads("error")
def unreadable_file(snapshot: Snapshot) -> Iterator[Finding]:
    """An optional file cannot be read. It is exported as it is, and edits do not reach it."""
    for file in snapshot.files_of(BrokenFile):
        yield Finding(file.name, f"{file.error} Edits do not reach it.", key=file.name)


@reads("error")
def malformed_tokenizer_json(snapshot: Snapshot) -> Iterator[Finding]:
    """tokenizer.json has an unknown top-level key, or a token without all five flags. No loader accepts either."""
    if snapshot.tokenizer is None:
        return
    for key in snapshot.tokenizer.value:
        if key not in tokenizer_json.KEYS:
            fix = Fix(f"Delete {quote(key)}", False, partial(with_tokenizer_key, key=key, value=ABSENT))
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
            names.TOKENIZER, message, partial_entries, [Fix("Write the missing flags", True, _complete_flags)]
        )


def _complete_flags(snapshot: Snapshot) -> Snapshot:
    assert snapshot.tokenizer
    known = snapshot.table.by_content
    entries = map_items(
        snapshot.tokenizer.entries,
        lambda entry: entry if set(FLAGS) <= entry.keys() else {**known[entry["content"]].as_dict(), **entry},
    )
    return with_tokenizer_key(snapshot, "added_tokens", entries)


@reads("error")
def role_object_untyped(snapshot: Snapshot) -> Iterator[Finding]:
    """A role in the config is an object without `"__type": "AddedToken"`, so transformers raises TypeError."""
    for role in STANDARD_ROLES:
        value = snapshot.settings.get(role)
        if isinstance(value, dict) and "__type" not in value:
            yield Finding(
                names.CONFIG,
                f'{role} is an object without "__type": "AddedToken", so transformers raises TypeError.',
                fixes=[
                    Fix(
                        "Add the type",
                        True,
                        partial(with_config_key, key=role, value=with_key(value, "__type", "AddedToken")),
                    )
                ],
                key=role,
                setting=role,
            )


@reads("error")
def list_breaks_transformers_4(snapshot: Snapshot) -> Iterator[Finding]:
    """`extra_special_tokens` is a list, as transformers 5 saves it. transformers 4 fails with an AttributeError."""
    if isinstance(snapshot.settings.get(EXTRA), list):
        yield Finding(
            names.CONFIG,
            f"{EXTRA} is a list, which transformers 4 cannot load. Both majors read it as {LIST}.",
            fixes=[Fix(f"Store the list as {LIST}", True, _move_list)],
        )


def _move_list(snapshot: Snapshot) -> Snapshot:
    items = {content_of(item): item for item in [*(snapshot.settings.get(LIST) or ()), *snapshot.settings[EXTRA]]}
    own_roles = {
        role: name for role, name in snapshot.roles.items() if role not in (*STANDARD_ROLES, "mask_token_sent")
    }
    return with_config_key(with_config_key(snapshot, EXTRA, own_roles or ABSENT), LIST, list(items.values()))


@reads("error")
def class_breaks_transformers_4(snapshot: Snapshot) -> Iterator[Finding]:
    """The class is `TokenizersBackend`, a name that transformers 4 does not have."""
    if snapshot.settings.get("tokenizer_class") == "TokenizersBackend":
        yield Finding(
            names.CONFIG,
            f"transformers 4 has no class TokenizersBackend. Both majors know it as {GENERIC_CLASS}.",
            fixes=[
                Fix(
                    f"Use {GENERIC_CLASS}",
                    True,
                    partial(with_config_key, key="tokenizer_class", value=GENERIC_CLASS),
                )
            ],
            setting="tokenizer_class",
        )


@reads("warning")
def no_tokenizer_class(snapshot: Snapshot) -> Iterator[Finding]:
    """No file names a class or a model type, so AutoTokenizer cannot tell how to load the vocabulary."""
    if snapshot.vocabulary and not snapshot.declared_class and not snapshot.model_config:
        who = "transformers 4" if snapshot.tokenizer else "AutoTokenizer"
        name = snapshot.class_name
        yield Finding(
            names.CONFIG,
            f"No file names a tokenizer class, so {who} cannot load this folder. The preview assumes {name}.",
            fixes=[
                Fix(
                    f"Name the class {name}",
                    bool(snapshot.tokenizer),
                    partial(with_config_key, key="tokenizer_class", value=name),
                )
            ],
            setting="tokenizer_class",
        )


@reads("error")
def transformers_4_reconverts(snapshot: Snapshot) -> Iterator[Finding]:
    """transformers 4 converts the SentencePiece model anew, which fails without it or moves ids.

    `add_prefix_space` causes that for T5 and Llama, and another pad, eos or unk token for Pegasus.
    """
    if pegasus_would_move(snapshot):
        yield Finding(
            names.CONFIG,
            "Pegasus's pad, eos or unk token is not the usual one, so transformers 4 rebuilds the vocabulary "
            "from spiece.model, which fails or gives other ids than are written.",
            fixes=generic_class_fixes(snapshot) if snapshot.tokenizer else [],
            key="pegasus",
            setting="tokenizer_class",
        )
    if reconverts_in_v4(snapshot) and (
        (moves := sentinels_would_move(snapshot)) or not snapshot.files_of(SentencePieceFile)
    ):
        yield Finding(
            names.CONFIG,
            "add_prefix_space makes transformers 4 rebuild the vocabulary from the SentencePiece model, "
            + ("which gives the sentinels other ids than tokenizer.json." if moves else "and this folder has none."),
            fixes=[
                Fix(
                    "Remove add_prefix_space from the config",
                    True,
                    partial(with_config_key, key="add_prefix_space", value=ABSENT),
                )
            ],
            setting="add_prefix_space",
        )


@reads("warning")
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
                fixes=[
                    Fix(
                        f"Remove {key}",
                        key == "tokenizer_file",
                        partial(with_config_key, key=key, value=ABSENT),
                    )
                ],
                key=key,
                setting=key,
            )
