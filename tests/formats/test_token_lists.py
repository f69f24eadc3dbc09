import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tokenizer_editor.core import limits
from tokenizer_editor.core.errors import UnreadableError
from tokenizer_editor.core.formats.token_lists import is_too_long, read_list, write_json, write_table
from tokenizer_editor.core.schema.token import make_token

NAMES = st.text(st.characters(codec="utf-8") | st.sampled_from("='\",;\t\r\n 1-@"), min_size=1, max_size=6)


@given(st.lists(st.tuples(NAMES, st.booleans()), max_size=5))
@example(
    [
        ("=A1", True),
        ("'=A1", False),
        ("'s", False),
        ("007", True),
        ("content", True),
        ("\n", True),
        (" ", False),
    ]
)
def test_exported_lists_read_back_unchanged(items):
    tokens = [make_token(index, name, {"special": special}) for index, (name, special) in enumerate(items)]
    expected = [(token.content, token.flags) for token in tokens]
    for name, text in (
        ("a.csv", write_table(tokens)),
        ("pasted", write_table(tokens, "\t")),
        ("a.json", write_json(tokens)),
    ):
        assert read_list(name, text) == expected


@pytest.mark.parametrize("content", ["=A1", "+1", "-x", "@SUM(A1)", " =A1", "1e5", "TRUE"])
def test_a_spreadsheet_sees_text(content):
    assert f",'{content}," in write_table([make_token(0, content, {})])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "content,special\n<A>,true\n b,false\n"),
        ("a.csv", "Content;SPECIAL\r\n<A>;TRUE\r\n\r\n;\r\n b;FALSE"),
        ("a.csv", "My tokens\n\nspecial,Token,note\nyes,<A>,x\n0, b,\n"),
        ("a.csv", "sep=;\ncontent;special\n<A>;WAHR\n b;FALSCH\n"),
        ("a.txt", "content\tspecial\n<A>\t1\n b\t0\n"),
        ("a.json", '[{"content": "<A>", "special": true}, {"Token": " b", "special": false}]'),
    ],
)
def test_tables_as_people_save_them(name, text):
    assert read_list(name, text) == [("<A>", {"special": True}), (" b", {"special": False})]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "[CLS]\r\n\r\na, b \r\n"),
        ("a.csv", '[CLS]\n"a, b "\n'),
        ("a.json", '{"a, b ": 9, "[CLS]": 8}'),
        ("pasted", '["[CLS]", "a, b "]'),
    ],
)
def test_plain_lists_keep_case_and_whitespace(name, text):
    assert [token.content for token in read_list(name, text)] == ["[CLS]", "a, b "]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<a>,true\n", "several columns. The first full row is “<a>”, “true”"),
        ("content,special\n<a>,maybe\n", "line 2: special must be true or false"),
        ("content,special\na,b,true\n", "line 2: this row has more cells"),
        ("id, content\n1, <a>\n", "spaces around the separators"),
        ('content,special\n"<a>,true\n', "quotes"),
    ],
)
def test_an_ambiguous_table_names_its_cause(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_list("a.csv", text)


def test_spaces_in_the_header_alone_do_no_harm():
    assert read_list("a.csv", " content , special \n<a>,true\n") == [("<a>", {"special": True})]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'Term,Category,Frequency\r\nMetformin,drug,12\r\n"a, b",sign,3\r\n'),
        ("a.csv", "Glossary;;\n\nFrequency; TERM ;Note\n1,5;Metformin;x\n;;\n2,5;a, b;\n3;;y\n"),
        ("a.csv", "sep=;\nterm;n\nMetformin;1\nterm;n\na, b;2"),
        ("a.csv", 'Term\nMetformin\n"a, b"\n'),
        ("a.txt", "Category\tTerm\ndrug\tMetformin\nsign\ta, b\n"),
        ("a.csv", 'Term,Note\nMetformin,\n   \n"a, b",\n'),
        ("a.csv", ',Term,Note\n0,Metformin,term\n1,"a, b",x\n'),
        ("a.json", '[{"Term": "Metformin", "n": 1}, {"Term": "a, b"}]'),
    ],
)
def test_a_column_is_picked_by_its_header(name, text):
    assert read_list(name, text, "Term") == [("Metformin", {}), ("a, b", {})]


