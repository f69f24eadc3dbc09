import os
import random
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psutil
import pytest

from tests.encoding.failures import FAILURES
from tests.operations.test_any_sequence import random_edit
from tests.support import CONFIG, IS_WINE, KINDS, TOKENIZER, editing, snapshot, update
from tokenizer_editor.core.cancel import Cancel
from tokenizer_editor.core.errors import CancelledError, EditorError, LoaderError, RefusedError
from tokenizer_editor.core.schema.conversation import Conversation
from tokenizer_editor.encoding.child import Child
from tokenizer_editor.encoding.loaders import Loaders
from tokenizer_editor.encoding.pool import Pool
from tokenizer_editor.encoding.processes import command_for, kill
from tokenizer_editor.encoding.results import Query

TEXTS = ["", "Hello, world!", "  a   45\n\tb ", "你好 🙂 é", "<s>[SEP]</s><extra_id_3> <mask_1>"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_preview_equals_auto_tokenizer(kind, make, pool, judges):
    folder = make(kind)
    with Loaders(snapshot(folder), pool) as loaded:
        assert [loaded.default.encode(Query(text)).ids for text in TEXTS] == judges.ask("v5", folder, TEXTS)["ids"]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "ctc"])  # That class has no pipeline to reuse.
@pytest.mark.sampled(3)
def test_the_quick_way_gives_what_a_full_load_gives(kind, make, pool):
    chance, compared = random.Random(kind), 0
    state = snapshot(make(kind))
    previous = Loaders(state, pool)
    for number in range(16):
        try:
            state = random_edit(chance, state, number)[0].apply(state).snapshot
        except RefusedError:
            continue
        full = Loaders(state, pool)
        names = [token.content for token in state.table.tokens[-5:]]
        query = Query(
            "".join(chance.choice([" ", "", "x", "\n"]) + name for name in names), "the " + "".join(names[:1])
        )
        for quick, exact in zip(previous.all, full.all, strict=False):
            if quick.can_preview(state):
                assert quick.encode(query, state) == exact.encode(query)
                compared += 1
        previous.close()
        previous = full
    previous.close()
    assert compared


def test_offsets_pairs_and_switches(make, pool):
    with Loaders(snapshot(make("clap-asm-style")), pool) as loaded:
        query = Query("🙂 mov", "INSTR2")
        for loader in loaded.all:
            found = loader.encode(query)
            assert found.tokens == ["<s>", "<unk>", "mov", "</s>", "</s>", "INSTR2", "</s>"]
            assert (found.offsets[2], found.sequences[2], found.sequences[5]) == ((2, 5), 0, 1)
            assert len(loader.encode(replace(query, pad_truncate=True)).ids) == 128
            assert len(loader.encode(replace(query, special_tokens=False)).ids) == 3


def test_padding_with_an_id_that_has_no_entry_is_shown_by_its_stored_name(make, pool):
    padding = {"strategy": {"Fixed": 3}, "direction": "Right", "pad_id": 9999, "pad_type_id": 0, "pad_token": "<none>"}
    update(folder := make("clap-asm-style"), TOKENIZER, padding=padding)
    with Loaders(snapshot(folder), pool) as loaded:
        found = loaded.as_written.encode(Query("🙂 mov", special_tokens=False, pad_truncate=True))
    assert (found.tokens, found.ids[-1]) == (["<unk>", "mov", "<none>"], 9999)


@pytest.mark.parametrize("name", FAILURES)
def test_a_failing_loader_says_what_happened_and_the_next_request_works(name, make, monkeypatch):
    changes, text, said = FAILURES[name]
    monkeypatch.setattr("tokenizer_editor.encoding.loader.ENCODE_SECONDS", 4)
    monkeypatch.setattr("tokenizer_editor.encoding.child.MEMORY_BYTES", 500 << 20)
    healthy = snapshot(folder := make("word-level"))
    update(folder, TOKENIZER, **changes)
    with Pool() as pool:
        with Loaders(snapshot(folder), pool, only=["tokenizers"]) as loaded:
            try:
                loaded.as_written.encode(Query(text, pad_truncate=True))
                message = ""
            except LoaderError as error:
                message = str(error)
            assert re.search(said, message)
            if name in ("huge padding", "stride"):
                assert loaded.as_written.encode(Query("hello")).ids == [2, 11, 3]
        with Loaders(healthy, pool, only=["tokenizers"]) as loaded:
            assert loaded.as_written.encode(Query("hello")).ids == [2, 11, 3]


