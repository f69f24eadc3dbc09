"""The template rules on the shapes that people write."""

import pytest

from tests.checks.harness import problems_of, state_of, with_fixes
from tests.support import CHATML, CONFIG, update
from tokenizer_editor.app.all_rules import GROUPS

TURNS = CHATML.partition("{% if")[0]
YAML = "{% for t in tools or [] %}\n- {{ t.function.name }}\n  {{ t.function.description }}\n{% endfor %}"
EACH = "{%% for m in messages %%}{%% if m.role == 'user' %%}%s{%% else %%}%s{%% endif %%}{%% endfor %%}"


def found(state, pool):
    names = {rule.name for rule in GROUPS["Chat templates"]}
    return [problem.rule for problem in problems_of(state, pool) if problem.rule in names]


@pytest.mark.parametrize(
    ("template", "rules"),
    [
        (YAML + CHATML, []),
        (EACH % ("[INST] {{ m.content }} [/INST]", " {{ m.content }}{{ eos_token }}"), []),
        (EACH % ("<U>{{ m.content }}<A>", "</think>{{ m.content }}{{ eos_token }}"), []),
        (TURNS + "<|im_start|>assistant\n<think>\n\n", ["generation-prompt-ignored"]),
        (EACH % ("\n    [INST] {{ m.content }} [/INST]", "{{ m.content }}"), ["template-leaks-indentation"]),
        (EACH % ("\n    User: {{ m.content }} Bot:", "{{ m.content }}"), ["template-leaks-indentation"]),
    ],
)
def test_only_a_fault_is_reported_and_its_fix_mends_it(template, rules, make, pool):
    update(folder := make("chat"), CONFIG, chat_template=template)
    assert found(state := state_of(folder), pool) == rules
    assert not rules or found(with_fixes(state, pool, *rules), pool) == []


def test_mending_indentation_leaves_a_tool_lists_own(make, pool):
    update(folder := make("chat"), CONFIG, chat_template=YAML + CHATML.replace("{{ m.content", "    {{ m.content"))
    assert with_fixes(state_of(folder), pool, "template-leaks-indentation").edited.templates["default"] == YAML + CHATML
