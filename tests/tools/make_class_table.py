"""Write classes.json, blanks.json and default_ids.json from transformers: python -m tests.tools.make_class_table

The window never imports transformers, yet must know which class loads a folder and what the code of tokenizers,
processors and models assumes. TOKENIZER_EDITOR_V4_PYTHON and TOKENIZER_EDITOR_TORCH_PYTHON must both be set.
"""

import inspect
import json
import os
import re
import subprocess
from importlib import import_module
from importlib.resources import files
from pathlib import Path

import transformers
from tokenizers import processors as post_processors
from transformers.models.auto import configuration_auto, processing_auto, tokenization_auto

from tests.tools.config_keys import default_ids
from tests.tools.processor_names import names_in
from tokenizer_editor.core.schema.roles import is_role_key
from tokenizer_editor.core.schema.stages import STAGES

MODELS = Path(transformers.__file__).parent / "models"
_INPUTS_IN_4 = """
import json, transformers
found = {}
for name in sorted(dir(transformers), key=len):
    if name.removesuffix("Fast").endswith("Tokenizer") and name != "AutoTokenizer":
        try:
            found[name.removesuffix("Fast")] = getattr(transformers, name).model_input_names
        except Exception:
            found[name.removesuffix("Fast")] = []
print(json.dumps(found))
"""
_NOT_A_SETTING = re.compile(r"^_|vocab$|merges|_file$|_spm$|_path$|kwargs|special_tokens|tokenizer|_precompiled")
# CodeGen's decode only has an option more.
_CUTTING_METHODS = {
    *("__call__", "_encode_plus", "decode", "_decode", "_wrap_decode_method_backend_tokenizer", "__setstate__"),
    *("_build_translation_inputs", "post_process_generation", "update_post_processor"),
}
# The ids that their models' configs assume, where the class has other ones for want of a vocabulary.
_USUAL_ORDER = {
    **dict.fromkeys(("RobertaTokenizer", "HerbertTokenizer"), ("<s>", "<pad>", "</s>", "<unk>", "<mask>")),
    "MPNetTokenizer": ("<s>", "<pad>", "</s>", "[UNK]", "<mask>"),
    "DebertaTokenizer": ("[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"),
    "DebertaV2Tokenizer": ("[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"),
    "ReformerTokenizer": ("<unk>", "</s>"),
}
_COUNTING = ("T5Tokenizer", "MT5Tokenizer", "PegasusTokenizer")
# With no vocabulary they build another pipeline than their models have.
_NO_BLANK = ("Barthez", "Blenderbot", "DPR", "RemBert")
_PEGASUS = ["<pad>", "</s>", "<mask_1>", "<mask_2>", *(f"<unk_{n}>" for n in range(2, 103)), "<unk>"]
# Their source has such code for another table than the text's, or fixes the pad id itself.
_NOT_FROM_PAD = ("evolla", "lxmert", "pp_doclayout_v2")


def _ancestry(name):
    try:
        return tokenization_auto.tokenizer_class_from_name(name.replace("MT5", "T5")).__mro__
    except (ImportError, AttributeError, ValueError):
        return ()


def own_settings(name):
    """The plain values that the class's own constructors take, and a padding side of its own."""
    own = [each for each in _ancestry(name) if each.__module__.startswith("transformers.models.")]
    found = {"padding_side": "left"} if own and vars(own[0]).get("padding_side") == "left" else {}
    for ancestor in reversed(own):
        for key, parameter in inspect.signature(ancestor.__init__).parameters.items():
            is_plain = parameter.default is None or type(parameter.default) in (bool, int, float, str)
            if is_plain and not is_role_key(key) and not _NOT_A_SETTING.search(key):
                found[key] = parameter.default
    return found


def default_roles(name):
    for ancestor in _ancestry(name):
        roles = {
            key: parameter.default
            for key, parameter in inspect.signature(ancestor.__init__).parameters.items()
            if is_role_key(key) and isinstance(parameter.default, str)
        }
        if roles:
            return roles
    return {}


def own_code(name):
    """What the generic class could not do in its place."""
    if not (ancestry := _ancestry(name)) or name in ("PreTrainedTokenizer", "BloomTokenizer"):
        return {}
    own = [vars(each) for each in ancestry if each.__module__.startswith("transformers.models.")]
    methods = {key for members in own for key, value in members.items() if inspect.isfunction(value)}
    if transformers.TokenizersBackend not in ancestry or (methods & _CUTTING_METHODS and name != "CodeGenTokenizer"):
        return {"needs_code": True}
    marker = post_processors.TemplateProcessing(single="$A:7", pair="$A:7 $B:7")
    keeps = (
        built := _built(name, post_processor=marker)
    ) and b'"type_id":7' in built.backend_tokenizer.post_processor.__getstate__()
    return {"methods": sorted(key for key in methods if key[0] != "_"), "keeps_post_processor": bool(keeps)}


def _built(name, **options):
    """The class with no vocabulary but its own tokens."""
    vocab = {"vocab": [(each, 0.0) for each in _PEGASUS]} if name == "PegasusTokenizer" else {}
    try:
        return _ancestry(name)[0](**vocab, **options)
    except (IndexError, ImportError, TypeError, ValueError):
        return None


