"""Opening by name against a stand-in Hub on this machine, through the real client."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import numpy as np
import pytest

from tests import weight_files
from tests.pickle_files import store_pickled
from tests.support import CONFIG, IS_WINE, TOKENIZER, contents, program, snapshot
from tests.transplant.pairs import model
from tests.weights.rows import make_adapter, make_pipeline, rows_by_token, rows_of_pipeline, small_model, without
from tokenizer_editor.core.errors import UnreadableError
from tokenizer_editor.storage.hub_address import HubAddress

FIRST, SECOND = "a" * 40, "b" * 40
_ROUTE = re.compile(
    r"/api/models/(?P<name>\w+/\w+)(?:/revision/(?P<of>.+))?|/\w+/(?P<repo>\w+)/resolve/(?P<at>[^/]+)/(?P<file>.+)"
)


class Hub:
    """`status` answers every request, and `failing` the downloads of one file."""

    def __init__(self, files, home):
        changed = {name: data.replace(b"[MASK]", b"[HIDDEN]") for name, data in files.items()}
        self.commits, self.refs = {FIRST: files, SECOND: changed}, {"main": FIRST, "new/names": SECOND}
        self.asked, self.status, self.failing, self.moves_when_listed = [], None, None, False
        self.home, self.url, self.downloaded = home, "", []

    def answer(self, path):
        self.asked.append(path)
        route = _ROUTE.fullmatch(unquote(path.partition("?")[0]))
        if self.status or route is None or "/missing" in path:
            return self.status or 404, "" if self.status else "RepoNotFound", "", b""
        revision = route["of"] or route["at"] or "main"
        commit = self.refs.get(revision, revision)
        if commit not in self.commits:
            return 404, "RevisionNotFound", "", b""
        if route["name"]:
            self.refs["main"] = SECOND if self.moves_when_listed else self.refs["main"]
            siblings = [{"rfilename": file, "size": len(data)} for file, data in self.commits[commit].items()]
            return 200, "", commit, json.dumps({"id": "a/b", "sha": commit, "siblings": siblings}).encode()
        if route["repo"] == "gated" or route["file"] == self.failing:
            return 403, "GatedRepo" if route["repo"] == "gated" else "", commit, b""
        return 200, "", commit, self.commits[commit][route["file"]]

    def environment(self, **extra):
        settings = {"HF_ENDPOINT": self.url, "HF_HOME": str(self.home), "HF_HUB_DISABLE_TELEMETRY": "1"}
        if IS_WINE:  # It claims to make links, and makes none. Most users of Windows may make none either.
            settings["HF_HUB_DISABLE_SYMLINKS"] = "1"
        others = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        return others | settings | {"NO_PROXY": "127.0.0.1", **extra}

    def fetch_as_another_program(self, *names):
        code = f"import huggingface_hub as hub; [hub.hf_hub_download('a/b', name) for name in {names}]"
        subprocess.run([sys.executable, "-c", code], env=self.environment(), check=True, capture_output=True)

    def tokens(self, address, **extra):
        return program("tokens", address, env=self.environment(**extra))


@pytest.fixture
def hub(make, tmp_path):
    hub = Hub(dict(sorted(contents(make("bert")).items())) | {"model.safetensors": b"weights"}, tmp_path / "hf")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, code, commit, body = hub.answer(self.path)
            if self.command == "GET" and (part := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
                status, body = 206 if status == 200 else status, body[int(part[1]) : int(part[2]) + 1]
            elif self.command == "GET":
                hub.downloaded.append(self.path.rpartition("/")[2])
            self.send_response(status)
            headers = {"X-Error-Code": code, "X-Repo-Commit": commit, "ETag": hashlib.sha1(body).hexdigest()}
            for header, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(header, str(value))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    hub.url = f"http://127.0.0.1:{server.server_port}"
    yield hub
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("a/missing", "no such model"),
        ("a/gated", "is gated"),
        ("a/b@nowhere", "no revision"),
        ("a/b/sub", "Open hf://a/b."),
    ],
)
def test_each_failure_has_its_own_message(name, said, hub):
    result = hub.tokens(f"hf://{name}")
    assert result.returncode == 2 and said in result.stderr


def test_only_tokenizer_files_are_fetched_and_the_cache_serves_offline(hub):
    assert "you may be offline" in hub.tokens("hf://a/b", HF_HUB_OFFLINE="1").stderr
    assert "[MASK]" in hub.tokens("hf://a/b").stdout and not any("safetensors" in path for path in hub.asked)
    assert "[MASK]" in hub.tokens("hf://a/b", HF_HUB_OFFLINE="1").stdout


def test_all_files_come_from_one_commit_although_the_branch_moves(hub):
    hub.moves_when_listed = True
    assert "[MASK]" in hub.tokens("hf://a/b").stdout
    assert all(f"/resolve/{FIRST}/" in path for path in hub.asked[1:])


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_hub_falls_back_on_the_cache(status, hub):
    hub.status = status
    assert f"(HTTP {status}), and this model is not in your cache" in hub.tokens("hf://a/b").stderr
    hub.status = None
    hub.tokens("hf://a/b")
    hub.status = status
    result = hub.tokens("hf://a/b")
    assert "[MASK]" in result.stdout and "your cached copy, of commit aaaaaaa" in result.stderr


def test_a_partial_copy_is_never_opened_as_if_whole(hub):
    hub.failing = "vocab.txt"
    assert hub.tokens("hf://a/b").returncode == 2
    offline = hub.tokens("hf://a/b", HF_HUB_OFFLINE="1")
    assert offline.returncode == 2 and "partial: it lacks vocab.txt" in offline.stderr
    assert "partial: it lacks vocab.txt" in hub.tokens(hub.home / "hub" / "models--a--b" / "snapshots" / FIRST).stderr


def test_an_older_whole_copy_is_preferred_to_a_newer_partial_one(hub):
    hub.tokens("hf://a/b")
    hub.refs["main"], hub.failing = SECOND, "vocab.txt"
    hub.tokens("hf://a/b")
    assert "[MASK]" in hub.tokens("hf://a/b", HF_HUB_OFFLINE="1").stdout


def test_a_newer_copy_that_another_program_fetched_is_preferred(hub):
    hub.tokens("hf://a/b")
    hub.refs["main"] = SECOND
    hub.fetch_as_another_program(TOKENIZER, CONFIG)
    assert "[HIDDEN]" in hub.tokens("hf://a/b", HF_HUB_OFFLINE="1").stdout


def test_an_answer_that_is_no_json_counts_as_no_answer(hub):
    hub.tokens("hf://a/b")
    hub.status = 200
    assert "[MASK]" in hub.tokens("hf://a/b").stdout


def test_a_cache_that_cannot_be_written_is_named(hub):
    hub.home.write_text("")
    assert "the Hub cache cannot be written to" in hub.tokens("hf://a/b").stderr


def test_a_cache_that_another_program_filled_is_used_with_care(hub):
    def offline_after_fetching(name):
        hub.fetch_as_another_program(name)
        return hub.tokens("hf://a/b", HF_HUB_OFFLINE="1")

    assert "partial: it lacks tokenizer.json" in offline_after_fetching(CONFIG).stderr
    result = offline_after_fetching(TOKENIZER)
    assert "[MASK]" in result.stdout and "may be partial" in result.stderr


def test_subfolders_pasted_pages_and_branches_with_a_slash(hub):
    hub.commits = {
        commit: {f"tokenizer/{name}": data for name, data in files.items()} for commit, files in hub.commits.items()
    }
    assert "Open hf://a/b/tokenizer." in hub.tokens("hf://a/b").stderr
    for address, token in {
        "hf://a/b/tokenizer": "[MASK]",
        f"{hub.url}/a/b/tree/main/tokenizer": "[MASK]",
        f"{hub.url}/a/b/blob/{SECOND}/tokenizer/vocab.txt": "[HIDDEN]",
        "hf://a/b@new/names/tokenizer": "[HIDDEN]",
    }.items():
        assert token in hub.tokens(address).stdout and token in hub.tokens(address, HF_HUB_OFFLINE="1").stdout, address


def test_weights_are_downloaded_only_to_be_written_and_without_their_copies(hub, make, cli, tmp_path):
    weight_files.store_sharded(folder := make("model"), weight_files.load(folder))
    (folder / "README.md").write_text("A model")
    others = {"pytorch_model.bin": b"pickle", "onnx/model.onnx": b"graph"}
    hub.commits[FIRST] = {f"sub/{name}": data for name, data in (contents(folder) | others).items()}

    def add(*words, **extra):
        return program("add", "hf://a/b/sub", "<new>", "--weights", *words, env=hub.environment(**extra))

    alone = program("add", "hf://a/b/sub", "<new>", "--out", tmp_path / "alone", env=hub.environment())
    assert "The weights were left out." in alone.stderr
    assert "no weights in your cache" in add("--dry-run", HF_HUB_OFFLINE="1").stderr
    tried, size = add("--dry-run"), snapshot(folder).size
    assert f"{size} → {size + 1} rows" in tried.stderr and " from the Hub" in tried.stderr
    assert not {*weight_files.SHARDS, "README.md"} & set(hub.downloaded)
    written = add("--out", tmp_path / "out")
    assert "copy of the weights: onnx/, pytorch_model.bin." in written.stderr
    assert not {"pytorch_model.bin", "model.onnx"} & set(hub.downloaded)
    add("--out", tmp_path / "offline", HF_HUB_OFFLINE="1")
    cli("add", folder, "<new>", "--weights", "--in-place")
    assert contents(tmp_path / "out") == contents(tmp_path / "offline") == contents(folder)


def test_of_a_sharded_model_whose_tokenizer_is_adopted_only_the_tables_are_downloaded(hub, cli, tmp_path):
    ours, other = model(tmp_path / "ours", "bytes"), model(tmp_path / "other", "spaces", 1)
    weight_files.store_sharded(other, weight_files.load(other) | {"model.norm.weight": np.ones(16, "float32")})
    hub.commits[FIRST] = contents(other)
    done = program("adopt", ours, "hf://a/b", "--weights", "--out", tmp_path / "out", env=hub.environment())
    assert done.returncode == 0, done.stderr
    assert set(hub.downloaded) & set(weight_files.SHARDS) == {weight_files.SHARDS[0], weight_files.SHARDS[2]}
    cli("adopt", ours, other, "--weights", "--in-place")
    assert contents(tmp_path / "out") == contents(ours)


def test_weights_that_cannot_follow_are_refused_before_any_download(hub, make, tmp_path):
    def refusal(files):
        hub.commits[FIRST] = snapshot(make("chat")).contents() | files
        result = program("add", "hf://a/b", "<new>", "--weights", "--out", tmp_path / "out", env=hub.environment())
        assert result.returncode and not files.keys() & set(hub.downloaded) and not (tmp_path / "out").exists()
        return result.stderr

    assert "its header is not valid" in refusal({"model.safetensors": b"weights, and more"})


def test_a_pipeline_with_a_pickled_encoder_opens_and_is_exported_from_the_hub(hub, tmp_path):
    before = rows_of_pipeline(folder := make_pipeline(tmp_path / "pipeline"))
    store_pickled(folder / "text_encoder" / "pytorch_model.bin", weight_files.load(folder / "text_encoder"))
    (folder / "text_encoder" / weight_files.SINGLE).unlink()
    hub.commits[FIRST], words = contents(folder), ["remove", "hf://a/b", "<a>", "--renumber", "--weights"]
    assert "only once downloaded" in program(*words, "--dry-run", env=hub.environment()).stderr
    assert not [name for name in hub.downloaded if name.endswith((".bin", ".safetensors"))]
    program(*words, "--out", out := tmp_path / "out", env=hub.environment())
    assert rows_of_pipeline(out) == [without(rows, "<a>") for rows in before]
    assert contents(out / "unet") == contents(folder / "unet")


def test_a_local_adapter_asks_the_hub_only_for_a_base_that_is_named(hub, tmp_path):
    hub.commits[FIRST] = contents(base := small_model(tmp_path / "base"))
    adapter = make_adapter(base, tmp_path / "adapter", {"q.lora_A.weight": (2, 8)}, base_model_name_or_path="a/b")
    words = ["remove", adapter, "<a>", "--renumber", "--weights", "--out", tmp_path / "out"]
    assert "--base hf://" in program(*words, env=hub.environment()).stderr and not hub.asked
    program(*words, "--base", "hf://a/b", env=hub.environment())
    assert rows_by_token(tmp_path / "out" / "base") == without(rows_by_token(base), "<a>")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("hf://gpt2", ("gpt2", "model", None, "")),
        ("hf://gpt2@main/tok", ("gpt2", "model", "main", "tok")),
        ("https://huggingface.co/gpt2/tree/main", ("gpt2", "model", "main", "")),
        ("www.huggingface.co/a/b", ("a/b", "model", None, "")),
        ("hf://a/b/@v1", ("a/b", "model", "v1", "")),
        ("hf://models/a/b@refs/pr/3/tokenizer/", ("a/b", "model", "refs/pr/3", "tokenizer")),
        ("hf://datasets/a/b@x%2Fy", ("a/b", "dataset", "x/y", "")),
        ("https://huggingface.co/a/b/tree/main/tokenizer_2", ("a/b", "model", "main", "tokenizer_2")),
        ("hf.co/a/b/blob/v2/tokenizer.json?download=true", ("a/b", "model", "v2", "tokenizer.json")),
    ],
)
def test_the_grammar_of_addresses(text, parts):
    assert HubAddress.parse(text) == HubAddress(*parts) == HubAddress.parse(str(HubAddress(*parts)))


@pytest.mark.parametrize("text", ["hf://", "hf://a/b@", "https://example.invalid/a/b", "hf://buckets/a/b"])
def test_what_is_no_model_on_the_hub_is_refused_unasked(text):
    with pytest.raises(UnreadableError):
        HubAddress.parse(text)
