"""tokenizer.json contents that make the loaders panic, abort, crash or hang: the changes, a text, and what is said."""

_TEMPLATE = {"type": "TemplateProcessing", "pair": [], "special_tokens": {}}
_TRUNCATION = {"direction": "Right", "strategy": "LongestFirst"}
_PADDING = {
    "direction": "Right",
    "pad_to_multiple_of": None,
    "pad_id": 0,
    "pad_type_id": 0,
    "pad_token": "[PAD]",
}

FAILURES = {
    "stride": ({"truncation": _TRUNCATION | {"max_length": 6, "stride": 4}}, "a " * 20, "panicked"),
    "overflowing windows": (
        {"truncation": _TRUNCATION | {"max_length": 512, "stride": 509}},
        "a " * 100_000,
        "aborted|stopped",
    ),
    "huge padding": ({"padding": _PADDING | {"strategy": {"Fixed": 10**9}}}, "a", "aborted|stopped"),
    "invalid regex": (
        {"normalizer": {"type": "Replace", "pattern": {"Regex": "("}, "content": ""}},
        "a",
        "cannot load",
    ),
    "runaway regex": (
        {"normalizer": {"type": "Replace", "pattern": {"Regex": "(a|aa)+\\1b"}, "content": ""}},
        ("a" * 31 + " ") * 9000,
        "panicked|stopped",
    ),
    "undefined special": (
        {"post_processor": _TEMPLATE | {"single": [{"SpecialToken": {"id": "x", "type_id": 0}}]}},
        "a",
        "panicked",
    ),
    "corrupt character map": (
        {"normalizer": {"type": "Precompiled", "precompiled_charsmap": None}},
        "a",
        "panicked",
    ),
    "fixed length 0": ({"pre_tokenizer": {"type": "FixedLength", "length": 0}}, "a", "panicked"),
    "no unknown token": (
        {"model": {"type": "Unigram", "unk_id": None, "vocab": [["a", 0.0]]}},
        "z",
        "unk_id",
    ),
}
