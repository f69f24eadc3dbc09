"""The step models against the library's own types."""

import json

import pytest
import tokenizers
from tokenizers import Tokenizer

from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.core.schema.pipeline_steps import STEP_TYPES, completed
from tokenizer_editor.core.schema.stages import stage_of, steps_of, template_text

MODULES = dict(zip(STEP_TYPES, ("normalizers", "pre_tokenizers", "processors", "decoders"), strict=True))
NOT_STEPS = {"Normalizer", "PreTokenizer", "PostProcessor", "Decoder", "DecodeStream", "Sequence"}
REQUIRED = {"pattern": {"Regex": "a+"}, "content": "b", "delimiter": "-", "sep": ["<s>", 7], "cls": ["<s>", 7]}
id_of = {"<s>": 7}.get


@pytest.mark.parametrize("stage", STEP_TYPES)
def test_every_type_of_the_library_has_a_model_that_writes_it_as_the_library_does(stage):
    module = getattr(tokenizers, MODULES[stage])
    assert set(STEP_TYPES[stage]) == {name for name, each in vars(module).items() if isinstance(each, type)} - NOT_STEPS
    for name in STEP_TYPES[stage].keys() - {"Precompiled"}:
        needed = {
            key: REQUIRED[key] for key, field in STEP_TYPES[stage][name].model_fields.items() if field.is_required()
        }
        step = completed(stage, {"type": name, **needed}, [], id_of)
        loaded = Tokenizer.from_str(json.dumps({stage: step, "model": {"type": "BPE", "vocab": {}, "merges": []}}))
        assert json.loads(loaded.to_str())[stage] == step


def test_a_template_is_typed_as_text_and_gets_its_ids():
    step = completed("post_processor", {"type": "TemplateProcessing", "pair": "<s> $A <s>:1 $B:1"}, [], id_of)
    assert step["special_tokens"] == {"<s>": {"id": "<s>", "ids": [7], "tokens": ["<s>"]}}
    assert [template_text(step[key]) for key in ("single", "pair")] == ["$A", "<s> $A <s>:1 $B:1"]


def test_a_type_that_is_not_known_is_kept():
    later = {"type": "Later", "option": 1}
    stage = completed("normalizer", stage_of("normalizer", [{"type": "NFC"}, later]), [later], id_of)
    assert steps_of("normalizer", stage) == [{"type": "NFC"}, later]


@pytest.mark.parametrize(
    ("stage", "step", "said"),
    [
        ("normalizer", {"type": "lowercase"}, "Did you mean Lowercase"),
        ("normalizer", {"type": "Digits"}, "no step “Digits”"),
        ("normalizer", "NFC", "an object with a type"),
        ("normalizer", {"type": "Sequence", "steps": []}, "under “normalizers”"),
        ("normalizer", {"type": "Replace", "pattern": "a", "content": ""}, "needs a pattern"),
        ("pre_tokenizer", {"type": "Digits", "individual": True}, "It has individual_digits"),
        ("pre_tokenizer", {"type": "FixedLength", "length": 0}, "greater than 0"),
        ("post_processor", {"type": "BertProcessing", "sep": ["<s>", 7], "cls": ["<s>", 8]}, "is id 7, not 8"),
        ("post_processor", {"type": "TemplateProcessing", "single": "$A <e>"}, "“<e>”, which is no token"),
        ("post_processor", {"type": "TemplateProcessing", "single": "<s>"}, "must hold"),
    ],
)
def test_a_wrong_step_is_named(stage, step, said):
    with pytest.raises(RefusedError, match=said):
        completed(stage, step, [], id_of)
