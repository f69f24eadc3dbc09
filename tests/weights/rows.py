"""What each token reads in a folder's weights."""

import shutil

from tests.support import append, build, snapshot, update, with_weights, write
from tests.weight_files import SINGLE, TABLES, load, random_tensors, store


def small_model(folder, spare=0):
    """BERT's layout, which is quick to verify, with <a>, <b> and <c> as its last tokens."""
    build("bert", folder)
    for name in ("<a>", "<b>", "<c>"):
        append(folder, name, special=True)
    update(folder, "config.json", model_type="bert")
    return with_weights(folder, spare)


def stored_rows(folder):
    """By id, the bytes that all the tables have for it."""
    tensors = load(folder)
    return [b"".join(row.tobytes() for row in rows) for rows in zip(*map(tensors.get, TABLES), strict=True)]


def rows_by_token(folder):
    state = snapshot(folder)
    return {name: row for index, row in enumerate(stored_rows(folder)) if (name := state.name_of(index))}


def without(rows, *names):
    return {name: row for name, row in rows.items() if name not in names}


def make_adapter(base, folder, shapes, **config):
    """With its base's tokenizer, and tensors of these shapes."""
    shutil.copytree(base, folder, ignore=shutil.ignore_patterns(SINGLE, "config.json", "generation_config.json"))
    write(folder, "adapter_config.json", {"peft_type": "LORA", "base_model_name_or_path": str(base)} | config)
    tensors = random_tensors({f"base_model.model.{name}": shape for name, shape in shapes.items()})
    store(folder, tensors, "adapter_model.safetensors")
    return folder


def make_pipeline(folder):
    """Two tokenizers whose ids for <a>, <b> and <c> are the same, and only the second has <d>."""
    folder.mkdir()
    for ending in ("", "_2"):
        small_model(tokenizer := folder / f"tokenizer{ending}")
        if ending:
            append(tokenizer, "<d>", special=True)
            with_weights(tokenizer)
        (encoder := folder / f"text_encoder{ending}").mkdir()
        for name in (SINGLE, "config.json"):
            (tokenizer / name).rename(encoder / name)
    (folder / "unet").mkdir()
    write(folder / "unet", "config.json", {"sample_size": 8})
    store(folder / "unet", random_tensors({"conv.weight": (2, 2)}), "diffusion_pytorch_model.safetensors")
    write(folder, "model_index.json", {path.name: ["library", "Class"] for path in sorted(folder.iterdir())})
    return folder


def rows_of_pipeline(folder):
    def rows_of(ending):
        state = snapshot(folder / f"tokenizer{ending}")
        return {state.name_of(i): row for i, row in enumerate(stored_rows(folder / f"text_encoder{ending}"))}

    return [rows_of(""), rows_of("_2")]
