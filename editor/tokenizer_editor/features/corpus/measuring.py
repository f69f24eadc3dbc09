"""What a corpus costs with a tokenizer, and what each added token does for it."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...core.errors import RefusedError
from ...core.phrases import count, size_text
from ...core.schema.token import AddedToken, NewToken
from ...core.schema.vocabulary import MARKER
from ...core.snapshot.in_effect import lower_cases
from ...core.snapshot.snapshot import Snapshot
from ...core.values import Json
from ...encoding.context import Context
from ...encoding.cutting import load, real_loader, text_of
from ...encoding.loader import Loader
from ...encoding.worker.protocol import Counted, TokenUse
from ...operations.token_writing import add
from ...operations.uses import tokens_in_use
from ...operations.usual_flags import usual_flags
from ...operations.word_sorting import gets_worse
from .reading import Corpus
from .tally import Tally, count_texts, ids_in

_MOST_WORDS = 500


class Word(NamedTuple):
    """`text` has its leading space, if it has one. An `unknown` word's one piece is the unknown token."""

    text: str
    uses: int
    pieces: Sequence[str]
    is_unknown: bool = False

    @property
    def extra_tokens(self) -> int:
        """What it costs beyond one token a use."""
        return self.uses * (len(self.pieces) - 1)


class TokenValue(NamedTuple):
    """`saved` is None where the class does not tell where a token matched."""

    content: str
    uses: int
    saved: int | None
    inside: int
    example: str
    is_useless: bool = False

    def as_dict(self) -> Json:
        values = {"content": self.content, "uses": self.uses, "tokens_saved": self.saved, "inside_words": self.inside}
        return values | {"example": self.example, "useless": self.is_useless}


@dataclass(frozen=True)
class Measurement:
    """Of the whole corpus, except that the `suggested` tokens' figures are of the held-back part."""

    tally: Tally
    words: list[Word]
    unknown_words: list[Word]
    added: list[TokenValue]
    suggested: list[TokenValue]

    @property
    def unknown_tokens(self) -> int:
        return sum(part.unknown_tokens for part in self.tally.parts)

    @property
    def sentences(self) -> list[str]:
        read, tokens = self.tally.reading, self.tally.tokens
        laid_out = ", with chats as the template writes them" * bool(read.rendered)
        files = f" in {read.files:,} files" * (read.files > 1)
        return [
            f"{tokens / read.words:.2f} tokens a word, {tokens / read.bytes:.3f} a byte, "
            f"and {self.unknown_tokens:,} unknown.",
            f"{count(tokens, 'token')}, {count(read.words, 'word')}, {count(read.documents, 'document')} "
            f"({size_text(read.bytes)}{files}).",
            f"Counted by {self.tally.loader}{laid_out}.",
        ]

    def as_dict(self) -> Json:
        read, tokens = self.tally.reading, self.tally.tokens
        return {
            "loader": self.tally.loader,
            "documents": read.documents,
            "held_back": len(read.trial) * read.is_held_back,
            "bytes": read.bytes,
            "words": read.words,
            "tokens": tokens,
            "tokens_per_word": tokens / read.words,
            "tokens_per_byte": tokens / read.bytes,
            "unknowns": self.unknown_tokens,
            "unknown_words": [{"word": word.text, "uses": word.uses} for word in self.unknown_words],
            "costliest_words": [{"word": w.text, "uses": w.uses, "pieces": list(w.pieces)} for w in self.words],
            "added_tokens": [value.as_dict() for value in self.added],
            "suggested_tokens": [value.as_dict() for value in self.suggested],
        }


def measure(snapshot: Snapshot, corpus: Corpus, context: Context, keeps_ids: bool = False) -> Measurement:
    """`keeps_ids` is for a tally that will also serve to compare, or to extend."""
    corpus.check()
    context.progress("Loading the tokenizer…")
    with load(snapshot, context) as loaders:
        tally = Tally.of(corpus, loaders, context, keeps_ids)
        suggested = _suggested(tally, real_loader(loaders))
    unknown = sum((Counter(part.unknown) for part in tally.parts), Counter[str]())
    name = snapshot.roles.get("unk_token", "")
    unknown_words = [Word(text, uses, [name], True) for text, uses in unknown.most_common()]
    return Measurement(tally, _costliest(snapshot, tally.words), unknown_words, _added(tally), suggested)


def _costliest(snapshot: Snapshot, words: dict[str, int]) -> list[Word]:
    costs = [times * (len(word) - 1) for word, times in words.items()]
    least, found = max(min(heapq.nlargest(_MOST_WORDS, costs), default=0), 1), []
    ranked = sorted((-cost, word) for cost, word in zip(costs, words, strict=True) if cost >= least)
    for _, word in ranked[:_MOST_WORDS]:
        pieces = [snapshot.name_of(token_id) or "" for token_id in ids_in(word)]
        found.append(Word(text_of(snapshot, pieces), words[word], pieces))
    return found


def _value(name: str, parts: Sequence[Counted], is_weighed: bool = True) -> TokenValue:
    uses = [part.added.get(name) or TokenUse() for part in parts]
    saved = sum(use.saved for use in uses) if is_weighed else None
    example = next((use.example for use in uses if use.example), "")
    return TokenValue(name, sum(use.uses for use in uses), saved, sum(use.inside for use in uses), example)


def _added(tally: Tally) -> list[TokenValue]:
    """Those that save most come first."""
    snapshot = tally.snapshot
    values = {name: _value(name, tally.parts, tally.has_pipeline) for name in snapshot.table.by_content}
    idle = [name for name, token in snapshot.table.by_content.items() if _is_idle(token, values[name])]
    needed = tokens_in_use(snapshot, idle)
    values |= {name: values[name]._replace(is_useless=True) for name in idle if name not in needed}
    return sorted(values.values(), key=lambda value: (-(value.saved or 0), -value.uses))


def _is_idle(token: AddedToken, value: TokenValue) -> bool:
    """A control token or a marker is not there to save anything."""
    saves_nothing = not value.uses if value.saved is None else value.saved <= 0
    return (saves_nothing or 2 * value.inside > value.uses) and not (token.special or MARKER.fullmatch(token.content))


def _suggested(tally: Tally, loader: Loader) -> list[TokenValue]:
    """The costliest words, tried as added tokens with the flags that the window would give them."""
    snapshot, is_lower_casing = tally.snapshot, lower_cases(tally.snapshot)
    texts = dict.fromkeys(word.text.strip() for word in _costliest(snapshot, tally.learning.words))
    names = [
        text for text in texts if text.isalpha() and snapshot.id_of(text) is None and not gets_worse(snapshot, text)
    ]
    try:
        edited = add(snapshot, [NewToken(name, usual_flags(name, is_lower_casing)) for name in names])
    except RefusedError:
        return []
    if not (names and loader.can_preview(edited)):
        return []
    counted = count_texts(loader, tally.probe.texts, edited)
    values = (_value(name, [counted]) for name in names)
    return sorted((value for value in values if (value.saved or 0) > 0), key=lambda value: -(value.saved or 0))
