"""Tiny tokenizers of each kind, made by the real classes."""

import io
import json
import string

import sentencepiece
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

PROSE = ["hello world, the quick brown fox jumps over the lazy dog.", "user assistant: a cat sat on the mat"] * 20
FAIRSEQ = ["<s>", "<pad>", "</s>", "<unk>"]
CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def _trained(specials, byte_level):
    tokenizer = Tokenizer(models.BPE())
    alphabet = pre_tokenizers.ByteLevel.alphabet() if byte_level else list(string.printable.strip())
    tokenizer.pre_tokenizer = (
        pre_tokenizers.ByteLevel(add_prefix_space=False) if byte_level else pre_tokenizers.Metaspace()
    )
    options = {"special_tokens": specials, "initial_alphabet": alphabet, "show_progress": False}
    tokenizer.train_from_iterator(PROSE, trainers.BpeTrainer(vocab_size=len(alphabet) + 40, **options))
    model = json.loads(tokenizer.to_str())["model"]
    return {"vocab": model["vocab"], "merges": list(map(tuple, model["merges"]))}


def _sentencepiece(path, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*PROSE, "< > | _ [ ]"]), model_writer=model, vocab_size=60, hard_vocab_limit=False,
        minloglevel=3, character_coverage=1.0, **options,
    )  # fmt: skip
    path.write_bytes(model.getvalue())
    loaded = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [loaded.id_to_piece(index) for index in range(len(loaded))]


def _numbered(path, names):
    path.write_text(json.dumps({name: index for index, name in enumerate(dict.fromkeys(names))}), encoding="utf-8")
    return str(path)


def byte_level(kind, specials, **options):
    return lambda _: getattr(transformers, kind)(**_trained(specials, byte_level=True), **options)


def spaced(kind, specials, **options):
    return lambda _: getattr(transformers, kind)(**_trained(specials, byte_level=False), **options)


def unigram(kind, first, last=(), **options):
    pieces = ["▁", "▁hello", "▁world", *string.ascii_letters, *string.punctuation]
    vocab = [*((name, 0.0) for name in first), *((name, -2.0) for name in pieces), *((name, 0.0) for name in last)]
    return lambda _: getattr(transformers, kind)(vocab=vocab, **options)


def wordpiece(kind, specials):
    names = [*specials, "hello", "world", *string.ascii_lowercase, *(f"##{c}" for c in string.ascii_lowercase)]
    return lambda _: getattr(transformers, kind)(vocab={name: index for index, name in enumerate(names)})


def chat(kind="PreTrainedTokenizerFast"):
    def build(_):
        trained = _trained(["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<s>"], byte_level=True)
        roles = {"eos_token": "<|im_end|>", "pad_token": "<|endoftext|>", "chat_template": CHAT}
        if kind != "PreTrainedTokenizerFast":
            tokenizer = getattr(transformers, kind)(**trained, **roles)
            tokenizer.add_tokens(["<|im_start|>"], special_tokens=True)
            return tokenizer
        backend = Tokenizer(models.BPE(**trained))
        backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
        backend.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 3)])
        backend.add_special_tokens(["<|im_start|>"])
        return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", **roles)

    return build


def letters(languages=False, fine_tuned=False):
    def build(scratch):
        names = ["|", *string.ascii_lowercase]
        names = [*names, "[UNK]", "[PAD]"] if fine_tuned else ["<pad>", "<s>", "</s>", "<unk>", *names]
        options = {"unk_token": "[UNK]", "pad_token": "[PAD]"} if fine_tuned else {}
        path = _numbered(scratch / "vocab.json", names)
        if languages:
            ids = json.loads((scratch / "vocab.json").read_bytes())
            (scratch / "vocab.json").write_text(json.dumps({"deu": {**ids, "ä": len(ids)}, "eng": ids}))
            options["target_lang"] = "eng"
        return transformers.Wav2Vec2CTCTokenizer(path, **options)

    return build


def whisper(_):
    tokenizer = transformers.WhisperTokenizer(**_trained(["<|endoftext|>"], byte_level=True), pad_token="<|endoftext|>")
    tasks = "startoftranscript en zh de translate transcribe startoflm startofprev nocaptions notimestamps"
    tokenizer.add_tokens(["<spare>", "<kept>", "<end>"], special_tokens=True)
    tokenizer.add_special_tokens({"extra_special_tokens": [f"<|{name}|>" for name in tasks.split()]})
    tokenizer.set_prefix_tokens(language="de", task="transcribe")
    return tokenizer


def marian(scratch):
    pieces = [name for side in ("source", "target") for name in _sentencepiece(scratch / f"{side}.spm")[3:]]
    vocab = _numbered(scratch / "vocab.json", ["</s>", "<unk>", ">>fra<<", *pieces, "<pad>"])
    return transformers.MarianTokenizer(str(scratch / "source.spm"), str(scratch / "target.spm"), vocab)


def pieces_and_ids(kind, **options):
    def build(scratch):
        vocab = _numbered(scratch / "vocab.json", [*FAIRSEQ, *_sentencepiece(scratch / "pieces.model")[3:]])
        return getattr(transformers, kind)(vocab, str(scratch / "pieces.model"), **options)

    return build


def phobert(scratch):
    words = ["hello", "world", *string.ascii_lowercase, *(f"{c}@@" for c in string.ascii_lowercase)]
    (scratch / "vocab.txt").write_text("".join(f"{word} 9\n" for word in words), encoding="utf-8")
    (scratch / "bpe.codes").write_text("h e 9\nl l 8\nhe ll 7\nhell o</w> 6\n", encoding="utf-8")
    return transformers.PhobertTokenizer(str(scratch / "vocab.txt"), str(scratch / "bpe.codes"))
