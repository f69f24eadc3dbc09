"""The keys of a GGUF's header that make up its tokenizer, and the types of its tokens."""

from enum import IntEnum

from .stop_names import STOPPING_INFILL_NAMES

# A GGUF is edited as one file of this name, which no folder holds.
NAME = "GGUF header"
MODEL, PRE, TOKENS, TYPES, SCORES, MERGES = (
    f"tokenizer.ggml.{key}" for key in ("model", "pre", "tokens", "token_type", "scores", "merges")
)
TEMPLATE, TEMPLATE_NAMES = "tokenizer.chat_template", "tokenizer.chat_templates"
# Beside eos, llama.cpp has these two ids to stop at: the end of a turn, and of a message.
TURN_ROLES = ("eot_token", "eom_token")
FIM_STOP_ROLES = tuple(STOPPING_INFILL_NAMES)
_SPELT_OUT = {"unk": "unknown", "sep": "seperator", "pad": "padding"}
ROLE_KEYS = {
    f"{role}_token": f"tokenizer.ggml.{_SPELT_OUT.get(role, role)}_token_id"
    for role in (
        *("bos", "eos", "unk", "sep", "pad", "mask", "eot", "eom"),
        *(f"fim_{part}" for part in ("pre", "suf", "mid", "pad", "rep", "sep")),
    )
}
# Older converters wrote these. llama.cpp reads them last, so they win.
OLD_ROLE_KEYS = {f"fim_{word[:3]}_token": f"tokenizer.ggml.{word}_token_id" for word in ("prefix", "suffix", "middle")}
SUPPRESSED = "tokenizer.ggml.suppress_tokens"
# A whole tokenizer.json, for other runtimes than llama.cpp.
EMBEDDED = "tokenizer.huggingface.json"
FRAME_KEYS = {setting: f"tokenizer.ggml.{setting}" for setting in ("add_bos_token", "add_eos_token")}


class TokenType(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


SPECIAL_TYPES = frozenset((TokenType.UNKNOWN, TokenType.CONTROL))
ADDED_TYPES = SPECIAL_TYPES | {TokenType.USER_DEFINED}
