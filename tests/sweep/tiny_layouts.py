"""Tiny models as their own libraries store them, and what those libraries make of a text."""

import tempfile
from pathlib import Path

import numpy as np
import tiny_models
import tiny_tokenizers as tiny
import torch
import transformers as tf
from tiny_models import BERT, DECODER, ENCODER

MARKERS = ["<spare>", "<kept>", "<end>"]


def _with_markers(make):
    tokenizer = make(None)
    tokenizer.add_tokens(MARKERS, special_tokens=True)
    tokenizer.model_max_length = 16
    return tokenizer


def _clip(kind):
    tokenizer = _with_markers(tiny.byte_level("CLIPTokenizer", ["<|startoftext|>", "<|endoftext|>"]))
    ids = {key: getattr(tokenizer, key) for key in ("bos_token_id", "eos_token_id", "pad_token_id")}
    sizes = {**ENCODER, "vocab_size": len(tokenizer), "projection_dim": 16, "max_position_embeddings": 16}
    return tokenizer, kind(tf.CLIPTextConfig(**sizes, **ids))


def _vae(**options):
    import diffusers

    return diffusers.AutoencoderKL(block_out_channels=[8], norm_num_groups=2, sample_size=8, **options)


def sdxl(folder):
    """With an fp16 variant beside each of its weight files."""
    import diffusers

    (first, encoder), (second, projecting) = _clip(tf.CLIPTextModel), _clip(tf.CLIPTextModelWithProjection)
    unet = diffusers.UNet2DConditionModel(
        sample_size=8, block_out_channels=[8], down_block_types=["CrossAttnDownBlock2D"], layers_per_block=1,
        up_block_types=["CrossAttnUpBlock2D"], cross_attention_dim=32, attention_head_dim=2, norm_num_groups=2,
        addition_embed_type="text_time", addition_time_embed_dim=2, projection_class_embeddings_input_dim=28,
    )  # fmt: skip
    parts = _vae(), encoder, projecting, first, second, unet, diffusers.EulerDiscreteScheduler(steps_offset=1)
    pipeline = diffusers.StableDiffusionXLPipeline(*parts, add_watermarker=False)
    pipeline.save_pretrained(folder)
    pipeline.to(torch.float16).save_pretrained(folder, variant="fp16")


def flux(folder):
    """CLIP and T5, which have nothing in common."""
    import diffusers

    (first, clip), second = _clip(tf.CLIPTextModel), _with_markers(tiny_models.SENTINELS)
    t5 = tf.T5EncoderModel(tf.T5Config(vocab_size=len(second), **tiny_models.T5))
    denoiser = diffusers.FluxTransformer2DModel(
        in_channels=4, num_layers=1, num_single_layers=1, attention_head_dim=8, num_attention_heads=2,
        joint_attention_dim=16, pooled_projection_dim=16, axes_dims_rope=[2, 2, 4],
    )  # fmt: skip
    scheduler, vae = diffusers.FlowMatchEulerDiscreteScheduler(), _vae(latent_channels=1, shift_factor=0.1)
    diffusers.FluxPipeline(scheduler, vae, clip, first, t5, second, denoiser).save_pretrained(folder)


def _saved(model, tokenizer, scratch):
    folder = tempfile.mkdtemp(dir=scratch)
    for each in (model, tokenizer):
        each.save_pretrained(folder)
    return folder


def _bert(scratch, kind=tf.BertModel):
    tokenizer = _with_markers(tiny.wordpiece("BertTokenizer", BERT))
    return _saved(kind(tf.BertConfig(vocab_size=len(tokenizer), **ENCODER)), tokenizer, scratch), tokenizer


def _sentences(name, scratch):
    import sentence_transformers as st
    from sentence_transformers.cross_encoder.modules import LogitScore
    from sentence_transformers.sentence_transformer import modules
    from sentence_transformers.sparse_encoder.modules import SparseStaticEmbedding, SpladePooling

    def dense():
        return [modules.Transformer(_bert(scratch)[0]), modules.Pooling(16), modules.Dense(16, 8)]

    def static():
        return modules.StaticEmbedding(_bert(scratch)[1], embedding_dim=8)

    if name == "reranker":
        tokenizer = _with_markers(tiny.chat())
        model = tf.LlamaForCausalLM(tf.LlamaConfig(vocab_size=len(tokenizer), **DECODER))
        scoring = LogitScore(*tokenizer.convert_tokens_to_ids(MARKERS[1:]))
        tokenizer.chat_template = None
        reader = modules.Transformer(_saved(model, tokenizer, scratch), transformer_task="text-generation")
        return st.CrossEncoder(modules=[reader, scoring])
    if name == "sparse router":
        folder, tokenizer = _bert(scratch, tf.BertForMaskedLM)
        query = [SparseStaticEmbedding(tokenizer, torch.rand(len(tokenizer)))]
        document = [modules.Transformer(folder, transformer_task="fill-mask"), SpladePooling("max")]
        return st.SparseEncoder(modules=[modules.Router.for_query_document(query, document)])
    if name == "word weights":
        folder, tokenizer = _bert(scratch)
        words = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
        weights = modules.WordWeights(words, {word: 1 + index / 9 for index, word in enumerate(words)})
        return st.SentenceTransformer(modules=[modules.Transformer(folder), weights, modules.Pooling(16)])
    if name == "static":
        return st.SentenceTransformer(modules=[static()])
    return st.SentenceTransformer(modules=[modules.Router.for_query_document([static()], dense())])


