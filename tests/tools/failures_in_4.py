"""Run by transformers 4, this prints for each class the settings with which it cannot load a tiny folder."""

import io
import json
import tempfile
from pathlib import Path

import sentencepiece
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

ROLES = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>", "sep": "</s>", "cls": "<s>"}
IDS = {name: index for index, name in enumerate([*dict.fromkeys(ROLES.values()), "a", "b", "Ġ", "Ġb"])}
TRIALS = [
    *((f"{role}_token", None) for role in ROLES),
    ("add_prefix_space", True),
    ("add_prefix_space", None),
    ("add_bos_token", True),
]
# The families know when these rebuild their vocabulary, which depends on the folder.
_REBUILDERS = ("LlamaTokenizer", "T5Tokenizer", "MT5Tokenizer", "PegasusTokenizer")


def write_pipeline(folder, kind):
    tokenizer = Tokenizer(models.BPE(IDS, [("Ġ", "b")], unk_token="<unk>"))
    tokenizer.normalizer, tokenizer.post_processor = normalizers.BertNormalizer(), processors.ByteLevel()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.save(str(folder / "tokenizer.json"))


def write_vocabulary(folder, kind):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["a b c"] * 50), model_writer=model, vocab_size=16, hard_vocab_limit=False, minloglevel=3
    )
    texts = {"vocab.txt": "\n".join(IDS), "vocab.json": json.dumps(IDS), "merges.txt": "#version: 0.2\nĠ b\n"}
    for name in kind.vocab_files_names.values():
        if name in texts or name.endswith(".model"):
            (folder / name).write_bytes(texts[name].encode() if name in texts else model.getvalue())


def loads(folder, config):
    (folder / "tokenizer_config.json").write_text(json.dumps(config), encoding="utf-8")
    try:
        transformers.AutoTokenizer.from_pretrained(folder)("a b")
    except Exception:
        return False
    return True


def failures(name, write):
    config = {"tokenizer_class": name, **{f"{role}_token": token for role, token in ROLES.items()}}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write(folder, getattr(transformers, f"{name}Fast"))
        if not loads(folder, config):
            return []
        # Unsetting bos turns its flag off too.
        unframed = {"bos_token": {"add_bos_token": False}}
        return [
            [key, value] for key, value in TRIALS if not loads(folder, config | unframed.get(key, {}) | {key: value})
        ]


def main():
    found = {}
    for name in (each.removesuffix("Fast") for each in dir(transformers) if each.endswith("TokenizerFast")):
        found[name] = {
            "fails_in_4": [] if name in _REBUILDERS else failures(name, write_pipeline),
            "fails_converting": failures(name, write_vocabulary),
        }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
