"""That the benchmark leaves nothing out. Nothing is timed here."""

import re

from tests.benchmarks.jobs import JOBS
from tests.support import ROOT


def test_every_command_has_a_row_with_its_python_call(cli):
    commands = set(re.findall(r"^  ([a-z][\w-]+)  ", cli("--help").out, re.MULTILINE))
    timed = {job.command.split()[0] for job in JOBS.values() if job.call}
    assert commands - {"completion", "menu-entry"} == timed


def test_every_tab_has_a_row():
    section = (
        (ROOT / "docs" / "window.md").read_text(encoding="utf-8").partition("## The tabs")[2].partition("\n## ")[0]
    )
    tabs = re.findall(r"^\| ([\w ]+) \|", section, re.MULTILINE)[1:]
    timed = [job.window.__name__.replace("_", " ").capitalize() for job in JOBS.values() if job.window]
    assert sorted(tabs) == sorted(timed)
