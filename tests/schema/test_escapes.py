import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.core.escapes import escape, unescape, visible
from tokenizer_editor.core.phrases import id_spans
from tokenizer_editor.core.schema.alignment import align, changed_spans
from tokenizer_editor.core.schema.vocabulary import is_reserved, piece_text


@given(st.text(st.one_of(st.characters(), st.sampled_from("\\␣ \n\tun0\ufeff\u00a0\u200b"))))
def test_the_edited_form_is_reversible_and_printable(token):
    assert unescape(escape(token)) == token
    assert escape(token).isprintable() and " " not in escape(token)


@pytest.mark.parametrize(
    ("token", "shown"),
    [
        (" " * 31, "␣×31"),
        (" " * 30, "␣×30"),
        ("a b", "a␣b"),
        ("\t\t", "⇥⇥"),
        ("\0", "\\u0000"),
        ("\ufeffa", "\\ufeffa"),
        ("␣", "\\u2423"),
        ("    4", "␣×4 4"),
    ],
)
def test_invisible_characters_are_shown(token, shown):
    assert visible(token) == shown


@pytest.mark.parametrize("text", ["\\", "\\x", "\\u12", "\\U00110000"])
def test_an_unknown_escape_is_refused(text):
    with pytest.raises(RefusedError, match="not an escape"):
        unescape(text)


def test_ids_are_summarised_as_spans():
    assert id_spans([12, 3, 10, 11]) == "3, 10–12"


def test_pieces_read_as_the_text_they_stand_for():
    assert [piece_text("ĠcafÃ©", True), piece_text("▁a", False), piece_text("<0x0A>", False)] == [
        " café",
        " a",
        "\n",
    ]


def test_spare_slots_are_recognised():
    spare = [
        "[unused7]",
        "<unused7>",
        "<|reserved_special_token_7|>",
        "[control_7]",
        "<dummy_7>",
        "<unk_7>",
        "<|reserved_200000|>",
    ]
    assert all(map(is_reserved, spare))
    assert not any(map(is_reserved, ["<unk>", "<extra_id_7>", "<mask_7>", "unused7"]))


@given(st.lists(st.integers(0, 3), max_size=12), st.lists(st.integers(0, 3), max_size=12))
def test_alignment_keeps_both_sides_whole_and_marks_only_real_differences(one, other):
    rows = align(one, other)
    assert [i for i, _, _ in rows if i is not None] == list(range(len(one)))
    assert [j for _, j, _ in rows if j is not None] == list(range(len(other)))
    assert all(differs or one[i] == other[j] for i, j, differs in rows)


def test_inserted_spaces_are_found():
    assert changed_spans("x{name}y", "x{ name} y") == [(2, 3), (8, 9)]


def test_one_changed_word_does_not_mark_those_after_it():
    result = "hello UNK world! type here to see"
    assert [result[a:b] for a, b in changed_spans("Hello, world! Type here to see", result)] == [
        "hello",
        " ",
        "UNK",
        "type",
    ]
