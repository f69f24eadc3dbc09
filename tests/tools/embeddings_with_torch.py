"""Run with torch, this prints each model type whose `resize_token_embeddings` is not the usual one.

It gives the part of the model to call it on, or "" where there is none.
"""

import json
from contextlib import suppress

import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_MAPPING_NAMES


def is_resizable(part):
    with suppress(Exception):
        return isinstance(part.get_input_embeddings(), torch.nn.Embedding) and hasattr(part, "resize_token_embeddings")
    return False


def main():
    found = {}
    for model_type in MODEL_MAPPING_NAMES:
        with suppress(Exception), torch.device("meta"):
            model = transformers.AutoModel.from_config(config := transformers.AutoConfig.for_model(model_type))
            if hasattr(config, "src_vocab_size"):  # It has two tables, and a resize gives both one size.
                found[model_type] = ""
            elif not is_resizable(model) and any(isinstance(each, torch.nn.Embedding) for each in model.modules()):
                parts = ("text_model", "text_encoder", "language_model")
                found[model_type] = next((name for name in parts if is_resizable(getattr(model, name, None))), "")
    print(json.dumps(found))


if __name__ == "__main__":
    main()
