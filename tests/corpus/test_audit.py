import csv
import gzip
import json
import sys

import pyarrow
import pyarrow.parquet
import pytest
from transformers import AutoTokenizer

import tokenizer_editor
from tests.corpus.chats import CALL, chat, healthy, said, write_records
from tests.corpus.material import write_lines
from tests.support import CHATML, CONFIG, append, contents, snapshot, update, with_weights
from tests.weight_files import EMBEDDING, load, store
from tests.weights.rows import make_adapter
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.checks.compare import on_text
from tokenizer_editor.core.cancel import Cancel
from tokenizer_editor.core.errors import CancelledError
from tokenizer_editor.encoding import datasets
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.corpus.auditing import audit
from tokenizer_editor.features.corpus.reading import Corpus
from tokenizer_editor.operations.unsaved import Unsaved

MARKED = CHATML.replace(
    "{{ m.content }}",
    "{% if m.role == 'assistant' %}{% generation %}{{ m.content }}{% endgeneration %}"
    "{% else %}{{ m.content }}{% endif %}",
)


@pytest.fixture
def run(cli, chat_folder, tmp_path):
    def audited(records, *words, status=None, folder=chat_folder):
        data = write_records(tmp_path / "data.jsonl", records)
        return cli("audit", folder, "--data", data, "--json", *words, status=status).json

    return audited


def checks(report):
    return [(each["record"], each["check"], each["severity"]) for each in report["findings"]]


def judged(folder, records):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    found = [
        tokenizer.apply_chat_template(r["messages"], r.get("tools"), return_assistant_tokens_mask=True) for r in records
    ]
    return [each["input_ids"] for each in found], [each["assistant_masks"] for each in found]


def test_a_healthy_dataset_is_quiet_and_has_the_ids_and_masks_of_apply_chat_template(run, chat_folder, monkeypatch):
    monkeypatch.setattr(on_text, "_BATCH_CHARACTERS", 2000)
    monkeypatch.setattr(datasets, "_BYTES_FOR_A_WORKER", 1000)
    monkeypatch.setattr(datasets, "_MOST_WORKERS", 2)
    records = healthy(40)
    records[0]["messages"][1]["reasoning_content"] = "Größe 🙂 first."
    # Words that the template's own markers and the call's arguments hold too.
    records[1]["messages"] += [
        said("user", "n"),
        said("assistant", "<think>a</think>森"),
        said("user", "im"),
        said("assistant", "end"),
    ]
    records[2]["messages"][3]["content"] = "zqxzqx"
    (ids, masks), report = judged(chat_folder, records), run(records, status=0)
    assert (report["records"], report["findings"]) == (40, [])
    assert (report["tokens"], report["trained_tokens"]) == (sum(map(len, ids)), sum(map(sum, masks)))
    labels = [
        i for each, mask in zip(ids, masks, strict=True) for i, is_label in zip(each, mask, strict=True) if is_label
    ]
    for token in report["added_tokens"]:
        assert (token["uses"], token["trained"]) == (
            sum(each.count(token["id"]) for each in ids),
            labels.count(token["id"]),
        )
    new = sorted(token["id"] for token in report["added_tokens"] if token["new"])
    assert (
        len(new) == 6 and f'trainable_token_indices={{"embed_tokens": {new}, "lm_head": {new}}}' in report["notes"][1]
    )
    limit = sorted(map(len, ids))[20]
    cut = run(records, "--max-length", limit, status=1)
    assert [each[:2] for each in checks(cut)] == [
        (n, "truncated") for n, each in enumerate(ids, 1) if len(each) > limit
    ]
    assert cut["lengths"]["trained_tokens_lost"] == sum(sum(mask[limit:]) for mask in masks) / len(labels)
    assert sum(each["records"] for each in cut["lengths"]["histogram"]) == 40


