"""A class that leaves out a step is found on texts that come from that step."""

import pytest

from tests.checks.harness import problems_of, state_of
from tests.support import CONFIG, TOKENIZER, update
from tokenizer_editor.core.schema.probe_texts import regex_examples


def replacing(**pattern):
    return {"type": "Replace", "pattern": pattern, "content": "\n"}


@pytest.mark.parametrize("step", [replacing(String="<br>"), replacing(Regex=r"(?i)<br\s*/?>"), {"type": "NFKC"}])
def test_a_dropped_normalizer_is_reported(step, make, pool):
    update(folder := make("chat"), TOKENIZER, normalizer={"type": "Sequence", "normalizers": [step]})
    for name, is_dropped in (("GPT2Tokenizer", True), ("PreTrainedTokenizerFast", False)):
        update(folder, CONFIG, tokenizer_class=name)
        rules = {problem.rule for problem in problems_of(state_of(folder), pool)}
        assert ("class-changes-tokenization" in rules) == is_dropped


@pytest.mark.parametrize(
    "pattern",
    [r" {2,}", r"\r\n|\t+", r"[\x{200B}-\x{200D}]", r"(?:ab|c){2}\.(?!x)", r"\p{N}{1,3}|[^\s\p{L}]+", r"^\[\d+\]$"],
)
def test_the_library_matches_each_example_of_a_pattern(pattern):
    from tokenizers import Regex, normalizers

    assert {normalizers.Replace(Regex(pattern), "").normalize_str(text) for text in regex_examples(pattern)} == {""}
