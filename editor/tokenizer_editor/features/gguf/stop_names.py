"""The names at which llama.cpp ends generation, whatever the model's configs say, and those that it fills in with."""

from collections.abc import Callable, Iterable
from itertools import chain

END_NAMES = (
    *("</s>", "<eos>", "[EOS]", "<|endoftext|>", "<|end_of_text|>", "<｜end▁of▁sentence｜>"),
    *("<|im_end|>", "<|end|>", "<|eot_id|>", "<|eom_id|>", "<end_of_turn>", "<turn|>", "<end_of_utterance>"),
    *("<EOT>", "_<EOT>", "[EOT]"),
    *("<|call|>", "<|calls|>", "<|return|>", "<|flush|>", "<|tool_response>"),
)
# The padding, repository and file markers of fill-in-the-middle. Where the file has no id for such a role, llama.cpp
# gives it to one token with one of these names, and stops at that.
STOPPING_INFILL_NAMES = {
    "fim_pad_token": ("<PAD>", "[PAD]", "<fim_pad>", "<fim-pad>", "<|fim_pad|>"),
    "fim_rep_token": ("<REPO>", "<reponame>", "<fim-repo>", "<|fim_repo|>", "<|repo_name|>"),
    "fim_sep_token": ("<|file_sep|>",),
}
_NAMES = (*END_NAMES, *chain(*STOPPING_INFILL_NAMES.values()))
INFILL_NAMES = {
    f"fim_{part}_token": (
        *(f"<|fim_{word}|>", f"<fim-{word}>", f"<fim_{word}>", f"<|code_{word}|>", f"<|{word}|>"),
        *(f"<{part.upper()}>", f"▁<{part.upper()}>", f"<｜fim▁{place}｜>"),
    )
    for part, word, place in (("pre", "prefix", "begin"), ("suf", "suffix", "hole"), ("mid", "middle", "end"))
}


def stopping_names(is_entry: Callable[[str], bool], roles_with_ids: Iterable[str] = ()) -> list[str]:
    """Those of a vocabulary, as measured on llama.cpp b9222. Rivals all count, since any may be the one."""
    found = set(filter(is_entry, _NAMES)).difference(*(STOPPING_INFILL_NAMES.get(role, ()) for role in roles_with_ids))
    # In these formats <|end|> only closes a channel.
    if {"<|call|>", "<|return|>"} <= found or ("<|flush|>" in found and found & {"<|call|>", "<|calls|>"}):
        found.discard("<|end|>")
    if "<|tool_response>" in found:
        found.discard("</s>")
    return [name for name in _NAMES if name in found]


def infill_role_of(name: str) -> str | None:
    return next((role for role, names in STOPPING_INFILL_NAMES.items() if name in names), None)
