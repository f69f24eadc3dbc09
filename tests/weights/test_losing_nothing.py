"""With the model too, a save is all or nothing."""

import itertools
import mmap
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from safetensors import safe_open

from tests.storage.test_saving import HOW, export, interrupt, posix, save
from tests.support import contents, snapshot, write
from tests.weight_files import BIAS, EMBEDDING, SHARDS, SINGLE, load, random_tensors, store, store_sharded
from tests.weights.half_saved import lay_out, states_during, streaming
from tokenizer_editor.app.document import Document
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.core.cancel import Cancel
from tokenizer_editor.core.errors import CancelledError, ChangedOnDiskError, RefusedError, UnreadableError
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.weights.row_plan import RowOptions
from tokenizer_editor.operations.adding import AddTokens
from tokenizer_editor.storage import transaction


@pytest.fixture
def edited(make, pool):
    store_sharded(folder := make("model"), load(folder))
    document = Document(open_address(str(folder)))
    document.apply(AddTokens(tokens=["<new>"]), Context(pool))
    return folder, document


@pytest.fixture
def change(edited, pool, tmp_path):
    """A folder, the small files of its new version, and those that are streamed."""
    folder, document = edited
    document.export(tmp_path / "new", Context(pool), model=RowOptions())
    old, small = contents(folder), snapshot(tmp_path / "new").contents()
    return (
        folder,
        small,
        {n: data for n, data in contents(tmp_path / "new").items() if n not in small and data != old[n]},
    )


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("how", HOW)
@pytest.mark.sampled(3)
def test_interrupted_at_any_step_weights_and_configs_are_all_old_or_all_new(how, change, tmp_path):
    original, small, large = change
    old, outcomes = contents(original), set()
    for number in itertools.count():
        folder = Path(shutil.copytree(original, tmp_path / f"try-{number}"))
        job = partial(save, open_address(str(folder)).source, small, streaming(large))
        reached, failed = interrupt(how, number, job)
        open_address(str(folder))
        assert contents(folder) in (old, old | small | large)
        assert not (how == "fail once" and failed) or contents(folder) == old
        outcomes.add(contents(folder) == old)
        shutil.rmtree(folder)
        if not reached:
            break
    assert number > 60 and outcomes == {True, False}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("how", HOW)
def test_an_interrupted_export_into_the_current_folder_is_whole_or_empty(how, change, tmp_path, monkeypatch):
    small, large = {"config.json": b"{}"}, change[2]
    for number in itertools.count():
        (target := tmp_path / f"out-{number}").mkdir()
        monkeypatch.chdir(target)
        reached, _ = interrupt(how, number, partial(export, target, small, streaming(large)))
        with transaction.locked_and_whole(target):
            assert contents(target) in ({}, small | large)
        if not reached:
            break
    assert contents(target) == small | large


def test_recovery_never_overwrites_weights_that_came_after_the_kill(change):
    folder, small, large = change
    states = states_during(partial(save, open_address(str(folder)).source, small, streaming(large)), folder)
    lay_out(next(state for state in states if f"{transaction.WORK}/forward.json" in state), folder)
    store(folder, random_tensors({EMBEDDING: (9, 9)}), SHARDS[0])
    theirs = (folder / SHARDS[0]).read_bytes()
    with pytest.raises(UnreadableError, match="has changed since"):
        open_address(str(folder))
    assert (folder / SHARDS[0]).read_bytes() == theirs


@pytest.mark.parametrize("name", ["../outside", ".git/config", "/outside"])
def test_a_journal_cannot_move_files_out_of_the_model(name, make):
    (work := (folder := make("model")) / transaction.WORK).mkdir()
    write(work, "forward.json", {"version": 2, "files": {}, "moved": {name: {"old": None, "new": None}}})
    with pytest.raises(UnreadableError, match="not valid"):
        open_address(str(folder))


@pytest.mark.parametrize("in_place", [True, False])
def test_cancel_at_any_report_of_progress_leaves_nothing(in_place, edited, pool, tmp_path):
    folder, document = edited
    before, state, amounts = contents(tmp_path), document.state, []
    write_it = document.save if in_place else partial(document.export, tmp_path / "out")
    for number in itertools.count():
        cancel, reports = Cancel(), itertools.count()

        def progress(message, amount=None, cancel=cancel, reports=reports, number=number):
            amounts.append(amount)
            if next(reports) == number:
                cancel.set()

        try:
            write_it(Context(pool, None, progress, cancel), model=RowOptions())
            break
        except CancelledError:
            assert contents(tmp_path) == before and document.state is state and not list(tmp_path.glob(".*"))
    last = [amount for amount in amounts if amount][-1]
    assert number > 2 and last.done == last.total
    assert len(load(folder if in_place else tmp_path / "out")[BIAS]) == state.snapshot.size


def test_free_space_is_checked_before_anything_is_written(edited, pool, tmp_path, monkeypatch):
    _, document = edited
    before, usage = contents(tmp_path), shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=20_000))
    for write_it in (document.save, partial(document.export, tmp_path / "out")):
        with pytest.raises(RefusedError, match=r"needs \d.* kB in .*, where only 20\.0 kB are free"):
            write_it(Context(pool), model=RowOptions())
    assert contents(tmp_path) == before


