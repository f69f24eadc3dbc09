"""Tiny models that turn an image into token ids. With torch: image_models.py make|run FOLDER...

Each folder is named for its model type. It prints each model's score for <z>, after a text with one image.
"""

import json
import sys
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer

TEXT = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT |= {"num_key_value_heads": 2, "pad_token_id": 0, "bos_token_id": None, "eos_token_id": None}
PICTURES = {"embed_dim": 8, "latent_channels": 8, "base_channels": 32, "channel_multiplier": [1], "resolution": 4}


def config_for(kind, ids):
    text = TEXT | {"vocab_size": len(ids)}
    if kind == "chameleon":
        return transformers.ChameleonConfig(**text, vocabulary_map=ids, vq_config=PICTURES | {"num_embeddings": 2})
    return transformers.Apertus1p5Config(
        text_config=text,
        vision_config=PICTURES | {"codebook_size": 2},
        audio_config={"codebook_size": 2, "hidden_size": 8, "codebook_dim": 8, "num_filters": 2},
        image_token_id=ids["<image>"],
        audio_token_id=ids["<b>"],
        image_token_offset=ids["IMGIMGAZ"],
        audio_token_offset=ids["<x0>"],
    )


def score(folder, makes):
    ids, models = (
        Tokenizer.from_file(str(folder / "tokenizer.json")).get_vocab(),
        transformers.AutoModelForImageTextToText,
    )
    torch.manual_seed(0)
    if makes:
        models.from_config(config_for(folder.name, ids)).save_pretrained(folder)
    inputs = {
        "input_ids": torch.tensor([[ids["hello"], *[ids["<image>"]] * 16, ids["<z>"]]]),
        "pixel_values": torch.linspace(-1, 1, 48).reshape(1, 3, 4, 4),
        **({} if folder.name == "chameleon" else {"image_sizes": torch.tensor([[4, 4]])}),
    }
    return round(models.from_pretrained(folder)(**inputs).logits[0, -1, ids["<z>"]].item(), 5)


if __name__ == "__main__":
    print(json.dumps([score(Path(folder), sys.argv[1] == "make") for folder in sys.argv[2:]]))
