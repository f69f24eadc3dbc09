import jinja2
import pytest

from tokenizer_editor.model.conversation import parse_conversation
from tokenizer_editor.model.errors import RefusedError
from tokenizer_editor.model.template import rename_in_template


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


def test_conversations():
    assert parse_conversation("User: a\nb\nassistant: c") == [
        {"role": "user", "content": "a\nb"},
        {"role": "assistant", "content": "c"},
    ]
    assert parse_conversation('[{"role": "tool"}]') == [{"role": "tool"}]
    with pytest.raises(RefusedError, match="Start each message"):
        parse_conversation("hello")
