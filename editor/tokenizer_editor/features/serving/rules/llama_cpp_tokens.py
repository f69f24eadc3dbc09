"""The tokens that llama.cpp's converter loses or changes."""

from collections.abc import Iterator

from ....checks.problem import Finding, Fix, applicable
from ....checks.rules.shared import also, flags_fix, model_fixes
from ....core.formats import names
from ....core.phrases import id_phrase, quote, quote_some
from ....core.snapshot.in_effect import lower_cases
from ....operations.flags import ListTokens
from ...gguf.conversion import (
    LLAMA_PIECES,
    T5_PIECES,
    Route,
    is_control,
    is_wordpiece_word,
    missed_tokens,
    no_longer_special,
    pieces_file,
    route_of,
)
from ..operations import WriteAddedTokens, WriteDecoder
from ..served import Served, llama_cpp_rule, target_rule
from ..targets import LLAMA_CPP


@target_rule(LLAMA_CPP, "", "note", "Some of llama.cpp's rules did not run")
def llama_cpp_not_all_checked(served: Served) -> Iterator[Finding]:
    """The model's config is not here, or the editor does not know how this kind of tokenizer is converted."""
    if served.snapshot.model_config is None:
        message = "The converter needs the model's config.json beside these files, so vocab_size was not checked."
        yield Finding(names.MODEL_CONFIG, message, key="config")
    if route_of(served.snapshot) is None:
        message = "The editor does not know how this tokenizer is converted, so few of llama.cpp's rules apply."
        yield Finding(served.snapshot.token_file, message, key="route")


@llama_cpp_rule("error", "llama.cpp's converter lacks a file")
def llama_cpp_lacks_file(served: Served) -> Iterator[Finding]:
    """The converter needs a file that the folder does not have. Without tokenizer.model, a Llama model is converted,
    but splits words otherwise.
    """
    snapshot, route = served.snapshot, route_of(served.snapshot)
    copy = "Copy it from the model that this one was made from, and make the edits there."
    if route in (Route.SENTENCEPIECE, Route.T5) and not pieces_file(snapshot):
        file = T5_PIECES if route is Route.T5 else LLAMA_PIECES
        yield Finding(file, f"The converter reads this model's vocabulary from {file}, and fails without it. {copy}")
    elif route is Route.TOKENIZER_JSON and snapshot.architecture.model_type in ("llama", "mistral", "mixtral"):
        message = (
            f"Without {LLAMA_PIECES} the converter gives every entry the same score, so llama.cpp cuts many "
            f"ordinary words otherwise than transformers. In Llama 2, “Dear” is De + ar and not D + ear. {copy}"
        )
        yield Finding(LLAMA_PIECES, message, severity="warning")


@llama_cpp_rule("error", "llama.cpp will not have a token")
def llama_cpp_misses_token(served: Served) -> Iterator[Finding]:
    """For a SentencePiece model, the converter does not take added tokens from tokenizer.json. It succeeds, and
    llama.cpp then splits their text into ordinary pieces.
    """
    snapshot, route = served.snapshot, route_of(served.snapshot)
    for contents in served.apart([token.content for token in missed_tokens(snapshot)]):
        fixes = [Fix(f"Write the tokens to {names.ADDED} too", True, [WriteAddedTokens()])]
        if route is Route.XLM_ROBERTA:
            reads, fixes = "the base vocabulary", []
        elif route is Route.TOKENIZER_JSON:
            reads = f"the roles and the special list where there is no {LLAMA_PIECES} (under transformers 5)"
            fixes = [Fix("Put the tokens on the special list", False, [ListTokens(tokens=contents)])]
        elif route is Route.T5:
            reads = f"{T5_PIECES} and {names.ADDED} (whose tokens it never makes special)"
        else:
            reads = f"{LLAMA_PIECES}, {names.ADDED} and added_tokens_decoder"
            # A token that it knows from added_tokens.json alone is not special there.
            if snapshot.has_decoder or any(snapshot.table.by_content[name].special for name in contents):
                title = f"Write the tokens to {names.ADDED} and added_tokens_decoder too"
                fixes = [Fix(title, True, [WriteDecoder(), WriteAddedTokens()])]
        yield Finding(
            snapshot.token_file,
            f"The text {quote(contents[0])} is id {snapshot.id_of(contents[0])} here, but llama.cpp will split it into "
            f"ordinary pieces. The converter reads only {reads}, and succeeds without the token.{also(contents)}",
            contents,
            applicable(snapshot, *fixes),
        )


