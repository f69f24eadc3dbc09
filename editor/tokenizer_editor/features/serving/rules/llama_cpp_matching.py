"""The text in which llama.cpp matches an added token otherwise than transformers."""

from collections.abc import Iterator, Mapping, Sequence

from ....checks.problem import Finding, applicable
from ....checks.rules.behaviour import MOST_KINDS, Kind, tells_whitespace_apart, token_kinds
from ....checks.rules.sample_chats import plain_chat
from ....checks.rules.shared import also, flags_fix
from ....core.phrases import count, quote, quote_text
from ....core.schema.stages import CUTTING_STAGES, stage_label
from ....core.schema.token import AddedToken
from ....encoding.loader import Loader
from ...gguf.conversion import Route, is_control, missed_tokens, route_of
from ..served import Served, llama_cpp_rule, spelt_ids

_LONGEST_OVERLAP = 64
_OF_BPE_PIECES = ("Prepend", "Metaspace")
_OF_UNIGRAM_PIECES = ("Precompiled", "Strip", "WhitespaceSplit", "Metaspace")
# The steps whose work llama.cpp does by itself, for each kind of tokenizer. Qwen's NFC seldom changes a text.
_BUILT_IN_STEPS = {
    Route.BYTE_LEVEL: ("NFC",),
    Route.WORDPIECE: ("BertNormalizer", "NFD", "Lowercase", "StripAccents", "BertPreTokenizer"),
    **dict.fromkeys((Route.SENTENCEPIECE, Route.TOKENIZER_JSON), _OF_BPE_PIECES),
    **dict.fromkeys((Route.T5, Route.XLM_ROBERTA), _OF_UNIGRAM_PIECES),
}
_OF_SPACES = ({"String": " "}, {"Regex": " {2,}"})


@llama_cpp_rule("warning", "llama.cpp will not run a step")
def llama_cpp_ignores_step(served: Served) -> Iterator[Finding]:
    """A GGUF stores no pipeline, and llama.cpp runs the usual one for each kind of tokenizer. It knows a byte-level
    pre-tokenizer by its fingerprint instead.
    """
    tokenizer, route = served.snapshot.tokenizer, route_of(served.snapshot)
    if tokenizer is None or route is None:
        return
    for stage in CUTTING_STAGES[:1] if route is Route.BYTE_LEVEL else CUTTING_STAGES:
        steps = (step for step in tokenizer.all_steps(stage) if step.get("pattern") not in _OF_SPACES)
        for kind in dict.fromkeys(str(step.get("type")) for step in steps):
            if kind not in _BUILT_IN_STEPS[route]:
                yield Finding(
                    tokenizer.name,
                    f"llama.cpp will not run the {stage_label(stage)}'s step {kind}, so text that it acts on may get "
                    "other ids there. Prepare the text before it is sent, or send ids.",
                    key=(stage, kind),
                    topic=kind,
                )


@llama_cpp_rule("warning", "llama.cpp ignores a token's flag")
def llama_cpp_loses_flag(served: Served) -> Iterator[Finding]:
    """A GGUF does not store lstrip, rstrip or single_word, so llama.cpp keeps the whitespace, and matches the token
    inside words.
    """
    snapshot, loader = served.snapshot, served.transformers
    if loader is None or route_of(snapshot) is None:
        return
    keeps_whitespace = tells_whitespace_apart(loader)
    missed = {token.content for token in missed_tokens(snapshot)}
    for flag, text, effect in (
        ("lstrip", "a {}", "keeps the space before it"),
        ("rstrip", "{} b", "keeps the space after it"),
        ("single_word", "{}s", "matches it inside the word"),
    ):
        tokens = snapshot.table.tokens if keeps_whitespace or flag == "single_word" else ()
        flagged = [token.content for token in tokens if getattr(token, flag) and token.content not in missed]
        for contents in served.apart(flagged, flag):
            example = text.replace("{}", contents[0])
            is_phi3 = flag == "rstrip" and snapshot.architecture.model_type == "phi3"
            unless = ", unless the model's name holds “phi3” or “phi-3”. The converter names it after its folder"
            yield Finding(
                snapshot.token_file,
                f"{quote(contents[0])} has {flag}, which a GGUF cannot store. transformers gives "
                f"{quote_text(example)} the ids {spelt_ids(loader.ids([example])[0])}, but llama.cpp {effect}"
                f"{unless * is_phi3}.{also(contents)}",
                contents,
                applicable(snapshot, flags_fix(f"Turn {flag} off, before training", contents, **{flag: False})),
                flag,
                "note" if is_phi3 else None,
                topic=flag,
            )


