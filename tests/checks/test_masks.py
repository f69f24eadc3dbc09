"""The stop token and the assistant mask, on the shapes that people write."""

from importlib.resources import files

import pytest

from tests.checks.harness import problems_of, state_of, with_fixes
from tests.support import CONFIG, append, dump, update

RULE = "stop-token-outside-mask"
ANSWER = "{% generation %}{{ m.content }}{% endgeneration %}"
CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}] * 2
INDENTED = """{%- for message in messages %}
    {{- '<|im_start|>' + message['role'] + '\\n' }}
    {%- if message['role'] == 'assistant' %}
        {%- generation %}
            {{- message.content }}
        {%- endgeneration %}
    {%- else %}
        {{- message.content }}
    {%- endif %}
    {{- '<|im_end|>\\n' -}}
{%- endfor %}"""
STARTERS = [each for each in (files("tokenizer_editor_resources") / "starters").iterdir() if ".jinja" in each.name]


def each_turn(answer, other="{{ m.content }}<|im_end|>", after=""):
    start = "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
    return start + answer + "{% else %}" + other + "{% endif %}" + after + "{% endfor %}"


def reported(state, pool):
    return [problem for problem in problems_of(state, pool) if problem.rule == RULE]


@pytest.mark.parametrize(
    "template",
    [
        each_turn(ANSWER, "{{ m.content }}", "<|im_end|>\n"),
        each_turn(ANSWER + "<|im_end|>\n"),
        each_turn(ANSWER + "{{ eos_token }}"),
        INDENTED,
    ],
    ids=["shared", "own", "role", "indented"],
)
def test_the_fix_adds_the_answers_stop_tokens_to_the_mask_and_keeps_the_text(template, make, pool, tmp_path):
    from transformers import AutoTokenizer

    update(folder := make("chat"), CONFIG, chat_template=template)
    fixed = with_fixes(state := state_of(folder), pool, RULE)
    assert len(reported(state, pool)) == 1 and not reported(fixed, pool)
    tokenizer = AutoTokenizer.from_pretrained(dump(fixed.edited, tmp_path / "fixed"))
    new = tokenizer.apply_chat_template(CHAT, return_dict=True, return_assistant_tokens_mask=True)
    assert new["input_ids"] == tokenizer.apply_chat_template(CHAT, chat_template=template)["input_ids"]
    trained = [each for each, is_marked in zip(new["input_ids"], new["assistant_masks"], strict=True) if is_marked]
    assert tokenizer.decode(trained).replace("\n", "") == "Yes<|im_end|>" * 2


def test_no_fix_is_offered_that_would_mark_another_turns_words(make, pool):
    template = each_turn(ANSWER, "{{ m.content }}", "{{ '<|im_end|>' + 'Next:' }}")
    update(folder := make("chat"), CONFIG, chat_template=template)
    assert [problem.fixes for problem in reported(state_of(folder), pool)] == [()]


@pytest.mark.parametrize(
    "template",
    [
        *(starter.read_text(encoding="utf-8") for starter in STARTERS),
        each_turn("{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}") + "{{ eos_token }}",
        each_turn("{{ m.content }}<|im_end|>"),
    ],
    ids=[*(starter.name for starter in STARTERS), "a second stop", "no mask"],
)
def test_a_template_that_is_right_is_not_reported(template, make, pool):
    update(folder := make("chat"), CONFIG, chat_template=template)
    for name in ("<|eot_id|>", "<end_of_turn>"):
        append(folder, name, special=True)
    assert not reported(state_of(folder), pool)
