import difflib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tokenizer_editor.core.errors import UnreadableError
from tokenizer_editor.core.formats.json_reader import parse_json
from tokenizer_editor.core.formats.json_text import JsonText
from tokenizer_editor.core.values import same

TEXT = st.text(st.characters(codec="utf-8"), max_size=5)
SCALARS = st.none() | st.booleans() | st.integers(-(10**32), 10**32) | st.floats(allow_nan=False) | TEXT
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT, inner, max_size=4),
    max_leaves=12,
)
OBJECTS = st.dictionaries(TEXT, VALUES, max_size=5)


@st.composite
def documents(draw):
    options = {"indent": draw(st.sampled_from([None, 0, 2, 4, "\t"])), "ensure_ascii": draw(st.booleans())}
    text = json.dumps(draw(OBJECTS), separators=draw(st.sampled_from([None, (",", ":"), (" , ", " : ")])), **options)
    return (
        draw(st.sampled_from(["", " \n"]))
        + text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
        + draw(st.sampled_from(["", "\n"]))
    )


def mutated(draw, value):
    """A changed copy that shares what it does not change, as edits make."""
    if not isinstance(value, dict | list) or draw(st.integers(0, 5)) == 0:
        return draw(VALUES) if draw(st.booleans()) else value
    members = list(value.items() if isinstance(value, dict) else enumerate(value))
    members = [(key, mutated(draw, item)) for key, item in members if draw(st.integers(0, 4))]
    for _ in range(draw(st.integers(0, 2))):
        members.insert(draw(st.integers(0, len(members))), (draw(TEXT), draw(VALUES)))
    members = draw(st.permutations(members)) if draw(st.integers(0, 3)) == 0 else members
    return dict(members) if isinstance(value, dict) else [item for _, item in members]


class Source(JsonText):
    def __init__(self, text):
        super().__init__(text.encode(), parse_json("f", text))

    def render(self, value):
        return super().render(value).decode()


@given(documents())
def test_reading_equals_the_standard_parser_and_an_equal_value_keeps_every_character(text):
    assert same(Source(text).value, json.loads(text))
    assert Source(text).render(json.loads(text)) == text


@settings(max_examples=300)
@given(documents(), st.data())
def test_any_edit_is_read_back_by_the_standard_parser(text, data):
    parsed = Source(text)
    value = mutated(data.draw, parsed.value)
    assert json.dumps(json.loads(parsed.render(value))) == json.dumps(value)


@given(documents(), st.data())
def test_damaged_text_is_refused_or_read_as_the_standard_parser_reads_it(text, data):
    cut = data.draw(st.integers(0, len(text)))
    damaged = (
        text[:cut]
        + data.draw(st.sampled_from(["", ",", '"', "}", "\\", "[", "\\ud800"]))
        + text[cut + data.draw(st.integers(0, 9)) :]
    )
    try:
        value = parse_json("f", damaged)
    except UnreadableError as error:
        assert str(error).startswith("f")
    else:
        assert same(value, json.loads(damaged))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '{\r\n\t"a": [\r\n\t\t1\r\n\t]\r\n}',
            '{\r\n\t"a": [\r\n\t\t1\r\n\t],\r\n\t"b": {\r\n\t\t"é": 1\r\n\t}\r\n}',
        ),
        ('{"a":"\\u00e9"}', '{"a":"\\u00e9","b":{"\\u00e9":1}}'),
        ('{"a": 1e-05, "c": "é"}\n', '{"a": 1e-05, "c": "é", "b": {"é": 1}}\n'),
    ],
)
def test_new_members_follow_the_style_found(text, expected):
    parsed = Source(text)
    assert parsed.render({**parsed.value, "b": {"é": 1}}) == expected


def test_one_true_and_one_point_zero_are_different_values():
    parsed = Source('{"a": 1, "b": 1, "c": 1000000000000000019884624838656}')
    assert (
        parsed.render({**parsed.value, "a": True, "b": 1.0})
        == '{"a": true, "b": 1.0, "c": 1000000000000000019884624838656}'
    )


def test_an_edit_deep_in_a_list_changes_one_line():
    text = json.dumps({"items": [{"n": n, "x": 0.10} for n in range(50)]}, indent=2).replace("0.1", "0.10")
    parsed = Source(text)
    items = [{**item, "n": -1} if item["n"] == 20 else item for item in parsed.value["items"]]
    changes = [
        line for line in difflib.ndiff(text.split("\n"), parsed.render({"items": items}).split("\n")) if line[0] in "+-"
    ]
    assert changes == ['-       "n": 20,', '+       "n": -1,']


BRACES = st.text('{}[],:"\\\n é', max_size=4)


@given(st.lists(st.dictionaries(BRACES, BRACES | SCALARS, max_size=3), min_size=1), st.sampled_from([None, 2]))
def test_many_new_objects_are_written_as_the_standard_writer_writes_them(objects, indent):
    def written(value):
        return json.dumps(value, indent=indent, ensure_ascii=False)

    parsed, objects = Source(written({"list": [{"a": 1}], "object": {"a": {"b": 1}}})), objects * 120
    value = {
        "list": parsed.value["list"] + objects,
        "object": parsed.value["object"] | {str(number): item for number, item in enumerate(objects)},
    }
    assert parsed.render(value) == written(value)


@pytest.mark.parametrize("innermost", ["[]", "{}", '[1, "a"]', '{"a": null}'])
@pytest.mark.parametrize(("opening", "closing"), [("[0, ", "]"), ('{"a": ', "}")])
def test_nesting_is_refused_just_past_the_limit(opening, closing, innermost):
    at_the_limit = opening * 99 + innermost + closing * 99
    assert parse_json("f", at_the_limit) == json.loads(at_the_limit)
    with pytest.raises(UnreadableError, match="more than 100 deep"):
        parse_json("f", opening + at_the_limit + closing)


def test_a_long_untouched_member_is_copied_whole():
    text = json.dumps({"a": 1, "vocab": [f"é{number}" for number in range(30_000)]}, ensure_ascii=False)
    parsed = Source(text)
    assert parsed.render(parsed.value | {"a": 2}) == text.replace('"a": 1', '"a": 2')


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("member", [lambda n: f"é{n} b", lambda n: [f"é{n}", "b"]])
def test_a_vocabulary_that_grows_is_written_as_the_standard_writer_writes_it(member, indent):
    def written(value):
        return json.dumps(value, indent=indent, ensure_ascii=False).encode()

    old = {"vocab": {f"é{n}": n for n in range(600)}, "merges": [member(n) for n in range(600)]}
    new = {"vocab": old["vocab"] | {"x": 600, "y": 601}, "merges": [*old["merges"], member(600), member(601)]}
    assert JsonText(written(old), old).render(new) == written(new)
