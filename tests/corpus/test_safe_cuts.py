"""Encoding each distinct stretch once gives what the library gives for the whole text."""

import itertools
import random
from bisect import bisect_left, bisect_right
from functools import cache

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, models, processors, trainers
from tokenizers import normalizers as n
from tokenizers import pre_tokenizers as p

from tests.corpus.material import ENGLISH
from tests.real.folders import CORPUS
from tokenizer_editor.encoding.worker import counting, stretches
from tokenizer_editor.encoding.worker.loaded import LibraryTokenizer
from tokenizer_editor.encoding.worker.safe_cuts import safe_cuts

LETTERS = r"(?i:'s|'t|'re)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
BYTES = p.ByteLevel(add_prefix_space=False, use_regex=False)
ONE_SPACE, MARKED = n.Replace(Regex(" {2,}"), " "), n.Replace(" ", "▁")
# Each pipeline, with whether it allows cuts.
PIPELINES = {
    "gpt2": ("BPE", [], [p.ByteLevel(add_prefix_space=False)], True),
    "roberta": ("BPE", [], [p.Digits(True), p.Punctuation(), p.ByteLevel(add_prefix_space=True)], True),
    "llama3": ("BPE", [n.NFC()], [p.Split(Regex(LETTERS), "isolated"), BYTES], True),
    "bert": ("WordPiece", [n.BertNormalizer()], [p.BertPreTokenizer()], True),
    "t5": ("Unigram", [n.Nmt(), n.NFKC(), n.Strip(False, True), ONE_SPACE], [p.Metaspace()], True),
    "albert": ("Unigram", [n.Replace("''", '"'), n.NFKD(), n.StripAccents(), n.Lowercase(), n.Strip()],
               [p.WhitespaceSplit(), p.Metaspace()], True),
    "llama2": ("words", [n.Prepend("▁"), MARKED], [], True),
    "mistral": ("words", [], [p.Metaspace(prepend_scheme="first", split=False)], True),
    "gemma": ("words", [MARKED], [p.Split(" ", "merged_with_previous")], True),
    "phrases": ("BPE", [], [p.Metaspace(split=False)], None),
    "whole bytes": ("BPE", [], [BYTES], False),
    "trailing spaces": ("BPE", [], [p.Split(Regex(r"\p{L}+ ?|\s+"), "isolated"), BYTES], False),
    "joining normalizer": ("BPE", [n.Replace("e t", "x")], [p.Whitespace()], False),
    "whole unigram": ("Unigram", [], [p.Metaspace(split=False)], False),
}  # fmt: skip
ADDED = [
    [],
    [
        AddedToken("<s>", special=True),
        AddedToken("the", single_word=True),
        AddedToken("   ", normalized=False),
        AddedToken("n"),
    ],
    [AddedToken("<m>", lstrip=True, rstrip=True), AddedToken("New York"), AddedToken("x y", normalized=False)],
    [
        AddedToken("\t", rstrip=True, normalized=False),
        AddedToken(" at"),
        AddedToken("É", rstrip=True),
        AddedToken("n\n", rstrip=True),
    ],
    [AddedToken(" a", single_word=True, normalized=False)],
    [AddedToken("  ", lstrip=True, normalized=False), AddedToken("at", lstrip=True)],
]
PARTS = [
    *" " * 14,
    "  ",
    "   ",
    *"\n\t\r\xa0\u200b\u3000▁¨\u0301\0aAnexyÉé森🙂.,'1",
    "''",
    "'s",
    "e t",
    "the",
    "at",
    "2024",
]
PARTS += ["<s>", "<m>", "New", "York", "new york", "x y", "ﬁ", "한", "ͺ"]


def texts_for(seed, number):
    chance, words = random.Random(seed), " ".join(ENGLISH[:5]).split()
    return ["".join(chance.choices(PARTS + words[:20], k=chance.randint(1, 25))) for _ in range(number)]


@cache
def trained(name):
    kind, normalizers, pre_tokenizers, _ = PIPELINES[name]
    options = {"vocab_size": 420, "show_progress": False, "special_tokens": ["?unk?"]}
    model, trainer = {
        "WordPiece": (models.WordPiece(unk_token="?unk?"), trainers.WordPieceTrainer(**options)),
        "Unigram": (models.Unigram(), trainers.UnigramTrainer(unk_token="?unk?", **options)),
    }.get(kind, (models.BPE(unk_token="?unk?", fuse_unk=True), trainers.BpeTrainer(**options)))
    tokenizer = Tokenizer(model)
    tokenizer.normalizer = n.Sequence(normalizers)
    # SentencePiece keeps words apart in training only.
    tokenizer.pre_tokenizer = p.Metaspace() if kind == "words" else p.Sequence(pre_tokenizers)
    tokenizer.train_from_iterator([*ENGLISH[:40], *(text.replace("森", "") for text in texts_for(0, 100))], trainer)
    tokenizer.pre_tokenizer = p.Sequence(pre_tokenizers)
    tokenizer.post_processor = processors.ByteLevel(trim_offsets=name == "roberta")
    return tokenizer.to_str()


def assert_exact(tokenizer, texts, monkeypatch):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    monkeypatch.setattr(counting.Counting, "most_waiting", 100)
    monkeypatch.setattr(stretches, "_MOST_KEPT", 100)
    loaded, batches, counts = LibraryTokenizer(tokenizer), [texts[start::4] for start in range(4)], []
    for keeps_ids in (True, False):  # With ids, each text is encoded whole.
        count = counting.Counting(loaded, "?unk?", "$^", tokenizer.token_to_id("▁") is not None, keeps_ids)
        for batch in batches:
            count.add(batch)
        found = count.finish()
        uses = {name: (use.uses, use.saved, use.inside) for name, use in found.added.items() if use.uses}
        counts.append((dict(found.words), uses, found.unknown_tokens))
    assert counts[0] == counts[1]
    encoder, chance = stretches.StretchEncoder(loaded), random.Random(0)
    for batch in batches:
        places = [[chance.randrange(len(text))] for text in batch]
        wanted = [stretches.Wanted(text, at, [at[0] + 1]) for text, at in zip(batch, places, strict=True)]
        for (text, (start,), (end,)), found in zip(wanted, encoder.encode(wanted), strict=True):
            whole = tokenizer.encode(text, add_special_tokens=False)
            assert list(found.ids) == whole.ids, text
            starts, ends = ([span[side] for span in whole.offsets] for side in (0, 1))
            if starts == sorted(starts) and ends == sorted(ends):
                assert (found.starts, found.ends) == ([bisect_right(ends, start)], [bisect_left(starts, end)]), text


@pytest.mark.parametrize(("name", "added"), list(itertools.product(PIPELINES, range(len(ADDED)))))
@pytest.mark.sampled(5)
def test_stretches_give_the_ids_of_the_whole_text(name, added, monkeypatch):
    tokenizer = Tokenizer.from_str(trained(name))
    if not added and PIPELINES[name][3] is not None:
        assert bool(safe_cuts(LibraryTokenizer(tokenizer))) == PIPELINES[name][3]
    tokenizer.add_tokens(ADDED[added])
    assert_exact(tokenizer, texts_for(added + 1, 300), monkeypatch)


@pytest.mark.corpus
@pytest.mark.parametrize("path", sorted(CORPUS.glob("*/tokenizer.json")), ids=lambda path: path.parent.name)
def test_so_they_do_in_real_tokenizers(path, monkeypatch):
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception:
        pytest.skip("This one is damaged on purpose.")
    assert_exact(tokenizer, texts_for(0, 300), monkeypatch)
