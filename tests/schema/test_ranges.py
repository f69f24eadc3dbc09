import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.core.schema.ranges import Range
from tokenizer_editor.core.schema.runs import find_runs
from tokenizer_editor.core.schema.token import make_token
from tokenizer_editor.operations.presets import presets


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (("<a{n}>", 1, 3), ["<a1>", "<a2>", "<a3>"]),
        (("<a{n}>", 3, 1), ["<a3>", "<a2>", "<a1>"]),
        (("<a{n}>", 5, 0, -2), ["<a5>", "<a3>", "<a1>"]),
        (("{n:04}", 9, 10), ["0009", "0010"]),
        (("<0x{n:02X}>", 10, 11), ["<0x0A>", "<0x0B>"]),
        (("{n}", 0, 1, "0.5"), ["0.0", "0.5", "1.0"]),
        (("{x}{n}{{n}}%s", 1, 1), ["{x}1{1}%s"]),
        (("\t", 3, 2, 1, True), ["\t\t\t", "\t\t"]),
    ],
)
def test_names(arguments, names):
    assert Range.of(*arguments).names() == names


def test_decimal_steps_are_exact():
    assert Range.of("<|{n:.2f}|>", 0, 30, "0.02").names() == [f"<|{i // 50}.{i % 50 * 2:02}|>" for i in range(1501)]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("<a>", 1, 2), "needs {n}"),
        (("{n.__class__}", 1, 2), "needs {n}"),
        (("{n:>999999999}", 1, 2), "not a format"),
        (("{n}", 1, 2, 0), "never gets"),
        (("{n}", 1, 2, -1), "never gets"),
        (("{n}", "1e9", 2), "must be a number"),
        (("{n}", "nan", 2), "must be a number"),
        (("{n}", 0, 10**11), "the limit is 1,000,000"),
        ((" ", 1, 10_001, 1, True), "10,000 characters"),
        ((" ", 0, 2, 1, True), "whole numbers"),
        (("{n:.0f}", 0, 1, "0.1"), "twice"),
        (("{n:d}", 0, 1, "0.5"), "whole numbers"),
    ],
)
def test_refusals(arguments, reason):
    with pytest.raises(RefusedError) as refusal:
        Range.of(*arguments).names()
    assert reason in str(refusal.value)


def table(names):
    return [make_token(index, name, {}) for index, name in enumerate(names)]


@pytest.mark.parametrize("preset", presets(), ids=lambda preset: preset.title)
def test_every_preset_is_recognised_as_one_range(preset):
    (run,) = find_runs(table(preset.spec.names()))
    assert run.spec.names() == preset.spec.names()


@given(st.lists(st.text("a01.<> {n}", min_size=1, max_size=4), max_size=12, unique=True))
def test_runs_cover_the_table_and_regenerate_their_names(names):
    runs = list(find_runs(table(names)))
    assert [name for run in runs for name in (run.spec.names() if run.spec else [run.tokens[0].content])] == names


def test_a_gap_or_another_flag_ends_a_range():
    tokens = [make_token(i + (i > 5), f"<t{i}>", {"special": i > 2}) for i in range(9)]
    assert [run.label() for run in find_runs(tokens)] == ["<t0..2>", "<t3..5>", "<t6..8>"]
