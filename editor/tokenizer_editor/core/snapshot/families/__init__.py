"""What each family of tokenizer classes assumes and demands. Nothing outside this package branches on a class name."""

import re

from . import ctc, pegasus, phobert, plain, t5, translation, whisper
from .base import Family

# The first whose `classes` match is the one.
_FAMILIES = (
    plain.GenericClass,
    t5.T5,
    pegasus.Pegasus,
    plain.XLMRoberta,
    plain.Camembert,
    plain.Llama,
    plain.Gemma,
    plain.Cohere,
    plain.PiecesInOrder,
    plain.Bert,
    plain.GPT2,
    plain.Clip,
    t5.ByT5,
    whisper.Whisper,
    ctc.Ctc,
    phobert.Phobert,
    translation.Nllb,
    translation.MBart,
    translation.MBart50,
    translation.M2M100,
    translation.Seamless,
)


def family_of(class_name: str) -> Family:
    name = class_name.removesuffix("Fast")
    return next((family for family in _FAMILIES if re.fullmatch(family.classes, name)), Family)(name)