def _ask(environment, *arguments):
    command = [os.environ[f"TOKENIZER_EDITOR_{environment}_PYTHON"], *arguments]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def tokenizers():
    inputs, failures = _ask("V4", "-c", _INPUTS_IN_4), _ask("V4", Path(__file__).with_name("failures_in_4.py"))
    in_5 = {name.removesuffix("Fast") for name in dir(transformers) if re.fullmatch(r"\w+Tokenizer(Fast)?", name)}
    return {
        name: {
            "roles": default_roles(name),
            "settings": own_settings(name),
            "token_types": "token_type_ids" in inputs.get(name, ()),
            **{key: value for key, value in (failures.get(name, {}) | own_code(name)).items() if value},
        }
        for name in sorted({*inputs, *in_5} - {"AutoTokenizer"})
    }


def blanks():
    """The tokenizer.json that each class builds with no vocabulary, unless its frame needs more tokens than that."""
    found = {}
    for name in tokenizers_in_both():
        if (name != "CLIPTokenizer" and own_code(name).get("needs_code")) or not (built := _built(name)):
            continue
        value = json.loads(built.backend_tokenizer.to_str())
        order = _USUAL_ORDER.get(type(built).__name__) or sorted(ids := built.get_vocab(), key=ids.get)
        model = {key: item for key, item in value["model"].items() if key not in ("vocab", "merges", "unk_id")}
        listed = [] if name in _COUNTING else list(map(str, built.extra_special_tokens))
        found[name] = {"order": order, "listed": listed, "model": model, **{stage: value[stage] for stage in STAGES}}
    return found


def tokenizers_in_both():
    fast_in_4 = _ask("V4", "-c", "import json, transformers; print(json.dumps(dir(transformers)))")
    names = (name.removesuffix("Fast") for name in fast_in_4 if name.endswith("TokenizerFast"))
    return [name for name in sorted(names) if default_roles(name) and not name.startswith(_NO_BLANK)]


def _source(model_type, kind):
    module = configuration_auto.model_type_to_module_name(model_type)
    paths = sorted((MODELS / module).glob(f"{kind}_*.py"))
    own = [path for path in paths if path.stem == f"{kind}_{model_type.replace('-', '_')}"]
    return module, "\n".join(path.read_text(encoding="utf-8") for path in own or paths)


def _model(model_type):
    module, code = _source(model_type, "modeling")
    from_pad = re.search(r"create_position_ids_from_input_ids|def make_positions", code) and module not in _NOT_FROM_PAD
    known = model_type in configuration_auto.CONFIG_MAPPING_NAMES
    rows = getattr(configuration_auto.CONFIG_MAPPING[model_type], "vocab_size", None) if known else None
    facts = {
        "tokenizer": tokenization_auto.TOKENIZER_MAPPING_NAMES.get(model_type),
        "overrules": model_type in tokenization_auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS,
        "processor": processing_auto.PROCESSOR_MAPPING_NAMES.get(model_type),
        "rows": rows if type(rows) is int else None,
        "rejects_token_types": "input_ids" in code and "token_type_ids" not in code,
        "positions_from_pad": bool(from_pad) and ("computed" if "Sinusoidal" in code else "learnt"),
        "pads_embedding": bool(re.search(r"padding_idx ?= ?\w*config\.pad_token_id|, config\.pad_token_id\)", code)),
        "never_generates": "input_ids" in code and not re.search("GenerationMixin|def generate", code),
        "ctc": "ForCTC(" in code,
    }
    return {key: value for key, value in facts.items() if value}


def model_types():
    every = {*configuration_auto.CONFIG_MAPPING_NAMES, *tokenization_auto.TOKENIZER_MAPPING_NAMES}
    resized = _ask("TORCH", Path(__file__).with_name("embeddings_with_torch.py"))
    rows = {name: _model(name) | ({"resized_part": resized[name]} if name in resized else {}) for name in sorted(every)}
    return {name: facts for name, facts in rows.items() if facts}


def processors():
    found = {}
    for path in sorted(MODELS.glob("*/processing_*.py")):
        source = path.read_text(encoding="utf-8")
        found |= dict.fromkeys(
            re.findall(r"^class (\w+Processor\w*)\((?!\w*Kwargs)", source, re.MULTILINE), names_in(source)
        )
    return found


def languages():
    def constant(module, name):
        return getattr(import_module(f"transformers.models.{module}.tokenization_{module}"), name)

    return {
        **{module: constant(module, "FAIRSEQ_LANGUAGE_CODES") for module in ("mbart", "mbart50", "nllb")},
        **constant("m2m_100", "FAIRSEQ_LANGUAGE_CODES"),
        "whisper": constant("whisper", "TO_LANGUAGE_CODE"),
    }


def _by_line(rows, margin=""):
    lines = (f"{margin}  {json.dumps(key)}: {json.dumps(row, ensure_ascii=False)}" for key, row in rows.items())
    return "{\n" + ",\n".join(lines) + f"\n{margin}}}"


def main():
    generation = [
        key for key in vars(transformers.GenerationConfig()) if key[0] != "_" and key != "transformers_version"
    ]
    parts = {
        "tokenizers": tokenizers(),
        "model_types": model_types(),
        "processors": processors(),
        "languages": languages(),
        "generation": {"keys": [key for key in generation if not key.startswith(("output_", "use_cache"))]},
    }
    blocks = (f'  "{title}": {_by_line(rows, "  ")}' for title, rows in parts.items())
    resources = files("tokenizer_editor_resources")
    (resources / "classes.json").write_text("{\n" + ",\n".join(blocks) + "\n}\n", encoding="utf-8")
    (resources / "blanks.json").write_text(_by_line(blanks()) + "\n", encoding="utf-8")
    (resources / "default_ids.json").write_text(_by_line(default_ids()) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
