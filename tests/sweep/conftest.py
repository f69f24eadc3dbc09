import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import TORCH_PYTHON

# What transformers 5 saves, transformers 4 cannot load. That is the folder's fault, and it has a safe fix.
SAVED_BY_5 = {"list-breaks-transformers-4", "class-breaks-transformers-4"}


@pytest.fixture(scope="session")
def torch_judge():
    """Asks tests/sweep/judge.py, in the interpreter that has torch."""
    command = [TORCH_PYTHON, str(Path(__file__).with_name("judge.py"))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def ask(request, *arguments):
            print(json.dumps([request, arguments], default=str), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            assert "error" not in answer, answer["error"]
            return answer["result"]

        yield ask
        process.kill()


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture
def tiny_model(built, tmp_path, torch_judge, cli):
    """A copy of the model of that name. `options` are its dtype and its largest shard."""

    def copy(name, *options):
        if not (original := built / "-".join([name, *options])).exists():
            torch_judge("build", name, original, *options)
            cli("fix", original, *(f"--rule={rule}" for rule in SAVED_BY_5), "--in-place")
        return shutil.copytree(original, tmp_path / "model")

    return copy
