"""What release 495b20d stored opens in the window."""

import pytest

from tests.support import contents, snapshot
from tokenizer_editor.gui.widgets import theme
from tokenizer_editor.storage import backups
from tokenizer_editor.storage.source import Source


@pytest.fixture
def returning(released, user):
    """A user whose window starts with those files in place."""
    return user


def test_preferences(returning):
    assert theme.colours() is theme.DARK and returning.column(returning.window.start_page.recent, 0) == ["saved"]
    returning.click_cell(returning.window.start_page.recent, 0, 0)
    sizes = returning.workspace.preview.splitter.sizes()
    assert returning.workspace.tokens.grouped.isChecked() and sizes[0] > 2 * sizes[1]


def test_a_recovery_file(returning):
    with returning.answering("Restore"):
        returning.window.opening.start(None)
    with returning.answering("Close"):
        returning.press("Ctrl+S")
    assert snapshot("saved").table.tokens[-1].content == "<unsaved>"


def test_a_previous_version(returning, released):
    returning.open("saved")
    # Its name follows from where the folder is, which is elsewhere for each run.
    backups.PREVIOUS.path_for(Source("saved", "")).rename(
        backups.PREVIOUS.path_for(returning.workspace.document.source)
    )
    returning.menu("Restore previous version")
    returning.press("Ctrl+S")
    assert contents(released / "saved") == contents(released / "half-saved" / ".tokenizer-editor-save" / "old")


def test_a_recovery_file_beside_a_file_that_its_release_did_not_read(returning, released):
    (released / "saved" / "sentence_bert_config.json").write_text('{"max_seq_length": 32}')
    test_a_recovery_file(returning)