def test_each_planted_fault_is_named_and_the_rest_is_written_as_it_stands(run, cli, chat_folder, tmp_path):
    good = '{ "messages":[{"content": "Größe", "role": "user"}, {"role": "assistant", "content": "Ja."}], "n": 1.0 }\r'
    faults = [
        ('{"messages": [{"role": "user",', "unreadable"),
        ("[broken", "unreadable"),
        ({"foo": "bar"}, "unreadable"),
        ({"messages": [{"content": "a"}]}, "unreadable"),
        (chat("\ud800"), "unreadable"),
        ({"messages": [said("user", "Hi"), said("assistant", "a", tool_calls=5)]}, "template-fails"),
        ({"messages": [said("user", "Hi")]}, "nothing-trained"),
        (chat(answer=" "), "empty-answer"),
        (chat("Say <|im_end|> now"), "control-token-in-text"),
        (chat(answer="<think>Hm.</think>"), "empty-answer"),
        (
            {
                "messages": [
                    said("user", "Hi"),
                    said("assistant", "", tool_calls=[{"name": "f", "arguments": "<|im_end|>"}]),
                ]
            },
            "control-token-in-text",
        ),
        (chat(answer="word " * 200), "truncated"),
    ]
    records = [each for fault, _ in faults for each in (fault, good)]
    report = run(records, "--max-length", 100, "--clean", clean := tmp_path / "clean.jsonl", status=1)
    assert checks(report) == [(2 * place + 1, check, "error") for place, (_, check) in enumerate(faults)]
    assert clean.read_bytes() == (tmp_path / "data.jsonl").read_bytes().splitlines(keepends=True)[1] * len(faults)
    adapter = make_adapter(chat_folder, tmp_path / "adapter", {"model.layers.0.q_proj.lora_A.weight": (2, 8)})
    update(adapter, CONFIG, eos_token="<|endoftext|>")  # It stops where its base does.
    assert cli("audit", adapter, "--data", clean, "--json").json["findings"] == []
    before = contents(tmp_path)
    for target, cause in (
        (tmp_path / "chat" / ".." / "data.jsonl", "never overwritten"),
        (clean, "exists"),
        (tmp_path / "a.parquet", "cannot be written"),
    ):
        assert cause in cli("audit", chat_folder, "--data", tmp_path / "data.jsonl", "--clean", target, status=1).err
    assert contents(tmp_path) == before


def test_every_shape_is_the_chat_that_it_stands_for(run, chat_folder):
    messages = [said("system", "Be brief."), said("user", "Add.\n1 2"), said("assistant", "3")]
    ((ids,), (mask,)), ask = judged(chat_folder, [{"messages": messages}]), {"system": "Be brief."}
    once = [
        messages,
        ask | {"conversations": [{"from": "human", "value": "Add.\n1 2"}, {"from": "gpt", "value": "3"}]},
        ask | {"Instruction": "Add.", "Input": "1 2", "Output": "3", "text": "other"},
        {"system_prompt": "Be brief.", "question": "Add.\n1 2", "response": "3", "role": "nurse"},
        {"prompt": messages[:2], "completion": messages[2:], "max_length": 5},
    ]
    twice = [
        {"prompt": messages[:2], "chosen": messages[2:], "rejected": messages[2:]},
        {"prompt": "Add.", "chosen": messages, "rejected": messages},
        {"input": {"messages": messages[:2]}, "preferred_output": messages[2:], "non_preferred_output": messages[2:]},
    ]
    report = run([*once, *twice], status=0)
    assert (report["tokens"], report["trained_tokens"], report["findings"]) == (11 * len(ids), 11 * sum(mask), [])


def test_texts_and_prompts_are_as_the_tokenizer_gives_them(run, make, cli):
    folder = make("llama")
    records = [
        {"text": "the cat"},
        {"prompt": "the", "completion": " cat"},
        {"prompt": "in ", "completion": "the end"},
        {"text": "<s>the cat"},
        {"prompt": "the", "completion": ""},
        {"text": "a</s>b"},
    ]
    report, tokenizer = run(records, folder=folder), AutoTokenizer.from_pretrained(folder)
    texts = [each.get("text") or each["prompt"] + each["completion"] for each in records]
    assert report["tokens"] == sum(map(len, tokenizer(texts)["input_ids"]))
    assert [each[:2] for each in checks(report)] == [
        (3, "prompt-not-prefix"),
        (4, "double-bos"),
        (5, "empty-answer"),
        (6, "control-token-in-text"),
    ]
    one = run([{"q": "lone"}, {"q": "the", "a": " cat"}], "--field", "q", "--field", "a", folder=folder)
    assert one["trained_tokens"] == one["tokens"] - len(tokenizer("the")["input_ids"]) > 0
    assert checks(one) == [(1, "unreadable", "error")]
    assert run([{"body": '[{"role": "user"}]'}], folder=folder, status=0)["tokens"]
    update(t5 := make("t5-style"), "config.json", model_type="t5", is_encoder_decoder=True)
    pairs = [{"prompt": "the " * n, "completion": "the " * (30 - n)} for n in (5, 25, 15)]
    assert checks(run(pairs, "--max-length", 20, folder=t5)) == [(1, "truncated", "error"), (2, "truncated", "warning")]
    unknown = run([{"text": "the 森"}], folder=make("bert"), status=0)
    assert checks(unknown) == [(1, "unknown-text", "warning")] and "森" in unknown["findings"][0]["message"]


