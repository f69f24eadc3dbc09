import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest

import tokenizer_editor
from tests.support import CONFIG, contents, make_run, snapshot


@pytest.mark.own_children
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


@pytest.mark.own_children
def test_a_closed_editor_writes_nothing(make, tmp_path):
    before = contents(folder := make("bert"))
    with tokenizer_editor.open(folder) as editor:
        editor.encode("a")
    editor.set("tokenizer_class", "T5Tokenizer")
    for call in (editor.save, partial(editor.export, tmp_path / "out"), editor.check, partial(editor.encode, "a")):
        with pytest.raises(tokenizer_editor.EditorError, match="closed"):
            call()
    assert contents(folder) == before and not (tmp_path / "out").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.own_children
def test_the_call_after_an_interrupted_one_gets_its_own_answer(make):
    others = set(psutil.Process().children())
    with tokenizer_editor.open(make("bert")) as editor:
        assert editor.encode("hello").ids == [2, 11, 3]
        for child in (children := set(psutil.Process().children()) - others):
            child.suspend()  # So that the request is sent, and no answer comes before the interrupt.
        handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            editor.encode("world")
        signal.signal(signal.SIGALRM, handler)
        for child in children:
            child.resume()
        assert [editor.encode(text).ids for text in ("things", "us")] == [[2, 13, 3], [2, 14, 3]]


def test_threads_share_an_editor_and_lose_no_edit(make):
    def work(number):
        editor.add(name := f"<t{number}>")
        return number % 50 or editor.encode(name).tokens[1] == name

    with tokenizer_editor.open(folder := make("word-level")) as editor, ThreadPoolExecutor(4) as threads:
        assert all(threads.map(work, range(200)))
        editor.save()
    assert {token.content for token in snapshot(folder).table.tokens[5:]} == {f"<t{n}>" for n in range(200)}


IN_A_FORK = """
import multiprocessing, sys, tokenizer_editor
editor = tokenizer_editor.open(sys.argv[1])
assert editor.encode("hello").ids == [2, 11, 3]

def work(out):
    assert editor.encode("world").ids == [2, 12, 3]
    editor.close()
    with tokenizer_editor.open(sys.argv[1]) as own:
        own.add("<forked>")
        own.export(out)

with multiprocessing.get_context("fork").Pool(1) as workers:
    workers.apply_async(work, [sys.argv[2]]).get(timeout=120)
assert editor.encode("us").ids == [2, 14, 3]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_worker_uses_old_and_new_editors_and_leaves_its_parents_alone(make, tmp_path):
    subprocess.run([sys.executable, "-c", IN_A_FORK, make("bert"), tmp_path / "out"], check=True)
    assert snapshot(tmp_path / "out").id_of("<forked>")


def test_a_flaw_that_a_save_removed_is_gone_even_after_undo(make):
    path = (folder := make("bert")) / CONFIG
    path.write_bytes(path.read_text().encode("utf-8-sig"))
    with tokenizer_editor.open(folder) as editor:
        assert [problem.rule for problem in editor.check()] == ["file-encoding"]
        editor.add("<a>", special=True)
        editor.save()
        assert editor.check() == []
        editor.undo()
        assert editor.check() == [] and editor.tokens[-1].content == "[MASK]"


def test_a_switch_is_any_value_that_is_true_or_false():
    with tokenizer_editor.open("sample:t5-style") as editor:
        editor.add_range("<r{n}>", 0, 1, repeat=None, listed=0)
        editor.remove("<r0>", renumber=1)
        assert [each["content"] for each in editor.diff()["added"]] == ["<r1>"]


def test_a_value_of_the_wrong_type_gets_an_editor_error():
    with tokenizer_editor.open("sample:t5-style") as editor:
        for call, *arguments in (
            (editor.add, ["<a>", "<b>"]),
            (editor.add, None),
            (editor.add_from, None),
            (editor.add_range, ["<a{n}>"], 0, 1),
            (editor.rename, ["<pad>"], "<a>"),
            (editor.rename, "<pad>", ["<a>"]),
            (editor.rename, None, None),
            (editor.replace, "a", ["b"]),
            (editor.remove, ["<extra_id_0>"]),
            (editor.set_flags, ["<pad>"]),
            (editor.set_role, "pad", ["<pad>"]),
            (editor.set_role, ["pad"], "<pad>"),
            (editor.set, ["a"], 1),
            (editor.get, ["a"]),
            (editor.fix, [["id-gap"]]),
            (editor.encode, ["a", "b"]),
            (editor.diff, ["a"]),
            (tokenizer_editor.open, ["sample:t5-style"]),
        ):
            with pytest.raises(tokenizer_editor.EditorError):
                call(*arguments)
        assert not any(editor.diff().values())


def test_edits_are_recorded_and_applied_to_a_run(make, tmp_path):
    run, recipe = make_run(tmp_path / "run", "chat", 2), tmp_path / "recipe.json"
    with tokenizer_editor.open(first := make("chat")) as editor:
        editor.edit_range("<dummy_{n}>", 0, 3, new_pattern="<tool_{n}>", special=True)
        editor.replace("mask", "hole")
        editor.set_listed("<sep>")
        editor.set_template("{{ messages }}", "plain")
        editor.unset("model_max_length")
        assert editor.record(recipe) == editor.record(tmp_path / "from-diff.json", start=run[0]) == []
        editor.save()
    assert [result.written for result in tokenizer_editor.apply(tmp_path / "run", recipe)] == [False, False]
    assert [result.written for result in tokenizer_editor.apply(run, recipe, in_place=True)] == [True, True]
    assert contents(run[0]) == contents(run[1]) == contents(first)
    with tokenizer_editor.open(make("chat")) as editor:
        editor.apply(tmp_path / "from-diff.json")
        assert not any(editor.diff(first).values())
        editor.undo()
        assert not any(editor.diff().values())
    with pytest.raises(tokenizer_editor.NotAppliedError) as refusal:
        tokenizer_editor.apply([make("chat"), make("bert")], recipe, out=tmp_path / "out")
    assert [bool(result.error) for result in refusal.value.results] == [False, True] and not (tmp_path / "out").exists()


WHILE_A_THREAD_EDITS = """
import multiprocessing, sys, threading, tokenizer_editor
editor, stop = tokenizer_editor.open(sys.argv[1]), threading.Event()

