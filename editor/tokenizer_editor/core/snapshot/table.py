"""The one table of added tokens that the user sees, merged from what each file says."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

from ..derived import cached
from ..schema.runs import Run, find_runs
from ..schema.token import AddedToken, make_token


def merge_tokens(
    in_tokenizer: Sequence[AddedToken],
    in_decoder: Sequence[AddedToken] | None,
    in_legacy: Mapping[str, int],
    special: Iterable[str | None],
) -> list[AddedToken]:
    """Ids come from tokenizer.json and flags from `added_tokens_decoder`, as in most loaders.

    added_tokens.json counts only where there is no `added_tokens_decoder`.
    """
    if in_decoder is None:
        specials = set(special)
        written = {token.content for token in in_tokenizer} if in_legacy else set()
        others = [
            make_token(i, name, {"special": name in specials}) for name, i in in_legacy.items() if name not in written
        ]
        merged = [*in_tokenizer, *others]
    elif not in_tokenizer:
        merged = list(in_decoder)
    else:
        decoded = {token.content: token for token in in_decoder}
        merged = []
        for token in in_tokenizer:
            other = decoded.pop(token.content, token)
            merged.append(other if other.id == token.id else make_token(token.id, token.content, other.flags))
        merged += decoded.values()
    return sorted(merged, key=attrgetter("id"))


class Table:
    """Added tokens in id order."""

    def __init__(self, tokens: Sequence[AddedToken]) -> None:
        self.tokens = tokens

    @cached
    def by_content(self) -> Mapping[str, AddedToken]:
        found = {token.content: token for token in self.tokens}
        if len(found) < len(self.tokens):  # Of a name written twice, the first is the one that loads.
            found.update((token.content, token) for token in reversed(self.tokens))
        return found

    @cached
    def by_id(self) -> Mapping[int, AddedToken]:
        return {token.id: token for token in reversed(self.tokens)}

    @cached
    def runs(self) -> Sequence[Run]:
        return find_runs(self.tokens)
