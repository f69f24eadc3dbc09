"""Build the bundled samples: python -m tests.tools.make_samples

Each is trained on the few sentences below, in the style of one well-known family.
"""

import json
import math
from collections import Counter
from importlib.resources import files
from pathlib import Path

from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

PROSE = """
The quick brown fox jumps over the lazy dog. Hello, world! A tokenizer turns text into numbers.
Translate this sentence into German: the house is small and the garden is green.
Summarize the story in one line. The little boat left the harbour in the morning and came back at night.
We add new tokens when the model has to learn new things, and we keep the old ids where they are.
Reading is easy, writing is harder, and testing is the thing that tells you which is which.
The user asks a question and the assistant gives an answer. It is 2024 and there are 45 tokens here.
"""
CODE = """
def add(first, second):\n    return first + second\n
for index in range(10):\n    if index % 2 == 0:\n        print("even", index)\n
class Stack:\n    def push(self, item):\n        self.items.append(item)\n
import os; value = None; while value is not None: break
"""
ASSEMBLY = """
push rbp ; mov rbp, rsp ; sub rsp, 16 ; mov eax, edi ; add eax, esi ; cmp eax, 0 ; jne loop ; jmp done
call printf ; xor eax, eax ; lea rax, [rbp - 8] ; test rax, rax ; je exit ; pop rbp ; ret
"""
ASCII = [chr(code) for code in range(33, 127)]
FLAGS = ("lstrip", "normalized", "rstrip", "single_word", "special")


def special(*names):
    return [AddedToken(name, special=True, normalized=False) for name in names]


def ordinary(*names):
    return [AddedToken(name, special=False, normalized=True) for name in names]


def byte_level(first_tokens):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=520, initial_alphabet=alphabet, special_tokens=first_tokens, show_progress=False
    )
    tokenizer.train_from_iterator([PROSE, CODE], trainer)
    return tokenizer


def unigram(before, after, split_on_whitespace):
    counts = Counter("▁" + word.strip(".,:!") for word in PROSE.split())
    counts.update(dict.fromkeys(["▁", "ing", "ed", "er", "extra", "id", *ASCII], 1))
    pieces = [(piece, round(math.log(n / counts.total()), 4)) for piece, n in counts.most_common()]
    vocabulary = [*((name, 0.0) for name in before), *pieces, *((name, 0.0) for name in after)]
    tokenizer = Tokenizer(models.Unigram(vocabulary, unk_id=before.index("<unk>")))
    metaspace = pre_tokenizers.Metaspace()
    if split_on_whitespace:
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), metaspace])
    else:
        from_spaces = normalizers.Replace(Regex(" {2,}"), " ")
        tokenizer.normalizer = normalizers.Sequence([normalizers.Replace(Regex("\\n"), " "), from_spaces])
        tokenizer.pre_tokenizer = metaspace
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="$A </s>",
        pair="$A </s> $B </s>" if split_on_whitespace else "$A $B </s>",
        special_tokens=[("</s>", 1)],
    )
    tokenizer.add_special_tokens(special(*before, *after))
    return tokenizer


def write(name, tokenizer, roles, config, model_type, spare_rows=0, single_file=True):
    folder = Path(str(files("tokenizer_editor_resources"))) / "samples" / name
    folder.mkdir(exist_ok=True)

    def dump(file, value):
        text = json.dumps(value, indent=2, ensure_ascii=False, sort_keys=file != "tokenizer_config.json")
        (folder / file).write_text(text + "\n", encoding="utf-8")

    added = sorted(tokenizer.get_added_tokens_decoder().items())
    decoder = {str(i): {"content": t.content, **{flag: getattr(t, flag) for flag in FLAGS}} for i, t in added}
    roles = {
        key if key.startswith(("additional", "mask_token")) else f"{key}_token": value for key, value in roles.items()
    }
    dump(
        "tokenizer_config.json",
        dict(sorted({"added_tokens_decoder": decoder, "model_max_length": 512, **roles, **config}.items())),
    )
    dump("special_tokens_map.json", {key: value for key, value in roles.items() if key != "mask_token_sent"})
    ids = {
        f"{role}_id": tokenizer.token_to_id(roles[role])
        for role in ("bos_token", "eos_token", "pad_token")
        if role in roles
    }
    dump(
        "config.json",
        {"model_type": model_type, "vocab_size": tokenizer.get_vocab_size() + spare_rows, **ids},
    )
    if single_file:
        tokenizer.save(str(folder / "tokenizer.json"))
    if not isinstance(tokenizer.model, models.Unigram):
        tokenizer.model.save(str(folder))
    return dump


