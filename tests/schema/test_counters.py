"""Ranges with several counters: generated, folded, edited, and read from examples."""

import pytest

from tests.operations.test_edits import ids
from tests.support import snapshot
from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.core.schema.ranges import Range
from tokenizer_editor.core.schema.runs import examples_in, find_runs, range_like, series_from
from tokenizer_editor.core.schema.token import make_token


def test_the_first_counter_is_outermost():
    spec = Range.of("<|{kind}{c}_{n:03}|>", 0, 1, over={"kind": "text, audio", "c": "1..2"})
    assert spec.names() == [f"<|{kind}{c}_{n:03}|>" for kind in ("text", "audio") for c in (1, 2) for n in (0, 1)]
    assert list(map(spec.name, range(spec.size))) == spec.names()


@pytest.mark.parametrize(
    ("pattern", "over", "reason"),
    [
        ("<{m}{n}>", {"m": "1,11"}, "twice"),
        ("<{n}>", {"m": "0..3"}, "has no {m}"),
        ("<{m}_{n}>", {"m": ""}, "needs values"),
        ("<{m}_{n}>", {"m": "0..x7"}, "no span"),
        ("<{m}_{k}_{n}>", {"m": "0..9999", "k": "0..9999"}, "limit"),
        ("<{m:02}_{n}>", {"m": "a,b"}, "whole numbers"),
    ],
)
def test_a_refusal_says_why(pattern, over, reason):
    with pytest.raises(RefusedError, match=reason):
        Range.of(pattern, 0, 11, over=over).names()


@pytest.mark.parametrize(
    ("pattern", "over"),
    [
        ("<|s{m}_{n:03}|>", {"m": "0..11"}),
        ("<{kind}_{n}>", {"kind": "a..d"}),
        ("<|{kind}{c}_{n:03}|>", {"kind": "text,audio", "c": "0..2"}),
        ("<{m:02}-{n}>", {"m": "8..12"}),
    ],
)
def test_a_family_folds_into_one_range(pattern, over):
    names = Range.of(pattern, 0, 15, over=over).names()
    (run,) = find_runs([make_token(i, name, {}) for i, name in enumerate(names)])
    assert run.spec.names() == names


@pytest.mark.parametrize(
    ("pasted", "label"),
    [
        ("<loc0000>, <loc0001>, ... <loc1023>", "<loc0000..1023>"),
        ('["<a_0>", "<a_5>", "<a_20>"]', "<a_0..20>"),
        ("<|0.00|>\n<|0.02|>\n<|30.00|>\n", "<|0.00..30.00|>"),
        ("<a_0> <a_1> <b_0>", "<{a..b}_0..1>"),
        ("<|en|>, <|de|>, <|fr|>", "<|{en,de,fr}|>"),
        ("<|s0_000|> <|s0_001|> <|s7_255|>", "<|s{0..7}_000..255|>"),
    ],
)
def test_examples_give_the_pattern(pasted, label):
    spec = range_like(examples := examples_in(pasted))
    assert spec.label() == label and set(examples) <= set(spec.names())


def test_names_count_on_as_in_a_spreadsheet():
    assert series_from("<a08>", "<other>", 3) == ["<a08>", "<a09>", "<a10>"]
    assert series_from("<a10>", "<a8>", 3) == ["<a10>", "<a8>", "<a6>"]


def test_a_family_is_added_and_edited_as_one(make, cli, judges):
    words = [folder := make("chat"), "<|{kind}{c}_{n:03}|>", 0, 3, "--over", "kind=text,audio", "--over", "c=0..1"]
    cli("range", *words, "--in-place")
    before = ids(folder)
    assert len(snapshot(folder).table.runs[-1].tokens) == 16
    cli("edit-range", *words, "--new-over", "c=0..2", "--in-place")
    cli("edit-range", *words[:-1], "c=0..2", "--new-over", "kind=text,sound", "--in-place")
    assert ids(folder).items() > {name.replace("audio", "sound"): i for name, i in before.items()}.items()
    assert len(ids(folder)) == len(before) + 8
    judges.assert_agree(folder)


def test_a_name_in_braces_that_has_no_values_is_pointed_out(make, cli):
    assert "m=0..3" in cli("range", make("chat"), "<|s{m}_{n:03}|>", 0, 1, "--dry-run").err