def keep_editing():
    while not stop.is_set():
        editor.add_range("<t{n}>", 0, 3000)
        editor.encode("<t1>")
        editor.undo()

def work():
    editor.add("<forked>")

(thread := threading.Thread(target=keep_editing)).start()
try:
    for _ in range(20):
        (worker := multiprocessing.get_context("fork").Process(target=work, daemon=True)).start()
        worker.join(60)
        assert worker.exitcode == 0
finally:
    stop.set()
    thread.join()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_fork_in_the_middle_of_another_threads_edit_goes_on(make):
    subprocess.run([sys.executable, "-c", WHILE_A_THREAD_EDITS, make("bert")], check=True)


LISTING_FORK_HOOKS = """
import os, sys
owners, register = [], os.register_at_fork
def note(**hooks):
    owners.append(sys._getframe(1).f_globals["__name__"].partition(".")[0])
    register(**hooks)
os.register_at_fork = note

import tokenizer_editor
assert owners == []

import contextlib, importlib, pkgutil
modules = [module.name for module in pkgutil.walk_packages(tokenizer_editor.__path__, "tokenizer_editor.")]
for name in modules:
    if ".gui" not in name:
        importlib.import_module(name)
assert set(owners) <= sys.stdlib_module_names, owners
for name in modules if sys.argv[1:] else ():
    with contextlib.suppress(ImportError):  # There may be no Qt.
        importlib.import_module(name)
assert "tokenizer_editor" not in owners

for _ in range(2):
    with tokenizer_editor.open("sample:t5-style") as editor:
        editor.encode("a", loader="tokenizers")
assert owners.index("tokenizer_editor") == len(owners) - 1, owners
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.parametrize("also", [[], ["gui"]])
def test_importing_hooks_no_fork_and_the_first_call_sets_one_hook_that_runs_before_the_libraries(also):
    subprocess.run([sys.executable, "-c", LISTING_FORK_HOOKS, *also], check=True)


AFTER_THE_PARENT_CLOSES = """
import multiprocessing, sys, tokenizer_editor
editor, forks = tokenizer_editor.open(sys.argv[1]), multiprocessing.get_context("fork")
editor.encode("hello")

def work():
    assert closed.wait(120) and editor.encode("world").ids == [2, 12, 3]
    editor.close()

closed = forks.Event()
(worker := forks.Process(target=work)).start()
editor.close()
closed.set()
worker.join()
sys.exit(worker.exitcode)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_fork_goes_on_after_its_parent_has_closed_the_editor(make):
    subprocess.run([sys.executable, "-c", AFTER_THE_PARENT_CLOSES, make("bert")], check=True)
