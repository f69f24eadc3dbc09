import pytest

from tokenizer_editor.core.schema.built_markers import built_markers

LOOP = "{%% for m in messages %%}%s{%% endfor %%}"


@pytest.mark.parametrize(
    ("body", "built", "other"),
    [
        ("{{ '<|' + m['role'] + '|>' + m.content }}", "<|user|>", "<|end|>"),
        ("<|{{ m.role }}|>\n{{ m.content }}", "<|assistant|>", "<|pad|>"),
        ("{{ '<|' ~ m.role | upper ~ '_TOKEN|>' }}", "<|SYSTEM_TOKEN|>", "<|system_TOKEN|>"),
        ("{{ '<|%s|>' % m.role }}", "<|tool|>", "<|image|>"),
        ("{{ '[/{}]'.format(m.role) }}", "[/user]", "[user]"),
        ("{% set tag = 'bot' if m.role == 'assistant' else 'human' %}<{{ tag }}>", "<bot>", "<user>"),
        ("{% if m.role in ['user', 'environment'] %}<|{{ m.role }}|>{% endif %}", "<|environment|>", "<|pad|>"),
        ("<|{{ m['from'] }}|>", "<|human|>", "<|pad|>"),
        ("<|image_{{ loop.index }}|>", "<|image_12|>", "<|video_12|>"),
        ("{% macro open(name) %}<{{ name }}>{% endmacro %}{{ open('turn') }}", "<turn>", "<s>"),
    ],
)
def test_a_marker_that_is_joined_from_parts_is_found(body, built, other):
    pattern = built_markers(LOOP % body)
    assert pattern.fullmatch(built) and not pattern.fullmatch(other)


@pytest.mark.parametrize(
    "body", ["<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>", "<{{ m.anything }}>", "{% if %}"]
)
def test_whole_markers_unknown_ones_and_broken_templates_give_none(body):
    assert built_markers(LOOP % body) is None
