"""What the edits that read a corpus share."""

from typing import Annotated

from pydantic import Field

from ...core.values import Json
from ...operations.base import Operation
from ...operations.compound import Compound
from ...operations.fields import Option
from . import FIELD_HELP, TEXT_HELP
from .reading import Corpus


class CorpusOperation(Operation):
    text: Annotated[list[str], Field(min_length=1), Option(TEXT_HELP, "FILE", repeats=True, is_address=True)]
    field: Annotated[str | None, Option(FIELD_HELP, "NAME")] = None

    @property
    def corpus(self) -> Corpus:
        return Corpus(self.text, self.field)


class Learnt(Compound):
    """The plain edit that a corpus led to, which is what undo and a recorded recipe repeat, and its `figures`."""

    figures: Json
