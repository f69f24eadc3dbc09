"""Every state that a kill could leave a folder in. They are copied as a save runs, so this works on Windows too."""

import itertools
import shutil
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tests.storage.test_saving import disk_full, save
from tests.support import contents, snapshot
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.storage import transaction

_watching = threading.local()


def _audit(event, _arguments):
    if event in ("os.rename", "os.remove") and (hook := getattr(_watching, "hook", None)):
        hook()


sys.addaudithook(_audit)


def streaming(files):
    def write_into(folder):
        for name, data in files.items():
            transaction.write_durably(folder / name, data)

    return transaction.Streamed(list(files), 1, write_into)


def states_during(job, folder, failing=None):
    """The folder's files before each rename or deletion, and at the end. The `failing` one meets a full disk."""
    states, steps = [], itertools.count()

    def hook():
        states.append(contents(folder))
        if next(steps) == failing:
            disk_full()

    _watching.hook = hook
    try:
        with suppress(*[RefusedError] * (failing is not None)):
            job()
    finally:
        _watching.hook = None
    return [*states, contents(folder)]


def visible(state):
    return {name: data for name, data in state.items() if not name.startswith(transaction.WORK)}


def lay_out(state, folder):
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in state.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def distinct(states):
    return list({tuple(sorted(state.items())): state for state in states}.values())


def states_of_rollbacks(old, new, folder):
    """Write `new` over `old` again, with an error at each step in turn."""
    small = snapshot(lay_out(new, folder)).contents()
    large = {name: data for name, data in new.items() if name not in small and old.get(name, data) != data}
    streamed = replace(streaming(large), renamed={name: f"{name}.stale" for name in old.keys() - new.keys()})
    found = []
    for failing in itertools.count():
        source = open_address(str(lay_out(old, folder))).source
        found += (states := states_during(partial(save, source, small, streamed), folder, failing))
        if visible(states[-1]) == new:
            break
        assert states[-1] == old
    return distinct(found)