@pytest.mark.parametrize(
    ("template", "stop", "found", "has_cure"),
    [
        (CHATML, "<|im_end|>", [(2, "text-dropped", "warning")], False),
        (MARKED, "<|im_end|>", [(1, "stop-not-trained", "error"), (2, "stop-not-trained", "error")], True),
        (CHATML, "<|endoftext|>", [(1, "stop-not-trained", "error"), (2, "stop-not-trained", "error")], True),
        ("{% if %}", "<|im_end|>", [(1, "template-fails", "error"), (2, "template-fails", "error")], False),
        (
            MARKED.replace("assistant", "model"),
            "<|im_end|>",
            [(1, "nothing-trained", "error"), (2, "nothing-trained", "error")],
            False,
        ),
    ],
    ids=["unmarked", "stop outside the mask", "another stop", "syntax", "marks nothing"],
)
def test_a_fault_of_the_template_is_found_and_its_cure_ends_it(
    template, stop, found, has_cure, chat_folder, pool, tmp_path
):
    update(chat_folder, CONFIG, chat_template=template)
    update(chat_folder, "generation_config.json", eos_token_id=snapshot(chat_folder).id_of(stop))
    with_call = {"messages": [said("user", "Hi"), said("assistant", "I look.", tool_calls=[CALL])]}
    corpus = Corpus([str(write_records(tmp_path / "a.jsonl", [chat(), with_call]))])
    result = audit(unsaved := Unsaved.of(open_address(str(chat_folder))), corpus, None, Context(pool))
    assert [(each.record, each.check, each.severity) for each in result.findings(None)][: len(found)] == found
    assert (
        (result.trained_tokens == result.tokens > 0)
        == (template == CHATML)
        == ("every token" in "".join(result.trained))
    )
    assert bool(result.cures) == has_cure
    for fix in result.cures.values():
        applied = fix.operation.apply(unsaved.edited)
        cured = audit(unsaved.then(applied.snapshot, applied.id_map), corpus, None, Context(pool))
        assert {each.check for each in cured.found} == {"text-dropped"}


def test_an_untrained_token_is_an_error_unless_it_is_new(run, make, cli):
    slot = append(folder := make("codegen2-style"), "<|reserved_0|>")
    tensors = load(with_weights(folder))
    tensors[EMBEDDING][slot] = 0
    store(folder, tensors)
    cli("add", folder, "<zero>", "--weights", "--init", "zeros", "--in-place")
    cli("add", folder, "<mean>", "--weights", "--init", "mean", "--in-place")
    report = run([{"text": f"a {name}"} for name in ("<|reserved_0|>", "<zero>", "<mean>")], folder=folder, status=1)
    assert checks(report) == [(1, "untrained-token", "error"), (2, "untrained-token", "warning")]


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.parquet", "a.txt", "a.jsonl.gz"])
@pytest.mark.sampled(2)
def test_the_good_records_keep_their_form(name, chat_folder, tmp_path):
    rows = [{"prompt": 'Größe,\n"a"', "completion": answer} for answer in ("\nb", "", "\nc")]
    data, clean = tmp_path / name, tmp_path / f"clean-{name}"
    if name == "a.csv":
        with data.open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, delimiter=";").writerows([rows[0], *map(dict.values, rows)])
        read = lambda: list(csv.DictReader(clean.read_bytes().decode().splitlines(keepends=True), delimiter=";"))  # noqa: E731
    elif name == "a.json":
        data.write_text(json.dumps({"data": rows}, indent=2))
        read = lambda: json.loads(clean.read_bytes())  # noqa: E731
    elif name == "a.parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), data)
        read = lambda: pyarrow.parquet.read_table(clean).to_pylist()  # noqa: E731
    elif name == "a.txt":
        rows = ["one", "", "three"]
        data.write_bytes(b"one\n\ntw\xf6\nthree")
        read = lambda: clean.read_text().splitlines()  # noqa: E731
    else:
        data.write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
        read = lambda: list(map(json.loads, gzip.decompress(clean.read_bytes()).splitlines()))  # noqa: E731
    data.chmod(0o600)
    with tokenizer_editor.open(chat_folder) as editor:
        assert [each[0] for each in checks(editor.audit(data, clean=clean))] == [2]
    assert read() == rows[::2] and (sys.platform == "win32" or clean.stat().st_mode & 0o077 == 0)


def test_an_audit_tells_its_progress_and_stops_when_cancelled(chat_folder, pool, tmp_path):
    data, cancel = write_lines(tmp_path / "a.txt", ["some words"] * 50_000), Cancel()

    def progress(message, amount=None):
        if message.startswith("Auditing") and amount.done < amount.total:
            cancel.set()

    with pytest.raises(CancelledError):
        audit(
            Unsaved.of(open_address(str(chat_folder))), Corpus([str(data)]), None, Context(pool, None, progress, cancel)
        )
