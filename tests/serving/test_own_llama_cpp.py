"""The user's own llama.cpp as one more runtime."""

import shutil
import sys

import pytest

import tokenizer_editor
from tests.serving.cases import CASES, adding
from tests.serving.gguf_files import IDS, ROWS, USER_DEFINED, write_gguf
from tests.serving.runtimes import llama_ids, llama_server
from tests.serving.test_targets import take
from tests.support import CONFIG, LLAMA_CPP, TORCH_PYTHON, update

OWN = ["--llama-cpp", LLAMA_CPP, "--python", TORCH_PYTHON]
FILLS_THE_DISK = "import sys\nif '--help' not in sys.argv: raise OSError(28, 'No space left on device')"
WINDOWS = sys.platform == "win32"
CRASHES = "exit -1073741819" if WINDOWS else "kill -SEGV $$"


def of_llama_cpp(problems):
    return [each for each in problems if each.message.endswith("your llama.cpp.") or each.rule == "check-not-run"]


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    if WINDOWS and not path.suffix:
        path.with_suffix(".bat").write_text("".join(f"@{line}\n" for line in text.splitlines()))
    else:
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (None, "is not a folder"),
        ({}, "There is no llama-tokenize"),
        ({"build/bin/llama-tokenize": "exit 0"}, "There is no convert_hf_to_gguf.py"),
        ({"llama-tokenize": "exit 0", "convert_hf_to_gguf.py": "import no_such_module"}, "No module named"),
        ({"llama-tokenize": "exit 0", "convert_hf_to_gguf.py": "raise SystemExit('broken')"}, "broken"),
        ({"llama-tokenize": "exit 0", "convert_hf_to_gguf.py": "pass"}, "cannot run convert_hf_to_gguf.py"),
        ({"llama-tokenize": "exit 0", "convert_hf_to_gguf.py": FILLS_THE_DISK}, "No space left"),
    ],
)
def test_a_missing_or_failing_program_counts_as_not_run(files, cause, folder_of, cli, tmp_path):
    if files is not None:
        (tmp_path / "llama.cpp").mkdir()
    for name, text in (files or {}).items():
        script(tmp_path / "llama.cpp" / name, text)
    folder, own = folder_of("llama"), ["--llama-cpp", tmp_path / "llama.cpp"]
    ran = cli("check", folder, *own, "--json", status=2)
    (problem,) = [each for each in ran.json["problems"] if "llama.cpp" in each["message"]]
    assert problem["rule"] == "check-not-run" and cause in problem["message"] and cause in ran.err
    assert ran.json["loaders"] and not any("llama" in label for label in ran.json["loaders"])
    saved = cli("add", folder, "<a>", *own, "--out", tmp_path / "out", "--json")
    assert cause in saved.err and saved.json["loaders"] == ran.json["loaders"]


def test_a_folder_of_a_user_who_does_not_exist_is_missing(tiny, cli):
    assert "is not a folder" in cli("check", tiny, "--llama-cpp", "~no-such-user/llama.cpp", status=2).err


