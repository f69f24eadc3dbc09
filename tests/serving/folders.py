"""A folder for each way in which llama.cpp converts a tokenizer."""

import io

import sentencepiece

import tokenizer_editor
from tests.real.folders import download
from tests.support import CONFIG, TOKENIZER, build, editing, read, snapshot, update, write
from tests.tools.make_samples import PROSE

_SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 1, "num_hidden_layers": 1}
LLAMA = {"model_type": "llama", "architectures": ["LlamaForCausalLM"], **_SIZES, "max_position_embeddings": 256}
LLAMA |= {"rms_norm_eps": 1e-5, "bos_token_id": 1, "eos_token_id": 2}
T5 = {"model_type": "t5", "architectures": ["T5ForConditionalGeneration"], "d_model": 32, "d_ff": 32, "d_kv": 32}
T5 |= {"num_layers": 1, "num_heads": 1, "relative_attention_num_buckets": 8, "layer_norm_epsilon": 1e-6}
T5 |= {"decoder_start_token_id": 0, "eos_token_id": 1, "pad_token_id": 0}
# The converter knows these two only as their makers released them.
ON_HUB = {
    "chat": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "bert": "google-bert/bert-base-uncased",
    "t5": "google-t5/t5-small",
    "xlm": "FacebookAI/xlm-roberta-base",
}


def _with_tokenizer_json(folder, model_config):
    with tokenizer_editor.open(folder) as editor:
        editor.fix("transformers-js-lacks-file")
        editor.save()
    write(folder, "config.json", model_config | {"vocab_size": snapshot(folder).size})


def _llama(folder):
    """As Llama 2 was released: with no `added_tokens_decoder`."""
    folder.mkdir()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(PROSE.strip().splitlines()), model_writer=(model := io.BytesIO()), vocab_size=600,
        model_type="bpe", byte_fallback=True, normalization_rule_name="identity", minloglevel=2,
    )  # fmt: skip
    (folder / "tokenizer.model").write_bytes(model.getvalue())
    roles = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    write(folder, CONFIG, {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True, **roles})
    _with_tokenizer_json(folder, LLAMA)


def make_folder(kind, folder, is_real):
    if is_real and kind in ON_HUB:
        download(ON_HUB[kind], folder)
        if kind == "xlm":  # As an embedding model has it. The converter takes no masked language model.
            update(folder, "config.json", architectures=["XLMRobertaModel"])
    elif kind == "llama":
        _llama(folder)
    elif kind in ("t5", "xlm"):
        _with_tokenizer_json(build("t5-spm", folder), T5 if kind == "t5" else {"model_type": "xlm-roberta"})
    elif kind == "bert":
        write(build(kind, folder), "config.json", {"model_type": "bert", "vocab_size": snapshot(folder).size})
    else:
        _without_runs_of_spaces(build(kind, folder))
    return folder


def _without_runs_of_spaces(folder):
    spaces = [token.content for token in snapshot(folder).table.tokens if token.content.isspace()]
    with tokenizer_editor.open(folder) as editor:
        editor.remove(*spaces, renumber=True)
        editor.save()
    update(folder, "config.json", vocab_size=snapshot(folder).size)


def with_rows_for_all(folder):
    update(folder, "config.json", vocab_size=max(snapshot(folder).size, read(folder, "config.json")["vocab_size"]))


def with_template_in_its_own_file(folder):
    with editing(folder, CONFIG) as config:
        (folder / "chat_template.jinja").write_text(config.pop("chat_template"), encoding="utf-8")


def without(name=TOKENIZER):
    return lambda folder: (folder / name).unlink()
