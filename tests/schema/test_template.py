import jinja2
import pytest

from tokenizer_editor.core.schema.jinja_source import indentations, rename_in_template, variable_names, with_replaced


@pytest.mark.parametrize(
    ("template", "old", "tokens", "expected"),
    [
        ("<a>{{ '<a>' }}", "<a>", [], "X{{ 'X' }}"),
        ("<a><a>b", "<a>", ["<a>b"], "X<a>b"),
        ("T1 T10 {{ T1 }}", "T1", [], "X T10 {{ T1 }}"),
        ("{% if m.role == 'user' %}user{% endif %}", "user", [], "{% if m.role == 'user' %}X{% endif %}"),
        ("a  b", "  ", [], "a  b"),
    ],
)
def test_only_the_token_is_replaced(template, old, tokens, expected):
    assert rename_in_template(template, {old: "X"}, tokens) == expected


@pytest.mark.parametrize("new", ["it's", 'say "x"', "back\\slash", "{{ 7*7 }}", "{% x", "line\n", "a{"])
def test_a_new_name_stays_text(new):
    renamed = rename_in_template("<a>{{ '<a>' }}{{ \"<a>\" }}<a>", {"<a>": new}, [])
    assert jinja2.Template(renamed).render() == new * 4


def test_only_indentation_that_would_be_written_is_found():
    kept = "    {{- a }}\n    {{- '\n    <|b|>' }}\n {{ c }}\n    prose\n{% if x -%}\n    {{ f }}\n"
    template = f"{kept}    {{{{ d }}}}\n\t[INST]\n  User: e"
    assert with_replaced(template, dict.fromkeys(indentations(template), "")) == f"{kept}{{{{ d }}}}\n[INST]\nUser: e"


def test_a_templates_variables_are_those_that_it_does_not_set():
    template = (
        "{% if effort is not defined %}{% set effort = 1 %}{% endif %}{% set own = 2 %}{% macro f(x) %}{% endmacro %}"
        "{% for m in messages %}{{ f(own) }}{{ loop.index }}{{ raise_exception(m) if enable_thinking }}{% endfor %}"
    )
    assert variable_names(template) == ["effort", "messages", "enable_thinking"] and variable_names("{% if") == []
