import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory limits")
NO_ROOM = "The editor has run out of memory"
LEAVING_ROOM = """
import os, resource, signal, sys, threading
from tokenizer_editor.encoding.threads import ThreadPool, start_daemon
from tokenizer_editor.core.errors import LoaderUnavailableError

def leave(kilobytes, kind=resource.RLIMIT_DATA):
    field = "VmData" if kind == resource.RLIMIT_DATA else "VmSize"
    used = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(field))
    resource.setrlimit(kind, ((used + kilobytes) << 10, resource.RLIM_INFINITY))
    signal.alarm(60)
"""
A_FEW_PAGES_AT_A_TIME = """
for spare in [*range(4, 65, 4), 8192]:
    for start in (start_daemon, ThreadPool(1, "").submit):
        if os.fork() == 0:
            start_daemon(threading.Event().wait)
            leave(int(sys.argv[2]) + spare, getattr(resource, sys.argv[1]))
            try:
                start(int)
                print("started", flush=True)
            except LoaderUnavailableError as error:
                print(error, flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
"""
IN_THE_WINDOW = """
from PySide6.QtCore import QCoreApplication
from tokenizer_editor.gui.live.jobs import LatestJob
from tokenizer_editor.gui.live.queue import Job, JobQueue, Reply
owner, replies = QCoreApplication([]), []
latest, queue = LatestJob(owner), JobQueue(owner)
for count, room in ((2, 10_000), (4, 1_000_000)):
    leave(room)
    latest.submit(lambda: "done", replies.append, replies.append)
    queue.submit(Job("", lambda *_: "done", Reply(owner, replies.append, replies.append), writes=True))
    while len(replies) < count:
        owner.processEvents()
print(*replies, sep="\\n")
"""


def lines_of(script, *arguments):
    command = ["sh", "-c", 'ulimit -s 8192; exec "$@"', "sh", sys.executable, "-c", LEAVING_ROOM + script, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()


@pytest.mark.parametrize("limit", ["RLIMIT_DATA", "RLIMIT_AS"])
def test_a_thread_with_no_room_for_its_first_call_is_refused_and_not_waited_for(limit):
    *refused, by_itself, in_a_pool = lines_of(A_FEW_PAGES_AT_A_TIME, limit, str(8 << 10))
    assert len(refused) == 32 and all(NO_ROOM in line and "ulimit" in line for line in refused)
    assert by_itself == in_a_pool == "started"


def test_a_thread_whose_room_would_go_to_glibcs_arena_is_not_waited_for():
    # If the heap grows after the limit is set, the arena no longer fits, and that thread rightly starts.
    *close, by_itself, in_a_pool = lines_of(A_FEW_PAGES_AT_A_TIME, "RLIMIT_AS", str((8 + 64) << 10))
    assert len(close) == 32 and {line.partition(".")[0] for line in close} - {"started"} == {NO_ROOM}
    assert by_itself == in_a_pool == "started"


def test_a_loader_that_is_running_needs_no_new_thread():
    script = (
        "import tokenizer_editor; editor = tokenizer_editor.open('sample:t5-style'); ids = editor.encode('a').ids;"
        "leave(6000); print(editor.encode('a').ids == ids)"
    )
    assert lines_of(script) == ["True"]


def test_a_job_of_the_window_that_gets_no_thread_fails_and_the_next_one_runs():
    pytest.importorskip("PySide6.QtCore", exc_type=ImportError)
    *failed, first, second = lines_of(IN_THE_WINDOW)
    assert [NO_ROOM in line for line in failed] == [True, True] and first == second == "done"