@llama_cpp_rule("note", "llama.cpp puts a space after a token")
def llama_cpp_adds_space(served: Served) -> Iterator[Finding]:
    """With a SentencePiece vocabulary, llama.cpp puts a space after every added token. Most such tokenizers put none
    there in transformers. With `legacy` on they put one only where the text has none. It is a warning where the chat
    template writes such text.
    """
    snapshot, loader = served.snapshot, served.transformers
    is_spaced = route_of(snapshot) in (Route.SENTENCEPIECE, Route.TOKENIZER_JSON)
    if not (loader and is_spaced) or snapshot.settings.get("add_prefix_space") is False:
        return
    # Gemma starts no text with a space, and llama.cpp follows it.
    (alone,), missed = loader.ids(["b"]), {token.content for token in missed_tokens(snapshot)}
    if not (alone and str(snapshot.name_of(alone[0])).startswith("▁")):
        return
    kinds = [kind for kind in token_kinds(snapshot.table)[:MOST_KINDS] if kind[0].content not in missed]
    chat = plain_chat(served.loaders).removeprefix(snapshot.roles.get("bos_token", "")).rstrip()
    found = _spaced_otherwise(loader, kinds, alone)
    for contents in served.apart(list(found)):
        written = [name for name in contents if name + found[name] in chat.removesuffix(name)]
        ordered, in_chats = list(dict.fromkeys([*written, *contents])), " Every chat gets such spaces." * bool(written)
        text = f"{ordered[0]}{found[ordered[0]]}b"
        outcome = "beside the one in the text" if found[ordered[0]] else f"and ends with {spelt_ids(alone)}"
        yield Finding(
            snapshot.token_file,
            f"transformers gives {quote_text(text)} the ids {spelt_ids(loader.ids([text])[0])}, but llama.cpp puts "
            f"a space after the token, {outcome}.{also(ordered)}{in_chats}",
            contents,
            severity="warning" if written else None,
        )


def _spaced_otherwise(loader: Loader, kinds: Sequence[Kind], alone: list[int]) -> dict[str, str]:
    """For each token after which transformers has a space less, the gap that shows it. `alone` are the ids of “b”."""
    joined, spaced = (loader.ids([f"{kind[0].content}{gap}b" for kind in kinds]) for gap in ("", " "))
    found: dict[str, str] = {}
    for kind, joined_ids, spaced_ids in zip(kinds, joined, spaced, strict=True):
        if kind[0].id in joined_ids and joined_ids[-len(alone) :] != alone:  # single_word keeps it from matching.
            found |= {token.content: "" for token in kind}
        elif spaced_ids == joined_ids and not kind[0].rstrip:  # A lost rstrip has a rule of its own.
            found |= {token.content: " " for token in kind}
    return found


def _overlaps(tokens: Mapping[str, AddedToken], tried: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each token whose end starts a longer one, with that one and the text that holds both."""
    by_start: dict[str, str] = {}
    for name in sorted(tried, key=lambda name: len(name.encode())):
        by_start |= {name[:length]: name for length in range(1, min(len(name), _LONGEST_OVERLAP))}
    for first in tried:
        for start in range(max(1, len(first) - _LONGEST_OVERLAP), len(first)):
            second = by_start.get(first[start:])
            if second and len(second.encode()) > len(first.encode()) and not second.startswith(first):
                # transformers matches every token that is not normalized before those that are.
                if tokens[first].normalized <= tokens[second].normalized:
                    yield first, second, first[:start] + second
                break


@llama_cpp_rule("warning", "Tokens overlap, and llama.cpp picks the other", "both")
def llama_cpp_prefers_longer_token(served: Served) -> Iterator[Finding]:
    """One token's end is a longer token's start. Where text holds both, transformers takes the one that starts first,
    and llama.cpp the longer.
    """
    snapshot = served.snapshot
    unmatched = {token.content for token in missed_tokens(snapshot)}
    if route_of(snapshot) is Route.WORDPIECE:  # The others are stored as words, and never found inside one.
        unmatched |= {token.content for token in snapshot.table.tokens if not is_control(token)}
    tried = [kind[0].content for kind in token_kinds(snapshot.table)[:MOST_KINDS] if kind[0].content not in unmatched]
    found = {first: (second, text) for first, second, text in _overlaps(snapshot.table.by_content, tried)}
    for second in dict.fromkeys(second for second, _ in found.values()):
        for contents in served.apart([first for first in found if found[first][0] == second], second):
            text, others = found[contents[0]][1], count(len(contents) - 1, "other token")
            more = f" It overlaps with {others} too." if len(contents) > 1 else ""
            yield Finding(
                snapshot.token_file,
                f"In {quote_text(text)}, transformers would find {quote(contents[0])}, but llama.cpp finds "
                f"{quote(second)}. Rename one of them, if such text can occur.{more}",
                contents,
                key=second,
            )
