"""Builds tiny models and runs them with torch. It shares no code with the editor."""

import gc
import hashlib
import json
import os
import sys
import traceback
from pathlib import Path

os.environ.update(HF_HUB_OFFLINE="1", TRANSFORMERS_VERBOSITY="error", HF_HUB_DISABLE_PROGRESS_BARS="1")

import numpy as np
import tiny_layouts
import tiny_models
import torch
import transformers
from PIL import Image

IMAGE = Image.new("RGB", (28, 28), "teal")
SOUND = np.sin(np.arange(8000, dtype=np.float32) / 9)


def _inputs(processor, tokenizer, model, text):
    """What a user gives this kind of model. The processor's own token stands for the image or the sound."""
    marker = next(filter(None, (getattr(processor, f"{k}_token", None) for k in ("boi", "image", "audio"))), "")
    media = {"images": IMAGE} if hasattr(processor, "image_processor") else {}
    if hasattr(processor, "feature_extractor"):
        media = {"audio": SOUND, "sampling_rate": 16000}
    if model.config.model_type == "blip-2":  # It puts its image tokens in by itself.
        return dict(processor(text=text, **media, return_tensors="pt"))
    if media and (marker or model.config.model_type == "clip"):
        return dict(processor(text=f"{marker}{text}", **media, return_tensors="pt"))
    ids = tokenizer(text, return_tensors="pt")
    inputs = dict(processor(**media, return_tensors="pt") if media else ids)
    if model.config.is_encoder_decoder:
        return inputs | {"decoder_input_ids": ids["input_ids"]}
    return inputs | ({"labels": ids["input_ids"]} if media else {})


def _named_ids(value, tokenizer, path=""):
    """Every id in a config, as the name that it has in this tokenizer."""
    found = {}
    for key, item in value.items():
        if (
            key.endswith(("_token_id", "_token_index", "suppress_tokens", "bad_words_ids", "_to_id"))
            and item is not None
        ):
            found[path + key] = _spelt(list(item.values()) if isinstance(item, dict) else item, tokenizer)
        elif key in ("text_config", "decoder") and isinstance(item, dict):
            found |= _named_ids(item, tokenizer, f"{path}{key}.")
    return found


def _spelt(ids, tokenizer):
    return [_spelt(each, tokenizer) for each in ids] if isinstance(ids, list) else tokenizer.convert_ids_to_tokens(ids)


def run(folder, text, advice=()):
    """`advice` is Python that the editor told the user to run."""
    processor = transformers.AutoProcessor.from_pretrained(folder)
    tokenizer = getattr(processor, "tokenizer", processor)
    kind = getattr(transformers, transformers.AutoConfig.from_pretrained(folder).architectures[0])
    names = {"model": kind.from_pretrained(folder), "folder": folder, "AutoModelForCTC": transformers.AutoModelForCTC}
    for line in advice:
        exec(line, names)
    model = names["model"].eval()
    inputs = _inputs(processor, tokenizer, model, text)
    ids = next(inputs[key] for key in ("input_ids", "decoder_input_ids", "labels") if key in inputs)[0].tolist()
    named = _named_ids(model.config.to_dict(), tokenizer)
    with torch.no_grad():
        output = model(**inputs)
        if model.can_generate():
            model.generate(**{key: value for key, value in inputs.items() if "decoder" not in key}, max_new_tokens=2)
            named |= _named_ids(model.generation_config.to_dict(), tokenizer, "generation.")
    scores = output.logits_per_text if "logits_per_text" in output else output.logits
    turn = [{"role": "user", "content": "hello"}]
    return {
        "ids": ids,
        "tokens": tokenizer.convert_ids_to_tokens(ids),
        "score": scores.double().abs().sum().item(),
        "named": named,
        "roles": {role: name for role, name in tokenizer.special_tokens_map.items() if isinstance(name, str)},
        "chat": processor.chat_template and tokenizer.encode(processor.apply_chat_template(turn, tokenize=False)),
    }


def _load(folder, adapter=None):
    """With `adapter`, which is empty for the default one, the base is the model that the adapter's config names."""
    base = folder
    if adapter is not None:
        import peft

        base = peft.PeftConfig.from_pretrained(folder, subfolder=adapter).base_model_name_or_path
    config = transformers.AutoConfig.from_pretrained(base)
    model, report = getattr(transformers, config.architectures[0]).from_pretrained(base, output_loading_info=True)
    assert not report["missing_keys"] and not report["mismatched_keys"], report
    if adapter is not None:
        model = peft.PeftModel.from_pretrained(model, Path(folder, adapter))
    return model.eval()


def _scores(folder, adapter, text):
    """Each token's logits by its name or, for a model that has no head, all that it puts out."""
    processor, model = transformers.AutoProcessor.from_pretrained(folder), _load(folder, adapter)
    tokenizer = getattr(processor, "tokenizer", processor)
    inputs = _inputs(processor, tokenizer, model, text)
    with torch.no_grad():
        output = model(
            **{key: value.to(model.dtype) if value.is_floating_point() else value for key, value in inputs.items()}
        )
    if "logits" not in output:
        return {"": output.logits_per_text if "logits_per_text" in output else output[0]}
    columns = output.logits.float().unbind(-1)
    return {name: columns[index] for name, index in tokenizer.get_vocab().items() if index < len(columns)}


def compare(before, after, text, adapter=None):
    """How far the logits of the tokens that both folders have differ, and which tokens only one has."""
    old, new = _scores(before, adapter, text), _scores(after, adapter, text)
    shared = [torch.stack([side[name] for name in old if name in new]) for side in (old, new)]
    assert all(scores.isfinite().all() for scores in new.values())
    gap = (shared[0] - shared[1]).abs().max() / shared[0].abs().max()
    return {"gap": gap.item(), "gone": sorted(old.keys() - new.keys()), "come": sorted(new.keys() - old.keys())}


