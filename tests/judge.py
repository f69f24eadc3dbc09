"""Reports what the real loaders make of a folder. It shares no code with the editor, and runs in any environment."""

import gc
import json
import os
import sys

FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def describe(added):
    return {token.content: [index, *(getattr(token, flag) for flag in FLAGS)] for index, token in added.items()}


def chat(auto, messages, **variables):
    found = auto.apply_chat_template(messages, return_dict=True, return_assistant_tokens_mask=True, **variables)
    text = auto.apply_chat_template(messages, tokenize=False, **variables)
    return {"text": text, "ids": found["input_ids"], "assistant_mask": found["assistant_masks"]}


def report(folder, texts, loader, chats, whole=False):
    """With `whole`, it has the vocabulary and the decoded texts too."""
    if loader == "raw":
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
        tokenizer.no_padding()
        tokenizer.no_truncation()
        ids = [tokenizer.encode(text).ids for text in texts]
        return {
            "added": describe(tokenizer.get_added_tokens_decoder()),
            "size": tokenizer.get_vocab_size(),
            "ids": ids,
            **({"vocabulary": tokenizer.get_vocab(), "decoded": tokenizer.decode_batch(ids, False)} if whole else {}),
        }
    from transformers import AutoTokenizer

    auto = AutoTokenizer.from_pretrained(
        folder, trust_remote_code=False, **({"use_fast": False} if loader == "slow" else {})
    )
    ids = [auto.encode(text) for text in texts]
    return {
        "added": describe(auto.added_tokens_decoder),
        "size": len(auto),
        "settings": {key: value for key, value in vars(auto).items() if type(value) in (bool, int, str)},
        "chats": [chat(auto, **record) for record in chats],
        "class": type(auto).__name__,
        "ids": ids,
        **({"vocabulary": auto.get_vocab(), "decoded": auto.batch_decode(ids)} if whole else {}),
        "roles": {role: name for role, name in auto.special_tokens_map.items() if isinstance(name, str)},
    }


if __name__ == "__main__":
    os.environ.update(HF_HUB_OFFLINE="1", TRANSFORMERS_VERBOSITY="error", TOKENIZERS_PARALLELISM="false")
    replies, sys.stdout = sys.stdout, sys.stderr
    gc.disable()  # Collecting among transformers' modules takes longer than most loads.
    for line in sys.stdin:
        try:
            answer = report(*json.loads(line))
        except BaseException as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=replies, flush=True)
        gc.collect()
        gc.freeze()
