"""What a released version wrote still opens. The window's side of that is in workflows/test_released.py."""

import pytest

from tests.support import CONFIG, TOKENIZER, contents, snapshot
from tokenizer_editor.storage import backups
from tokenizer_editor.storage.source import Source


@pytest.mark.parametrize(
    ("name", "mask", "said"), [("half-saved", "[HIDDEN]", "completed"), ("half-rolled-back", "[MASK]", "rolled back")]
)
def test_a_half_done_save_is_brought_to_an_end(name, mask, said, released, cli, judges):
    assert said in cli("tokens", name).err
    assert snapshot(name).roles["mask_token"] == mask and sorted(contents(released / name)) == [TOKENIZER, CONFIG]
    judges.assert_agree(released / name)


def test_a_previous_version_is_found_under_the_same_name(released):
    assert backups.PREVIOUS.path_for(Source("saved", "saved")).exists()
