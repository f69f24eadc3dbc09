"""Folders to test on, and the real loaders to judge them."""

import ctypes
import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from tests import weight_files
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.core.schema.roles import STANDARD_ROLES
from tokenizer_editor.storage.reading import sample_names

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
IS_WINE = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
V4_PYTHON = os.environ.get("TOKENIZER_EDITOR_V4_PYTHON")
TORCH_PYTHON = os.environ.get("TOKENIZER_EDITOR_TORCH_PYTHON")
LLAMA_CPP = os.environ.get("TOKENIZER_EDITOR_LLAMA_CPP")
JS_PACKAGES = os.environ.get("TOKENIZER_EDITOR_JS_PACKAGES")
TOKENIZER, CONFIG, SPECIALS = "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"
KINDS = (*sample_names(), "word-level", "bert", "vocab-txt", "t5-spm", "pegasus-spm", "no-decoder", "chat")
KINDS += ("llava", "nllb", "ctc")
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)


def read(folder, name):
    return json.loads((folder / name).read_bytes())


def write(folder, name, value):
    (folder / name).write_bytes((json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode())


@contextmanager
def editing(folder, name):
    """Change one JSON file by hand, as a user would."""
    value = read(folder, name) if (folder / name).exists() else {}
    yield value
    write(folder, name, value)


def update(folder, name, **values):
    with editing(folder, name) as value:
        value.update(values)


def entry(content, **flags):
    return {
        "content": content,
        **dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False),
        **flags,
    }


def append(folder, content, skip=0, only=None, **flags):
    """Add a token by hand, after the last id. Returns its id."""
    token_id = snapshot(folder).size + skip
    if only != CONFIG:
        with editing(folder, TOKENIZER) as tokenizer:
            tokenizer["added_tokens"].append({"id": token_id, **entry(content, **flags)})
    if only != TOKENIZER:
        with editing(folder, CONFIG) as config:
            config["added_tokens_decoder"][str(token_id)] = entry(content, **flags)
    return token_id


def snapshot(path):
    return open_address(str(path)).snapshot


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def dump(state, folder):
    """Write a snapshot without the editor's own verification."""
    folder.mkdir(parents=True)
    for name, data in state.contents().items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def _sentencepiece_model():
    import sentencepiece

    from tests.tools.make_samples import PROSE

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(PROSE.strip().splitlines()), model_writer=model, vocab_size=90, minloglevel=2,
        pad_id=0, eos_id=1, unk_id=2, bos_id=-1, normalization_rule_name="nmt_nfkc",
    )  # fmt: skip
    return model.getvalue()


def build(kind, folder):
    """A bundled sample, or a folder in another common layout."""
    if kind in sample_names():
        shutil.copytree(str(files("tokenizer_editor_resources") / "samples" / kind), folder)
    elif kind == "no-decoder":
        with editing(build("codegen2-style", folder), CONFIG) as config:
            del config["added_tokens_decoder"]
    elif kind == "chat":
        _build_chat(build("codegen2-style", folder))
    elif kind in ("model", "spare-rows"):
        with_weights(build("chat", folder), spare=19 * (kind == "spare-rows"))
    elif kind == "llava":
        _build_llava(build("chat", folder))
    elif kind in ("nllb", "ctc"):
        folder.mkdir()
        (_build_nllb if kind == "nllb" else _build_ctc)(folder)
    elif kind.endswith("-spm"):
        folder.mkdir()
        (folder / "spiece.model").write_bytes(_sentencepiece_model())
        config = {"tokenizer_class": "T5Tokenizer", "extra_ids": 10, "legacy": True}
        write(
            folder,
            CONFIG,
            config if kind == "t5-spm" else {"tokenizer_class": "PegasusTokenizer", "offset": 12},
        )
    else:
        _build_by_words(kind, folder)
    return folder


def with_weights(folder, spare=0):
    """An embedding table, an untied head and its bias."""
    update(folder, "config.json", vocab_size=(rows := snapshot(folder).size + spare))
    weight_files.store(folder, weight_files.untied(rows))
    return folder