def test_the_converter_is_not_run_on_a_mistyped_vocab_size(folder_of, cli, tmp_path):
    update(folder := folder_of("llama"), "config.json", vocab_size=3_200_000_000)
    script(tmp_path / "own" / "llama-tokenize", "exit 0")
    script(tmp_path / "own" / "convert_hf_to_gguf.py", f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    assert "they reach 3,200,000,000" in cli("check", folder, "--llama-cpp", tmp_path / "own").out
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("text", ["echo cannot open libllama >&2\nexit 127", "echo hello", CRASHES])
def test_a_broken_llama_tokenize_is_no_fault_of_the_gguf(text, tiny, cli, tmp_path):
    script(tmp_path / "own" / "bin" / "llama-tokenize", text)
    ran = cli("check", tiny, "--llama-cpp", tmp_path / "own", status=2)
    assert "Even on a healthy tokenizer" in ran.err and "llama-cpp-fails" not in ran.out
    cli("export", tiny, "--llama-cpp", tmp_path / "own", "--out", tmp_path / "new.gguf", status=2)
    assert not (tmp_path / "new.gguf").exists()


@pytest.mark.skipif(WINDOWS, reason="a shell script hands the first run on to llama.cpp")
@pytest.mark.llama_cpp
def test_one_that_breaks_after_its_first_run_counts_as_not_run(tiny, cli, tmp_path):
    once = f'mkdir "{tmp_path}/ran" && exec "{LLAMA_CPP}/bin/llama-tokenize" "$@"'
    script(tmp_path / "own" / "llama-tokenize", once)
    ran = cli("check", tiny, "--llama-cpp", tmp_path / "own", status=2)
    assert "Not all was checked" in ran.out and "Loaded by no loader" in ran.err


@pytest.mark.llama_cpp
def test_a_vocabulary_that_fails_on_text_is_at_fault_and_not_the_program(cli, tmp_path):
    gguf = write_gguf(tmp_path / "few.gguf", {name: kind for name, kind in ROWS.items() if name != "<0xC3>"})
    assert "error [llama-cpp-fails]" in cli("check", gguf, "--llama-cpp", LLAMA_CPP, status=1).out
    cli("rename", gguf, "<tool>", "<call>", "--llama-cpp", LLAMA_CPP, "--out", tmp_path / "new.gguf")


@pytest.mark.llama_cpp
def test_it_finds_the_lost_token_and_keeps_the_old_differences_apart(folder_of):
    folder = folder_of("llama")  # It has no row for a new token, so the converter drops that.
    with tokenizer_editor.open(folder, python=TORCH_PYTHON, llama_cpp=LLAMA_CPP) as editor:
        editor.add("<tool>", special=True)
        lost, *old = of_llama_cpp(editor.check())
        assert (lost.severity, lost.inherited, lost.tokens) == ("error", False, ("<tool>",))
        ids = editor.encode("a <tool> b", special_tokens=False, loader="llama.cpp").ids
        assert 600 not in ids and f"but {', '.join(map(str, ids))} in llama.cpp" in lost.message
        assert old and all(each.inherited for each in old)


@pytest.mark.llama_cpp
def test_a_token_added_to_llama_reaches_it_with_no_fix(folder_of):
    update(folder := folder_of("llama"), "config.json", vocab_size=610)
    with tokenizer_editor.open(folder, python=TORCH_PYTHON, llama_cpp=LLAMA_CPP) as editor:
        editor.add("<tool>", special=True)
        assert editor.encode("<tool>", loader="llama.cpp").ids == [1, 600]
        assert "error" not in [each.severity for each in of_llama_cpp(editor.check())]


@pytest.mark.llama_cpp
def test_it_finds_the_part_of_a_range_that_conversion_loses(folder_of):
    update(folder := folder_of("llama"), "config.json", vocab_size=601)
    with tokenizer_editor.open(folder, python=TORCH_PYTHON, llama_cpp=LLAMA_CPP) as editor:
        editor.add("<tool1>", "<tool2>", "<tool3>", special=True)
        editor.fix("llama-cpp-misses-token")
        (lost,) = [each for each in of_llama_cpp(editor.check()) if each.severity == "error"]
        assert lost.tokens == ("<tool2>", "<tool3>")


@pytest.mark.llama_cpp
def test_it_says_when_it_could_not_try_every_token(cli, tmp_path):
    rows = ROWS | dict.fromkeys([*(f"<{letter}>" for letter in "abcdefghijklm"), "~^$&;=?%"], USER_DEFINED)
    ran = cli("check", write_gguf(tmp_path / "many.gguf", rows), "--llama-cpp", LLAMA_CPP)
    assert "Not everything was tried in llama.cpp: 16 texts" in ran.out


@pytest.mark.llama_cpp
@pytest.mark.hub
@pytest.mark.parametrize(
    ("spaces", "rules"), [(4, {"llama-cpp-fails", "llama-cpp-fingerprint-may-change"}), (6, set())]
)
def test_it_settles_the_fingerprint(spaces, rules, folder_of, cli):
    take(adding(" " * spaces), folder := folder_of("chat", True), cli)
    result = cli("check", folder, "--target", "llama.cpp", *OWN, "--json", status=int(bool(rules))).json
    assert {
        each["rule"] for each in result["problems"] if "fingerprint" in each["rule"] or "fails" in each["rule"]
    } == rules
    assert ("llama.cpp" in result["loaders"]) == (not rules)


@pytest.mark.llama_cpp
@pytest.mark.hub
def test_what_it_writes_is_checked_as_a_gguf(folder_of, cli):
    take(CASES["no eos"].steps, folder := folder_of("chat", True), cli)
    assert "error [llama-cpp-converts-wrongly]" in cli("check", folder, *OWN, status=1).out


@pytest.mark.llama_cpp
def test_a_folder_with_no_model_config_is_not_run_but_can_be_saved(make, cli):
    ran = cli("add", make("bert"), "<a>", "--in-place", "--llama-cpp", LLAMA_CPP, "--json")
    assert "needs the model's config.json" in ran.err and "llama.cpp" not in ran.json["loaders"]


@pytest.mark.llama_cpp
def test_the_converter_never_gets_the_folders_code(folder_of, tmp_path, cli):
    """For this architecture it loads the tokenizer with trust_remote_code."""
    folder, mark = folder_of("chat"), tmp_path / "ran"
    (folder / "tokenization_own.py").write_text(f"open({str(mark)!r}, 'w').close()\n")
    update(folder, CONFIG, auto_map={"AutoTokenizer": [f"{folder}--tokenization_own.Own", None]})
    update(folder, "config.json", architectures=["QWenLMHeadModel"], num_hidden_layers=1)
    assert "[llama-cpp-fails]" in cli("check", folder, *OWN, status=1).out and not mark.exists()


@pytest.mark.llama_cpp
def test_a_gguf_is_tokenized_by_it(tiny, cli):
    result = cli("encode", tiny, text := "he é<tool>a\nb", "--llama-cpp", LLAMA_CPP, "--json").json
    assert result["ids"] == llama_ids(tiny, text) and result["loader"] == "llama.cpp"
    covered = [text[start:end] for start, end in result["offsets"]]
    assert covered == ["", "he", " ", "é", "é", "<tool>", "a", "\n", "b"]
    assert cli("encode", tiny, "", "--llama-cpp", LLAMA_CPP, "--json").json["ids"] == [1]
    assert "neither pads" in cli("encode", tiny, "a", "--llama-cpp", LLAMA_CPP, "--pad-truncate", status=1).err
    assert cli("encode", tiny, "a<tool>", "--json").json["ids"] == [None, IDS["<tool>"]]


@pytest.mark.llama_cpp
def test_an_export_says_that_llama_cpp_did_not_run_its_template(tiny, cli, tmp_path):
    template = "{% for m in messages %}{{ m.content | wordwrap(60) }}</s>{% endfor %}"
    ran = cli("template", tiny, template, "--llama-cpp", LLAMA_CPP, "--out", tmp_path / "new.gguf")
    assert "Verified with llama.cpp. Not loaded: the chat template in llama.cpp (" in ran.err


@pytest.mark.llama_cpp
def test_an_eos_that_llama_tokenize_leaves_out_is_shown_as_a_server_adds_it(cli, tmp_path):
    gguf = write_gguf(tmp_path / "eos.gguf", add_bos_token=False, add_eos_token=True)
    with llama_server(gguf) as post:
        served = post("/tokenize", {"content": "he", "add_special": True})["tokens"]
    assert cli("encode", gguf, "he", "--llama-cpp", LLAMA_CPP, "--json").json["ids"] == served == [IDS["▁he"], 2]


@pytest.mark.llama_cpp
@pytest.mark.hub
def test_smollm2_with_its_end_of_turn_renamed_answers_and_stops(folder_of, cli, convert, tmp_path):
    from huggingface_hub import hf_hub_download

    folder = folder_of("chat", True)
    shutil.copy(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors"), folder)
    original = convert(folder, "--outtype", "q8_0")
    rename = ["<|im_end|>", "<|done|>"]
    cli("rename", original, *rename, "--out", patched := tmp_path / "patched.gguf")
    cli("rename", folder, *rename, "--in-place")
    cli("role", patched, "eos", "<|endoftext|>", "--out", running_on := tmp_path / "running-on.gguf")
    cli("fix", running_on, "--out", cured := tmp_path / "cured.gguf")
    request = {"messages": [{"role": "user", "content": "Name the capital of France in one word."}], "temperature": 0}

    def answer(gguf):
        with llama_server(gguf) as post:
            (choice,) = post("/v1/chat/completions", request | {"max_tokens": 40})["choices"]
            return choice["message"]["content"], choice["finish_reason"], post("/apply-template", request)["prompt"]

    text, reason, prompt = answer(original)
    assert "Paris" in text and reason == "stop"
    for gguf in (convert(folder, "--outtype", "q8_0"), patched, cured):
        assert answer(gguf) == (text, "stop", prompt.replace(*rename))
    assert len(answer(running_on)[0]) > len(text)
    for gguf in tmp_path.glob("*.gguf"):
        gguf.unlink()


@pytest.mark.llama_cpp
@pytest.mark.hub
@pytest.mark.parametrize(
    ("values", "hint"),
    [({"architectures": ["CodeGenForCausalLM"]}, "lacks this architecture"), ({"vocab_size": 9}, "past the model's")],
)
def test_a_failure_that_is_the_models_doing_is_laid_at_its_config(values, hint, folder_of, cli):
    update(folder := folder_of("chat", True), "config.json", **values)
    problems = cli("check", folder, *OWN, "--json", status=1).json["problems"]
    (problem,) = [each for each in problems if each["rule"] == "llama-cpp-fails"]
    assert problem["file"] == "config.json" and hint in problem["message"] and "ERROR:" not in problem["message"]
