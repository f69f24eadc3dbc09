"""Whisper reads every id from its first timestamp on as a time."""

import re
from collections.abc import Sequence

from ...model.token import AddedToken
from .base import Family

_TIMESTAMP = re.compile(r"<\|\d+\.\d\d\|>")


class Whisper(Family):
    classes = "WhisperTokenizer"

    def after_timestamps(self, tokens: Sequence[AddedToken]) -> list[AddedToken]:
        last = max((token.id for token in tokens if _TIMESTAMP.fullmatch(token.content)), default=None)
        return [] if last is None else [token for token in tokens if token.id > last]