def test_a_column_is_picked_by_its_number_where_there_is_no_header():
    assert read_list("a.csv", "1,<a>\n2,<b>\n", "2") == [("<a>", {}), ("<b>", {})]


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("<|user|>\n<|bot|>\n", "1", ["<|user|>", "<|bot|>"]),
        ("Term\n<|user|>\n<|bot|>\n", "Term", ["<|user|>", "<|bot|>"]),
        ("a,\nb,\nc,x\nd,\n", "1", ["a", "b", "c", "d"]),
        ("id,2024\n1,a\n", "2024", ["a"]),
    ],
)
def test_no_token_is_cut_and_no_row_is_lost(text, column, expected):
    assert [token.content for token in read_list("a.csv", text, column)] == expected


def test_flag_columns_count_beside_a_picked_column():
    assert read_list("a.csv", "Term,Special\n<a>,yes\n", "term") == [("<a>", {"special": True})]


@pytest.mark.parametrize(
    ("column", "cause"),
    [("Word", "no column “Word”.*“Term”, “n”, “N”"), ("n", "2 columns"), ("4", "no column"), ("a", "no column")],
)
def test_a_column_that_is_not_there_once_is_refused(column, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_list("a.csv", "Term,n,N\na,1,2\n", column)


def lists_of(size):
    """Each with commas, brackets or lines that are no token."""
    names = [f'<{n}, "a"],\n>' for n in range(size)]
    tokens = [make_token(n, name, {}) for n, name in enumerate(names)]
    return [
        ("a.txt", "".join(f"<{n}>\r\n\r\n" for n in range(size)), None),
        ("a.csv", "My tokens\n" + write_table(tokens) + ",,\n" * 9, None),
        ("pasted", write_table(tokens, "\t"), None),
        ("a.tsv", "Term\tn\n" + "".join(f"<{n}>\t1\n\t2\nTerm\tn\n" for n in range(size)), "term"),
        ("a.json", json.dumps(names), None),
        ("pasted", write_json(tokens), None),
        ("a.json", json.dumps({name: n for n, name in enumerate(names)}, indent=1), None),
        (
            "a.json",
            json.dumps({"n": 1, "other": [0] * 9, "tokens": [{"content": n, "x": [1, 2]} for n in names]}),
            None,
        ),
    ]


@pytest.mark.parametrize(("fitting", "longer"), list(zip(lists_of(3), lists_of(4), strict=True)), ids=range(8))
def test_a_list_is_refused_just_past_the_limit(fitting, longer, monkeypatch):
    monkeypatch.setattr(limits, "ADDED_TOKENS", 3)
    assert len(read_list(*fitting)) == 3
    assert not is_too_long(*fitting)
    assert is_too_long(*longer)
    with pytest.raises(UnreadableError, match="too many tokens; the limit is 3"):
        read_list(*longer)


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        (",0\n0,<a>\n1,<b>\n", "0", ["<a>", "<b>"]),
        (",0\n0,apple\n1,pear\n", "0", ["apple", "pear"]),
        (",token\n0,content\n1,pear\n", None, ["content", "pear"]),
        ("Tokens for v2\nOwner: Ann\nDo not edit\ntoken\n<a>\n<b>\n", None, ["<a>", "<b>"]),
        ("Project,Foo\nAuthor,Bar\nVersion,two\ntoken,note\n<a>,x\n", None, ["<a>"]),
        ("Tokens,\ntoken,note\n<a>,x\n", None, ["<a>"]),
        ("Tokens\ncontent,note\n<a>,x\n<b>,y\n", None, ["<a>", "<b>"]),
        ("apple\npear\nplum\ncontent\nfig\n", None, ["apple", "pear", "plum", "content", "fig"]),
        ("USER|\nBOT|\n", None, ["USER|", "BOT|"]),
        ("|a|\n|b|\n", None, ["|a|", "|b|"]),
        ("&amp;\n&lt;\n", "1", ["&amp;", "&lt;"]),
    ],
)
def test_the_header_is_told_from_a_title_an_index_and_the_data(text, column, expected):
    assert [token.content for token in read_list("a.csv", text, column)] == expected


@pytest.mark.parametrize("column", [None, "token"])
@pytest.mark.parametrize("rows", ["<a>,token\n<b>,word\n", "a,token\nb,word\nc,token\n"])
def test_a_cell_of_the_data_is_not_taken_for_the_header(rows, column):
    with pytest.raises(UnreadableError, match="The first full row is “name”, “kind”"):
        read_list("a.csv", f"name,kind\n{rows}", column)
