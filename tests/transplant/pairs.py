"""Small models whose rows are a known function of their tokens' texts, in each spelling."""

import hashlib

import numpy as np
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from tests.corpus.material import ENGLISH, documents
from tests.support import CONFIG, TOKENIZER, entry, snapshot, update, write
from tests.weight_files import BIAS, EMBEDDING, HEAD, load, store

TEXTS = [*ENGLISH, *documents(0)]
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {chr(b): b for b in _PRINTABLE} | {
    chr(256 + i): b for i, b in enumerate(sorted({*range(256)} - {*_PRINTABLE}))
}


def text_of(kind, name):
    """Worked out apart from the editor."""
    if name[0] + name[-1] in ("<>", "[]") and len(name) > 2:
        return bytes([int(name[3:5], 16)]) if name.startswith("<0x") else name.encode()
    if kind == "bytes":
        return bytes(_BYTES[letter] for letter in name)
    if kind == "wordpiece":
        return (name[2:] if name.startswith("##") else " " * (name.isalnum() and name != "森") + name).encode()
    return name.replace("▁", " ").encode()


def meaning(text):
    return np.frombuffer(hashlib.shake_128(text).digest(8), np.int8) / 74


def row_in(base, text, table=EMBEDDING, width=16):
    """Each base and table has its own linear view of the meanings."""
    chance = np.random.default_rng([base, table == HEAD])
    return (meaning(text) @ chance.normal(size=(8, width)) + chance.normal(size=width)).astype("float32")


def tokenizer(folder, kind, roles, texts=TEXTS, size=420):
    folder.mkdir()
    special = list(dict.fromkeys(roles.values()))
    options = {"vocab_size": size, "special_tokens": special, "show_progress": False}
    if kind == "bytes":
        made = Tokenizer(models.BPE())
        made.pre_tokenizer, made.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)
    elif kind == "wordpiece":
        made = Tokenizer(models.WordPiece(unk_token=roles["unk_token"]))
        made.pre_tokenizer, made.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
        trainer = trainers.WordPieceTrainer(**options)
    else:
        made = Tokenizer(models.Unigram() if kind == "unigram" else models.BPE(unk_token=roles["unk_token"]))
        made.pre_tokenizer, made.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        unigram = trainers.UnigramTrainer(unk_token=roles["unk_token"], **options)
        trainer = unigram if kind == "unigram" else trainers.BpeTrainer(**options)
    made.train_from_iterator(texts, trainer)
    made.save(str(folder / TOKENIZER))
    decoder = {str(index): entry(name, special=True) for index, name in enumerate(special)}
    write(folder, CONFIG, {"tokenizer_class": "PreTrainedTokenizerFast", "added_tokens_decoder": decoder, **roles})
    return folder


def with_model(folder, kind, base, width=16, spare=0):
    state = snapshot(folder)
    texts = [text_of(kind, state.name_of(index)) for index in range(state.size)] + [b"spare"] * spare
    tensors = {table: np.array([row_in(base, text, table, width) for text in texts]) for table in (EMBEDDING, HEAD)}
    store(folder, tensors | {BIAS: np.array([meaning(text)[0] for text in texts], "float32")})
    ids = {f"{role}_id": state.id_of(name) for role, name in state.roles.items() if role[:3] in ("bos", "eos", "pad")}
    update(folder, "config.json", model_type="llama", vocab_size=len(texts), tie_word_embeddings=False, **ids)
    write(folder, "generation_config.json", ids)
    return folder


ROLES = {
    "bytes": {"bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>"},
    "spaces": {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"},
    "unigram": {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"},
    "wordpiece": {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"},
}


def model(folder, kind, base=0, roles=None, texts=TEXTS, size=420, **options):
    return with_model(tokenizer(folder, kind, roles or ROLES[kind], texts, size), kind, base, **options)


def rows(folder, table=EMBEDDING):
    state = snapshot(folder)
    return {name: row for index, row in enumerate(load(folder)[table]) if (name := state.name_of(index))}


def ids_by_library(folder, texts=TEXTS):
    return [each.ids for each in Tokenizer.from_file(str(folder / TOKENIZER)).encode_batch(texts)]
