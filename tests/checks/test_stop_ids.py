"""The commands, the rules and Python all stop where transformers' generate() does."""

import pytest

import tokenizer_editor
from tests.support import read, snapshot, update

GENERATION = "generation_config.json"


@pytest.mark.parametrize("in_model", ["<|im_start|>", "<|im_end|>"])
@pytest.mark.parametrize("in_generation", ["no file", "no key", "<|im_start|>", "<|im_end|>"])
def test_the_stop_ids_and_the_rule_follow_the_file_that_generate_reads(in_model, in_generation, make):
    from transformers import GenerationConfig, LlamaConfig

    id_of = snapshot(folder := make("chat")).id_of
    update(folder, "config.json", eos_token_id=id_of(in_model))
    (folder / GENERATION).unlink()
    if in_generation == "no file":
        real = GenerationConfig.from_model_config(LlamaConfig(**read(folder, "config.json")))
    else:
        GenerationConfig(max_new_tokens=9, eos_token_id=id_of(in_generation)).to_json_file(folder / GENERATION)
        real = GenerationConfig.from_pretrained(folder)
    with tokenizer_editor.open(folder) as editor:
        assert editor.stop_ids == ([] if real.eos_token_id is None else [real.eos_token_id])
        runs_on = "stop-ids-miss-turn-end" in {problem.rule for problem in editor.check()}
        assert runs_on == (real.eos_token_id != id_of("<|im_end|>"))
        editor.stop("<|im_end|>")
        assert "stop-ids-miss-turn-end" not in {problem.rule for problem in editor.check()}
