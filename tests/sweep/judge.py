"""Builds tiny models and runs them with torch. It shares no code with the editor."""

import json
import os
import sys
import traceback

os.environ.update(HF_HUB_OFFLINE="1", TRANSFORMERS_VERBOSITY="error", HF_HUB_DISABLE_PROGRESS_BARS="1")

import numpy as np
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


def sentence_length(folder):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(folder, device="cpu").max_seq_length


if __name__ == "__main__":
    torch.set_num_threads(1)
    replies, sys.stdout = sys.stdout, sys.stderr
    requests = {"build": tiny_models.build, "run": run, "adapter": adapter, "sentence_length": sentence_length}
    for line in sys.stdin:
        request, arguments = json.loads(line)
        try:
            answer = {"result": requests[request](*arguments)}
        except Exception:
            answer = {"error": traceback.format_exc(-3)}
        print(json.dumps(answer), file=replies, flush=True)