def make_run(folder, kind, checkpoints):
    """A training run's folder. Returns its checkpoints."""
    (folder / "runs").mkdir(parents=True)
    return [build(kind, folder / f"checkpoint-{500 * number}") for number in range(1, checkpoints + 1)]


def _build_chat(folder):
    append(folder, "<|im_start|>", special=True)
    end = append(folder, "<|im_end|>", special=True)
    update(folder, CONFIG, chat_template=CHATML, eos_token="<|im_end|>")
    update(folder, SPECIALS, eos_token="<|im_end|>")
    update(folder, "config.json", vocab_size=end + 20, eos_token_id=end, n_positions=512)
    update(folder, "generation_config.json", eos_token_id=[end])


def _build_llava(folder):
    """<spare> comes just before <image>, and the processor has a template of its own."""
    append(folder, "<spare>", special=True)
    image = append(folder, "<image>", special=True)
    inputs = ["input_ids", "attention_mask"]
    update(folder, CONFIG, tokenizer_class="PreTrainedTokenizerFast", model_input_names=inputs, model_max_length=512)
    text = {"model_type": "llama", "vocab_size": image + 20, "max_position_embeddings": 512, "pad_token_id": None}
    vision = {"model_type": "clip_vision_model", "pad_token_id": image}
    config = {"model_type": "llava", "image_token_index": image, "text_config": text, "vision_config": vision}
    write(folder, "config.json", config)
    write(folder, "processor_config.json", {"processor_class": "LlavaProcessor", "image_token": "<image>"})
    write(folder, "preprocessor_config.json", {"image_processor_type": "CLIPImageProcessor"})
    write(folder, "chat_template.json", {"chat_template": "<image>" + CHATML})


def _build_nllb(folder):
    """From French to Swahili. The codes are ids 32 to 35."""
    from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, processors

    first, codes = ["<s>", "<pad>", "</s>", "<unk>"], ["deu_Latn", "eng_Latn", "fra_Latn", "swh_Latn"]
    ids = {name: index for index, name in enumerate([*first, *"▁abcdefghijklmnopqrstuvwxyz"])}
    tokenizer = Tokenizer(models.BPE(ids, [], unk_token="<unk>", fuse_unk=True))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.add_special_tokens([AddedToken(name, normalized=False) for name in (*first, "<mask>", *codes)])
    tokenizer.post_processor = processors.TemplateProcessing(
        single="fra_Latn $A </s>", pair="fra_Latn $A $B </s>", special_tokens=[("</s>", 2), ("fra_Latn", 34)]
    )
    tokenizer.save(str(folder / TOKENIZER))
    added = {str(i): entry(token.content, special=True) for i, token in tokenizer.get_added_tokens_decoder().items()}
    config = {
        "tokenizer_class": "NllbTokenizer",
        "src_lang": "fra_Latn",
        "tgt_lang": "swh_Latn",
        "mask_token": "<mask>",
    }
    update(folder, CONFIG, **config, additional_special_tokens=codes, added_tokens_decoder=added, model_max_length=64)
    ids = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}
    write(folder, "config.json", {"model_type": "m2m_100", "vocab_size": 64, "max_position_embeddings": 64, **ids})
    write(folder, "generation_config.json", ids | {"forced_bos_token_id": 35})


def _build_ctc(folder):
    """As a fine-tuning script writes it: the class appends <s> and </s>, as ids 29 and 30."""
    write(folder, "vocab.json", {name: i for i, name in enumerate([*"|abcdefghijklmnopqrstuvwxyz", "[UNK]", "[PAD]"])})
    write(folder, CONFIG, {"tokenizer_class": "Wav2Vec2CTCTokenizer", "unk_token": "[UNK]", "pad_token": "[PAD]"})
    config = {"model_type": "wav2vec2", "architectures": ["Wav2Vec2ForCTC"], "vocab_size": 29, "pad_token_id": 28}
    write(folder, "config.json", config | {"bos_token_id": 1, "eos_token_id": 2})
    write(folder, "preprocessor_config.json", {"feature_extractor_type": "Wav2Vec2FeatureExtractor"})


