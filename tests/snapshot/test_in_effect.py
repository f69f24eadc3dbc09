import pytest

from tests.support import CONFIG, KINDS, editing, snapshot
from tokenizer_editor.core.snapshot.in_effect import GENERAL_SETTINGS, value_when_unset


@pytest.mark.parametrize(
    ("kind", "name"),
    [*((kind, None) for kind in KINDS), ("no-decoder", "CohereTokenizer"), ("t5-style", "XLNetTokenizer")],
)
def test_an_unset_key_has_the_value_that_transformers_gives_it(kind, name, make, judges):
    with editing(folder := make(kind), CONFIG) as config:
        config |= {"tokenizer_class": name} if name else {}
        for key in GENERAL_SETTINGS:
            config.pop(key, None)
    if name:
        (folder / "config.json").unlink()
    state, loaded = snapshot(folder), judges.ask("v5", folder)["settings"]
    keys = [key for key in (*GENERAL_SETTINGS, *state.family.own_settings) if key in loaded and key not in config]
    shown = {key: value for key in keys if (value := value_when_unset(state, key)) is not None}
    assert shown == {key: loaded[key] for key in shown} and shown.keys() >= GENERAL_SETTINGS.keys()
