"""Every rule: the folder's own, and those of the features."""

from ..checks.problem import Rule
from ..checks.rules import (
    agreement,
    behaviour,
    chat,
    cuts,
    edits,
    ids,
    library_formats,
    loading,
    masks,
    model,
    portability,
    references,
    settings,
    templates,
)
from ..checks.runner import Rules
from ..features.gguf import rules as gguf
from ..features.serving.rules import (
    llama_cpp_fingerprint,
    llama_cpp_matching,
    llama_cpp_stops,
    llama_cpp_tokens,
    ollama,
    own_llama_cpp,
    transformers_js,
    vllm,
)
from ..features.weights import adapter_rules, training_rules
from ..features.weights import rules as weights

# In the order that fixes are applied: causes before their symptoms.
GROUPS = {
    title: [
        value for value in vars(module).values() if isinstance(value, Rule) and value.find.__module__ == module.__name__
    ]
    for title, module in (
        ("Portability", portability),
        ("Files that disagree", agreement),
        ("Ids", ids),
        ("References", references),
        ("The model", model),
        ("The weights", weights),
        ("An adapter", adapter_rules),
        ("After training", training_rules),
        ("Settings", settings),
        ("Edits", edits),
        ("A changed pipeline", cuts),
        ("Formats", library_formats),
        ("Loaders", loading),
        ("Behaviour", behaviour),
        ("Chat templates", templates),
        ("Chat tokens", chat),
        ("The assistant mask", masks),
        ("A GGUF", gguf),
        ("llama.cpp: tokens", llama_cpp_tokens),
        ("llama.cpp: matching", llama_cpp_matching),
        ("llama.cpp: the fingerprint", llama_cpp_fingerprint),
        ("llama.cpp: stopping", llama_cpp_stops),
        ("Your own llama.cpp", own_llama_cpp),
        ("Ollama", ollama),
        ("vLLM", vllm),
        ("transformers.js", transformers_js),
    )
}
RULES = Rules({rule.name: rule for rules in GROUPS.values() for rule in rules})
