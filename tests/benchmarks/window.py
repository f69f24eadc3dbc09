"""One measurement of the real window, in a process of its own. Prints JSON. Run by `python -m tests.benchmarks`."""

import json
import random
import shutil
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from tokenizer_editor.encoding.pool import Pool


def start(folder):
    """The steps of the real entry point, up to a painted table."""
    pool = Pool()
    pool.warm_up()
    from tokenizer_editor.gui.shell.launch import start_application

    application = start_application(pool)
    from tests.workflows.user import User

    user = User(pool)
    user.window.opening.start(folder)
    spin(lambda: user.workspace)
    application.processEvents()
    user.window.repaint()
    return user, pool


class Stalls:
    """The longest time between two turns of the event loop."""

    def __init__(self):
        from PySide6.QtCore import QTimer

        self.longest, self._last = 0.0, time.perf_counter()
        self._timer = QTimer(interval=1)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def _tick(self):
        now = time.perf_counter()
        self.longest, self._last = max(self.longest, now - self._last), now

    def during(self, action, until):
        self.longest, self._last = 0.0, time.perf_counter()
        action()
        spin(until)
        self._tick()
        return self.longest


def spin(until, at_least=0.0):
    from PySide6.QtCore import QEventLoop, QTimer

    end, loop, timer = time.perf_counter() + at_least, QEventLoop(), QTimer(interval=1)
    timer.timeout.connect(lambda: loop.quit() if time.perf_counter() >= end and until() else None)
    timer.start()
    loop.exec()


def settled(user):
    return lambda: (
        user.workspace.document.queue.is_idle
        and user.workspace.preview.is_settled
        and user.workspace.live_problems.is_current
    )


def memory(children=False):
    import psutil

    me = psutil.Process()
    return sum(process.memory_info().rss for process in (me.children() if children else [me])) / 2**20


def peak():
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def to_repainted_preview(user, action):
    from PySide6.QtCore import QEventLoop
    from PySide6.QtWidgets import QApplication

    preview, started = user.workspace.preview, time.perf_counter()
    before, document = preview.result, user.workspace.document
    action()
    while (
        preview.result is before
        or preview.result.request.snapshot is not document.snapshot
        or not document.queue.is_idle
    ):
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    preview.repaint()
    return time.perf_counter() - started


def add(user, names):
    from tokenizer_editor.operations.adding import AddTokens

    user.workspace.tokens.apply(AddTokens(tokens=names, normalized=False))


def flag(user, number):
    token = user.workspace.document.snapshot.table.tokens[-1 - number]
    user.workspace.tokens.set_flag([token], "lstrip", not token.lstrip)


