"""Grows each of transformers' architectures on paper, and compares that with the model that the new config builds.

It needs torch beside the editor: python -m tests.tools.survey_tables
"""

import json
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

import torch
import transformers
from transformers.models.auto import modeling_auto

from tokenizer_editor.core.formats.model_config import ModelConfigFile
from tokenizer_editor.core.snapshot.snapshot import Snapshot
from tokenizer_editor.features.weights.finding import find_tables
from tokenizer_editor.features.weights.operations import SetVocabSize
from tokenizer_editor.features.weights.parts import WeightFile
from tokenizer_editor.features.weights.row_plan import RowPlan
from tokenizer_editor.features.weights.safetensors_header import Header, Tensor

HEADS = ("CAUSAL_LM", "MASKED_LM", "SEQ_TO_SEQ_CAUSAL_LM", "IMAGE_TEXT_TO_TEXT", "SPEECH_SEQ_2_SEQ", "CTC")


def tensors_of(name, config):
    with torch.device("meta"):
        stored = getattr(transformers, name)(config).state_dict()
    return {
        key: Tensor(key, "F32" if each.is_floating_point() else "I64", tuple(each.shape), 0, 0)
        for key, each in stored.items()
    }


def outcome(name, config, tensors):
    snapshot = Snapshot(
        {
            "config.json": ModelConfigFile.create(
                "config.json", json.loads(json.dumps(config.to_diff_dict(), default=str))
            )
        }
    )
    tables, rows, obstacle = find_tables(
        [WeightFile("model", Path(), Header(list(tensors.values()), None, 0))], snapshot
    )
    if obstacle or snapshot.architecture.first_id_of_another_table is not None:
        return "refused", obstacle.cause if obstacle else "its last ids are another table's"
    plan = RowPlan(rows, rows + 7, rows, {rows + 6: None}, {rows + 6: "<new>"})
    grown = SetVocabSize(rows=plan.after, per_layer_rows=plan.per_layer_rows(tables)).apply(snapshot).snapshot
    ours = {key: each.shape for key, each in tensors.items()}
    ours |= {table.tensor.name: table.shape_with(plan.rows_of(table)) for table in tables}
    theirs = {
        key: each.shape for key, each in tensors_of(name, type(config).from_dict(grown.model_config.value)).items()
    }
    return ("right", "") if ours == theirs else ("WRONG", sorted(ours.items() ^ theirs.items())[:4])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    kinds = {
        name if isinstance(name, str) else name[0]: model_type
        for head in HEADS
        for model_type, name in getattr(modeling_auto, f"MODEL_FOR_{head}_MAPPING_NAMES").items()
    }
    totals = Counter()
    for name, model_type in kinds.items():
        tensors = None
        with suppress(Exception):  # Some default configs build no model.
            tensors = tensors_of(name, config := transformers.AutoConfig.for_model(model_type))
        verdict, why = outcome(name, config, tensors) if tensors else ("not built", "")
        totals[verdict] += 1
        if why:
            print(f"{verdict:8}{name}: {why}", flush=True)
    print(dict(totals))
