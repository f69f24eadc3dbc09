"""The fuzzer's checks, on seeded text. Add whatever a fuzz run finds as an example."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.fuzz.targets import TARGETS

PARTS = [
    "{",
    "}",
    "[",
    "]",
    '"',
    ":",
    ",",
    "\n",
    "\\",
    "u",
    "0",
    "9",
    "-",
    ".",
    "{n}",
    "{n:02}",
    "␣",
    "é",
    '"pad_token"',
]


@pytest.mark.parametrize("name", TARGETS)
@given(st.lists(st.sampled_from(PARTS), max_size=20).map("".join))
@example('{"a": [1, {"b": 1e400}], "pad_token": {"content": "é"}}')
@example("<a{n:04.2f}>\n10\n0.5\n-0.5")
def test_a_target_holds(name, text):
    TARGETS[name](text)
