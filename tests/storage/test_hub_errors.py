"""Opening by name against a stand-in Hub on this machine, through the real client."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import contents

COMMIT = "a" * 40


@pytest.fixture
def hub(make, tmp_path):
    files, asked = contents(make("bert")) | {"model.safetensors": b"weights"}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            name = self.path.partition("?")[0].rpartition("/")[2]
            status, code, body = 200, "", files.get(name, b"")
            if "/missing" in self.path:
                status, code = 404, "RepoNotFound"
            elif "/nowhere" in self.path:
                status, code = 404, "RevisionNotFound"
            elif self.path.startswith("/api/"):
                siblings = [{"rfilename": file, "size": len(data)} for file, data in files.items()]
                body = json.dumps({"id": "a/b", "sha": COMMIT, "siblings": siblings}).encode()
            elif "/gated" in self.path:
                status, code = 403, "GatedRepo"
            self.send_response(status)
            for header, value in {
                "X-Error-Code": code,
                "X-Repo-Commit": COMMIT,
                "ETag": hashlib.sha1(body).hexdigest(),
                "Content-Length": len(body),
            }.items():
                self.send_header(header, str(value))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def tokens(name, **extra):
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hf"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "NO_PROXY": "127.0.0.1",
            **extra,
        }
        environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")} | settings
        command = [sys.executable, "-m", "tokenizer_editor", "tokens", f"hf://{name}"]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    yield tokens, asked
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("name", "said"),
    [("a/missing", "no such model"), ("a/gated", "is gated"), ("a/b@nowhere", "no revision")],
)
def test_each_failure_has_its_own_message(name, said, hub):
    result = hub[0](name)
    assert result.returncode == 2 and said in result.stderr


def test_only_tokenizer_files_are_fetched_and_the_cache_serves_offline(hub):
    tokens, asked = hub
    assert "you may be offline" in tokens("a/b", HF_HUB_OFFLINE="1").stderr
    assert "[MASK]" in tokens("a/b").stdout and not any("safetensors" in path for path in asked)
    assert "[MASK]" in tokens("a/b", HF_HUB_OFFLINE="1").stdout
