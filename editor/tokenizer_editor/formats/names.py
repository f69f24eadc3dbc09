"""The files that make up a tokenizer folder."""

import re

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
SENTENCEPIECE = (
    "spiece.model",
    "tokenizer.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
)

ESSENTIAL = (TOKENIZER, CONFIG)
VOCABULARY_FILES = (TOKENIZER, VOCAB_JSON, VOCAB_TXT, MERGES, *SENTENCEPIECE)
_EDITED = {
    *VOCABULARY_FILES,
    CONFIG,
    SPECIALS,
    ADDED,
    MODEL_CONFIG,
    GENERATION_CONFIG,
    TEMPLATE,
    TEMPLATE_JSON,
}
# Files that some classes need. They travel with the folder unread.
_CARRIED = re.compile(
    r"""(?:normalizer|tekken|entity_vocab|target_vocab|emoji|(?:video_)?(?:pre)?processor_config)\.json
    | tokenizer\.[\w.]+\.json | tokenizer\.model\.v\d+ | tiktoken\.model | [\w-]+\.(?:tiktoken|spm)
    | (?:spm|spiece|sentencepiece|tokenizer|vocab)[\w.-]*\.model
    | (?:vocab-(?:src|tgt)|byte_maps|word_\w+)\.json | prophetnet\.tokenizer | bpe\.codes | dict\.txt
    | tokenization_\w+\.py | additional_chat_templates/\w[\w .-]*\.jinja""",
    re.VERBOSE,
)


def is_member(name: str) -> bool:
    """Whether a relative path names a tokenizer or config file. Weights and outside paths never do."""
    return name in _EDITED or _CARRIED.fullmatch(name) is not None