def reply(folder, prompt, most=30):
    """The greedy answer to a question, or to a conversation."""
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(folder), _load(folder)
    if isinstance(prompt, list):
        prompt = tokenizer.apply_chat_template(prompt, tokenize=False, add_generation_prompt=True)
    inputs = tokenizer(prompt, return_tensors="pt")
    if not model.can_generate():
        masked = inputs["input_ids"][0] == tokenizer.mask_token_id
        return tokenizer.decode(model(**inputs).logits[0, masked].argmax(-1))
    ids = model.generate(**inputs, max_new_tokens=most, do_sample=False)[0]
    return tokenizer.decode(ids[0 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1] :])


def bits_a_byte(folder, texts, start="<|endoftext|>"):
    """Of each text alone, after a token that both tokenizers have or that has taken over that one's row."""
    tokenizer, bits = transformers.AutoTokenizer.from_pretrained(folder), 0
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    first = tokenizer.get_vocab().get(start, model.config.eos_token_id)
    for text in texts:
        ids = torch.tensor([[first, *tokenizer.encode(text, add_special_tokens=False)]])
        with torch.no_grad():
            bits += model(ids, labels=ids).loss.item() * (ids.shape[1] - 1) / np.log(2)
    return float(bits / sum(len(text.encode()) for text in texts))


def drafted(folder, draft, prompt):
    """The greedy answer with a draft model and no tokenizers to translate, and how many passes `folder` took for it."""
    tokenizer, passes = transformers.AutoTokenizer.from_pretrained(folder), []
    model, assistant = (
        transformers.AutoModelForCausalLM.from_pretrained(each, dtype=torch.float32) for each in (folder, draft)
    )
    inputs, options = tokenizer(prompt, return_tensors="pt"), {"max_new_tokens": 30, "do_sample": False}
    alone = model.generate(**inputs, **options)[0]
    model.register_forward_hook(lambda *_: passes.append(1))
    helped = model.generate(**inputs, **options, assistant_model=assistant)[0]
    tokens = len(helped) - inputs["input_ids"].shape[1]
    return {
        "alone": tokenizer.decode(alone),
        "helped": tokenizer.decode(helped),
        "tokens": tokens,
        "passes": len(passes),
    }


def rows_gap(folder, original, index, pieces):
    """How far a new embedding row is from torch's own mean of the old rows, in the model's dtype."""
    old, new = (_load(each).get_input_embeddings().weight for each in (original, folder))
    return (new[index] - old[pieces].double().mean(0).float().to(old.dtype)).abs().max().item()


def train_adapter(base, folder, options, name="default"):
    """Its weights are random, so that every part of it counts."""
    import peft

    model = peft.get_peft_model(_load(base), peft.LoraConfig(r=3, **options), name)
    for parameter in (each for each in model.parameters() if each.requires_grad):
        parameter.data += torch.randn_like(parameter) / 9
    model.save_pretrained(folder)


def as_pickle(folder, is_zip=True):
    torch.save(_load(folder).state_dict(), Path(folder, "pytorch_model.bin"), _use_new_zipfile_serialization=is_zip)
    Path(folder, "model.safetensors").unlink()


def adapter(folder, tokens):
    """Give the folder a LoRA adapter that trains these tokens, or with none say which it trains."""
    import peft

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModel.from_config(transformers.AutoConfig.from_pretrained(folder))
    if tokens:
        ids = tokenizer.convert_tokens_to_ids(tokens)
        config = peft.LoraConfig(target_modules=["q_proj"], trainable_token_indices=ids)
        config.save_pretrained(folder)
    config = peft.PeftConfig.from_pretrained(folder)
    peft.get_peft_model(model, config)
    return tokenizer.convert_ids_to_tokens(config.trainable_token_indices)


def rows_by_token(folder, texts):
    """A digest of the rows that each token reads and writes, or None if it has none; and the texts, decoded again."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    kind = getattr(transformers, transformers.AutoConfig.from_pretrained(folder).architectures[0])
    model = kind.from_pretrained(folder).eval()
    tables = [each.weight.detach() for each in (model.get_input_embeddings(), model.get_output_embeddings())]
    ids = torch.tensor([[index for index in tokenizer.encode(texts[0]) if index < len(tables[0])]])
    assert model(ids, **{"decoder_input_ids": ids} if model.config.is_encoder_decoder else {}).logits.isfinite().all()

    def digest(index):
        return hashlib.sha256(b"".join(table[index].numpy().tobytes() for table in tables)).hexdigest()

    rows = {name: digest(i) if i < len(tables[0]) else None for name, i in tokenizer.get_vocab().items()}
    decoded = [tokenizer.decode(tokenizer.encode(text, add_special_tokens=False)) for text in texts]
    return {"rows": rows, "decoded": decoded}


def sentence_length(folder):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(folder, device="cpu").max_seq_length


if __name__ == "__main__":
    torch.set_num_threads(1)
    replies, sys.stdout = sys.stdout, sys.stderr
    asked = (run, compare, reply, rows_gap, train_adapter, as_pickle, adapter, sentence_length, bits_a_byte, drafted)
    asked += (tiny_layouts.build_layout, tiny_layouts.layout_output, tiny_layouts.quantise, tiny_layouts.pickles)
    requests = {each.__name__: each for each in (tiny_models.build, rows_by_token, *asked)}
    for line in sys.stdin:
        request, arguments = json.loads(line)
        try:
            answer = {"result": requests[request](*arguments)}
        except Exception:
            answer = {"error": traceback.format_exc(-3)}
        print(json.dumps(answer), file=replies, flush=True)
        gc.collect()
        gc.freeze()  # What is left is modules, which make each later collection slow.