def _build_by_words(kind, folder):
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

    folder.mkdir()
    roles = {f"{name.lower()}_token": f"[{name}]" for name in ("PAD", "UNK", "CLS", "SEP", "MASK")}
    letters = "abcdefghijklmnopqrstuvwxyz"
    words = [
        *roles.values(),
        *(f"[unused{n}]" for n in range(6)),
        "hello",
        "world",
        "things",
        "us",
        *letters,
        *"[]<>|_.,!",
    ]
    if kind == "word-level":
        tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    else:
        words += [f"##{letter}" for letter in letters]
        (folder / "vocab.txt").write_bytes("".join(f"{word}\n" for word in words).encode())
        tokenizer = Tokenizer(models.WordPiece({word: index for index, word in enumerate(words)}, unk_token="[UNK]"))
        tokenizer.normalizer, tokenizer.decoder = normalizers.BertNormalizer(), decoders.WordPiece()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[("[CLS]", 2), ("[SEP]", 3)],
    )
    tokenizer.add_special_tokens(list(roles.values()))
    config = {"tokenizer_class": "BertTokenizer", "model_max_length": 64}
    if kind != "vocab-txt":
        tokenizer.save(str(folder / TOKENIZER))
        config["added_tokens_decoder"] = {str(i): entry(name, special=True) for i, name in enumerate(roles.values())}
    write(
        folder,
        CONFIG,
        config | ({"tokenizer_class": "PreTrainedTokenizerFast", **roles} if kind == "word-level" else {}),
    )


class Judges:
    """tokenizers, transformers 5 and, where TOKENIZER_EDITOR_V4_PYTHON names it, transformers 4."""

    def __init__(self):
        self._processes = {}

    def ask(self, name, folder, texts=(), chats=(), whole=False):
        python = V4_PYTHON if name in ("v4", "slow") else sys.executable
        if python not in self._processes:
            self._processes[python] = subprocess.Popen(
                [python, "-P", str(ROOT / "tests" / "judge.py")],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
            )  # fmt: skip
        process = self._processes[python]
        print(json.dumps([str(folder), list(texts), name, chats, whole]), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    def load(self, folder, texts=(), skip=(), whole=False):
        names = ["v5", *(["raw"] if (folder / TOKENIZER).exists() else []), *(["v4"] if V4_PYTHON else [])]
        reports = {name: self.ask(name, folder, texts, whole=whole) for name in names if name not in skip}
        errors = {name: report["error"] for name, report in reports.items() if "error" in report}
        assert not errors, errors
        return reports

    def ids(self, folder, text, skip=()):
        """The ids that every loader agrees on."""
        found = {name: report["ids"][0] for name, report in self.load(folder, [text], skip).items()}
        assert len({tuple(ids) for ids in found.values()}) == 1, found
        return next(iter(found.values()))

    def chats(self, folder, records):
        """What apply_chat_template makes of each. transformers 4 must give the same text."""
        found = self.ask("v5", folder, chats=records)["chats"]
        if V4_PYTHON:
            assert [each["text"] for each in self.ask("v4", folder, chats=records)["chats"]] == [
                each["text"] for each in found
            ]
        return found

    def assert_agree(self, folder, skip=()):
        """Every loader has the table's tokens, ids, flags and roles, and no token of its own."""
        state = snapshot(folder)
        table = {token.content: [token.id, *token.flag_values] for token in state.table.tokens}
        for name, report in self.load(folder, skip=skip).items():
            loaded = {content: report["added"].get(content) for content in table}
            assert loaded == table, (
                name,
                {c: (row, loaded[c]) for c, row in table.items() if loaded[c] != row},
            )
            assert {content: row[0] for content, row in report["added"].items()} == {
                c: state.id_of(c) for c in report["added"]
            }, name
            assert report["size"] == state.size, name
            if "roles" in report:
                assert [report["roles"].get(role) for role in STANDARD_ROLES] == [
                    state.roles.get(r) for r in STANDARD_ROLES
                ], name

    def close(self):
        for process in self._processes.values():
            process.kill()
            process.communicate()


def program(*words, python=(), **options):
    command = [sys.executable, *python, "-m", "tokenizer_editor", *map(str, words)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