def test_where_the_system_limits_no_memory_the_parent_stops_a_child_that_takes_too_much(make, monkeypatch):
    healthy = snapshot(folder := make("word-level"))
    update(folder, TOKENIZER, padding=FAILURES["huge padding"][0]["padding"] | {"strategy": {"Fixed": 10**7}})
    with Pool() as pool:
        pool.warm_up(warm=False)  # Its own limit is still the usual one, which this padding fits into.
        monkeypatch.setattr("tokenizer_editor.encoding.child.MEMORY_BYTES", 200 << 20)
        monkeypatch.setattr("tokenizer_editor.encoding.child.SYSTEM_LIMITS_MEMORY", False)
        with Loaders(snapshot(folder), pool, only=["tokenizers"]) as loaded:
            with pytest.raises(LoaderError, match="more memory than it may have"):
                loaded.as_written.encode(Query("a", pad_truncate=True))
            assert loaded.as_written.encode(Query("hello")).ids == [2, 11, 3]
        with Loaders(healthy, pool, only=["tokenizers"]) as loaded:
            assert loaded.as_written.encode(Query("hello")).ids == [2, 11, 3]


@pytest.mark.skipif(IS_WINE, reason="on a stack overflow, Wine ends the thread and not the process")
def test_a_segfault_is_reported_and_the_next_load_works(make, pool):
    healthy = snapshot(folder := make("t5-style"))
    with editing(folder, TOKENIZER) as tokenizer:
        tokenizer["model"]["vocab"].append(["b" * 400_000, 0.0])
    with Loaders(snapshot(folder), pool, only=["transformers"]) as loaded:
        assert "crashed" in loaded.default.error
    with Loaders(healthy, pool) as loaded:
        assert loaded.default.encode(Query("")).ids == [1]


def test_text_past_the_limit_or_with_a_lone_surrogate_is_refused():
    for text, reason in (("a" * 1_000_001, "limit is 1,000,000"), ("\ud800", "lone surrogate")):
        with pytest.raises(RefusedError, match=reason):
            Query(text).check()


def test_a_folders_code_never_runs(make, cli, tmp_path):
    folder, trace = make("word-level"), tmp_path / "ran"
    (folder / "tokenization_mine.py").write_text(f"open({str(trace)!r}, 'w')")
    update(
        folder,
        CONFIG,
        tokenizer_class="Mine",
        trust_remote_code=True,
        auto_map={"AutoTokenizer": ["tokenization_mine.Mine", None]},
    )
    result = cli("encode", folder, "hello", "--json").json
    cli("export", folder, "--out", tmp_path / "out")
    assert result["loader"].startswith("tokenizers") and result["ids"] == [2, 11, 3]
    assert not trace.exists() and (tmp_path / "out" / "tokenization_mine.py").exists()


def test_a_template_stays_in_the_sandbox(make, pool):
    state = snapshot(make("chat"))
    with Loaders(state, pool) as loaded:
        rendered = loaded.default.render(state, "{{ ''.__class__.__mro__ }}", Conversation([{"role": "user"}]))
        assert "unsafe" in rendered.error


def test_a_looping_template_is_stopped_and_its_loader_goes_on(make, pool):
    state, chat = snapshot(make("chat")), Conversation([{"role": "user"}])
    loop = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    with Loaders(state, pool) as loaded:
        before = children()
        assert "still running after 3 seconds" in loaded.default.render(state, loop, chat).error
        assert loaded.default.render(state, "{{ messages[0].role }}", chat).text == "user" and children() == before


