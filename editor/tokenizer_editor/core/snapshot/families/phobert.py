"""PhoBERT and BERTweet number four roles first, and then the words of a vocab.txt in fairseq's form."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...schema.references import Reference, TokenQuery
from ...schema.vocabulary import MARKER, is_reserved
from .base import Family
from .view import View

_FIRST_ROLES = ("bos_token", "pad_token", "eos_token", "unk_token")
_CODES = "bpe.codes"


class Phobert(Family):
    classes = "(Phobert|Bertweet)Tokenizer"
    has_own_methods = appends_role_tokens = True

    def lay_out(self, pieces: list[str], config: Mapping[str, Any], roles: Mapping[str, str | None]) -> list[str]:
        return [*(str(roles.get(role)) for role in _FIRST_ROLES), *pieces]

    def check_role_change(self, snapshot: View, role: str) -> None:
        self._refuse_role_change(role, _FIRST_ROLES)

    def references(self, snapshot: View, query: TokenQuery) -> Iterator[Reference]:
        obstacle = f"{_CODES} spells ordinary text with this entry, and that text would become unknown."
        for name in query.names:
            is_word = name in snapshot.base_ids and not (MARKER.fullmatch(name) or is_reserved(name))
            if is_word and not snapshot.roles_of(name):
                yield Reference(name, _CODES, "merges", "lists", obstacle=obstacle)
