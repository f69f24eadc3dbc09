"""An edit is declared once: its command, its Python method and its recipe step follow from the operation."""

import inspect
import json
from typing import Annotated

import pytest

import tokenizer_editor
from tests.support import snapshot
from tokenizer_editor.app.methods import method_for
from tokenizer_editor.operations.base import OPERATIONS, TokensOperation
from tokenizer_editor.operations.fields import Option
from tokenizer_editor.operations.flags import ChangeFlags

# What a program may pass by position, as the released manuals show it.
BY_POSITION = {
    "add": "*tokens",
    "add_range": "pattern first last",
    "add_words": "*words",
    "attach_vocabulary": "path",
    "edit_range": "pattern first last",
    "extend": "text entries",
    "fix": "rules",
    "remove": "*tokens",
    "remove_entries": "*entries",
    "rename": "old new",
    "replace": "old new *tokens",
    "set": "key value",
    "set_flags": "*tokens",
    "set_listed": "*tokens",
    "set_role": "role token",
    "set_template": "text name",
    "stop": "*tokens",
    "trim": "text",
    "use_starter": "format name",
}


@pytest.fixture
def swallow(monkeypatch):
    class Swallow(TokensOperation):
        """Make tokens swallow the whitespace before them."""

        op = "swallow"

        both: Annotated[bool, Option("and after them")] = False

        def edit(self, snapshot):
            return ChangeFlags(tokens=self.tokens, lstrip=True, rstrip=self.both).edit(snapshot)

    monkeypatch.setattr(tokenizer_editor.Editor, "swallow", method_for(Swallow), raising=False)
    yield
    del OPERATIONS["swallow"]


def test_a_new_operation_is_a_command_a_method_and_a_step(swallow, make, cli, tmp_path):
    folders, recipe = [make("bert") for _ in range(3)], tmp_path / "recipe.json"
    assert "swallow the whitespace" in cli("--help").out and "and after them" in cli("swallow", "--help").out
    cli("swallow", folders[0], "[MASK]", "--both", "--in-place", "--record", recipe)
    assert json.loads(recipe.read_text())["steps"] == [{"op": "swallow", "tokens": ["[MASK]"], "both": True}]
    cli("apply", folders[1], "--recipe", recipe, "--in-place")
    with tokenizer_editor.open(folders[2]) as editor:
        editor.swallow("[MASK]", both=True)
        editor.save()
    masks = [snapshot(folder).table.by_content["[MASK]"] for folder in folders]
    assert [(mask.lstrip, mask.rstrip) for mask in masks] == [(True, True)] * 3


@pytest.mark.parametrize("method", BY_POSITION)
def test_a_generated_method_takes_its_arguments_in_the_released_order(method):
    _, *parameters = inspect.signature(getattr(tokenizer_editor.Editor, method)).parameters.values()
    names = [
        "*" * (each.kind is each.VAR_POSITIONAL) + each.name for each in parameters if each.kind < each.KEYWORD_ONLY
    ]
    assert " ".join(names) == BY_POSITION[method]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"op": "stop", "tokens": []}, "give at least one token"),
        ({"op": "add-words", "words": []}, "give at least one word"),
        ({"op": "remove-entries", "entries": []}, "give at least one entry"),
        ({"op": "role", "role": "pad"}, "give either a token or unset"),
        ({"op": "template", "text": "a", "unset": True}, "give either a text or unset"),
        ({"op": "set", "key": "note"}, "give either a value or unset"),
    ],
)
def test_the_marks_on_the_fields_say_when_a_step_is_incomplete(step, cause, cli, tmp_path):
    (recipe := tmp_path / "recipe.json").write_text(json.dumps({"version": 2, "steps": [step]}))
    assert cause in cli("apply", "sample:t5-style", "--recipe", recipe, "--dry-run", status=2).err