@pytest.mark.parametrize("key", ["vocab", "vocab_file", "tokenizer_file", "fast_tokenizer_files"])
def test_a_path_in_a_config_is_never_followed(key, make, cli):
    folder, other = make("vocab-txt"), make("clap-asm-style")
    path = str(other / (TOKENIZER if "tokenizer" in key else "vocab.txt"))
    update(folder, CONFIG, **{key: [path] if key.endswith("s") else path})
    assert cli("encode", folder, "hello", "--json").json["ids"] == [2, 11, 3]


def test_a_child_never_outlives_its_parent():
    script = (
        "import sys; from tokenizer_editor.encoding.child import Child; "
        "child = Child(); child.version('tokenizers', None); print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as parent:
        parent.stdout.readline()
        (child,) = psutil.Process(parent.pid).children()
        parent.kill()
    _, alive = psutil.wait_procs([child], timeout=10)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_child_that_is_closed_as_it_starts_lets_its_caller_go():
    with ThreadPoolExecutor(1) as thread:
        for milliseconds in range(0, 80, 4):
            asked = thread.submit((child := Child()).ask, str, "version", {"kind": "transformers"}, 60, None)
            time.sleep(milliseconds / 1000)
            child.close()
            assert isinstance(asked.exception(), EditorError)


class Late(Cancel):
    """It is found set, but only once the test lets the one who asks go on."""

    def __init__(self):
        super().__init__()
        self.go_on = threading.Event()

    def is_set(self):
        self.go_on.wait(300)
        return True


def test_a_cancel_that_comes_with_the_answer_does_not_end_the_next_request():
    with closing(Child()) as child:
        version = child.version("transformers", cancel := Late())  # That takes longer than the watcher sleeps.
        cancel.go_on.set()
        child._watcher.submit(int).result()  # noqa: SLF001 (until the watcher has done what it would)
        assert child.version("transformers", None) == version


def test_a_child_that_answers_as_it_is_being_killed_counts_as_cancelled(monkeypatch):
    def slow_kill(process):
        if threading.current_thread() is not asker:
            go_on.wait(300)
        kill(process)

    asker, go_on = threading.current_thread(), threading.Event()
    (cancel := Cancel()).set()
    monkeypatch.setattr("tokenizer_editor.encoding.child.kill", slow_kill)
    with closing(Child()) as child:
        try:
            with pytest.raises(CancelledError):
                child.version("transformers", cancel)
            assert not child.is_usable
        finally:
            go_on.set()


def test_a_count_is_not_carried_on_in_a_child_that_never_began_it(make):
    def batches():
        yield ["hello"]
        kill(process := loaded.as_written._child._process)  # noqa: SLF001
        process.wait()
        yield ["world"]

    options = {"unknown": None, "unspaced": "é", "marks_spaces": False, "keeps_ids": False}
    with Pool() as pool, Loaders(snapshot(make("word-level")), pool, only=["tokenizers"]) as loaded:
        with pytest.raises(EditorError, match=r"The loader (was killed|exited)"):
            loaded.as_written.count(batches(), **options)
        assert loaded.as_written.encode(Query("hello")).ids == [2, 11, 3]


def test_a_bare_name_is_the_program_on_the_path_and_never_one_in_the_current_folder(tmp_path, monkeypatch):
    name = "python.exe" if sys.platform == "win32" else "python"
    for folder in ("model", "bin"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).touch(0o755)
    monkeypatch.chdir(tmp_path / "model")
    monkeypatch.setenv("PATH", os.pathsep.join([".", str(tmp_path / "bin")]))
    assert command_for("python") == str(tmp_path / "bin" / name)


def children():
    return set(psutil.Process().children())


def test_children_are_used_again(make):
    state, before = snapshot(make("bert")), children()
    with Pool() as pool:
        Loaders(state, pool).close()
        started = children() - before
        with Loaders(state, pool) as loaded:
            assert len(loaded.real) == len(started) == 2 and children() - before == started