@posix
def test_a_disk_that_fills_up_in_the_middle_of_a_table_changes_nothing(make, pool):
    import resource

    folder = make("model")
    store(folder, random_tensors({EMBEDDING: (snapshot(folder).size, 1024)}))
    before, document = contents(folder), Document(open_address(str(folder)))
    document.apply(AddTokens(tokens=["<new>"]), Context(pool))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(RefusedError, match=r"could not be written: File too large\. Nothing was changed"):
            document.save(Context(pool), RowOptions("mean"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(folder) == before


def test_a_kept_row_that_differs_on_disk_stops_the_commit(make, pool, monkeypatch):
    folder, sync = make("model"), os.fsync
    before, document = contents(folder), Document(open_address(str(folder)))
    document.apply(AddTokens(tokens=["<new>"]), Context(pool))
    row, staged = load(folder)[EMBEDDING][5].tobytes(), folder / transaction.WORK / "new" / SINGLE

    def sync_to_a_faulty_disk(descriptor):
        sync(descriptor)
        if staged.exists():
            staged.write_bytes(staged.read_bytes().replace(row, row[::-1]))

    monkeypatch.setattr(os, "fsync", sync_to_a_faulty_disk)
    with pytest.raises(RefusedError, match=f"the kept rows of “{EMBEDDING}” differ"):
        document.save(Context(pool), RowOptions())
    assert contents(folder) == before


def test_weights_that_change_during_the_copy_are_not_overwritten(edited, pool):
    folder, document = edited
    theirs = {name: tensor + 1 for name, tensor in load(folder).items()}

    def progress(message, amount=None):
        if message.startswith("Waiting"):
            store_sharded(folder, theirs)

    with pytest.raises(ChangedOnDiskError, match=SHARDS[0]):
        document.save(Context(pool, None, progress), RowOptions())
    assert load(folder)[BIAS].tolist() == theirs[BIAS].tolist()
    document.save(Context(pool), RowOptions())
    assert load(folder)[BIAS][:-1].tolist() == theirs[BIAS].tolist()


@posix
def test_linked_weights_are_exported_and_never_written_through(make, cli, tmp_path):
    blob = ((folder := make("model")) / SINGLE).rename(tmp_path / "blob")
    (folder / SINGLE).symlink_to(blob)
    stored = blob.read_bytes()
    assert "is a link" in cli("add", folder, "<new>", "--weights", "--in-place", status=1).err
    cli("add", folder, "<new>", "--weights", "--out", tmp_path / "out")
    assert blob.read_bytes() == stored and not (tmp_path / "out" / SINGLE).is_symlink()


@posix
def test_a_terminal_shows_a_bar_and_ctrl_c_leaves_the_folder_as_it_was(make):
    import pty
    import termios

    before, (ours, theirs) = contents(folder := make("model")), pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    command = [sys.executable, "-m", "tokenizer_editor", "add", str(folder), "<new>", "--weights", "--in-place"]
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=theirs, preexec_fn=restore) as process, open(ours, "rb", 0) as screen:  # noqa: PTH123
        os.close(theirs)
        shown = b""
        while b"%|" not in shown:
            shown += screen.read(1000)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert b"Writing the model" in shown and contents(folder) == before


@contextmanager
def mapped(path):
    with path.open("rb") as stream:
        view = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    with view:
        yield


@pytest.mark.parametrize("hold", [partial(Path.open, mode="rb"), mapped], ids=["open", "mapped"])
def test_weights_that_another_program_has_open_are_replaced_or_on_windows_refused_by_name(hold, make, cli, tmp_path):
    before, rows = contents(folder := make("model")), len(load(folder)[BIAS])
    add = partial(cli, "add", folder, "<new>", "--weights")
    with hold(folder / SINGLE):
        add("--out", tmp_path / "out")
        if sys.platform == "win32":
            assert f"Another program has {SINGLE} open" in add("--in-place", status=1).err
            assert contents(folder) == before
        else:
            add("--in-place")
    add("--in-place")
    assert len(load(folder)[BIAS]) == rows + 1 and contents(folder) == contents(tmp_path / "out")


def test_a_model_that_is_loaded_keeps_its_old_weights_through_two_saves(make, cli):
    names, old = set(contents(folder := make("model"))), load(folder)[BIAS].tolist()
    with safe_open(folder / SINGLE, "numpy") as loaded:
        for token in ("<one>", "<two>"):
            cli("add", folder, token, "--weights", "--in-place")
        assert loaded.get_tensor(BIAS).tolist() == old
    open_address(str(folder))
    assert len(load(folder)[BIAS]) == len(old) + 2 and set(contents(folder)) == names


KILLED_AT_A_RENAME = """
import itertools, os, pathlib, sys
from tokenizer_editor.storage import transaction
folder, renames = pathlib.Path(sys.argv[1]), itertools.count()
sys.addaudithook(lambda event, _: event == "os.rename" and next(renames) == int(sys.argv[2]) and os._exit(9))
weights = transaction.Streamed(["weights"], 1, lambda new: transaction.write_durably(new / "weights", b"new"))
with transaction.locked(folder):
    transaction.replace_files(folder, {"config.json": b"new"}, weights, lambda *_: None)
"""


def test_a_process_that_is_killed_at_any_rename_leaves_all_old_or_all_new(tmp_path):
    """It needs no fork, so it also runs on Windows."""
    outcomes = []
    for number in itertools.count():
        (folder := tmp_path / str(number)).mkdir()
        for name in ("weights", "config.json"):
            (folder / name).write_bytes(b"old")
        status = subprocess.run([sys.executable, "-c", KILLED_AT_A_RENAME, folder, str(number)]).returncode
        with transaction.locked_and_whole(folder):
            outcomes.append(contents(folder))
        if status != 9:
            break
    old, new = (dict.fromkeys(("weights", "config.json"), data) for data in (b"old", b"new"))
    assert status == 0 and outcomes == [old, *[new] * 6]
