"""The command that measures a tokenizer on a corpus."""

from argparse import Namespace
from collections.abc import Iterator, Sequence

from ..core.escapes import visible
from ..core.phrases import quote_some
from ..encoding.context import Context
from ..encoding.pool import Pool
from ..features.corpus import measuring
from ..features.corpus.measuring import Measurement, TokenValue
from ..features.corpus.reading import Corpus
from .output import open_and_tell, print_json, print_lines, progress, say
from .status import DONE

_MOST_ROWS = 20


def measure(arguments: Namespace, pool: Pool) -> int:
    snapshot, corpus = open_and_tell(arguments).snapshot, Corpus(arguments.text, arguments.field or ())
    found = measuring.measure(snapshot, corpus, Context(pool, progress=progress))
    if arguments.json:
        print_json(found.as_dict())
    else:
        print_lines(_lines(found))
    say(*filter(None, [found.tally.reading.caution]))
    return DONE


def _lines(found: Measurement) -> Iterator[str]:
    yield from found.sentences
    for title, words in (("Costliest words", found.words), ("Unknown text", found.unknown_words)):
        if words:
            yield f"\n{title}\n{'uses':>10}  word: pieces"
            for word in words[:_MOST_ROWS]:
                yield f"{word.uses:>10,}  {visible(word.text)}: {' '.join(map(visible, word.pieces))}"
    yield from _token_lines("Added tokens", [value for value in found.added if value.uses])
    if unused := [value.content for value in found.added if not value.uses]:
        yield f"\nAdded tokens that never match: {quote_some(unused)}."
    yield from _token_lines(f"Suggested tokens, in {found.tally.reading.trial_name}", found.suggested[:_MOST_ROWS])


def _token_lines(title: str, values: Sequence[TokenValue]) -> Iterator[str]:
    if values:
        yield f"\n{title}\n{'uses':>10}{'saves':>10}{'in words':>10}  token"
    for value in values:
        saved = "?" if value.saved is None else f"{value.saved:,}"
        example = f" (in {visible(value.example)})" if value.example else ""
        yield f"{value.uses:>10,}{saved:>10}{value.inside:>10,}  {visible(value.content)}{example}"
