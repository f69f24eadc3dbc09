"""What the edits that read a corpus share."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ...operations.compound import Reporting
from ...operations.fields import Option
from . import FIELD_HELP, TEXT_HELP
from .reading import Corpus


def _given(fields: Any) -> Any:
    """None stands for the usual field."""
    return (
        [each for each in fields if each is not None] if isinstance(fields, list) else [] if fields is None else fields
    )


Fields = Annotated[list[str], BeforeValidator(_given)]


class CorpusOperation(Reporting):
    reads_elsewhere = True
    is_repeatable = False

    text: Annotated[
        list[str], Field(min_length=1), Option(TEXT_HELP, "FILE", repeats=True, is_address=True, by_position=True)
    ]
    field: Annotated[Fields, Option(FIELD_HELP, "NAME", repeats=True)] = []

    @property
    def corpus(self) -> Corpus:
        return Corpus(self.text, self.field)
