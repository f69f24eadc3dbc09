"""A few steps of LoRA, in torch's own environment: training.py MODEL DATA JOBS, where JOBS is JSON.

Each job is a folder with its arguments for LoraConfig. It prints which ids' embeddings and logits each adapter changes.
"""

import json
import sys
from pathlib import Path

import peft
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def rows(model, size):
    """By what the layers give, whatever wraps them."""
    embeddings = model.get_input_embeddings()(torch.arange(size))
    return embeddings, model.get_output_embeddings()(torch.eye(embeddings.shape[1])).T


def train(start, records, out, options):
    torch.manual_seed(0)
    tokenizer, load = (
        AutoTokenizer.from_pretrained(start),
        lambda: AutoModelForCausalLM.from_pretrained(start, dtype=torch.float32),
    )
    config = peft.LoraConfig(**{"task_type": "CAUSAL_LM", "r": 2, "target_modules": ["q_proj", "v_proj"]} | options)
    model = peft.get_peft_model(load(), config)
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad], 1e-3, weight_decay=0)
    for record in records:
        batch = tokenizer.apply_chat_template(
            record["messages"], record.get("tools"), return_assistant_tokens_mask=True, return_tensors="pt"
        )
        labels = batch["input_ids"].masked_fill(batch["assistant_masks"] == 0, -100)
        model(batch["input_ids"], labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(out)
    tokenizer.save_pretrained(out)
    with torch.no_grad():
        before, after = rows(load(), len(tokenizer)), rows(peft.PeftModel.from_pretrained(load(), out), len(tokenizer))
    added = list(tokenizer.added_tokens_decoder)
    return [
        [i for i in added if not torch.allclose(old[i], new[i], rtol=0, atol=1e-7)]
        for old, new in zip(before, after, strict=True)
    ]


if __name__ == "__main__":
    data = [json.loads(line) for line in Path(sys.argv[2]).read_text(encoding="utf-8").splitlines()]
    print(json.dumps({out: train(sys.argv[1], data, out, options) for out, options in json.loads(sys.argv[3]).items()}))
