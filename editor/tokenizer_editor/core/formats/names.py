"""The files that make up a tokenizer folder."""

import re
from collections.abc import Iterable

TOKENIZER = "tokenizer.json"
CONFIG = "tokenizer_config.json"
SPECIALS = "special_tokens_map.json"
ADDED = "added_tokens.json"
VOCAB_JSON = "vocab.json"
VOCAB_TXT = "vocab.txt"
MERGES = "merges.txt"
MODEL_CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
TEMPLATE = "chat_template.jinja"
TEMPLATE_JSON = "chat_template.json"
TEMPLATE_FOLDER = "additional_chat_templates"
PROCESSOR_CONFIG = "processor_config.json"
# A folder that has one of these has a processor.
PROCESSOR_CONFIGS = (PROCESSOR_CONFIG, "preprocessor_config.json", "video_preprocessor_config.json")
AUDIO_TOKENIZER_CONFIG = "audio_tokenizer_config.json"
ALPHABET = "alphabet.json"
ADAPTER_CONFIG = "adapter_config.json"
SENTENCE_CONFIGS = tuple(
    f"sentence_{kind}_config.json"
    for kind in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
)
SENTENCE_PROMPTS = "config_sentence_transformers.json"
SENTENCE_MODULES = "modules.json"
PIPELINE_INDEX = "model_index.json"
DECISION_CONFIG = "decision.json"
DECISION_TEMPLATE = "decision_template.jinja"
SOURCE_VOCABULARY = "vocab-src.json"
SIDE_VOCABULARIES = ("target_vocab.json", SOURCE_VOCABULARY, "vocab-tgt.json")
LLAMA_PIECES = "tokenizer.model"
SENTENCEPIECE = (
    "spiece.model",
    LLAMA_PIECES,
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
    "spm_char.model",
)
# Marian's models cut text into pieces, and vocab.json numbers those.
SIDE_SENTENCEPIECE = ("source.spm", "target.spm")

# The weight files that transformers and peft load. They are no members.
WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")
PICKLED_ADAPTER = "adapter_model.bin"
LANGUAGE_ADAPTER = re.compile(r"adapter\.[\w-]+\.(?:safetensors|bin)")

ESSENTIAL = (TOKENIZER, CONFIG)
VOCABULARY_FILES = (TOKENIZER, VOCAB_JSON, VOCAB_TXT, MERGES, *SENTENCEPIECE)
TOKENIZER_FILES = (*VOCABULARY_FILES, CONFIG, SPECIALS, ADDED)
# Any of these is enough to open a folder. Only a vocabulary or a config shows that it has a tokenizer of its own.
SIGNS_OF_A_TOKENIZER = frozenset(TOKENIZER_FILES) - {MERGES}
SIGNS_OF_OWN_TOKENIZER = SIGNS_OF_A_TOKENIZER - {SPECIALS, ADDED}
_EDITED = {
    *TOKENIZER_FILES,
    MODEL_CONFIG,
    GENERATION_CONFIG,
    TEMPLATE,
    TEMPLATE_JSON,
    *PROCESSOR_CONFIGS,
    ALPHABET,
    ADAPTER_CONFIG,
    *SENTENCE_CONFIGS,
    SENTENCE_PROMPTS,
    DECISION_CONFIG,
    DECISION_TEMPLATE,
    *SIDE_VOCABULARIES,
}
# sentence-transformers' later modules, and a processor's second tokenizer.
MODULE, _SECOND_TOKENIZER = r"\d+_[A-Z]\w+", r"(?:qformer|protein|alignment|decoder)_tokenizer"
_SUBFOLDER = re.compile(f"{TEMPLATE_FOLDER}|{MODULE}|{_SECOND_TOKENIZER}")
MODULE_CONFIG = re.compile(rf"{MODULE}/config\.json")
# peft saves each adapter but the default one in a subfolder of its name. A trainer's checkpoints are other models.
NAMED_ADAPTER_CONFIG = re.compile(r"(?!checkpoint-\d+/)[^./\\:\0][^/\\:\0]*/adapter_config\.json")
# Named templates, and files that some classes need, which travel with the folder.
_OTHERS = re.compile(
    rf"""{TEMPLATE_FOLDER}/[^/\\\0]*\.jinja
    | (?:normalizer|tekken|entity_vocab|emoji|byte_maps|word_\w+|modules)\.json
    | (?:audio_tokenizer|video_processor)_config\.json
    | tokenizer\.[\w.]+\.json | tokenizer\.model\.v\d+ | tiktoken\.model | [\w.-]+\.(?:tiktoken|spm)
    | (?:spm|spiece|sentencepiece|tokenizer|vocab)[\w.-]*\.model
    | prophetnet\.tokenizer | bpe\.codes | dict\.txt | tokenization_\w+\.py
    | {MODULE_CONFIG.pattern} | {NAMED_ADAPTER_CONFIG.pattern}
    | {_SECOND_TOKENIZER}/(?:{"|".join(map(re.escape, TOKENIZER_FILES))})""",
    re.VERBOSE,
)


_OF_THE_MODEL = {
    *(MODEL_CONFIG, GENERATION_CONFIG, *PROCESSOR_CONFIGS, TEMPLATE_JSON, SENTENCE_MODULES, SENTENCE_PROMPTS),
    *(*SENTENCE_CONFIGS, DECISION_CONFIG, DECISION_TEMPLATE, AUDIO_TOKENIZER_CONFIG, "video_processor_config.json"),
}


def is_of_model(name: str) -> bool:
    """Whether a member stays when the model gets another tokenizer. Most subfolders hold its modules."""
    is_below = "/" in name and not name.startswith(TEMPLATE_FOLDER)
    return is_below or name in _OF_THE_MODEL or is_adapter_config(name)


def is_member(name: str) -> bool:
    """Whether a relative path names a tokenizer or config file. Weights and outside paths never do."""
    return name in _EDITED or _OTHERS.fullmatch(name) is not None


def members_among(paths: Iterable[str]) -> list[str]:
    """A module or an adapter that has a tokenizer of its own is no member of the folder around it."""
    paths = list(paths)
    split = (path.rpartition("/") for path in paths)
    apart = {
        folder for folder, _, file in split if file in SIGNS_OF_OWN_TOKENIZER and not folder.endswith("_tokenizer")
    }
    return [path for path in paths if is_member(path) and ("/" not in path or path.partition("/")[0] not in apart)]


def is_stored_member(path: str) -> bool:
    """Whether it names a member of a folder, or of one of the parts inside it."""
    steps = path.split("/")
    is_known = path == PIPELINE_INDEX or is_member(steps[-1]) or is_member("/".join(steps[-2:]))
    return is_member(path) or (is_known and is_inside(path))


def is_adapter_config(name: str) -> bool:
    return name == ADAPTER_CONFIG or NAMED_ADAPTER_CONFIG.fullmatch(name) is not None


def lists_entries(name: str) -> bool:
    """Whether a file that is carried unread holds this tokenizer's base entries. A subfolder's holds another's."""
    return "/" not in name and (name.endswith(".model") or name in ("dict.txt", VOCAB_TXT))


def is_inside(name: str) -> bool:
    """Whether a relative path stays in the folder, and out of hidden places such as .git."""
    return all(part and not part.startswith(".") and not re.search(r"[\\:\0]", part) for part in name.split("/"))


def holds_members(folder: str) -> bool:
    return _SUBFOLDER.fullmatch(folder) is not None
