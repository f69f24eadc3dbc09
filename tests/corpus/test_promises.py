"""On each kind of model and any text, the real loaders find what extending and trimming promise."""

import random
from zlib import crc32

import pytest
import sentencepiece
from tokenizers import Tokenizer

from tests.corpus.material import ENGLISH, EXTENSIBLE, TRIMMABLE, documents, write_lines
from tests.support import TOKENIZER, V4_PYTHON, read, snapshot

SEEDS = range(2)
FOREIGN = ["Ωμέγα 日本語 ñ 🦊 ~^{}", "tab\there\n    indented", *ENGLISH[:30]]


def loaded(judges, folder, texts):
    """Each loader's report, those of transformers 4's slow classes included."""
    reports = judges.load(folder, texts, whole=True)
    if V4_PYTHON and any(
        (folder / name).exists() for name in ("merges.txt", "vocab.txt", "tokenizer.model", "spiece.model")
    ):
        reports["slow"] = judges.ask("slow", folder, texts, whole=True)
    return reports


def assert_as_alike_as_before(before, after):
    """Where two loaders gave a text the same ids, they still do."""
    for name in before:
        sides = (zip(side["v5"]["ids"], side[name]["ids"], strict=True) for side in (before, after))
        assert all(new == other_new for (old, other), (new, other_new) in zip(*sides, strict=True) if old == other), (
            name
        )


def allowance(kind):
    return ["--allow", "token-after-timestamps"] * (kind == "whisper")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", EXTENSIBLE)
@pytest.mark.sampled(5)
def test_an_extension_moves_no_id_reaches_every_entry_and_decodes_as_before(kind, seed, make, cli, judges, tmp_path):
    folder, out, texts = make(kind), tmp_path / "out", documents(f"{kind}{seed}")
    wanted = random.Random(seed).randint(20, 80)
    options = ["--entries", wanted, "--out", out, "--json", *allowance(kind)]
    said = cli("extend", folder, "--text", write_lines(tmp_path / "t.txt", texts), *options)
    texts = [*texts, *FOREIGN, " ".join(["a", *list(snapshot(folder).table.by_content)[-1:], texts[0]])]
    before, after = loaded(judges, folder, texts), loaded(judges, out, texts)
    assert said.json["corpus"]["entries"] == wanted and f"over all {after['v5']['size']:,} ids" in said.err
    for name, old in before.items():
        new = after[name]
        assert old["vocabulary"].items() <= new["vocabulary"].items() and old["added"] == new["added"], name
        assert sorted(new["vocabulary"].values()) == list(range(old["size"] + wanted)), name
        assert new["vocabulary"] == after["v5"]["vocabulary"], name
        # A slow class stops putting spaces of its own around a listed token once that is in the base vocabulary.
        compared = slice(-1 if name == "slow" else None)
        assert new["decoded"][compared] == old["decoded"][compared], name
        assert sum(map(len, new["ids"])) < 0.97 * sum(map(len, old["ids"])), name
    assert_as_alike_as_before(before, after)
    fresh = [name for name, index in after["v5"]["vocabulary"].items() if index >= before["v5"]["size"]]
    assert fresh and not [name for name in fresh if "<0x" in name]
    if kind in ("codegen2-style", "whisper", "llama"):
        model = Tokenizer.from_file(str(out / TOKENIZER)).model
        assert [[token.value for token in model.tokenize(name)] for name in fresh] == [[name] for name in fresh]
    if kind.startswith("llama"):
        pieces = sentencepiece.SentencePieceProcessor(str(out / "tokenizer.model"))
        assert pieces.encode(texts[:100], add_bos=True) == after["v5"]["ids"][:100]


@pytest.mark.parametrize("kind", ["codegen2-style", "llama"])
def test_ascii_words_can_be_left_alone(kind, make, cli, judges, text, tmp_path):
    folder, plain = make(kind), [" ".join(filter(str.isascii, line.split())) for line in documents(0)]
    for name, options in (("all", []), ("kept", ["--keep-ascii"])):
        words = "--text", text, "--entries", 40, "--other", write_lines(tmp_path / "plain.txt", plain), *options
        figures = cli("extend", folder, *words, "--out", tmp_path / name, "--json").json["corpus"]
        old, new = (judges.ask("v5", each, plain)["ids"] for each in (folder, tmp_path / name))
        assert figures["other_changed"] == sum(a != b for a, b in zip(old, new, strict=True))
        assert (figures["other_changed"] == 0) == bool(options) and figures["tokens_after"] < figures["tokens_before"]


def pieces(report):
    names = {index: name for name, index in report["vocabulary"].items()}
    return [[names[index] for index in ids] for ids in report["ids"]]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", TRIMMABLE)