def main():
    sentinels = [f"<extra_id_{n}>" for n in range(100)]
    t5 = unigram(["<pad>", "</s>", "<unk>"], sentinels[::-1], split_on_whitespace=True)
    roles = {"eos": "</s>", "unk": "<unk>", "pad": "<pad>", "additional_special_tokens": sentinels}
    write("t5-style", t5, roles, {"tokenizer_class": "T5Tokenizer", "extra_ids": 100}, "t5", spare_rows=28)

    markers = [f"<unk_{n}>" for n in range(2, 103)]
    pegasus = unigram(["<pad>", "</s>", "<mask_1>", "<mask_2>", *markers, "<unk>"], [], split_on_whitespace=False)
    roles |= {
        "mask": "<mask_2>",
        "mask_token_sent": "<mask_1>",
        "additional_special_tokens": ["<mask_1>", *markers],
    }
    write("pegasus-style", pegasus, roles, {"tokenizer_class": "PegasusTokenizer", "offset": 103}, "pegasus")

    codegen = byte_level(["<|endoftext|>"])
    runs = [*(" " * n for n in range(31, 1, -1)), *("\t" * n for n in range(9, 1, -1))]
    spare, masks = [f"<dummy_{n}>" for n in range(4)], [f"<mask_{n}>" for n in range(99, 0, -1)]
    codegen.add_tokens(ordinary(*runs, *spare, "<sep>", "<eom>", *masks))
    roles = dict.fromkeys(("bos", "eos", "unk"), "<|endoftext|>")
    dump = write(
        "codegen2-style",
        codegen,
        roles,
        {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": False},
        "gpt2",
    )
    dump("added_tokens.json", {t.content: i for i, t in codegen.get_added_tokens_decoder().items() if i})

    reviewer = byte_level(["<pad>", "<s>", "</s>", "<unk>", "<mask>"])
    reviewer.add_tokens(ordinary("<keep>", "<add>", "<del>", *(f"<e{n}>" for n in range(99, -1, -1))))
    languages = ["<en>", "<python>", "<java>", "<go>"]
    reviewer.add_special_tokens(special(*languages))
    roles = {
        "bos": "<s>",
        "cls": "<s>",
        "eos": "</s>",
        "sep": "</s>",
        "unk": "<unk>",
        "pad": "<pad>",
        "mask": "<mask>",
    }
    config = {"tokenizer_class": "RobertaTokenizer", "add_prefix_space": False}
    write(
        "codereviewer-style",
        reviewer,
        roles | {"additional_special_tokens": languages},
        config,
        "roberta",
        single_file=False,
    )

    positions = [f"INSTR{n}" for n in range(1, 129)]
    first = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *positions]
    words = sorted(
        {word for word in (ASSEMBLY + PROSE).lower().replace(",", " ").split() if word.isalnum() and len(word) > 1}
    )
    letters = [c for c in ASCII if not c.isupper()]
    entries = [
        *first,
        *(f"[unused{n}]" for n in range(20)),
        *letters,
        *(f"##{c}" for c in letters if c.isalnum()),
        *words,
    ]
    clap = Tokenizer(models.WordPiece({name: index for index, name in enumerate(entries)}, unk_token="<unk>"))
    clap.normalizer, clap.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    clap.decoder, clap.post_processor = (
        decoders.WordPiece(),
        processors.RobertaProcessing(("</s>", 2), ("<s>", 0)),
    )
    clap.add_special_tokens(special(*first))
    clap.enable_truncation(128)
    clap.enable_padding(length=128, pad_id=1, pad_token="<pad>")
    config = {"tokenizer_class": "PreTrainedTokenizerFast"}
    write("clap-asm-style", clap, roles | {"additional_special_tokens": positions}, config, "roformer")


if __name__ == "__main__":
    main()
