"""What the user's own llama.cpp really does with the files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby, product
from typing import NamedTuple

from ....checks.problem import Finding
from ....checks.rules.behaviour import MOST_KINDS, Kind, token_kinds
from ....checks.rules.sample_chats import plain_chat
from ....checks.rules.shared import also
from ....core.formats import names
from ....core.phrases import count, quote, quote_text
from ....core.schema.probe_texts import VARIED_TEXTS
from ....core.snapshot.snapshot import Snapshot
from ....core.values import shared_start
from ...gguf.file import GgufFile
from ...gguf.rules import gguf_lacks_eos, gguf_lacks_scores
from ...gguf.snapshot import GgufSnapshot
from ..llama_loader import own_llama_cpp
from ..served import OWN_LLAMA_CPP, Served, spelt_ids, target_rule

_own_rule = partial(target_rule, OWN_LLAMA_CPP, "Found by running your llama.cpp.")
_SEPARATORS = "~^$&;=?%"
_CONTEXTS = ("a {} b", "a{}b")
_MORE_TEXTS = ("The tokenization of unremarkable sentences", "cafe\u0301")
# Where the texts cannot be told apart in one run. The newest tokens come first.
_MOST_RUNS = 24
# What the converter says, the file at fault if it is not the tokenizer's, and what that means.
_KNOWN_FAILURES = {
    "not recognized": (
        None,
        "It knows a tokenizer by the ids of one fixed text, and these are not ids that it knows. If the original model "
        "converts, take back added tokens that are plain text, and changes to the merges, the vocabulary or Add BOS.",
    ),
    r"Model \S+ is not supported": (names.MODEL_CONFIG, "It lacks this architecture, whatever the tokenizer."),
    "assert .*< vocab_size": (names.MODEL_CONFIG, "A token's id is past the model's vocab_size."),
}


@_own_rule("error", "Your llama.cpp rejects the files", "both", blocks=True)
def llama_cpp_fails(served: Served) -> Iterator[Finding]:
    """The converter fails on the folder, or llama-tokenize fails on the result. Only a GGUF's save is blocked."""
    loader = own_llama_cpp(served.loaders)
    if loader and loader.error:
        known = (found for sign, found in _KNOWN_FAILURES.items() if re.search(sign, loader.error))
        file, hint = next(known, (None, ""))
        yield Finding(
            file or served.snapshot.token_file,
            f"{loader.obstacle} {hint}".rstrip(),
            is_harmless=not served.snapshot.own_runtime,
        )


@_own_rule("error", "Your converter writes a faulty GGUF")
def llama_cpp_converts_wrongly(served: Served) -> Iterator[Finding]:
    """The converter succeeds, but what it writes has no eos, or no scores."""
    if (own := own_llama_cpp(served.loaders)) and own.report:
        for rule in (gguf_lacks_eos, gguf_lacks_scores):
            for found in rule.find(GgufSnapshot.of(own.converted)):
                message = f"In the converted file: {found.message}"
                yield Finding(served.snapshot.token_file, message, key=rule.name, severity=rule.severity)


class _Ids(NamedTuple):
    """Of one text. A GGUF has none in transformers."""

    own: list[int]
    other: list[int] | None

    @property
    def differ(self) -> bool:
        return self.other not in (None, self.own)


def _alone(served: Served, text: str, special: bool = False) -> _Ids:
    own, other = own_llama_cpp(served.loaders), served.transformers
    assert own
    return _Ids(own.ids([text], special)[0], other.ids([text], special)[0] if other else None)


def _cut(ids: Sequence[int], boundary: int) -> list[list[int]]:
    return [list(part) for is_boundary, part in groupby(ids, boundary.__eq__) if not is_boundary]


def _together(served: Served, texts: Sequence[str]) -> dict[str, _Ids]:
    """llama-tokenize loads the vocabulary anew for each run, so the texts go into one, with a rare word between."""
    for separator in [each for each in _SEPARATORS if not any(each in text for text in texts)][:3]:
        own, other = _alone(served, "".join(f"{text} {separator} " for text in texts).removesuffix(" "))
        parts = [_cut(ids, ids[-1]) for ids in (own, other) if ids]
        if parts and all(len(each) == len(texts) for each in parts):
            return {text: _Ids(parts[0][i], parts[1][i] if other else None) for i, text in enumerate(texts)}
    return {text: _alone(served, text) for text in texts[:_MOST_RUNS]}


