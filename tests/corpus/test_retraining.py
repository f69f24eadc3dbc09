"""Training a new tokenizer, and retraining one, against the real trainers and loaders."""

import json
from collections import Counter

import numpy as np
import pytest
import sentencepiece
from tokenizers import Tokenizer, trainers

import tokenizer_editor
from tests.corpus.material import ENGLISH, TRIMMABLE, build_kind, documents, write_lines
from tests.support import TOKENIZER, contents, read, snapshot
from tests.weight_files import EMBEDDING, load
from tokenizer_editor.checks.compare.cuts import BUILT_IN_TEXT
from tokenizer_editor.core.formats.blank import blanks
from tokenizer_editor.encoding.worker import vocabulary
from tokenizer_editor.encoding.worker.words import WordCounting

UNSEEN = ["verschung Einlich жито, the terür.", "Quiz {x_1} ~ 42?"]
KINDS = ["GPT2Tokenizer", "LlamaTokenizer", "BertTokenizer", "T5Tokenizer"]


@pytest.fixture
def text(tmp_path):
    return write_lines(
        tmp_path / "text.txt", [*documents(0, 300, 900), *ENGLISH, *BUILT_IN_TEXT.read_text("utf-8").splitlines()]
    )


def assert_loads_alike(judges, folder, size):
    judges.assert_agree(folder)
    reports = judges.load(folder, UNSEEN)
    assert len({json.dumps(report["ids"]) for report in reports.values()}) == 1 and reports["raw"]["size"] == size
    state = snapshot(folder)
    assert state.id_of(state.tokenizer.unknown_token or "") not in (
        i for ids in reports["raw"]["ids"] for i in ids[:-1]
    )


def train_and_check(name, text, cli, judges):
    found = cli("new", name, "--text", text, "--entries", 900, "--out", out := text.with_name("out"), "--json").json
    assert_loads_alike(judges, out, 900)
    assert not {"error"} & {each["severity"] for each in cli("check", out, "--json").json["problems"]}
    return out, found["corpus"]


@pytest.mark.sampled(3)
@pytest.mark.parametrize("name", KINDS)
def test_a_new_tokenizer_has_its_size_its_tokens_and_a_figure_for_each_size(name, text, cli, judges):
    out, figures = train_and_check(name, text, cli, judges)
    ends = {
        "GPT2Tokenizer": [],
        "LlamaTokenizer": ["<s>"],
        "BertTokenizer": ["[CLS]", "[SEP]"],
        "T5Tokenizer": ["</s>"],
    }
    assert list(map(snapshot(out).name_of, judges.ids(out, ""))) == ends[name]
    assert name != "T5Tokenizer" or snapshot(out).id_of("<extra_id_0>") == 899
    per_word = [each["tokens_per_word"] for each in figures["sizes"]]
    assert (
        figures["held_back"] and figures["sizes"][-1]["entries"] == 900 and per_word == sorted(per_word, reverse=True)
    )


@pytest.mark.v4
@pytest.mark.parametrize("name", sorted(blanks().keys() - KINDS))
def test_every_class_that_is_offered_loads_alike(name, text, cli, judges):
    train_and_check(name, text, cli, judges)


@pytest.mark.v4
def test_the_blanks_are_those_of_the_installed_transformers():
    from tests.tools import make_class_table

    assert json.loads(json.dumps(make_class_table.blanks())).items() <= blanks().items()


@pytest.mark.sampled(5)
@pytest.mark.parametrize("kind", ["llama", *(kind for kind in TRIMMABLE if kind != "llama")])
def test_retraining_keeps_the_tokens_and_every_file_follows(kind, text, cli, judges, tmp_path):
    before = snapshot(folder := build_kind(kind, tmp_path / kind))
    size, frame = len(before.table.tokens) + 900, judges.ask("v5", folder, [""])["ids"][0]
    cli("retrain", folder, "--text", text, "--entries", size, "--in-place")
    assert_loads_alike(judges, folder, size)
    after = snapshot(folder)
    assert {t.content: t.flags for t in before.table.tokens}.items() <= {
        t.content: t.flags for t in after.table.tokens
    }.items()
    assert after.roles == before.roles and judges.ids(folder, "") == after.ids_of(map(before.name_of, frame))
    assert "vocab.json" not in after.files or read(folder, "vocab.json") == after.base_ids
    for model in folder.glob("*.model") if "pegasus" not in kind else ():
        slow, fast = sentencepiece.SentencePieceProcessor(str(model)), Tokenizer.from_file(str(folder / TOKENIZER))
        assert slow.encode(UNSEEN[0]) == fast.encode(UNSEEN[0], add_special_tokens=False).ids


def test_shared_entries_keep_their_rows_and_the_others_start_from_their_pieces(make, text, cli, tmp_path):
    old, rows = snapshot(folder := make("model")), load(folder)[EMBEDDING]
    words = "retrain", folder, "--text", text, "--entries", old.size + 50
    assert "give --weights" in cli(*words, "--in-place", status=1).err
    cli(*words, "--weights", "--out", out := tmp_path / "out", "--record", recipe := tmp_path / "recipe.json")
    new, table, model = snapshot(out), load(out)[EMBEDDING], Tokenizer.from_file(str(folder / TOKENIZER)).model
    assert len(table) == read(out, "config.json")["vocab_size"] == old.size + 50
    assert list(map(new.name_of, new.stops.ids)) == list(map(old.name_of, old.stops.ids))
    for index in range(new.size):
        if (was := old.id_of(name := new.name_of(index))) is not None:
            assert (table[index] == rows[was]).all()
        else:
            wanted = rows[[piece.id for piece in model.tokenize(name)]].mean(axis=0)
            assert np.linalg.norm(table[index] - wanted) < 0.02 * np.linalg.norm(rows[0])
    text.unlink()
    for _ in range(2):
        cli("apply", folder, "--recipe", recipe, "--weights", "--in-place")
        assert contents(folder) == contents(out)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name", KINDS)
