"""A tiny model of each type, with random weights, its tokenizer and its processor."""

import tempfile
from pathlib import Path

import tiny_tokenizers as tiny
import torch
import transformers as tf
from tiny_tokenizers import FAIRSEQ
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M100_CODES
from transformers.models.mbart.tokenization_mbart import FAIRSEQ_LANGUAGE_CODES as MBART_CODES
from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES as MBART50_CODES

ENCODER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
DECODER = {**ENCODER, "num_key_value_heads": 2, "head_dim": 8}
VISION = {**ENCODER, "image_size": 28, "patch_size": 14}
_STACK = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
SEQ2SEQ = {"d_model": 16, **{f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in _STACK.items()}}
T5 = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
CTC = {**ENCODER, "conv_dim": [8] * 7, "num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}
BERT = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
SQUARE = {"height": 28, "width": 28}
ROBERTA = tiny.byte_level("RobertaTokenizer", [*FAIRSEQ, "<mask>"])
GEMMA = tiny.spaced("GemmaTokenizer", ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>"])
LLAMA = tiny.spaced("LlamaTokenizer", ["<unk>", "<s>", "</s>"])
GPT2 = tiny.byte_level("GPT2Tokenizer", ["<|endoftext|>"])
SENTINELS = tiny.unigram("T5Tokenizer", ["<pad>", "</s>", "<unk>"], ["<extra_id_1>", "<extra_id_0>"], extra_ids=2)
PEGASUS = tiny.unigram("PegasusTokenizer", ["<pad>", "</s>", "<mask_1>", "<mask_2>", "<unk_2>", "<unk>"], offset=3)
LANGUAGES = {"src_lang": "de_DE", "tgt_lang": "fr_XX"}
NLLB = {"src_lang": "deu_Latn", "tgt_lang": "fra_Latn", "extra_special_tokens": ["deu_Latn", "eng_Latn", "fra_Latn"]}
M2M100 = {"additional_special_tokens": [f"__{code}__" for code in M2M100_CODES["wmt21"]], "language_codes": "wmt21"}


def _ids(tokenizer):
    return {"vocab_size": len(tokenizer)} | {
        key: getattr(tokenizer, key) for key in ("bos_token_id", "eos_token_id", "pad_token_id")
    }


def _plain(model_type, head, **sizes):
    def build(tokenizer):
        values = {key: value(tokenizer) if callable(value) else value for key, value in sizes.items()}
        config = tf.AutoConfig.for_model(model_type, **_ids(tokenizer), **values)
        return getattr(tf, f"AutoModelFor{head}").from_config(config), tokenizer

    return build


def _causal(model_type, sizes=DECODER):
    return _plain(model_type, "CausalLM", **sizes)


def _masked(model_type, **sizes):
    return _plain(model_type, "MaskedLM", **(sizes or ENCODER))


def _id_of(name):
    return lambda tokenizer: tokenizer.convert_tokens_to_ids(name)


def _translator(model_type, start="</s>", forced=None):
    ids = {"decoder_start_token_id": _id_of(start), "forced_eos_token_id": _id_of("</s>")}

    def build(tokenizer):
        model, _ = _plain(model_type, "Seq2SeqLM", **SEQ2SEQ, **ids)(tokenizer)
        model.generation_config.forced_bos_token_id = forced and tokenizer.convert_tokens_to_ids(forced)
        return model, tokenizer

    return build


def _ctc(model_type):
    def build(tokenizer):
        model, _ = _plain(model_type, "CTC", **CTC)(tokenizer)
        return model, tf.Wav2Vec2Processor(tf.Wav2Vec2FeatureExtractor(), tokenizer)

    return build


def _whisper(tokenizer):
    named = tokenizer.convert_tokens_to_ids
    sizes = {**SEQ2SEQ, "max_source_positions": 50, "decoder_start_token_id": named("<|startoftranscript|>")}
    model, _ = _plain("whisper", "SpeechSeq2Seq", **sizes, begin_suppress_tokens=None)(tokenizer)
    model.generation_config = tf.GenerationConfig(
        **{key: getattr(model.config, key) for key in ("eos_token_id", "pad_token_id", "decoder_start_token_id")},
        is_multilingual=True,
        lang_to_id={name: named(name) for name in ("<|en|>", "<|zh|>", "<|de|>")},
        task_to_id={task: named(f"<|{task}|>") for task in ("translate", "transcribe")},
        no_timestamps_token_id=named("<|notimestamps|>"),
    )
    return model, tf.WhisperProcessor(tf.WhisperFeatureExtractor(chunk_length=1), tokenizer)


def _speech_to_text(tokenizer):
    model, _ = _plain("speech_to_text", "SpeechSeq2Seq", **SEQ2SEQ, conv_channels=8)(tokenizer)
    return model, tf.Speech2TextProcessor(tf.Speech2TextFeatureExtractor(), tokenizer)


def _multimodal(model_type, processor, markers, ids, text="llama", **parts):
    """`ids` maps the config's keys to names, and the first of `markers` stands for the medium."""

    def build(tokenizer):
        tokenizer.add_tokens(markers, special_tokens=True)
        made = processor(tokenizer)
        text_config = {"model_type": text, **DECODER, **_ids(tokenizer)}
        written = {key: tokenizer.convert_tokens_to_ids(name) for key, name in ids.items()}
        config = tf.AutoConfig.for_model(model_type, text_config=text_config, **written, **parts)
        head = tf.AutoModelForSeq2SeqLM if "audio_config" in parts else tf.AutoModelForImageTextToText
        return head.from_config(config), made

    return build


def _llava(kind, images):
    options = {"patch_size": 14, "num_additional_image_tokens": 1, "vision_feature_select_strategy": "default"}
    template = "{% for m in messages %}<|im_start|><image>{{ m.content }}<|im_end|>{% endfor %}"
    return lambda tokenizer: kind(images, tokenizer, chat_template=template, **options)


def _gemma3(tokenizer):
    roles = {"boi_token": "<start_of_image>", "eoi_token": "<end_of_image>", "image_token": "<image_soft_token>"}
    tokenizer._set_model_specific_special_tokens(roles)  # noqa: SLF001
    return tf.Gemma3Processor(tf.Gemma3ImageProcessorPil(size=SQUARE), tokenizer, image_seq_length=4)


def _paligemma(tokenizer):
    images = tf.SiglipImageProcessorPil(size=SQUARE)
    images.image_seq_length = 4
    return tf.PaliGemmaProcessor(images, tokenizer)


def _idefics3(tokenizer):
    edge = {"longest_edge": 28}
    images = tf.Idefics3ImageProcessorPil(size=edge, max_image_size=edge, do_image_splitting=False)
    return tf.Idefics3Processor(images, tokenizer, image_seq_len=1)


def _clip(tokenizer):
    config = tf.CLIPConfig(text_config={**ENCODER, **_ids(tokenizer)}, vision_config=VISION, projection_dim=8)
    return tf.CLIPModel(config), tf.CLIPProcessor(tf.CLIPImageProcessorPil(size=SQUARE, crop_size=SQUARE), tokenizer)


def _mllama(tokenizer):
    config = tf.MllamaTextConfig(**DECODER, **_ids(tokenizer), cross_attention_layers=[])
    return tf.MllamaForCausalLM(config), tokenizer


def _trocr(tokenizer):
    decoder = tf.TrOCRConfig(
        **{key: value for key, value in SEQ2SEQ.items() if "encoder" not in key}, **_ids(tokenizer)
    )
    config = tf.VisionEncoderDecoderConfig.from_encoder_decoder_configs(tf.ViTConfig(**VISION), decoder)
    return tf.VisionEncoderDecoderModel(config), tf.TrOCRProcessor(tf.ViTImageProcessorPil(size=SQUARE), tokenizer)


_CLIP_VISION = {"vision_config": {"model_type": "clip_vision_model", **VISION}, "vision_feature_layer": -1}
_SIGLIP = {"model_type": "siglip_vision_model", "vision_use_head": False, **VISION}
_IMAGE = (["<image>"], {"image_token_index": "<image>"})
_CROPPED = {"size": {"shortest_edge": 28}, "crop_size": SQUARE}
_GRID = {"image_grid_pinpoints": [[28, 28]]}
_AUDIO = {"d_model": 16, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 16, "num_mel_bins": 80}

# fmt: off
MODELS = {
    "llama": (tiny.chat(), _causal("llama")),
    "mistral": (LLAMA, _causal("mistral")),
    "qwen2": (tiny.chat("Qwen2Tokenizer"), _causal("qwen2")),
    "gemma2": (GEMMA, _causal("gemma2")),
    "phi3": (LLAMA, _causal("phi3")),
    "granite": (tiny.chat("GPT2Tokenizer"), _causal("granite")),
    "olmo2": (tiny.chat("GPT2Tokenizer"), _causal("olmo2")),
    "gpt2": (GPT2, _causal("gpt2", {"n_embd": 16, "n_layer": 1, "n_head": 2})),
    "gpt_neox": (tiny.byte_level("GPTNeoXTokenizer", ["<|endoftext|>", "<|padding|>"]), _causal("gpt_neox", ENCODER)),
    "bert": (tiny.wordpiece("BertTokenizer", BERT), _masked("bert")),
    "distilbert": (tiny.wordpiece("DistilBertTokenizer", BERT), _masked("distilbert", dim=16, n_layers=1, n_heads=2)),
    "mpnet": (tiny.wordpiece("MPNetTokenizer", [*FAIRSEQ[:3], "[UNK]", "<mask>"]), _masked("mpnet")),
    "roberta": (ROBERTA, _masked("roberta")),
    "phobert": (tiny.phobert, _masked("roberta")),
    "xlm-roberta": (tiny.unigram("XLMRobertaTokenizer", FAIRSEQ, ["<mask>"]), _masked("xlm-roberta")),
    "t5": (SENTINELS, _plain("t5", "Seq2SeqLM", **T5)),
    "umt5": (SENTINELS, _plain("umt5", "Seq2SeqLM", **T5)),
    "pegasus_x": (PEGASUS, _translator("pegasus_x", "<pad>")),
    "bart": (ROBERTA, _translator("bart", forced="<s>")),
    "marian": (tiny.marian, _translator("marian", "<pad>")),
    "m2m_100": (tiny.pieces_and_ids("M2M100Tokenizer", src_lang="de", **M2M100),
                _translator("m2m_100", forced="__ja__")),
    "nllb": (tiny.spaced("NllbTokenizer", FAIRSEQ, **NLLB), _translator("m2m_100", forced="fra_Latn")),
    "mbart": (tiny.unigram("MBartTokenizer", FAIRSEQ, [*MBART_CODES, "<mask>"], **LANGUAGES),
              _translator("mbart", "fr_XX")),
    "mbart50": (tiny.unigram("MBart50Tokenizer", FAIRSEQ, [*MBART50_CODES, "<mask>"], **LANGUAGES),
                _translator("mbart", forced="fr_XX")),
    "wav2vec2": (tiny.letters(), _ctc("wav2vec2")),
    "hubert": (tiny.letters(fine_tuned=True), _ctc("hubert")),
    "mms": (tiny.letters(languages=True), _ctc("wav2vec2")),
    "whisper": (tiny.whisper, _whisper),
    "speech_to_text": (tiny.pieces_and_ids("Speech2TextTokenizer"), _speech_to_text),
    "qwen2_audio": (tiny.chat("Qwen2Tokenizer"), _multimodal(
        "qwen2_audio", lambda tokenizer: tf.Qwen2AudioProcessor(tf.WhisperFeatureExtractor(chunk_length=1), tokenizer),
        ["<|AUDIO|>", "<|audio_bos|>", "<|audio_eos|>"], {"audio_token_index": "<|AUDIO|>"}, "qwen2",
        audio_config={**_AUDIO, "max_source_positions": 50})),
    "llava": (tiny.chat(), _multimodal(
        "llava", _llava(tf.LlavaProcessor, tf.CLIPImageProcessorPil(**_CROPPED)), *_IMAGE, **_CLIP_VISION)),
    "llava_next": (tiny.chat(), _multimodal(
        "llava_next", _llava(tf.LlavaNextProcessor, tf.LlavaNextImageProcessorPil(**_CROPPED, **_GRID)),
        *_IMAGE, **_CLIP_VISION, **_GRID)),
    "gemma3": (GEMMA, _multimodal(
        "gemma3", _gemma3, ["<start_of_image>", "<end_of_image>", "<image_soft_token>"],
        {"boi_token_index": "<start_of_image>", "eoi_token_index": "<end_of_image>",
         "image_token_index": "<image_soft_token>"}, "gemma3_text", vision_config=_SIGLIP, mm_tokens_per_image=4)),
    "paligemma": (GEMMA, _multimodal(
        "paligemma", _paligemma, *_IMAGE, "gemma", vision_config=_SIGLIP, projection_dim=16)),
    "idefics3": (tiny.chat(), _multimodal(
        "idefics3", _idefics3, ["<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"],
        {"image_token_id": "<image>"}, vision_config=VISION, pad_token_id=0)),
    "blip-2": (GPT2, _multimodal(
        "blip-2", lambda tokenizer: tf.Blip2Processor(tf.BlipImageProcessorPil(size=SQUARE), tokenizer, 2), *_IMAGE,
        vision_config=VISION, qformer_config=ENCODER, num_query_tokens=2)),
    "clip": (tiny.byte_level("CLIPTokenizer", ["<|startoftext|>", "<|endoftext|>"]), _clip),
    "trocr": (ROBERTA, _trocr),
}
_PER_LAYER = {**DECODER, "vocab_size_per_layer_input": len, "hidden_size_per_layer_input": 4, "num_kv_shared_layers": 0,
              "layer_types": ["full_attention"], "activation_sparsity_pattern": [0.0], "laurel_rank": 2}
# Their tokenizers are nothing new, but their weights are.
WEIGHTS_ONLY = {
    "phi": (GPT2, _causal("phi")),
    "mamba": (GPT2, _causal("mamba", {"hidden_size": 16, "num_hidden_layers": 1, "state_size": 4})),
    "modernbert": (tiny.chat(), _masked("modernbert", **ENCODER, cls_token_id=0, sep_token_id=0)),
    "mobilebert": (tiny.wordpiece("BertTokenizer", BERT), _masked("mobilebert", **ENCODER, embedding_size=8,
                                                                 intra_bottleneck_size=8)),
    "gemma3n": (GEMMA, _causal("gemma3n_text", _PER_LAYER)),
    "mllama": (LLAMA, _mllama),
}
# Its MLP is as wide as its vocabulary.
AMBIGUOUS = {"ambiguous": (tiny.chat(), _causal("llama", {**DECODER, "intermediate_size": len}))}
# fmt: on


def build(name, folder, dtype="float32", max_shard_size="1GB"):
    torch.manual_seed(0)
    make_tokenizer, make_model = (MODELS | WEIGHTS_ONLY | AMBIGUOUS)[name]
    with tempfile.TemporaryDirectory() as scratch:
        tokenizer = make_tokenizer(Path(scratch))
        tokenizer.add_tokens(["<spare>", "<kept>", "<end>"], special_tokens=True)
        model, processor = make_model(tokenizer)
        if model.can_generate():
            spare, kept = tokenizer.convert_tokens_to_ids(["<spare>", "<kept>"])
            model.generation_config.update(suppress_tokens=[spare, kept], bad_words_ids=[[kept, spare], [kept]])
        processor.save_pretrained(folder)
    for parameter in model.parameters():  # A bias of zeros would hide a row in the wrong place.
        parameter.data += (parameter == 0).all() * torch.randn_like(parameter) / 50
    model.to(getattr(torch, dtype)).save_pretrained(folder, max_shard_size=max_shard_size)
