"""Made-up text, and a small tokenizer of each kind that can be extended or trimmed."""

import io
import json
import random

from tests.support import CONFIG, TOKENIZER, append, build, editing, entry, read, snapshot, update, write
from tests.tools.make_samples import PROSE

ENGLISH = PROSE.strip().splitlines()
EXTENSIBLE = (
    "codegen2-style",
    "codereviewer-style",
    "qwen",
    "whisper",
    "clip",
    "llama",
    "llama-spm",
    "bert",
    "vocab-txt",
)
TRIMMABLE = (*EXTENSIBLE, "t5-style", "t5-spm", "pegasus-style")
_SYLLABLES = (
    "sch",
    "ung",
    "ein",
    "ver",
    "ge",
    "lich",
    "keit",
    "ter",
    "the",
    "an",
    "st",
    "ür",
    "ä",
    "ß",
    "жи",
    "то",
    "森",
)


def documents(seed, number=150, words=200):
    """Some words are far commoner than others, as in a real language."""
    chance = random.Random(seed)
    made = ["".join(chance.choices(_SYLLABLES, k=chance.randint(1, 4))) for _ in range(words)]
    made += [word.title() for word in made[:20]] + ["2024", "🙂", "the", "of"]
    weights = [1 / rank for rank in range(1, len(made) + 1)]
    chance.shuffle(weights)
    lines = (chance.choices(made, weights, k=chance.randint(3, 12)) for _ in range(number))
    return [" ".join(line) + chance.choice([".", ",", "!", ""]) for line in lines]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def build_kind(kind, folder):
    if kind in ("llama", "llama-spm"):
        return _llama(folder, with_json=kind == "llama")
    if kind in ("whisper", "clip"):
        return _byte_level(kind, folder)
    if kind == "qwen":  # No tokenizer.json, and tokens after the base that only the config has.
        build("chat", folder)
        model = read(folder, TOKENIZER)["model"]
        _write_slow_files(folder, model["vocab"], model["merges"])
        update(folder, CONFIG, tokenizer_class="Qwen2Tokenizer")
        (folder / TOKENIZER).unlink()
        return folder
    build(kind, folder)
    if kind == "bert":
        append(folder, "<late>", special=True)
    return folder


def _write_slow_files(folder, ids, merges):
    write(folder, "vocab.json", ids)
    write_lines(folder / "merges.txt", ["#version: 0.2", *(m if isinstance(m, str) else " ".join(m) for m in merges)])


def _byte_level(kind, folder):
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    alphabet, suffix = (
        sorted(pre_tokenizers.ByteLevel.alphabet()),
        {"end_of_word_suffix": "</w>"} if kind == "clip" else {},
    )
    plain = Tokenizer(models.BPE())
    plain.pre_tokenizer = pre_tokenizers.Whitespace() if suffix else pre_tokenizers.ByteLevel(add_prefix_space=False)
    plain.train_from_iterator(
        map(str.lower, ENGLISH),
        trainers.BpeTrainer(vocab_size=400, initial_alphabet=alphabet, show_progress=False, **suffix),
    )
    merges = sorted(
        map(tuple, json.loads(plain.to_str())["model"]["merges"]),
        key=lambda merge: len("".join(merge).removesuffix("</w>")),
    )
    names = [*alphabet, *(f"{each}</w>" for each in alphabet if suffix), *map("".join, merges)]
    names += ["<|startoftext|>"] * bool(suffix) + ["<|endoftext|>"]
    ids = {name: index for index, name in enumerate(dict.fromkeys(names))}
    if kind == "clip":
        tokenizer = transformers.CLIPTokenizer(vocab=ids, merges=merges)
    else:
        tokenizer = transformers.WhisperTokenizer(vocab=ids, merges=merges, pad_token="<|endoftext|>")
        tasks = "startoftranscript en de translate transcribe startoflm startofprev nocaptions notimestamps"
        tokenizer.add_tokens([f"<|{name}|>" for name in tasks.split()], special_tokens=True)
        tokenizer.add_tokens([f"<|0.{time:02}|>" for time in range(0, 20, 2)])
        tokenizer.set_prefix_tokens()
    folder.mkdir()
    tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))
    _write_slow_files(folder, ids, merges)
    added = {
        str(token["id"]): {k: v for k, v in token.items() if k != "id"}
        for token in read(folder, TOKENIZER)["added_tokens"]
    }
    update(
        folder, CONFIG, tokenizer_class=type(tokenizer).__name__, added_tokens_decoder=added, pad_token="<|endoftext|>"
    )
    if kind == "whisper":
        id_of = snapshot(folder).id_of
        ids = {"eos_token_id": id_of("<|endoftext|>"), "no_timestamps_token_id": id_of("<|notimestamps|>")}
        rare = "".join(merges[-1])
        update(
            folder,
            "generation_config.json",
            **ids,
            suppress_tokens=[id_of(rare)],
            lang_to_id={"<|de|>": id_of("<|de|>")},
        )
    return folder


def _llama(folder, with_json):
    """Byte fallback and no pre-tokenizer. Each split of an entry is a merge, as in the converted files."""
    import sentencepiece
    from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, processors

    folder.mkdir()
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(ENGLISH), model_writer=model, vocab_size=450, model_type="bpe", byte_fallback=True,
        normalization_rule_name="identity", split_digits=True, remove_extra_whitespaces=False, minloglevel=2,
    )  # fmt: skip
    (folder / "tokenizer.model").write_bytes(model.getvalue())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    ids = {pieces.id_to_piece(index): index for index in range(len(pieces))}
    added = {str(index): entry(name, special=True) for index, name in enumerate(["<unk>", "<s>", "</s>"])}
    update(
        folder, CONFIG, tokenizer_class="LlamaTokenizer", legacy=False, add_bos_token=True, added_tokens_decoder=added
    )
    if with_json:
        splits = [(name[:cut], name[cut:]) for name in list(ids)[259:] for cut in range(1, len(name))]
        merges = [(left, right) for left, right in splits if left in ids and right in ids]
        tokenizer = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
        steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
        tokenizer.decoder = decoders.Sequence(steps)
        tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
        tokenizer.add_special_tokens([AddedToken(each["content"], normalized=False) for each in added.values()])
        tokenizer.save(str(folder / TOKENIZER))
    with editing(folder, CONFIG) as config:
        config["added_tokens_decoder"][str(len(ids))] = entry("<|end|>", special=True)
    if with_json:
        with editing(folder, TOKENIZER) as value:
            value["added_tokens"].append({"id": len(ids), **entry("<|end|>", special=True)})
    return folder
