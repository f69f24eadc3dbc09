import subprocess
import sys

import pytest

import tokenizer_editor
from tests.support import contents


def test_open_edit_check_encode_export(make, judges, tmp_path):
    before = contents(folder := make("bert"))
    with tokenizer_editor.open(folder) as editor:
        editor.add("<a>", "<b>", special=True)
        editor.add_range("[E{n}]", 1, 2, into="[unused{n}]", normalized=False)
        editor.rename("<a>", "<c>")
        editor.remove("<b>")
        editor.set_flags("<c>", lstrip=True)
        editor.set_role("bos", "<c>")
        editor.set("truncation", {"max_length": 9})
        with pytest.raises(tokenizer_editor.RefusedError):
            editor.add("x", specail=True)
        assert editor.encode("[E2]").ids == [2, 6, 3] and editor.roles["bos"] == "<c>"
        assert editor.encode("[E2]").offsets == [[0, 0], [0, 4], [0, 0]]
        assert [(p.rule, p.inherited) for p in editor.check() if p.severity != "note"] == [("stored-truncation", False)]
        assert [problem.rule for problem in editor.fix(["stored-truncation"])] == ["stored-truncation"]
        editor.undo()
        assert editor.get("truncation")["max_length"] == 9
        editor.redo()
        assert len(editor.diff()["renamed"]) == 2
        assert "to train" in editor.export(tmp_path / "out")[-1]
        assert contents(folder) == before
        editor.save()
    assert contents(folder) == contents(tmp_path / "out")
    judges.assert_agree(folder)


def test_it_imports_no_qt_and_offers_what_it_lists():
    script = (
        "import sys; from tokenizer_editor import *; "
        "open('sample:t5-style').tokens[0].id; assert 'PySide6' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