def _model2vec(folder, shares_rows):
    from model2vec import StaticModel

    tokenizer = _with_markers(tiny.wordpiece("BertTokenizer", BERT)).backend_tokenizer
    size, random = tokenizer.get_vocab_size(), np.random.default_rng(0)
    mapping = random.integers(9, size=size) if shares_rows else None
    vectors = random.normal(size=(9 if shares_rows else size, 8)).astype("float32")
    model = StaticModel(vectors, tokenizer, {"normalize": True}, weights=random.random(size), token_mapping=mapping)
    model.save_pretrained(folder)


def build_layout(name, folder):
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        if name in ("sdxl", "flux"):
            (sdxl if name == "sdxl" else flux)(folder)
        elif name.startswith("model2vec"):
            _model2vec(folder, shares_rows=name != "model2vec")
        else:
            _sentences(name, scratch).save_pretrained(folder, create_model_card=False)


def layout_output(name, folder, text, variant=None):
    """A picture, embeddings or a score, as a list of numbers."""
    if name in ("sdxl", "flux"):
        import diffusers

        pipeline = diffusers.DiffusionPipeline.from_pretrained(folder, variant=variant, dtype=torch.float32)
        pipeline.set_progress_bar_config(disable=True)
        options = {"height": 8, "width": 8, "num_inference_steps": 2, "output_type": "np"}
        options |= {"max_sequence_length": 16} if name == "flux" else {}
        return pipeline(text, generator=torch.manual_seed(0), **options).images.ravel().tolist()
    import sentence_transformers as st

    if name == "reranker":
        return st.CrossEncoder(folder).predict([(text, "hello")]).tolist()
    if name == "sparse router":
        model = st.SparseEncoder(folder)
        query, document = model.encode_query([text]), model.encode_document([text])
        assert query.shape == document.shape == (1, model.get_embedding_dimension())
        return model.similarity(query, document).ravel().tolist()
    model = st.SentenceTransformer(folder)
    found = [*model.encode_query(text).tolist(), *model.encode_document(text).tolist()]
    if name.startswith("model2vec"):
        from model2vec import StaticModel

        found += StaticModel.from_pretrained(folder).encode(text).tolist()
    return found


def quantise(folder, out, bits):
    """With bitsandbytes, which leaves the embeddings and the head as they are."""
    # On a CPU with AVX-512 for bfloat16, its 4-bit kernel needs layers whose widths are multiples of 32.
    wider = tf.AutoConfig.from_pretrained(folder, hidden_size=64, intermediate_size=64, head_dim=32)
    torch.manual_seed(0)
    tf.AutoModelForCausalLM.from_config(wider).save_pretrained(folder)
    config = tf.BitsAndBytesConfig(**{f"load_in_{bits}bit": True})
    tf.AutoModelForCausalLM.from_pretrained(folder, quantization_config=config).save_pretrained(out)
    tf.AutoTokenizer.from_pretrained(folder).save_pretrained(out)


def pickles(folder):
    """Every dtype and every kind of view, in both of torch's containers, and the same as safetensors."""
    from safetensors.torch import save_file

    whole = torch.arange(240.0).reshape(4, 6, 10)
    views = {
        "whole": whole, "tied": whole, "transposed": whole.permute(2, 0, 1), "slice": whole[1:3, ::2, 3:7],
        "expanded": torch.arange(5).expand(3, 5), "scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3),
        "parameter": torch.nn.Parameter(torch.ones(3)), "row": whole[2, 3],
    }  # fmt: skip
    kinds = "float64 float16 bfloat16 complex64 bool int64 int32 int16 int8 uint8"
    newer = "uint16 uint32 uint64 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu"
    for name, is_zip, protocol in (("zip", True, 2), ("protocol-4", True, 4), ("legacy", False, 2)):
        dtypes = [*kinds.split(), *newer.split() * is_zip]
        tensors = views | {kind: whole[0, :3].to(getattr(torch, kind)).T for kind in dtypes}
        torch.save(
            tensors, Path(folder, f"{name}.bin"), pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip
        )
        copies = {key: each.detach().clone(memory_format=torch.contiguous_format) for key, each in tensors.items()}
        save_file(copies, Path(folder, f"{name}.safetensors"))