def _example(served: Served, text: str, special: bool = False) -> str | None:
    """A text is run by itself before it is quoted. Of a long one, the ids start just before the first difference."""
    if not (found := _alone(served, text, special)).differ:
        return None
    start = max(0, shared_start(found.own, found.other or []) - 1) if len(found.own) > 12 else 0
    own, other = ("…, " * bool(start) + spelt_ids((ids or [])[start:]) for ids in found)
    return f"{quote_text(text)} is {other} in transformers, but {own} in llama.cpp."


def _kinds(snapshot: Snapshot, converted: GgufFile) -> Iterator[Kind]:
    """Conversion loses a token for its id or its file, so those of one kind need not fare alike."""
    kept = {(token.id, token.content) for token in converted.tokens}
    for kind in token_kinds(snapshot.table)[:MOST_KINDS]:
        parts = (Kind(), Kind())
        for token in kind:
            parts[(token.id, token.content) in kept].append(token)
        yield from filter(None, parts)


def _token_findings(served: Served, kinds: Sequence[Kind], results: Mapping[str, _Ids]) -> Iterator[Finding]:
    snapshot, lost, differing = served.snapshot, dict[str, str](), dict[str, str]()
    for kind, context in product(kinds, _CONTEXTS):
        token = kind[0]
        if (found := results.get(context.replace("{}", token.content))) is None:
            continue
        # A word is lost only if it is not found between spaces, and spaces only if not between letters.
        counts = (context == _CONTEXTS[0]) == (token.content == token.content.strip())
        is_lost = counts and token.id not in found.own and token.id in (found.other or [token.id])
        for each in kind if is_lost or found.differ else ():
            (lost if is_lost else differing).setdefault(each.content, context.replace("{}", each.content))
    for contents in served.apart(list(lost), "lost"):
        text = lost[contents[0]]
        example = _example(served, text) or f"{quote_text(text)} is {spelt_ids(_alone(served, text).own)}."
        message = f"llama.cpp does not find {quote(contents[0])}, id {snapshot.id_of(contents[0])}: {example}"
        to_show = text if served.transformers else ""  # A GGUF has nothing to show beside it.
        yield Finding(
            snapshot.token_file, message + also(contents), contents, key="lost", severity="error", text=to_show
        )
    for contents in served.apart([name for name in differing if name not in lost], "beside"):
        # A text may have differed only because of the separator.
        for name in [each for each in contents if differing[each] in results][:_MOST_RUNS] or contents[:1]:
            if shown := _example(served, differing[name]):
                rest = contents[contents.index(name) :]
                message = f"The text around {quote(name)} gets other ids: {shown}{also(rest)}"
                yield Finding(snapshot.token_file, message, rest, key="beside", text=differing[name])
                break


def _partly_tried(snapshot: Snapshot, cause: str) -> Finding:
    message = f"Not everything was tried in llama.cpp: {cause}."
    return Finding(snapshot.token_file, message, key="untried", severity="note", topic="not all was tried")


@_own_rule("warning", "Your llama.cpp gives other ids", "both")
def llama_cpp_gives_other_ids(served: Served) -> Iterator[Finding]:
    """llama-tokenize and transformers differ on an added token, a chat or some ordinary text. It is an error where
    llama.cpp never gives a token's id, which is all that can be tried on a GGUF.
    """
    snapshot, own = served.snapshot, own_llama_cpp(served.loaders)
    if not (own and own.report):
        return
    kinds = list(_kinds(snapshot, own.converted))
    # Whitespace at a text's ends would join the separator's.
    ordinary = [text for text in (*VARIED_TEXTS, *_MORE_TEXTS) if text == text.strip() and served.transformers]
    wanted = [*(each.replace("{}", kind[0].content) for kind in kinds for each in _CONTEXTS), *ordinary]
    results = _together(served, wanted)
    yield from _token_findings(served, kinds, results)
    if untried := set(wanted) - results.keys():
        yield _partly_tried(snapshot, f"{count(len(untried), 'text')} could not be run with the others")
    if not served.transformers:
        if snapshot.can("pipeline"):
            yield _partly_tried(snapshot, "transformers gave no pipeline to compare the other ids with")
        return
    if not _alone(served, "a").differ and (example := _example(served, "a", special=True)):
        message = f"Other special tokens are put around every text: {example}"
        yield Finding(names.CONFIG, message, key="frame", topic="bos and eos")
    texts = {text: text for text in ordinary if text in results and results[text].differ}
    for key, text in (texts | {"chat": plain_chat(served.loaders)}).items():
        if text and (example := _example(served, text)):
            topic = "a chat" if key == "chat" else quote_text(text)
            yield Finding(snapshot.token_file, example, key=key, topic=topic, text=text)
