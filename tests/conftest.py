import itertools
import json
import os
import shutil
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import pytest
from hypothesis import HealthCheck, settings

from tests import support
from tests.lending import BorrowingPool
from tokenizer_editor.cli.arguments import parse
from tokenizer_editor.cli.run import run
from tokenizer_editor.encoding.pool import Pool

# Every program that a test starts would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["QT_QPA_PLATFORM"] = os.environ.get("TOKENIZER_EDITOR_TEST_PLATFORM", "offscreen")
if sys.platform == "win32":  # With no screen, Qt finds no font there and measures every letter as a wide box.
    os.environ.setdefault("QT_QPA_FONTDIR", os.path.expandvars(r"%WINDIR%\Fonts"))
try:
    import PySide6.QtWidgets  # noqa: F401
except ImportError as error:
    QT_MISSING = f"Qt lacks a system library ({error}), so the window's tests are left out. See the README."
    collect_ignore = ["workflows"]
else:
    QT_MISSING = None
    pytest_plugins = ["pytestqt.plugin"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all-cases", action="store_true", help="run every case of the tests that are sampled")
    for name in ("qt_api", "qt_log_level_fail", "qt_log_ignore") if QT_MISSING else ():
        parser.addini(name, "unused without Qt", type="linelist" if name == "qt_log_ignore" else "string")


def pytest_collection_modifyitems(config, items):
    """A test with many cases of one kind runs a sample of them, which keeps the usual run short."""
    places, kept = defaultdict(itertools.count), []
    for item in items:
        sampled = None if config.getoption("--all-cases") else item.get_closest_marker("sampled")
        if not sampled or next(places[item.function]) % sampled.args[0] == 0:
            kept.append(item)
    items[:] = kept


def pytest_terminal_summary(terminalreporter):
    if QT_MISSING:
        terminalreporter.write_line(QT_MISSING)


def pytest_runtest_setup(item):
    if item.get_closest_marker("corpus") and not (support.SHARED / "corpus").is_dir():
        pytest.skip("../shared is not there")
    if item.get_closest_marker("hub") and not os.environ.get("TOKENIZER_EDITOR_TEST_HUB"):
        pytest.skip("TOKENIZER_EDITOR_TEST_HUB is not set")
    if item.get_closest_marker("v4") and not support.V4_PYTHON:
        pytest.skip("TOKENIZER_EDITOR_V4_PYTHON is not set")
    if item.get_closest_marker("torch") and not support.TORCH_PYTHON:
        pytest.skip("TOKENIZER_EDITOR_TORCH_PYTHON is not set")
    if item.get_closest_marker("llama_cpp") and not (support.LLAMA_CPP and support.TORCH_PYTHON):
        pytest.skip("TOKENIZER_EDITOR_LLAMA_CPP or TOKENIZER_EDITOR_TORCH_PYTHON is not set")
    if item.get_closest_marker("js") and not support.JS_PACKAGES:
        pytest.skip("TOKENIZER_EDITOR_JS_PACKAGES is not set")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("TOKENIZER_EDITOR_HOME", str(folder))
    for name in ("XDG_DATA_HOME", "APPDATA", *["HOME"] * (sys.platform == "darwin")):  # The menu entry goes there.
        monkeypatch.setenv(name, str(folder))
    return folder


@pytest.fixture(scope="session")
def pool():
    with Pool() as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr("tokenizer_editor.encoding.pool._MOST_SPARES", 6)
        yield pool


@pytest.fixture(autouse=True)
def shared_children(request, pool, monkeypatch):
    if not request.node.get_closest_marker("own_children"):
        monkeypatch.setattr("tokenizer_editor.app.api.Pool", partial(BorrowingPool, pool))


@pytest.fixture(scope="session")
def judges():
    judges = support.Judges()
    yield judges
    judges.close()


@pytest.fixture
def make(tmp_path):
    numbers = itertools.count()
    return lambda kind: support.build(kind, tmp_path / f"{kind}-{next(numbers)}")


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(pool, capsys):
    """Run a command in this process, and check its exit status."""

    def command(*words, status=0):
        capsys.readouterr()
        try:
            code = run(parse([str(word) for word in words]), pool)
        except SystemExit as stop:
            code = stop.code
        result = Ran(code, *capsys.readouterr())
        assert "Unexpected error" not in result.err
        assert status is None or result.status == status, result.err
        return result

    return command


@pytest.fixture
def released(request, tmp_path, home, monkeypatch):
    """What a release left on disk, with the current folder there. Its manifests name the folder "saved".

    An indirect parameter names the release, which is otherwise 495b20d. In "saved" that one renamed [MASK] to
    [HIDDEN], and then crashed with <unsaved> added. The two other folders were left in the middle of that rename's
    save, and of its rollback.
    """
    shutil.unpack_archive(support.ROOT / "tests" / "released" / f"{getattr(request, 'param', '495b20d')}.zip", tmp_path)
    shutil.copytree(tmp_path / "home", home, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
