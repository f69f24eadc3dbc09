"""A dialog may close at the very moment that its job ends."""

import subprocess
import sys

CLOSING_AS_JOBS_END = """
import threading
from PySide6.QtCore import QCoreApplication, QObject
from shiboken6 import delete
from tokenizer_editor.gui.live.jobs import LatestJob
from tokenizer_editor.gui.live.queue import Job, JobQueue, Reply

application, delivered = QCoreApplication([]), []
for number in range(2000):
    owner, go = QObject(), threading.Event()
    for _ in range(4):
        LatestJob(owner).submit(go.wait, delivered.append)
    JobQueue(owner).submit(Job("", lambda *_: go.set(), Reply(owner, delivered.append)))
    delete(owner)
    application.processEvents()
LatestJob(application).submit(lambda: "alive", lambda result: (delivered.append(result), application.quit()))
application.exec()
print(delivered)
"""


def test_a_job_whose_owner_is_deleted_as_it_ends_is_dropped_without_a_crash():
    process = subprocess.run([sys.executable, "-c", CLOSING_AS_JOBS_END], capture_output=True, text=True)
    assert (process.returncode, process.stdout, process.stderr) == (0, "['alive']\n", "")
