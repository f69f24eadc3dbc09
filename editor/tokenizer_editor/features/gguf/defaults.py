"""What llama.cpp assumes where a GGUF has no key."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

PRES_WITH_BOS = (
    "llama3",
    "llama-v3",
    "llama-bpe",
    "falcon3",
    "falcon-h1",
    "pixtral",
    "tekken",
    "chameleon",
    "lfm2",
    "midm-2.0",
    "jina-v5-nano",
)
# llama.cpp adds a bos for this one, whatever the file says.
ALWAYS_WITH_BOS = "gemma4"


class Defaults(NamedTuple):
    """Of one kind of tokenizer. `frame` has the settings that are on."""

    kind: str
    roles: Mapping[str, int]
    frame: Sequence[str] = ()


DEFAULTS = {
    "gpt2": Defaults("BPE", {"bos_token": 11, "eos_token": 11}),
    "llama": Defaults("BPE", {"bos_token": 1, "eos_token": 2, "unk_token": 0}, ["add_bos_token"]),
    "gemma4": Defaults("BPE", {}, ["add_bos_token"]),
    "t5": Defaults("Unigram", {"eos_token": 1, "unk_token": 2, "pad_token": 0}, ["add_eos_token"]),
    "bert": Defaults(
        "WordPiece",
        {"bos_token": 101, "unk_token": 100, "sep_token": 102, "pad_token": 0, "mask_token": 103},
        ["add_bos_token"],
    ),
}
