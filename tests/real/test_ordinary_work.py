"""On a whole tokenizer, ordinary work is never stopped and needs no allowance."""

from contextlib import nullcontext

import pytest

import tokenizer_editor
from tests.real.folders import CORPUS, CORPUS_NAMES, copy
from tokenizer_editor.core.formats.names import VOCABULARY_FILES

pytestmark = pytest.mark.corpus

# The first has pointers for files, and no loader takes the second.
_BROKEN = ("nllb-lfs-pointer", "llama2-indent4")
WHOLE = [n for n in CORPUS_NAMES if n not in _BROKEN and any((CORPUS / n / file).exists() for file in VOCABULARY_FILES)]
WORDS = ["stent", "Müller", "São Paulo", "the", "COVID-19", "bisoprolol", "東京都"]


def rename(editor):
    editor.add("<mine>", special=True)
    editor.save()
    editor.rename("<mine>", "<yours>")
    if eos := editor.roles.get("eos") or editor.roles.get("sep"):
        editor.rename(eos, "<|done|>")


WORK = {
    "rename": rename,
    "range": lambda editor: editor.add_range("<place{n}>", 0, 20),
    "pad": lambda editor: editor.set_role("pad", "<|my_pad|>"),
    "starter": lambda editor: editor.use_starter("chatml"),
    "words": lambda editor: editor.add(*WORDS),
}
# These families' own code cannot take the edit.
REFUSED = {
    ("pegasus", "rename"): "another pad, eos or unk token",
    ("pegasus", "pad"): "another pad, eos or unk token",
    ("whisper", "starter"): "takes one stop id",
    ("whisper", "words"): "token-after-timestamps",
}


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize("name", WHOLE)
@pytest.mark.sampled(21)
def test_ordinary_work_is_saved(name, work, tmp_path):
    cause = REFUSED.get((name.partition("-")[0], work))
    with (
        tokenizer_editor.open(copy(name, tmp_path / name)) as editor,
        pytest.raises(tokenizer_editor.RefusedError, match=cause) if cause else nullcontext(),
    ):
        WORK[work](editor)
        assert any(editor.diff().values())
        editor.save()
