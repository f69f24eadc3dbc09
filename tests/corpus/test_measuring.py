import pytest
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import tokenizer_editor
from tests.corpus.chats import chat, healthy, said, write_records
from tests.corpus.material import ENGLISH, documents, write_lines
from tests.support import CONFIG, TOKENIZER, update
from tokenizer_editor.encoding.loader import Loader
from tokenizer_editor.encoding.worker import counting
from tokenizer_editor.encoding.worker.loaded import LibraryTokenizer


def tokens_in(folder, texts):
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    return [each.tokens for each in tokenizer.encode_batch(texts, add_special_tokens=False)]


@pytest.mark.parametrize("kind", ["codegen2-style", "llama", "bert", "t5-style"])
def test_the_totals_are_the_loaders_own(kind, make, cli, text):
    found, texts = cli("measure", folder := make(kind), "--text", text, "--json").json, documents(0)
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    ids = [i for each in tokenizer.encode_batch(texts, add_special_tokens=False) for i in each.ids]
    words, size = len(" ".join(texts).split()), len("".join(texts).encode())
    assert [found[key] for key in ("documents", "words", "bytes", "tokens")] == [150, words, size, len(ids)]
    assert (found["tokens_per_word"], found["tokens_per_byte"]) == (len(ids) / words, len(ids) / size)
    unknowns = sum(tokenizer.id_to_token(i) in ("[UNK]", "<unk>") for i in ids)
    assert found["unknowns"] == unknowns == sum(each["uses"] for each in found["unknown_words"])
    assert (unknowns > 0) == (kind in ("bert", "t5-style"))
    costs = [each["uses"] * (len(each["pieces"]) - 1) for each in found["costliest_words"]]
    first = found["costliest_words"][0]
    assert costs == sorted(costs, reverse=True)
    assert tokens_in(folder, ["a " + first["word"].strip()])[0][-len(first["pieces"]) :] == first["pieces"]


@pytest.mark.parametrize("kind", ["codegen2-style", "llama", "bert"])
def test_a_token_is_ranked_by_what_it_saves_and_not_by_its_matches(kind, make, cli, tmp_path):
    folder, texts = make(kind), [f"the {word} is consistent, consistently." for word in ["stent", *["bisoprolol"] * 3]]
    cli("add-words", folder, "consistent", "consistently", "--in-place")
    plain = sum(map(len, tokens_in(folder, texts)))
    inside_words = ["--no-normalized", "--no-single-word", "--allow", "token-splits-words"]
    cli("add", folder, "stent", "bisoprolol", "nowhere", "<think>", *inside_words, "--in-place")
    found = cli("measure", folder, "--text", write_lines(tmp_path / "a.txt", texts), "--json").json["added_tokens"]
    by_name = {each.pop("content"): each for each in found}
    assert (next(iter(by_name)), list(by_name)[-1]) == ("bisoprolol", "stent")
    assert [by_name["stent"][key] for key in ("uses", "inside_words", "example")] == [9, 8, "consistent"]
    assert sum(each["tokens_saved"] for each in found) == plain - sum(map(len, tokens_in(folder, texts)))
    useless = {name for name, each in by_name.items() if each["useless"] and not name.isspace()}
    assert useless == {"stent", "nowhere"}


def test_a_suggested_token_saves_what_it_is_said_to(make, cli, tmp_path):
    folder, texts = make("codegen2-style"), [f"{line} Take bisoprolol, the Größe." for line in ENGLISH[:20]]
    found = cli("measure", folder, "--text", write_lines(tmp_path / "a.txt", texts), "--json").json["suggested_tokens"]
    before = sum(map(len, tokens_in(folder, texts)))
    cli("add", folder, "bisoprolol", "--single-word", "--in-place")
    assert (found[0]["content"], found[0]["tokens_saved"]) == (
        "bisoprolol",
        before - sum(map(len, tokens_in(folder, texts))),
    )
    assert "Größe" not in [each["content"] for each in found]


def test_a_class_written_in_python_gives_tokens_and_uses(make, cli, tmp_path):
    cli("add", folder := make("ctc"), "ab", "--in-place")
    found = cli("measure", folder, "--text", write_lines(tmp_path / "a.txt", ["cab?"]), "--json").json
    assert (found["tokens"], found["unknowns"]) == (3, 1)
    assert [found["added_tokens"][0][key] for key in ("content", "uses", "tokens_saved")] == ["ab", 1, None]


def test_too_many_distinct_words_lose_no_token(make, monkeypatch):
    monkeypatch.setattr(counting, "_MOST_WORDS", 120)
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    folder, texts = make("codegen2-style"), documents(0)
    count = counting.Counting(LibraryTokenizer(Tokenizer.from_file(str(folder / TOKENIZER))), None, "$^", False, False)
    count.add(texts)
    words = count.finish().words
    assert len(words) <= 120
    assert sum(len(word) * times for word, times in words.items()) == sum(map(len, tokens_in(folder, texts)))


@pytest.mark.parametrize("kind", ["codegen2-style", "llama", "bert"])
def test_measuring_with_the_loaders_of_an_earlier_call_changes_no_result(kind, make, text, monkeypatch):
    with tokenizer_editor.open(make(kind)) as editor:
        fresh, ids = editor.measure(text), editor.encode(sample := " ".join(documents(0)[:5])).ids
        monkeypatch.setattr(Loader, "load", lambda _: pytest.fail("It was loaded again."))
        assert editor.measure(text) == fresh and editor.encode(sample).ids == ids


def test_a_chat_is_counted_as_the_model_sees_it_and_a_trim_keeps_all_that_it_says(chat_folder, cli, tmp_path):
    records = [*healthy(3), {"system": "Sei kurz.", **chat()}, chat(), chat()]
    records[4]["messages"][1]["reasoning_content"] = "Thinking it through."
    tokenizer = AutoTokenizer.from_pretrained(chat_folder)
    given = [([said("system", each["system"])] if "system" in each else []) + each["messages"] for each in records]
    ids = [
        tokenizer.apply_chat_template(m, each.get("tools"))["input_ids"] for m, each in zip(given, records, strict=True)
    ]
    records[5] = {
        "contents": [
            {"role": role, "parts": [{"text": text}]} for role, text in (("user", "Hi"), ("model", "Hello there."))
        ]
    }
    data = write_records(tmp_path / "a.jsonl", records)
    assert cli("measure", chat_folder, "--text", data, "--json").json["tokens"] == sum(map(len, ids))
    template = "{% for m in messages %}{{ raise_exception('No.') if m.role == 'tool' else m.content }}{% endfor %}"
    update(chat_folder, CONFIG, chat_template=template)
    assert "does not take 1 chat" in cli("measure", chat_folder, "--text", data).err
    cli("trim", chat_folder, "--text", data, "--weights", "--out", out := tmp_path / "out")
    assert tokens_in(out, ["Thinking it through."]) == tokens_in(chat_folder, ["Thinking it through."])
