"""A config for a class, with no folder yet."""

from difflib import get_close_matches

from ..core.errors import UnreadableError
from ..core.formats import names
from ..core.formats.role_files import ConfigFile
from ..core.snapshot.families import family_of
from ..core.snapshot.families.classes import GENERIC_CLASS, class_choices
from ..core.snapshot.snapshot import Snapshot
from .reading import Opened
from .source import Source


def new_config(class_name: str) -> Opened:
    """The name's case, and its ending “Tokenizer”, are optional."""
    choices = {name.lower(): name for name in class_choices()}
    typed = class_name.strip().lower()
    found = next(filter(None, map(choices.get, (typed, typed.removesuffix("fast"), f"{typed}tokenizer"))), None)
    if found is None:
        close = [
            choices[each] for each in get_close_matches(typed.removesuffix("tokenizer") + "tokenizer", choices, 3, 0.85)
        ]
        hint = f"Did you mean {' or '.join(close)}?" if close else f"Examples are {GENERIC_CLASS} and BertTokenizer."
        raise UnreadableError(class_name, f"transformers has no such tokenizer class. {hint}")
    family = family_of(found)
    # add_prefix_space, once written, makes transformers 4 convert some vocabularies anew.
    settings = {key: value for key, value in family.own_settings.items() if value is not None}
    if family.prefix_space_reconverts:
        settings.pop("add_prefix_space", None)
    value = {"tokenizer_class": found, **family.default_roles, **settings}
    source = Source("", f"New {found}", read_only="It is new, and has no folder yet.")
    return Opened(Snapshot({names.CONFIG: ConfigFile.create(names.CONFIG, value)}), source)
