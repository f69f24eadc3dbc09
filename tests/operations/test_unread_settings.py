"""A setting reaches the file that is read, or is refused."""

import pytest

from tests.support import CONFIG, contents, read, snapshot


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("do_lower_case", "true", "does not read it"),
        ("tie_word_embeddings", "false", "read from config.json"),
        ("temperature", "0.5", "read from generation_config.json"),
        ("eos_token_id", "5", "the roles and the stop tokens"),
        ("normalizer", "null", "a stage of the pipeline"),
        ("model_max_lenght", "5", "Did you mean model_max_length?"),
    ],
)
def test_a_setting_that_would_change_nothing_is_refused(key, value, cause, make, cli):
    before = contents(folder := make("chat"))
    assert cause in cli("set", folder, key, value, "--in-place", status=1).err and contents(folder) == before


def test_a_setting_of_berts_normalizer_reaches_every_loader(make, cli, judges):
    folder = make("bert")
    assert judges.ids(folder, "Hello") == [2, snapshot(folder).id_of("hello"), 3]
    cli("set", folder, "do_lower_case", "false", "--in-place", "--allow", "pipeline-makes-unknown")
    assert judges.ids(folder, "Hello") == [2, 1, 3]


def test_a_key_of_the_users_own_is_written(make, cli):
    cli("set", folder := make("chat"), "trained_by", '"me"', "--in-place")
    assert read(folder, CONFIG)["trained_by"] == "me"
