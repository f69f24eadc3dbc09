"""A list as it is really saved or copied gives the clean result, or a message that names the cause."""

import json

import pytest

from tests.support import entry, snapshot
from tokenizer_editor.core.errors import EditorError
from tokenizer_editor.core.formats.token_lists import read_list
from tokenizer_editor.core.notes import collecting_notes


@pytest.mark.parametrize(
    ("name", "text", "left_out"),
    [
        ("a.txt", "token\tcount\n<a>\t3\n<b>\t4\n", ""),
        ("a.csv", "sep=;\ntoken;count\n<a>;3\n<b>;4\n", ""),
        ("a.csv", "token,count\n<a>,3\n<b>,4\nTotal,7\n", "Total 7"),
        ("a.csv", "token\n<a>\n<b>\nTotal\n", "Total"),
        ("a.csv", "New tokens for May\ntoken,count\n<a>,3\n<b>,4\n", "New tokens for May"),
        ("a.txt", "```\n<a>\n<b>\n```\n", "fence"),
        ("a.md", 'Here they are:\n\n```json\n["<a>", "<b>"]\n```\n', "Here they are:"),
        ("a.md", "| token | note |\n|---|---|\n| `<a>` | x |\n| `<b>` | y |\n", ""),
        ("a.md", "| token |\n|---|\n| <a> |\n| <b> |\n\nSome closing words.\n", "Some closing words."),
        ("a.md", "# Tokens\n\n- `<a>` - the start\n  - **<b>**\n", "# Tokens"),
        ("a.md", '1. The list:\n   ```text title="x"\n   <a>\n   <b>\n   ```\n', "The list"),
        ("a.md", "|token|\n|:-:|\n|&lt;a&gt;|\n|\\<b\\>|\n", ""),
        ("a.txt", "- `<a>`\n- `<b>`\n", "bullet"),
    ],
)
def test_the_clean_list_is_read_and_the_rest_is_told(name, text, left_out):
    with collecting_notes() as notes:
        assert [token.content for token in read_list(name, text)] == ["<a>", "<b>"]
    assert left_out in " ".join(note.text for note in notes)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "alpha\nbeta\ntoken\ngamma\n", "may be the header"),
        ("a.csv", "token\nalpha\nbeta\nTotal\n", "may be the table's total"),
        ("a.tsv", 'token\tcount\n"<a>\t3\n<b>\t4\n', "quotes"),
        ("a.tsv", 'token\tcount\n"<a>\t3\n<b>\t4\n<c>"\t5\n', "joins the rows"),
        ("a.tsv", 'id\ttoken\n1\t"<a>\n2\t<b>"\n', "joins the rows"),
        ("a.csv", "alpha\nbeta\n\ntoken\ngamma\n", "may be the header"),
        ("a.csv", "token,count\na,4\nb,5\nTotal,9\nAverage,4.5\n", "may be the table's total"),
        ("a.txt", "word,count\nalpha,1\nbeta,2\n", "several columns"),
        ("a.md", "|token|\n|-|\n|<a>|\n\n## More\n\n|token|\n|-|\n|<b>|\n", "stands outside"),
        ("a.txt", "```\n<a>\n<b>\n", "do not pair up"),
    ],
)
def test_a_list_in_doubt_names_the_cause(name, text, cause):
    with pytest.raises(EditorError, match=cause):
        read_list(name, text)


def test_tokens_that_look_like_markdown_stay():
    tokens = ["<a>", "|---|", "|x", "||", "<b>"]
    assert [token.content for token in read_list("a.txt", "\n".join(tokens))] == tokens


def test_a_word_that_is_spelt_total_stays():
    assert [token.content for token in read_list("a.csv", "token,count\nsum,3\ntotal,4\n")] == ["sum", "total"]


@pytest.fixture
def cut_off(tmp_path):
    text = json.dumps({"added_tokens_decoder": {n: entry(f"<t{n}>", special=True) for n in range(4)}}, indent=2)
    (path := tmp_path / "page.txt").write_text(f"owner/model\nraw\n{text[: text.index('<t3>') + 9]}")
    return path


def test_a_cut_off_copy_gives_its_address_and_its_whole_tokens(cut_off, make, cli):
    assert "hf://owner/model" in cli("tokens", cut_off, status=None).err
    folder = make("chat")
    assert "cut off" in cli("add", folder, "--from", cut_off, "--in-place").err
    last = snapshot(folder).table.tokens[-3:]
    assert [(token.content, token.special) for token in last] == [(f"<t{n}>", True) for n in range(3)]