@pytest.mark.sampled(5)
def test_a_trim_cuts_the_corpus_as_before_and_adds_no_unknown(kind, seed, make, cli, judges, tmp_path):
    folder, out, chance = make(kind), tmp_path / "out", random.Random(f"{kind}{seed}")
    corpus = [*documents(seed, 110, 30), *chance.sample(ENGLISH, 2)]
    cli(
        "trim",
        folder,
        "--text",
        write_lines(tmp_path / "t.txt", corpus),
        "--out",
        out,
        "--id-map",
        tmp_path / "ids.json",
    )
    texts, ids = [*corpus, *FOREIGN], read(tmp_path, "ids.json")["ids"]
    before, after = loaded(judges, folder, texts), loaded(judges, out, texts)
    for name, old in before.items():
        new = after[name]
        assert pieces(new)[: len(corpus)] == pieces(old)[: len(corpus)], name
        assert new["decoded"] == old["decoded"] and new["added"].keys() == old["added"].keys(), name
        assert new["size"] == len(ids) < old["size"] and new.get("roles") == old.get("roles"), name
        assert new["vocabulary"] == {n: ids[str(i)] for n, i in old["vocabulary"].items() if str(i) in ids}, name
    assert_as_alike_as_before(
        *({name: {"ids": report["ids"][: len(corpus)]} for name, report in side.items()} for side in (before, after))
    )


def test_every_reference_follows_a_trim_and_keeps_its_entry(make, cli, text, tmp_path):
    folder, out = make("whisper"), tmp_path / "out"
    cli("trim", folder, "--text", text, "--out", out)

    def named(each):
        config, name_of = read(each, "generation_config.json"), snapshot(each).name_of
        ids = (
            config["eos_token_id"],
            config["no_timestamps_token_id"],
            *config["suppress_tokens"],
            config["lang_to_id"]["<|de|>"],
        )
        return ids, list(map(name_of, ids))

    (old_ids, old), (new_ids, new) = named(folder), named(out)
    assert old == new and all(now < was for was, now in zip(old_ids, new_ids, strict=True))


def test_a_trim_keeps_the_words_of_the_chat_template(make, cli, judges, text, tmp_path):
    folder, out = make("chat"), tmp_path / "out"
    cli("add-words", folder, "assistant", "--without-space", "--in-place")
    cli("trim", folder, "--text", text, "--out", out)
    chat = [{"messages": [{"role": "assistant", "content": "ge"}]}]
    assert "assistant" in map(snapshot(out).name_of, judges.chats(out, chat)[0]["ids"])


def test_the_share_that_a_trim_would_change_is_that_of_trimming_to_the_rest(make, cli, judges, tmp_path):
    folder, chance, words = make("codegen2-style"), random.Random(0), " ".join(ENGLISH).split()
    corpus = [f"{number} {chance.choice(words)}" for number in range(120)]
    held = [line for line in corpus if crc32(line.encode()) < 2**32 // 10]
    figures = cli("trim", folder, "--text", write_lines(tmp_path / "all.txt", corpus), "--dry-run", "--json").json[
        "corpus"
    ]
    rest = write_lines(tmp_path / "rest.txt", [line for line in corpus if line not in held])
    cli("trim", folder, "--text", rest, "--out", tmp_path / "out")
    old, new = (pieces(judges.ask("v5", each, held, whole=True)) for each in (folder, tmp_path / "out"))
    assert figures["held_back"] == len(held)
    assert 0 < figures["held_back_changed"] == sum(a != b for a, b in zip(old, new, strict=True)) < len(held)


@pytest.mark.parametrize("kind", EXTENSIBLE)
def test_a_word_becomes_one_token_in_every_loader(kind, make, cli, judges):
    folder, words = make(kind), ["abababab", "thesch", "scheinung", *["süß森"] * kind.startswith("llama")]
    size = snapshot(folder).size
    cli("add-words", folder, *words, "--in-place", *allowance(kind))
    for name, report in loaded(judges, folder, ["a", "a " + " ".join(words)]).items():
        lead, ids = report["ids"]
        assert len(ids) == len(lead) + len(words) == len(lead) + sum(index >= size for index in ids), name
    assert "as one entry already" in cli("add-words", folder, words[0], "--in-place").err


@pytest.mark.parametrize("kind", ["codegen2-style", "llama", "llama-spm", "bert", "t5-style"])
def test_removing_an_entry_takes_those_that_are_merged_from_it(kind, make, cli, judges, tmp_path):
    folder, out = make(kind), tmp_path / "out"
    gone = "hello" if kind == "bert" else "▁the" if kind == "t5-style" else "he"
    said = cli("remove-entries", folder, gone, "--out", out).err
    before, after = loaded(judges, folder, ENGLISH), loaded(judges, out, ENGLISH)
    for name, old in before.items():
        lost = old["vocabulary"].keys() - after[name]["vocabulary"].keys()
        assert gone in lost and all(gone in each for each in lost) and after[name]["decoded"] == old["decoded"], name
    assert ("removed too" in said) == (gone == "he")
    assert_as_alike_as_before(before, after)
