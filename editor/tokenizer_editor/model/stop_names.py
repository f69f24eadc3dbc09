"""The names at which llama.cpp ends generation, whatever the model's configs say, and those that it fills in with."""

from collections.abc import Callable

END_NAMES = (
    *("</s>", "<eos>", "[EOS]", "<|endoftext|>", "<|end_of_text|>", "<｜end▁of▁sentence｜>"),
    *("<|im_end|>", "<|end|>", "<|eot_id|>", "<|eom_id|>", "<end_of_turn>", "<turn|>", "<end_of_utterance>"),
    *("<EOT>", "_<EOT>", "[EOT]"),
    *("<|call|>", "<|calls|>", "<|return|>", "<|flush|>", "<|tool_response>"),
)
_NAMES = (
    *END_NAMES,
    # It takes these for the padding, repository and file markers of fill-in-the-middle.
    *("<PAD>", "[PAD]", "<fim_pad>", "<fim-pad>", "<|fim_pad|>"),
    *("<REPO>", "<reponame>", "<fim-repo>", "<|fim_repo|>", "<|repo_name|>", "<|file_sep|>"),
)
INFILL_NAMES = {
    f"fim_{part}_token": (
        *(f"<|fim_{word}|>", f"<fim-{word}>", f"<fim_{word}>", f"<|code_{word}|>", f"<|{word}|>"),
        *(f"<{part.upper()}>", f"▁<{part.upper()}>", f"<｜fim▁{place}｜>"),
    )
    for part, word, place in (("pre", "prefix", "begin"), ("suf", "suffix", "hole"), ("mid", "middle", "end"))
}


def stopping_names(is_entry: Callable[[str], bool]) -> list[str]:
    """Those of a vocabulary, as measured on llama.cpp b9222."""
    found = set(filter(is_entry, _NAMES))
    # In these formats <|end|> only closes a channel.
    if {"<|call|>", "<|return|>"} <= found or ("<|flush|>" in found and found & {"<|call|>", "<|calls|>"}):
        found.discard("<|end|>")
    if "<|tool_response>" in found:
        found.discard("</s>")
    return [name for name in _NAMES if name in found]
