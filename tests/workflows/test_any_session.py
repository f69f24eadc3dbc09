"""Typing, edits, undo, fixes and saves in a random order, with no waiting between them."""

import itertools
import random
import time

import pytest
from PySide6.QtWidgets import QApplication, QLineEdit

from tests.support import CONFIG, contents, snapshot, update
from tokenizer_editor.app.document import Document
from tokenizer_editor.core.escapes import visible
from tokenizer_editor.gui.widgets import progress
from tokenizer_editor.gui.widgets.messages import Message


class Session:
    """Each public method is something that the user may do next."""

    def __init__(self, user, folder, chance):
        self.user, self.folder, self.chance = user, folder, chance
        self.workspace, self.numbers = user.workspace, itertools.count(1)
        # For each field, what was typed into it last and has not been undone since.
        self.typed = {}

    def type_template(self):
        self.user.tab("Chat template")
        self.user.paste_into(
            self.workspace.chat.template.editor, text := f"{{{{ messages }}}} take {next(self.numbers)}"
        )
        self.typed["template"] = lambda state: state.templates["default"] == text

    def type_setting(self):
        self.user.tab("Settings")
        number = 100 + next(self.numbers)
        self.user.fill(self.user.setting("model_max_length"), f"{number}{self.chance.choice(ENDINGS)}")
        self.typed["length"] = lambda state: state.settings["model_max_length"] == number

    def type_role(self):
        name = f"<mask_{next(self.numbers)}>"
        self._pick("pad", name)
        self.typed["pad"] = lambda state: state.roles["pad_token"] == name

    def type_listed(self):
        self._pick("listed", name := f"<mask_{next(self.numbers)}>")
        self.typed["listed"] = lambda state: name in state.listed

    def _pick(self, role, name):
        self.user.wait(lambda: self.workspace.document.queue.is_idle)  # A new row would close the cell.
        self.user.type_special(role, name + self.chance.choice(ENDINGS))

    def type_name(self):
        self.user.tab("Added tokens")
        self.user.click_cell(self.workspace.tokens.table, self.chance.randrange(1, 30), 1, double=True)
        if isinstance(self.user.focus(), QLineEdit):  # The table may have been given new rows between the clicks.
            self.user.press("Ctrl+A")
            self.user.type(name := f"<name{next(self.numbers)}>")
            self.user.press(*self.chance.choice([[], ["Return"]]))
            self.typed["name"] = lambda state: state.id_of(name) is not None

    def click_flag(self):
        self.user.tab("Added tokens")
        self.user.click_cell(self.workspace.tokens.table, self.chance.randrange(31, 39), self.chance.choice([4, 6]))

    def undo_or_redo(self):
        if (action := self.user.action(self.chance.choice(["Undo", "Undo", "Redo"]))).isEnabled():
            action.trigger()
            self.typed.clear()

    def fix(self):
        self.user.menu("Apply safe fixes")

    def save(self):
        self.user.press("Ctrl+S")

    def look(self):
        """Wait, and compare the disk with what the window calls saved."""
        self.user.wait(lambda: self.workspace.document.queue.is_idle)
        assert QApplication.activeModalWidget() is None
        assert contents(self.folder) == self.workspace.document.saved.contents()
        assert self.user.sees_unsaved_mark or contents(self.folder) == self.workspace.document.snapshot.contents()

    def save_and_look(self):
        self.save()
        self.look()
        on_disk, workspace = snapshot(self.folder), self.workspace
        said = [message.text() for message in workspace.findChildren(Message) if message.text()]
        assert not self.user.sees_unsaved_mark and workspace.banner.text().startswith("Saved"), said
        assert [field for field, holds in self.typed.items() if not holds(on_disk)] == []
        assert self.user.token_ids() == {visible(token.content): token.id for token in on_disk.table.tokens}
        for title, shown, saved in (
            ("Chat template", workspace.chat.template.editor.text, on_disk.templates["default"]),
            (
                "Settings",
                lambda: self.user.setting("model_max_length").text(),
                str(on_disk.settings["model_max_length"]),
            ),
            ("Special tokens", lambda: self.user.special("pad"), on_disk.roles.get("pad_token", "not set")),
        ):
            self.user.tab(title)
            assert shown() == saved


ENDINGS = ["", "", "\n"]
MOVES = [name for name in vars(Session) if not name.startswith("_")]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.sampled(3)
def test_the_disk_is_what_the_window_calls_saved(seed, user, make, judges, monkeypatch):
    update(folder := make("chat"), CONFIG, clean_up_tokenization_spaces=True)
    chance, delays, apply = random.Random(seed), random.Random(seed), Document.apply
    # Some edits are slow, and no progress dialog keeps the user from going on.
    monkeypatch.setattr(Document, "apply", lambda *given: time.sleep(delays.choice([0, 0, 0.05])) or apply(*given))
    monkeypatch.setattr(progress, "PROGRESS_AFTER_MS", 10**9)
    user.open(folder)
    session = Session(user, folder, chance)
    with user.hurrying():
        for move in [*chance.choices(MOVES, k=40), "save_and_look"]:
            print(move)
            getattr(session, move)()
    judges.assert_agree(folder)