def prose(characters):
    from tests.tools.make_samples import PROSE

    return (PROSE * (characters // len(PROSE) + 1))[:characters]


def launch(user):
    ready = time.time()
    spin(settled(user))
    return {"ready_at": ready, "window_mib": peak(), "children_mib": memory(children=True)}


def latency(user):
    """Each edit changes the text's pieces. Uneven pauses land edits in every phase of the confirming loads."""
    names, chance = [f"<t{n}>" for n in range(20)], random.Random(0)
    user.workspace.preview.text.setPlainText((" ".join(names) + prose(2000))[:2000])
    user.workspace.preview.text.setFocus()
    spin(settled(user), 0.5)
    keys, edits = [], []
    for letter in "the quick brown fox " * 5:
        keys.append(to_repainted_preview(user, partial(user.type, letter)))
        spin(lambda: True, 0.03)
    for name in names:
        for edit in (partial(add, user, [name]), partial(flag, user, 0)):
            edits.append(to_repainted_preview(user, edit))
            spin(lambda: True, chance.uniform(0.1, 0.9))
    return {
        "keystroke, 95th percentile": sorted(keys)[94],
        "edit, median": statistics.median(edits),
    }


def stalls(user):
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QApplication

    from tokenizer_editor.gui.review.reports import SavedDialog

    add(user, [f"<t{n}>" for n in range(10_000)])
    spin(settled(user), 0.5)
    panel, watch = user.workspace.tokens, Stalls()
    bar, header = panel.table.verticalScrollBar(), panel.table.horizontalHeader()

    def pause():
        end = time.perf_counter() + 0.2
        return lambda: time.perf_counter() > end and user.workspace.document.queue.is_idle

    def has_saved():
        summary = QApplication.activeModalWidget()
        if isinstance(summary, SavedDialog):
            summary.accept()
            return True
        return False

    steps = {
        "scroll": lambda: bar.setValue(bar.maximum() // 2),
        "filter": lambda: panel.filter.setText("t1"),
        "unfilter": panel.filter.clear,
        "sort": lambda: header.setSortIndicator(1, Qt.SortOrder.DescendingOrder),
        "select all": panel.table.selectAll,
        "edit all": lambda: panel.set_flag(panel.selected_tokens(), "rstrip", True),
        "undo": user.action("Undo").trigger,
    }
    found = {name: watch.during(action, pause()) for name, action in steps.items()}
    found["check"] = watch.during(lambda: flag(user, 3), settled(user))
    found["save"] = watch.during(user.action("Save").trigger, has_saved)
    return found


def steps(user):
    """From a change of a step to the preview, beside a setting whose change takes one plain load."""
    from tokenizer_editor.gui.live.queue import Reply
    from tokenizer_editor.operations.pipeline import SetStage
    from tokenizer_editor.operations.settings import ChangeSetting

    user.tab("Settings")
    user.workspace.settings.show_pipeline()
    document, page, watch = user.workspace.document, user.workspace.settings.pipeline, Stalls()

    def timed(operation):
        spin(lambda: settled(user)() and page.is_settled, 2)
        started, old = time.perf_counter(), document.snapshot
        freeze = watch.during(
            lambda: document.apply(operation, Reply(document)),
            lambda: (result := user.workspace.preview.result) and result.request.snapshot is not old,
        )
        seconds = time.perf_counter() - started
        return seconds, max(freeze, watch.during(lambda: None, lambda: settled(user)() and page.is_settled))

    first, later = (timed(SetStage(stage="normalizer", value={"type": kind}, last=True)) for kind in ("NFC", "NFKC"))
    load, _ = timed(ChangeSetting.of("padding_side", "left"))
    return {"step": later[0], "load": load, "freeze": max(first[1], later[1])}


def table_stalls(user):
    """From the command, through the dialog that shows the changes, until the result has been checked."""
    from PySide6.QtWidgets import QApplication, QFileDialog

    from tokenizer_editor.core.formats.token_lists import write_table

    add(user, [f"<t{n}>" for n in range(10_000)])
    spin(settled(user), 0.5)
    panel, document, watch, found = user.workspace.tokens, user.workspace.document, Stalls(), {}
    rows = document.snapshot.table.tokens[-10_000:]
    table = write_table(rows, "\t").replace("<t", "<u").replace("false\r", "true\r")
    (path := Path(tempfile.mkdtemp()) / "table.tsv").write_text(table, newline="")
    QFileDialog.getOpenFileName = lambda *_: (str(path), "")

    def is_shown():
        dialog = QApplication.activeModalWidget()
        return dialog and dialog.forecasts.is_idle and dialog.table.model().rowCount() >= 10_000

    column = "\n".join(f"<v{n}>" for n in range(10_000))
    steps = {
        "Sort ids by name": "",
        "Move to id": "",
        "Paste tokens": table,
        "Paste tokens, a column": column,
        "Update from table": "",
    }
    for name, clipboard in steps.items():
        QApplication.clipboard().setText(clipboard)
        first, position = len(panel.model.rows) - 10_000, document.history.position
        panel.table.select_rows(range(first, first + 10_000 - (name == "Move to id")), 1)

        def begin(name=name):
            user.action(name.partition(",")[0]).trigger()
            if name == "Move to id":
                QApplication.activeModalWidget().to.setText(str(rows[1].id))
            if name == "Sort ids by name":
                QApplication.activeModalWidget().order.setCurrentIndex(1)

        spin(settled(user), 0.2)
        shown = watch.during(begin, is_shown)
        found[name] = max(shown, watch.during(QApplication.activeModalWidget().ok.click, settled(user)))
        assert document.history.position == position + 1
        user.menu("Undo")
    shutil.rmtree(path.parent)
    return found


def text_stalls(user):
    from PySide6.QtTest import QTest

    spin(settled(user), 0.5)
    panel, watch = user.workspace.files, Stalls()
    editor = panel.editor

    def step(action):
        end = time.perf_counter() + 1
        return watch.during(action, lambda: time.perf_counter() > end and settled(user)())

    def type_at(text):
        panel.search.input.setText(text)
        spin(lambda: True, 0.5)
        editor.setFocus()
        return max(step(partial(QTest.keyClicks, editor, letter)) for letter in "qxz")

    found = {
        "open": step(lambda: (user.tab("Files"), panel.reveal("tokenizer.json"))),
        "first jump, which loads fonts": step(lambda: editor.load(len(editor.buffer.data) // 2)),
        "scroll": step(lambda: editor.verticalScrollBar().setValue(editor.verticalScrollBar().maximum())),
        "search": step(lambda: panel.search.input.setText("ing")),
        "type in an added token": type_at("mask"),
        "apply that": step(panel.apply.click),
        "type in an entry": type_at("Wikipedia"),
        "apply that too": step(panel.apply.click),
    }
    assert user.workspace.document.history.position == 2
    return found


def tokens(user, number):
    spin(settled(user))
    before, started = memory(), time.perf_counter()
    add(user, [f"<t{n}>" for n in range(int(number))])
    spin(settled(user))
    return {"seconds": time.perf_counter() - started, "mib": memory() - before}


def text(user, characters):
    spin(settled(user))
    before, content = memory(), prose(int(characters))
    return {
        "seconds": to_repainted_preview(user, lambda: user.workspace.preview.text.setPlainText(content)),
        "mib": memory() - before,
    }


def tabs(user, number, *names):
    """The seconds of each named job's action, until the window has nothing left to do. Its edit is then undone."""
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QApplication

    from tests.benchmarks.jobs import JOBS, inputs

    def finish():
        user.settle()
        user.let_background_finish()

    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    given, found = SimpleNamespace(**inputs(int(number))), {}
    for name in names:
        steps = JOBS[name].window(user, given)
        next(steps)
        finish()
        started = time.perf_counter()
        next(steps, None)
        finish()
        found[name] = time.perf_counter() - started
        while user.action("Undo").isEnabled():
            user.menu("Undo")
    return found


def give(user, command, name):
    """Through the command's own dialog or cell editor. With no command, toggle the flag under the cursor."""
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication, QLineEdit

    panel = user.workspace.tokens
    if command is None:
        return QTest.keyClick(panel.table, Qt.Key.Key_Space)
    user.action(command).trigger()
    if command == "Rename":
        QTest.keyClicks(panel.table.findChildren(QLineEdit)[-1], name)
        return user.workspace.document.commit_drafts()
    dialog = QApplication.activeModalWidget()
    if command == "Add":
        QTest.keyClicks(dialog.input, name)
    return dialog.ok.click()


def endurance(user, edits=1000):
    """Edits with no pause, all over the table. For each hundred: median memory, and the time an edit."""
    user.workspace.preview.text.setPlainText(prose(2000))
    add(user, [f"<t{n}>" for n in range(100_000)])
    spin(settled(user))
    panel, document, chance = user.workspace.tokens, user.workspace.document, random.Random(0)
    readings, found = [], {}
    for number in range(1, int(edits) + 1):
        started, position = time.perf_counter(), document.history.position
        command = {0: "Add", 3: "Rename", 6: "Remove"}.get(number % 10)
        panel.table.select_rows([chance.randrange(10, 100_000)], 4)
        give(user, command, f"<{number}>")
        spin(lambda: document.queue.is_idle)
        assert document.history.position == position + 1
        readings.append((memory(), memory(children=True), time.perf_counter() - started))
        if number % 100 == 0:
            window, children, seconds = zip(*readings[-100:], strict=True)
            found[number] = statistics.median(window), statistics.median(children), statistics.mean(seconds)
    spin(settled(user))
    return {"hundreds": found, "peak": peak(), "settled": memory()}


if __name__ == "__main__":
    name, folder, *arguments = sys.argv[1:]
    user, pool = start(folder)
    print(json.dumps(globals()[name](user, *arguments)), flush=True)
    user.leave()
    pool.close()
