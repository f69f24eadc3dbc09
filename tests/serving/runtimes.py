"""The real llama.cpp and transformers.js. They share no code with the editor."""

import json
import re
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tests.support import JS_PACKAGES, LLAMA_CPP, TORCH_PYTHON

HERE = Path(__file__).parent


class Converter:
    def __init__(self):
        words = [TORCH_PYTHON, "-P", HERE / "converter_judge.py", Path(LLAMA_CPP, "source", "convert_hf_to_gguf.py")]
        self._process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __call__(self, folder, *options):
        """The GGUF, or None if it fails. Its log lies beside the folder."""
        target = folder.with_name(f"{folder.name}-{time.monotonic_ns()}.gguf")
        words = [target.with_suffix(".log"), folder, "--outfile", target, *(options or ["--vocab-only"])]
        print(json.dumps(list(map(str, words))), file=self._process.stdin, flush=True)
        return target if int(self._process.stdout.readline()) == 0 else None

    def close(self):
        self._process.kill()
        self._process.communicate()


def tokenizing(gguf, text):
    words = [Path(LLAMA_CPP, "bin", "llama-tokenize"), "-m", gguf, "--stdin", "--ids", "--no-escape"]
    return subprocess.run(words, input=text.encode(), capture_output=True, check=False, timeout=300)


def llama_ids(gguf, text):
    """None if it does not load."""
    ran = gguf and tokenizing(gguf, text)
    return json.loads(ran.stdout) if ran and ran.returncode == 0 else None


def llama_stop_ids(gguf):
    return set(map(int, re.findall(rb"EOG token\s*= (\d+)", tokenizing(gguf, "a").stderr)))


@contextmanager
def llama_server(gguf):
    """A function that posts to it, or None if it does not load the model."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    words = [
        *("timeout", "--kill-after=2", "600"),  # It ends even if the test's process is killed.
        Path(LLAMA_CPP, "bin", "llama-server"),
        "-m",
        gguf,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-c",
        "256",
    ]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(path, body=None):
        request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body and json.dumps(body).encode())
        try:
            with opener.open(request, timeout=120) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            error.close()
            raise

    with subprocess.Popen([*words, "-t", "1"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 180
            while server.poll() is None:
                assert time.monotonic() < deadline, "llama-server never became ready"
                try:
                    post("/health")
                    break
                except OSError:
                    time.sleep(0.1)
            yield post if server.poll() is None else None
        finally:
            server.terminate()


def in_js(folder, text):
    """`ids` and `chat`, each None where it throws."""
    words = ["node", HERE / "js_judge.mjs", JS_PACKAGES, folder, text]
    return json.loads(subprocess.run(words, capture_output=True, check=True, timeout=300).stdout.splitlines()[-1])
