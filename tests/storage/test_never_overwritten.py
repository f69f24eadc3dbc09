"""Files that may be the only one of their kind: an id map, and a config that was copied from a web page."""

import pytest

from tests.storage.test_reading import page_copies
from tests.support import CONFIG, contents, read, snapshot, write
from tests.weights.rows import small_model


@pytest.mark.parametrize("command", ["remove", "apply"])
def test_an_id_map_has_each_surviving_id_and_is_never_replaced_by_another(command, cli, tmp_path):
    gone = snapshot(folder := small_model(tmp_path / "model")).id_of("<a>")

    def remove(token, *words, status=0):
        write(tmp_path, "r.json", {"version": 2, "steps": [{"op": "remove", "tokens": [token], "renumber": True}]})
        edit = [token, "--renumber"] if command == "remove" else ["--recipe", tmp_path / "r.json"]
        return cli(command, folder, *edit, "--weights", "--id-map", tmp_path / "ids.json", *words, status=status)

    ids = {str(index): index - (index > gone) for index in range(gone + 3) if index != gone}
    for place in ("--dry-run", "--in-place"):  # The same map again loses nothing.
        remove("<a>", place)
        assert read(tmp_path, "ids.json") == {"version": 1, "ids": ids}
    before = contents(folder)
    for token, place in [("<b>", "--in-place"), ("<a>" if command == "apply" else "<b>", "--dry-run")]:
        assert "holds another id map" in remove(token, place, status=1).err
    assert read(tmp_path, "ids.json")["ids"] == ids and contents(folder) == before


def test_a_repeated_trim_does_not_replace_its_map_with_the_identity(make, cli, tmp_path):
    (text := tmp_path / "text.txt").write_text("hello us\n")
    words = ["trim", make("bert"), "--text", text, "--id-map", tmp_path / "ids.json"]
    cli(*words, "--in-place")
    ids = read(tmp_path, "ids.json")["ids"]
    assert "holds another id map" in cli(*words, "--dry-run", status=1).err
    assert read(tmp_path, "ids.json")["ids"] == ids and any(int(old) != new for old, new in ids.items())


def test_fix_writes_a_map_too_but_over_no_other_file(make, cli, tmp_path):
    folder = make("bert")
    cli("fix", folder, "--dry-run", "--id-map", tmp_path / "ids.json")
    assert read(tmp_path, "ids.json")["ids"] == {str(index): index for index in range(snapshot(folder).size)}
    before = contents(folder)
    assert "is no id map" in cli("fix", folder, "--in-place", "--id-map", folder / CONFIG, status=2).err
    assert contents(folder) == before


def test_a_page_copy_keeps_its_header_and_its_export_has_no_error_left(make, cli, tmp_path):
    folder, page = make("t5-style"), tmp_path / "page.txt"
    page.write_bytes(copied := page_copies((folder / CONFIG).read_text().strip())["header"].encode())
    words = ["set", page, "model_max_length", 99]
    assert "copy of a web page" in cli(*words, "--in-place", status=1).err
    saved = cli(*words, "--out", tmp_path / "out", "--json").json
    assert page.read_bytes() == copied
    assert read(tmp_path / "out", CONFIG) == read(folder, CONFIG) | {"model_max_length": 99}
    assert [problem for problem in saved["problems"] if problem["severity"] == "error"] == []
