import pytest

from tests.real.folders import download
from tests.support import contents, snapshot


@pytest.mark.parametrize("source", ["sample", pytest.param("google-t5/t5-small", marks=pytest.mark.hub)])
def test_generate_sentinels_watch_the_preview_pick_a_pad_token_and_export(source, user, make, judges, tmp_path):
    folder = make("t5-style") if source == "sample" else download(source, tmp_path / "t5-small")
    untouched, size = contents(folder), snapshot(folder).size
    with user.answering(folder):
        user.click(user.window.start_page.buttons[0])
    user.settle()
    assert user.window.windowTitle().startswith(f"{folder.name} —")
    old_ids = user.token_ids()

    user.fill(user.workspace.preview.text, "<extra_id_120>")
    assert len(user.pieces()) > 4 and user.workspace.preview.loader.text().startswith("transformers 5")

    user.tool("Generate range")
    dialog = user.dialog()
    user.type("<extra_id_{n}>\t98\t149")
    user.wait(lambda: len(user.column(dialog.table, 2)) == 52)
    assert user.column(dialog.table, 3)[1:3] == ["skipped: already added", "new"]
    assert f"will need {size + 50:,}" in dialog.summary.text() and not user.sees_unsaved_mark
    user.click(dialog.ok)
    assert user.pieces() == ["<extra_id_120>", "</s>"] and user.column(user.workspace.preview.pieces, 1) == [
        str(size + 20),
        "1",
    ]
    assert user.window.windowTitle().startswith(f"{folder.name}* —")
    shown = user.token_ids()

    user.type_special("pad", "id_149")
    user.press("Down", "Return")
    assert (user.special("pad"), user.special("pad", "id")) == ("<extra_id_149>", str(size + 49))

    def read_advice(summary):
        assert f"model.resize_token_embeddings({size + 50})" in summary.details.toPlainText()
        user.click(summary.ok)

    with user.answering(tmp_path / "out", read_advice):
        user.tool("Export")
    assert contents(folder) == untouched and "*" not in user.window.windowTitle()
    assert shown.items() > old_ids.items()
    for report in judges.load(tmp_path / "out", ["<extra_id_120>"]).values():
        assert {name: row[0] for name, row in report["added"].items()} == shown
        assert (
            report["ids"] == [[size + 20, 1]]
            and report.get("roles", {"pad_token": "<extra_id_149>"})["pad_token"] == "<extra_id_149>"
        )
