"""Roles, named by their key in tokenizer_config.json."""

import re
from collections.abc import Collection

from ..errors import RefusedError

STANDARD_ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
ROLE_HELP = {
    "bos_token": "Begins a sequence. Example: <s>",
    "eos_token": "Ends a sequence; generation stops at it. Example: </s>",
    "unk_token": "Stands for text that the vocabulary cannot spell. Example: [UNK]",
    "sep_token": "Separates the two texts of a pair. Example: [SEP]",
    "pad_token": "Fills short sequences in a batch. Example: <pad>",
    "cls_token": "Opens a sequence for classification. Example: [CLS]",
    "mask_token": "Hides a token in masked training. Example: [MASK]",
    "eot_token": "Ends a turn; in a GGUF, generation stops at it as well as at eos. Example: <|eot_id|>",
    "eom_token": "Ends a message; in a GGUF, generation stops at it too. Example: <|eom_id|>",
}


def is_role_key(key: str) -> bool:
    # A phone delimiter is a separator for the phonemizer, and never a token.
    is_setting = key.startswith("add_") or key == "phone_delimiter_token"
    return key == "mask_token_sent" or (key.endswith("_token") and not is_setting)


def role_label(key: str) -> str:
    return key.removesuffix("_token") if key in STANDARD_ROLES else key


def role_phrase(key: str) -> str:
    return f"the {role_label(key)} role"


def role_key(name: str, known: Collection[str]) -> str:
    """The key for what a user typed. A new role is spelt in full, so that a typo cannot create one."""
    for key in (name, f"{name}_token", name.lower(), f"{name.lower()}_token"):
        if key in STANDARD_ROLES or key in known:
            return key
    if is_role_key(name) and re.fullmatch(r"[a-z][a-z0-9_]*", name):
        return name
    choices = ", ".join(dict.fromkeys(map(role_label, (*STANDARD_ROLES, *known))))
    raise RefusedError(f"“{name}” is not a role. Use {choices}, or a new name ending in _token.")
