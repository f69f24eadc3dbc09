"""What passes a limit is refused before it is built, and what just fits is not."""

import json

import pytest

import tokenizer_editor
from tokenizer_editor.core import limits
from tokenizer_editor.core.errors import EditorError
from tokenizer_editor.storage import token_sources

LONG = "<" + "森" * 30 + "{n}>"
EDITS = {
    "range": lambda editor: editor.add_range(LONG, 1, 2000, special=True),
    "list": lambda editor: editor.add(*(LONG.format(n=n) for n in range(2000))),
    "edit-range": lambda editor: editor.edit_range("<a{n}>", 1, 3, new_pattern=LONG, new_last=2000),
}


def started(folder):
    (editor := tokenizer_editor.open(folder)).add_range("<a{n}>", 1, 3)
    return editor


@pytest.mark.parametrize(("kind", "edit"), [("codegen2-style", "range"), ("t5-style", "list"), ("bert", "edit-range")])
def test_tokens_are_refused_at_once_only_if_a_file_is_sure_to_be_too_large(kind, edit, make, tmp_path, monkeypatch):
    with started(folder := make(kind)) as editor:
        EDITS[edit](editor)
        editor.export(out := tmp_path / "out")
    largest = max(file.stat().st_size for file in out.iterdir())
    with started(folder) as editor:
        monkeypatch.setattr(limits, "FILE_BYTES", int(largest * 0.8))
        with pytest.raises(EditorError, match="would have at least"):
            EDITS[edit](editor)
        monkeypatch.setattr(limits, "FILE_BYTES", largest)
        EDITS[edit](editor)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ('{"op": "add", "tokens": ["<a>"]},' * 4 + "broken", "steps: there are too many; the limit is 3"),
        ('{"op": "add", "tokens": [' + '"<a>",' * 1001 + "broken", "too many tokens; the limit is 1,000"),
        (
            ",".join(json.dumps({"op": "range", "pattern": p, "first": 1, "last": 600}) for p in ("<a{n}>", "<b{n}>")),
            "^That would pass the limit of 1,000 added tokens",
        ),
    ],
    ids=["steps", "tokens", "ranges"],
)
def test_a_recipe_past_a_limit_is_refused_before_its_first_step(steps, cause, make, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RECIPE_STEPS", 3)
    monkeypatch.setattr(limits, "ADDED_TOKENS", 1000)
    (recipe := tmp_path / "recipe.json").write_text(f'{{"version": 2, "steps": [{steps}]}}')
    with tokenizer_editor.open(make("bert")) as editor, pytest.raises(EditorError, match=cause):
        editor.apply(recipe)


def test_a_long_list_is_refused_before_its_end_is_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ADDED_TOKENS", 3)
    monkeypatch.setattr(token_sources, "_START_BYTES", 30)
    (path := tmp_path / "a.txt").write_bytes(b"<a>\n" * 10 + b"\xff")
    with pytest.raises(EditorError, match="too many tokens"):
        token_sources.read_tokens(str(path))
