"""What a user should know of some tokens before adding them. It is pure."""

from collections.abc import Iterator, Sequence

from ...core.phrases import quote, quote_some
from ...core.schema.token import NewToken
from ...core.snapshot.in_effect import lower_cases
from ...core.snapshot.snapshot import Snapshot
from ...operations.usual_flags import WORD, decodes_wrongly
from ...operations.word_sorting import is_whole_already, loses_its_spaces


def cautions(snapshot: Snapshot, tokens: Sequence[NewToken]) -> Iterator[str]:
    names = [token.content for token in tokens]
    if odd := [name for name in names if decodes_wrongly(snapshot, name)]:
        yield f"{quote_some(odd)} would decode wrongly: a byte-level decoder reads an added token's accents as bytes."
        yield "Added with no flags, after the last id, a word becomes a base entry, which decodes right."
    if whole := [name for name in names if is_whole_already(snapshot, name)]:
        with_lstrip = ", or with lstrip loses that space" * ("lstrip" in snapshot.stored_flags)
        yield (
            f"The vocabulary has {quote_some(whole)} as one token with the space before it. "
            f"Once added, such a word takes two{with_lstrip}."
        )
    if not snapshot.architecture.never_generates and (glued := [n for n in names if loses_its_spaces(snapshot, n)]):
        yield f"In decoded text, {quote_some(glued)} may lose the space before it, as any word added to Unigram does."
    if padded := next((name for name in names if name.strip() and name != name.strip()), None):
        yield f"{quote(padded)} starts or ends with whitespace, which is kept as part of the token."
    cased = (name for name, flags in tokens if flags == WORD and name != name.lower())
    if lower_cases(snapshot) and (word := next(cased, None)):
        yield (
            f"This tokenizer lower-cases text, but {quote(word)} will match only as it is spelt. "
            "Tick normalized to match any case; it then decodes in lower case."
        )