@llama_cpp_rule("warning", "A token will not be special in llama.cpp")
def llama_cpp_loses_special(served: Served) -> Iterator[Finding]:
    """For a SentencePiece model, the converter takes the special flag from `added_tokens_decoder` alone. A server
    prints a token that is not special in its answers.
    """
    snapshot = served.snapshot
    for contents in served.apart([token.content for token in no_longer_special(snapshot)]):
        yield Finding(
            names.ADDED,
            f"{quote(contents[0])} is special here, but the converter finds it only in {names.ADDED}, which has no "
            f"flags. llama.cpp will print it in its answers.{also(contents)}",
            contents,
            applicable(snapshot, Fix("Write the tokens to added_tokens_decoder too", True, [WriteDecoder()])),
        )


@llama_cpp_rule("error", "An id is past vocab_size, for llama.cpp")
def llama_cpp_id_past_vocab_size(served: Served) -> Iterator[Finding]:
    """The converter makes as many tokens as config.json's `vocab_size`. With a later id it fails or, for a
    SentencePiece model, leaves that token out.
    """
    snapshot, route = served.snapshot, route_of(served.snapshot)
    rows = snapshot.model_config and snapshot.model_config.written_rows
    if not rows or route in (None, Route.TOKENIZER_JSON):
        return
    ids = {*snapshot.table.by_id, *snapshot.base_ids.values()} if snapshot.size > rows else ()
    beyond = [str(snapshot.name_of(token_id)) for token_id in sorted(ids) if token_id >= rows]
    for contents in served.apart(beyond):
        them = "it" if len(contents) == 1 else "them"
        outcome = "fail" if route and route.has_fingerprint else f"leave {them} out, with only a warning"
        yield Finding(
            names.MODEL_CONFIG,
            f"vocab_size is {rows}, which ends before {quote_some(contents)} ({id_phrase(snapshot.ids_of(contents))}). "
            f"The converter will {outcome}. Give the model its new rows first.",
            contents,
            model_fixes(served.weights),
        )


@llama_cpp_rule("error", "llama.cpp stores a token under another name")
def llama_cpp_respells_token(served: Served) -> Iterator[Finding]:
    """The converter changes the token's text, so llama.cpp does not find it. In a byte-level vocabulary it changes
    accented letters and ▁. In WordPiece it changes a token that is not special and holds punctuation, a space or
    several Chinese characters. In an uncased model, a capital or an accent is enough.
    """
    snapshot, loader, route = served.snapshot, served.transformers, route_of(served.snapshot)
    if loader is None or not (route and route.has_fingerprint):
        return
    tokens, is_wordpiece = snapshot.table.tokens, route is Route.WORDPIECE
    # It stores a token that is not normalized as transformers decodes it.
    decoded = [token.content for token in tokens if not (token.normalized or token.content.isascii() or is_wordpiece)]
    corrupt = {old: new for old, new in zip(decoded, loader.texts(loader.ids(decoded)), strict=True) if old != new}
    plain = [token.content for token in tokens if not is_control(token) and token.content not in corrupt]
    if is_wordpiece:
        respelt = {name: f"▁{name}" for name in plain if not is_wordpiece_word(name, lower_cases(snapshot))}
    else:
        respelt = {name: name.replace("▁", " ") for name in plain if "▁" in name}
    for stored, flag, title in ((corrupt, "normalized", "Turn normalized on"), (respelt, "special", "Make it special")):
        for contents in served.apart(list(stored), flag):
            yield Finding(
                snapshot.token_file,
                f"The converter stores {quote(contents[0])} as {quote(stored[contents[0]])}, so in llama.cpp that text "
                f"does not give id {snapshot.id_of(contents[0])}.{also(contents)}",
                contents,
                applicable(snapshot, flags_fix(title, contents, **{flag: True})),
                flag,
            )
