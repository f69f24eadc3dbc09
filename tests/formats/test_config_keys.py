"""Every key of transformers' config classes that could concern a token is classified, and is treated as that."""

import re
from collections import defaultdict
from fnmatch import translate
from functools import reduce
from importlib.resources import files
from json import loads
from operator import getitem
from pathlib import Path

import pytest

from tests.tools.config_keys import configs, default_ids
from tokenizer_editor.core.errors import RefusedError
from tokenizer_editor.core.formats.json_values import with_path
from tokenizer_editor.core.formats.model_config import ModelConfigFile
from tokenizer_editor.core.formats.token_keys import possible_ids, sections, spelt
from tokenizer_editor.core.schema.changes import MoveIds, Rename
from tokenizer_editor.core.snapshot.architecture import Architecture
from tokenizer_editor.features.weights.id_readers import _HASHING_KEYS

ID, ROWS = 900_001, 900_002
# A value that holds ID, for the keys that take no bare number.
HOLDING = {"sequence_bias": [[[ID], 1.0]], "vocabulary_map": {"<a>": ID}}
# They cut the model's output or have a second table, and the tests of weights cover them.
OWN_SIZES = ("unpadded_vocab_size", "output_vocab_size", "vocab_size_per_layer_input")


def classification():
    """Each class, with its patterns of keys and of model types."""
    text = Path(__file__).with_name("config_keys.txt").read_text(encoding="utf-8")
    for line in re.findall(r"^[^#\n].*", text.replace("\n    ", " "), re.MULTILINE):
        if line.startswith("["):
            kind = line[1:-1]
        else:
            yield kind, *(re.compile("|".join(map(translate, side.split()))) for side in line.split(":"))


def paths_in(section, path=()):
    for key, value in section.items():
        if isinstance(value, dict):
            yield from paths_in(value, (*path, key))
        elif key != "model_type":
            yield *path, key


@pytest.fixture(scope="module")
def keys():
    """By class. Under "unused" are the lines that match nothing."""
    lines, found, used = list(classification()), defaultdict(list), set()
    for name, config in configs().items():
        for path in paths_in(config):
            key = re.sub(r"\b(?:text|thinker)_config\.", "", spelt(path))
            line = next((line for line in lines if line[1].match(key) and line[2].match(name)), None)
            found[line and line[0]].append((name, path))
            used.add(line)
    return found | {"unused": [line[1].pattern for line in lines if line not in used]}


def config_with(name, path, value):
    return ModelConfigFile.create("config.json", with_path(configs()[name], path, value))


def follows_id(name, path):
    file = config_with(name, path, HOLDING.get(path[-1], ID))
    return any(site.key == path and site.token == ID for site in file.sites)


def follows_name(name, path):
    file = config_with(name, path, ["<a>"])
    return file.apply(Rename({"<a>": "<b>"})) is not file


def follows_size(name, path):
    config = configs()[name]
    for each in paths_in(config):  # An encoder of another size than its decoder has its own vocabulary.
        config = with_path(config, each, ROWS) if each == path or each[-1] == "vocab_size" else config
    resized = ModelConfigFile.create("config.json", config).with_rows(ROWS, 5, None)
    return path[-1] in OWN_SIZES or reduce(getitem, path, resized.value) == 5


def stops_ids(name, path):
    file = config_with(name, path, 100)
    try:
        file.apply(MoveIds({1: 2, 2: 1}))
    except RefusedError:
        return True
    return path[-1] in _HASHING_KEYS or Architecture(file).first_id_of_another_table is not None


def is_left_alone(name, path):
    """It neither follows nor stands in an edit's way."""
    file, probe = ModelConfigFile.create("config.json", configs()[name]), config_with(name, path, ID).value
    apart = [place for place, _, is_other in sections(probe) if is_other]
    is_suspected = (path, ID) in possible_ids(probe, {}) and not any(path[: len(each)] == each for each in apart)
    grown = file.with_rows(file.written_rows, ROWS, None)
    return reduce(getitem, path, grown.value) != ROWS and not (is_suspected or follows_id(name, path))


def test_every_key_is_classified(keys):
    assert not keys[None], "Read the model's code, and add these to config_keys.txt."
    assert not keys["unused"]


@pytest.mark.parametrize(
    ("kind", "is_treated_so"),
    [
        ("id", follows_id),
        ("name", follows_name),
        ("size", follows_size),
        ("stops ids from moving", stops_ids),
        ("another vocabulary's", is_left_alone),
        ("no token", is_left_alone),
    ],
)
def test_each_key_is_treated_as_it_is_classified(kind, is_treated_so, keys):
    assert keys[kind] and [key for key in keys[kind] if not is_treated_so(*key)] == []


def test_the_table_of_defaults_is_that_of_this_transformers():
    stored = loads(files("tokenizer_editor_resources").joinpath("default_ids.json").read_bytes())
    assert stored == default_ids(), "Run python -m tests.tools.make_class_table."
