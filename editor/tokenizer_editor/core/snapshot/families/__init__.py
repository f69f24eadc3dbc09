"""What each family of tokenizer classes assumes and demands. Nothing outside this package branches on a class name."""

import re

from .base import Family
from .ctc import Ctc
from .pegasus import Pegasus
from .phobert import Phobert
from .plain import (
    GPT2,
    Bert,
    ByT5,
    Camembert,
    Cohere,
    DistilBert,
    Gemma,
    GenericClass,
    Llama,
    PiecesInOrder,
    XLMRoberta,
)
from .t5 import T5
from .translation import M2M100, MBart, MBart50, Nllb, Seamless
from .whisper import Whisper

# The first whose `classes` match is the one.
_FAMILIES = (
    GenericClass,
    T5,
    Pegasus,
    XLMRoberta,
    Camembert,
    Llama,
    Gemma,
    Cohere,
    PiecesInOrder,
    DistilBert,
    Bert,
    GPT2,
    ByT5,
    Whisper,
    Ctc,
    Phobert,
    Nllb,
    MBart,
    MBart50,
    M2M100,
    Seamless,
)


def family_of(class_name: str) -> Family:
    name = class_name.removesuffix("Fast")
    return next((family for family in _FAMILIES if re.fullmatch(family.classes, name)), Family)(name)
