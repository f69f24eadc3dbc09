"""Write resources/.../classes.json from the installed transformers: python -m tests.tools.make_class_table

The window never imports transformers, yet must know which class loads a folder and which
tokens that class assumes when a role is not written down.
"""

import inspect
import json
from importlib.resources import files

from transformers.models.auto import tokenization_auto as auto


def default_roles(name):
    try:
        ancestry = auto.tokenizer_class_from_name(name.replace("MT5", "T5")).__mro__
    except (ImportError, AttributeError, ValueError):
        return {}
    for ancestor in ancestry:
        roles = {
            key: parameter.default
            for key, parameter in inspect.signature(ancestor.__init__).parameters.items()
            if key.endswith(("_token", "_token_sent")) and isinstance(parameter.default, str)
        }
        if roles:
            return roles
    return {}


def main():
    by_class = {}
    for model_type, name in sorted(auto.TOKENIZER_MAPPING_NAMES.items()):
        if name:
            by_class.setdefault(name.removesuffix("Fast"), []).append(model_type)
    for alias in (
        "BartTokenizer",
        "DistilBertTokenizer",
        "ElectraTokenizer",
        "LlamaTokenizer",
        "MT5Tokenizer",
    ):
        by_class.setdefault(alias, [])
    lines = [
        f"    {json.dumps(name)}: "
        + json.dumps({"roles": default_roles(name), "model_types": types}, ensure_ascii=False)
        for name, types in sorted(by_class.items())
    ]
    overruled = json.dumps(sorted(auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS))
    text = '{\n  "overruled": ' + overruled + ',\n  "classes": {\n' + ",\n".join(lines) + "\n  }\n}\n"
    (files("tokenizer_editor_resources") / "classes.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