def test_a_phrase_of_ids_keeps_its_text(name, text, cli, tmp_path):
    cli("new", name, "--text", text, "--entries", 600, "--out", folder := tmp_path / "model")
    texts = [UNSEEN[0], "the", "Whoever measures these sentences", *["a 森"] * (name in KINDS[:2])]

    def phrases():
        cut = Tokenizer.from_file(str(folder / TOKENIZER)).encode
        ids = [cut(each, add_special_tokens=False).ids for each in texts]
        return {"bad_words_ids": ids, "force_words_ids": [ids], "sequence_bias": [[ids[0], -2.0]]}

    (folder / "generation_config.json").write_text(json.dumps(before := phrases()))
    assert "left" not in cli("retrain", folder, "--text", text, "--entries", 1100, "--in-place").err
    assert read(folder, "generation_config.json") == phrases() != before


def test_it_is_one_undo_step_and_stored_padding_follows(make, text):
    with tokenizer_editor.open(make("clap-asm-style")) as editor:
        editor.set_role("pad", (last := editor.tokens[-1]).content)
        assert editor.retrain(text, len(editor.tokens) + 300)["entries"] == len(editor.tokens) + 300
        assert editor.get("padding")["pad_id"] == next(t.id for t in editor.tokens if t.content == last.content)
        editor.undo()
        assert editor.tokens[-1].id == last.id


def test_a_size_that_the_corpus_cannot_give_is_told(text, cli, tmp_path):
    words = "new", "GPT2", "--text", text, "--out", tmp_path / "out"
    assert "at least 257" in cli(*words, "--entries", 256, status=1).err
    assert "give both" in cli(*words, status=2).err
    assert "from nothing" in cli("new", "Whisper", *words[2:], "--entries", 900, status=1).err
    said = cli(*words, "--entries", 50_000).err
    assert f"gives only {snapshot(tmp_path / 'out').size:,} ids" in said


@pytest.mark.parametrize("name", [*KINDS, "Qwen2Tokenizer"])
def test_counting_distinct_words_gives_the_words_of_the_whole_text(name):
    texts = [*documents(2, 40), "a  b\n  c<x>d <x> 森 e ", " f\tg 🙂 h"]
    stages = {stage: blanks()[name][stage] for stage in ("normalizer", "pre_tokenizer")}
    added = [{"content": "<x>", **dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)}]
    added[0]["rstrip"] = True
    found = []
    for is_short in (True, False):
        (counting := WordCounting(stages, added, is_short)).add(texts)
        found.append(counting.finish())
    assert found[0] == found[1] and found[0].added == 2 and not any("<x" in word for word in found[0].counts)


def test_bpe_learns_what_the_library_learns_from_the_text_itself(make, tmp_path):
    """A corpus of under 100 documents has none held back."""
    lines, path = documents(0, 99, 900), tmp_path / "few.txt"
    theirs = Tokenizer.from_file(str(make("chat") / TOKENIZER))
    alphabet = theirs.pre_tokenizer.alphabet()
    theirs.train_from_iterator(
        lines, trainers.BpeTrainer(vocab_size=500, initial_alphabet=alphabet, show_progress=False)
    )
    with tokenizer_editor.new("GPT2", write_lines(path, lines), 501) as editor:
        assert editor.encode(text := " ".join(UNSEEN)).tokens == theirs.encode(text).tokens


def test_thinning_keeps_the_shares_of_common_and_of_rare_words():
    words = Counter({"the": 90_000} | {f"rare{n}": 1 for n in range(10_000)})
    thinned = vocabulary.thinned(words, 10_000)
    assert abs(thinned.pop("the") - 9000) <= 1 and 900 < len(thinned) < 1100


def test_bytes_spell_the_characters_that_there_is_no_room_for(cli, judges, tmp_path):
    lines = ["".join(chr(0x4E00 + (n * place) % 900) for place in range(30)) for n in range(99)]
    cli("new", "Llama", "--text", write_lines(tmp_path / "a.txt", lines), "--entries", 500, "--out", tmp_path / "out")
    loaded = Tokenizer.from_file(str(tmp_path / "out" / TOKENIZER))
    assert loaded.get_vocab_size() == 500 and [loaded.decode(loaded.encode(line).ids) for line in lines] == lines


def test_a_harmful_step_stops_the_first_save_of_a_new_tokenizer_too(text, tmp_path):
    with tokenizer_editor.new("GPT2", text, 400) as editor:
        assert editor.record(tmp_path / "recipe.json")
        editor.stage("decoder", {"type": "Fuse"})
        with pytest.raises(tokenizer_editor.RefusedError, match="decoder-loses-text"):
            editor.export(tmp_path / "out")
