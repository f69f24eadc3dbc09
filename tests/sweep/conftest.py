import json
import subprocess
from pathlib import Path

import pytest

from tests.support import TORCH_PYTHON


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
