"""A save is all or nothing, whichever file operation fails or is the process's last."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import CONFIG, TOKENIZER, contents, snapshot, update, write
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.core.errors import ChangedOnDiskError, EditorError, RefusedError, UnreadableError
from tokenizer_editor.core.schema.id_map import IdMap
from tokenizer_editor.operations.chat_templates import set_template
from tokenizer_editor.operations.renaming import rename
from tokenizer_editor.storage import backups, in_place, locking, transaction
from tokenizer_editor.storage.exporting import write_new_folder
from tokenizer_editor.storage.in_place import write_in_place
from tokenizer_editor.storage.reading import pasted_source

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, links or modes")
_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.chown"}
_on_operation = threading.local()


def _audit(event, _arguments):
    if event in _EVENTS and (hook := getattr(_on_operation, "hook", None)):
        hook()


sys.addaudithook(_audit)


@contextmanager
def at_operation(number, action, and_later=False):
    """Call `action` just before a file operation. Yields a list that tells whether it came to that."""
    counter, reached, real_fsync = itertools.count(), [], os.fsync

    def hook():
        if (seen := next(counter)) == number or (and_later and seen > number):
            reached.append(seen)
            action()

    _on_operation.hook, os.fsync = hook, lambda descriptor: (hook(), real_fsync(descriptor))
    try:
        yield reached
    finally:
        _on_operation.hook, os.fsync = None, real_fsync


def disk_full():
    raise OSError(errno.ENOSPC, "No space left on device")


def interrupt(how, number, job):
    """Returns whether the job got as far as that operation, and whether it reported failure."""
    if how != "kill":
        with at_operation(number, disk_full, and_later=how == "fail from then on") as reached:
            try:
                job()
            except EditorError:
                return True, True
        return bool(reached), False
    if (child := os.fork()) == 0:
        try:
            signal.alarm(300)  # pytest's watchdog does not follow a fork.
            with at_operation(number, lambda: os._exit(9)):
                job()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 9, False


def save(source, files, streamed=transaction.NOTHING_STREAMED):
    return write_in_place(source, files, lambda: backups.RowNotes(IdMap()), streamed)


def export(target, files, streamed=transaction.NOTHING_STREAMED):
    write_new_folder(target, files, pasted_source("Pasted").restrict, streamed)


@pytest.fixture
def change(make):
    """A folder, and new contents that change, add and delete files."""
    folder = make("chat")
    new = set_template(rename(snapshot(folder), {"<|endoftext|>": "<|end|>"}), "new").contents()
    del new["added_tokens.json"]
    return folder, new | {"chat_template.jinja": b"new"}


HOW = ["fail once", "fail from then on", pytest.param("kill", marks=posix)]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("how", HOW)
@pytest.mark.sampled(3)
def test_an_interrupted_save_leaves_the_folder_all_old_or_all_new(how, change, tmp_path):
    original, new = change
    old, outcomes = contents(original), set()
    for number in itertools.count():
        folder = Path(shutil.copytree(original, tmp_path / f"try-{number}"))
        source = open_address(str(folder)).source
        reached, failed = interrupt(how, number, lambda source=source: save(source, new))
        if how == "fail once":
            assert {name: data for name, data in contents(folder).items() if transaction.WORK not in name} == (
                old if failed else new
            )
        open_address(str(folder))
        assert contents(folder) in (old, new)
        outcomes.add(contents(folder) == new)
        if not reached:
            break
    assert number > 40 and outcomes == {True, False}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("how", HOW)
def test_an_interrupted_export_appears_whole_or_not_at_all(how, change, tmp_path):
    _, new = change
    for number in itertools.count():
        target = tmp_path / f"out-{number}"
        reached, _ = interrupt(how, number, lambda target=target: export(target, new))
        assert not target.exists() or contents(target) == new
        if not reached:
            break
    assert number > 15 and contents(target) == new


@posix
def test_permissions_and_unrelated_files_stay(make, cli):
    folder = make("t5-style")
    (folder / "model.safetensors").write_bytes(b"weights")
    (folder / CONFIG).chmod(0o640)
    untouched = {name: (folder / name).stat() for name in ("model.safetensors", "config.json")}
    before = set(contents(folder))
    cli("add", folder, "<new>", "--in-place")
    assert (folder / CONFIG).stat().st_mode & 0o777 == 0o640 and set(contents(folder)) == before
    assert all(
        (folder / n).stat().st_ino == s.st_ino and (folder / n).stat().st_mtime_ns == s.st_mtime_ns
        for n, s in untouched.items()
    )


def test_the_previous_version_is_kept(change):
    folder, new = change
    old = contents(folder)
    source, _ = save(open_address(str(folder)).source, new)
    assert backups.read_bundle(backups.PREVIOUS.path_for(source)).over(new) == old


def test_a_version_1_bundle_opens(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(
            "manifest.json",
            '{"version": 1, "address": "/m", "name": "m", "digests": {"vocab.txt": "0"}, "deleted": ["vocab.txt"]}',
        )
        archive.writestr("files/tokenizer.json", "{}")
    assert backups.read_bundle(tmp_path / "a.zip").over({"vocab.txt": b""}) == {TOKENIZER: b"{}"}


def test_files_changed_on_disk_are_never_overwritten(change):
    folder, new = change
    source = open_address(str(folder)).source
    update(folder, "config.json", someone="else")
    theirs = contents(folder)
    with pytest.raises(ChangedOnDiskError, match=r"config\.json"):
        save(source, new)
    assert contents(folder) == theirs


def test_two_editors_cannot_interleave(change):
    folder, new = change
    source, versions, saved = (
        open_address(str(folder)).source,
        [{n: d + b" " * i for n, d in new.items()} for i in range(4)],
        [],
    )

    def try_to_save(version):
        try:
            save(source, version)
            saved.append(version)
        except ChangedOnDiskError:
            pass

    threads = [threading.Thread(target=try_to_save, args=(version,)) for version in versions]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert saved == [contents(folder)]


def test_no_file_is_tried_for_being_open_while_another_editor_has_the_folder(change, monkeypatch):
    folder, new = change
    source, tried = open_address(str(folder)).source, []
    monkeypatch.setattr(in_place, "is_held_open", tried.append)
    monkeypatch.setattr(locking, "_LOCK_SECONDS", 0.1)
    with locking.locked(folder), pytest.raises(RefusedError, match="Another editor is saving"):
        in_place.check_in_place(source, new)
    assert not tried
    assert in_place.check_in_place(source, new) == folder and folder / TOKENIZER in tried


@posix
@pytest.mark.parametrize("where", ["hub/models--a--b/snapshots/abc", "linked"])
def test_links_to_shared_files_are_never_written_through(where, make, cli, tmp_path):
    blobs, folder = make("t5-style"), tmp_path / where
    before = contents(blobs)
    folder.mkdir(parents=True)
    for name in before:
        (folder / name).symlink_to(blobs / name)
    assert "Export it" in cli("add", folder, "<new>", "--in-place", status=1).err
    cli("add", folder, "<new>", "--out", tmp_path / "out")
    assert contents(blobs) == before and not (tmp_path / "out" / CONFIG).is_symlink()


def test_an_export_needs_a_new_or_empty_folder(change, tmp_path, monkeypatch):
    folder, new = change
    with pytest.raises(RefusedError, match="not empty"):
        export(folder, new)
    for name in ("empty", "current"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "current")
    export(tmp_path / "empty", new)
    export(Path(), new)
    assert contents(tmp_path / "empty") == contents(Path.cwd()) == new


@pytest.mark.parametrize("name", [".DS_Store", "Thumbs.db", "desktop.ini"])
def test_a_folder_that_its_file_manager_shows_as_empty_takes_an_export(name, change, tmp_path):
    (target := tmp_path / "out").mkdir()
    (target / name).write_bytes(b"view")
    export(target, change[1])
    assert contents(target) == change[1] | {name: b"view"}


def test_a_new_file_never_replaces_one_whose_name_differs_only_in_case(change):
    folder, new = change
    (folder / "Chat_Template.jinja").write_bytes(b"mine")
    source, before = open_address(str(folder)).source, contents(folder)
    if (folder / "chat_template.jinja").exists():
        with pytest.raises(RefusedError, match="differs only in case"):
            save(source, new)
        assert contents(folder) == before
    else:
        save(source, new)
        assert contents(folder) == new | {"Chat_Template.jinja": b"mine"}


@pytest.mark.parametrize("name", ["Tool_Use", "nul", "COM1.old", "a:b", "why?"])
def test_a_template_gets_no_name_that_some_system_could_not_store(name, make):
    state = set_template(snapshot(make("chat")), "one", "tool_use")
    with pytest.raises(RefusedError, match="file"):
        set_template(state, "two", name)


def test_a_macs_hidden_metadata_is_reported_and_never_rewritten(make, cli):
    (templates := (folder := make("chat")) / "additional_chat_templates").mkdir()
    (templates / "._tool_use.jinja").write_bytes(hidden := b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X")
    assert "hidden metadata that macOS leaves" in cli("add", folder, "<new>", "--in-place").err
    assert (templates / "._tool_use.jinja").read_bytes() == hidden


def test_a_file_that_a_scanner_has_open_for_a_moment_is_saved(change):
    folder, new = change
    source = open_address(str(folder)).source
    with (folder / CONFIG).open("rb") as scanned:
        (timer := threading.Timer(0.2, scanned.close)).start()
        save(source, new)
        timer.join()
    assert contents(folder) == new


def test_another_processs_lock_is_waited_for_and_ends_with_it(change, monkeypatch):
    folder, new = change
    source, old = open_address(str(folder)).source, contents(folder)
    script = (
        "import pathlib, sys; from tokenizer_editor.storage.locking import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", script, folder / ".." / folder.name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with monkeypatch.context() as patch, pytest.raises(RefusedError, match="Another editor is saving"):
            patch.setattr(locking, "_LOCK_SECONDS", 0.1)
            save(source, new)
        assert contents(folder) == old
        other.kill()
    save(source, new)
    assert contents(folder) == new


@pytest.mark.parametrize("renamed", [{"../a": "../a.stale"}, {CONFIG: "../a.stale"}, {CONFIG: "model.py"}])
def test_a_journal_renames_only_files_of_its_folder_and_only_to_stale(renamed, make):
    (work := (folder := make("t5-style")) / transaction.WORK).mkdir()
    write(work, "forward.json", {"version": 3, "files": {}, "renamed": renamed})
    with pytest.raises(UnreadableError, match="not valid"):
        open_address(str(folder))


def test_a_journal_cannot_lead_outside_its_folder(make, tmp_path):
    folder, outside = make("t5-style"), tmp_path / "outside.txt"
    outside.write_bytes(b"mine")
    (folder / transaction.WORK).mkdir()
    entry = {"old": transaction.digest(b"mine"), "new": None}
    write(folder / transaction.WORK, "forward.json", {"version": 1, "files": {"../outside.txt": entry}})
    with pytest.raises(UnreadableError, match="not valid"):
        open_address(str(folder))
    assert outside.read_bytes() == b"mine"
