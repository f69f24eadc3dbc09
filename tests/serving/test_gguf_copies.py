"""What a GGUF says twice follows each edit: older keys, lists of ids and an embedded tokenizer.json."""

import re

import gguf
import pytest
from tokenizers import Tokenizer, models, processors

import tokenizer_editor
from tests.serving.gguf_files import CONTROL, IDS, ROWS, differing, stored, write_gguf
from tests.serving.runtimes import tokenizing
from tokenizer_editor.core.errors import RefusedError

EMBEDDED, SUPPRESSED = "tokenizer.huggingface.json", "tokenizer.ggml.suppress_tokens"
OLD, NEW = "tokenizer.ggml.prefix_token_id", "tokenizer.ggml.fim_pre_token_id"
START, TOOL = IDS["<|im_start|>"], IDS["<tool>"]


@pytest.fixture
def having(tmp_path, monkeypatch):
    """Makes a GGUF with more keys. The writer has no methods for these."""

    def add_keys(writer, keys):
        for key, value in keys.items():
            {int: writer.add_uint32, str: writer.add_string, list: writer.add_array}[type(value)](key, value)

    monkeypatch.setattr(gguf.GGUFWriter, "add_keys", add_keys, raising=False)
    return lambda keys, rows=ROWS: write_gguf(tmp_path / "old.gguf", rows, keys=keys)


@pytest.fixture
def carrying(having):
    """Its tokenizer.json ends before the padding rows."""
    tokenizer = Tokenizer(
        models.BPE({n: i for n, i in IDS.items() if "[PAD" not in n}, [("h", "e")], unk_token="<unk>")
    )
    tokenizer.add_special_tokens(list(ROWS)[:5])
    tokenizer.add_tokens(["<tool>"])
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    return having({EMBEDDED: tokenizer.to_str()})


def exported(editor, tmp_path):
    editor.export(target := tmp_path / f"new-{len(list(tmp_path.iterdir()))}.gguf")
    return target


def uses(editor, name):
    return [use.key for use in editor.uses(name)][1:]


@pytest.mark.parametrize("keys", [{OLD: TOOL}, {OLD: TOOL, NEW: TOOL}, {OLD: TOOL, NEW: 0}, {OLD: 9999, NEW: TOOL}])
def test_an_older_key_is_its_role(keys, having, tmp_path):
    with tokenizer_editor.open(having(keys)) as editor:
        assert editor.roles["fim_pre_token"] == "<tool>"
        assert set(uses(editor, "<tool>")) == {key for key in keys if keys[key] == TOOL}
        editor.set_role("fim_pre_token", "<|im_start|>")
        values = stored(exported(editor, tmp_path))
        assert {key: values[key] for key in (OLD, NEW) if key in values} == dict.fromkeys(keys, START)
        editor.set_role("fim_pre_token", None)
        assert not {OLD, NEW} & stored(exported(editor, tmp_path)).keys()


def test_a_marker_with_an_older_key_needs_no_other_when_it_is_renamed(having, tmp_path):
    with tokenizer_editor.open(old := having({OLD: len(ROWS)}, ROWS | {"<PRE>": CONTROL})) as editor:
        editor.rename("<PRE>", "<before>")
        assert differing(old, exported(editor, tmp_path)) == {"tokens"}


@pytest.mark.llama_cpp
def test_llama_cpp_takes_the_role_that_the_editor_shows(having, cli, tmp_path):
    old = having({OLD: TOOL, NEW: 0})
    cli("role", old, "fim_pre_token", "<|im_start|>", "--out", new := tmp_path / "new.gguf")
    found = [int(re.search(rb"FIM PRE token\s*= (\d+)", tokenizing(each, "a").stderr)[1]) for each in (old, new)]
    assert found == [TOOL, START]


def test_other_ids_are_uses_and_a_slot_that_is_taken_is_no_longer_suppressed(having, tmp_path):
    start = "llama.decoder_start_token_id"
    with tokenizer_editor.open(having({SUPPRESSED: [TOOL, IDS["[PAD294]"]], start: IDS["[PAD293]"]})) as editor:
        assert (uses(editor, "<tool>"), uses(editor, "[PAD293]")) == ([SUPPRESSED], [start])
        editor.add("<new>", into="[PAD{n}]")
        editor.rename("<tool>", "<call>")
        values = stored(exported(editor, tmp_path))
    assert values[SUPPRESSED] == [TOOL] and values["tokenizer.ggml.tokens"].index("<new>") == IDS["[PAD294]"]


def test_the_embedded_tokenizer_follows_names_and_flags(carrying, tmp_path):
    with tokenizer_editor.open(carrying) as editor:
        assert uses(editor, "<tool>") == [EMBEDDED]
        editor.rename("<s>", "<begin>")
        editor.rename("<unused0>", "<used>")
        editor.rename("[PAD295]", "<last>")
        editor.set_flags("<tool>", "<last>", special=True)
        editor.set_flags("<|im_start|>", special=False)
        tokenizer = Tokenizer.from_str(stored(exported(editor, tmp_path))[EMBEDDED])
    encoded = tokenizer.encode("<used><last><tool><|im_start|>")
    assert encoded.ids == [1, IDS["<unused0>"], IDS["[PAD295]"], TOOL, START] and encoded.tokens[0] == "<begin>"
    assert tokenizer.decode(encoded.ids) == "<used> <|im_start|>"


def test_the_embedded_tokenizer_follows_roles_and_framing(carrying, tmp_path):
    def ids(text):
        return Tokenizer.from_str(stored(exported(editor, tmp_path))[EMBEDDED]).encode(text).ids

    with tokenizer_editor.open(carrying) as editor:
        editor.set_template("{{ bos_token }}")
        assert differing(carrying, exported(editor, tmp_path)) == {"chat_template"}
        editor.set_role("bos", "<|im_start|>")
        editor.set_role("unk", "<tool>")
        editor.set("add_eos_token", True)
        assert ids("?") == [START, TOOL, 2]
        editor.set("add_bos_token", False)
        assert ids("a") == [IDS["a"], 2]


def test_an_embedded_tokenizer_that_cannot_be_read_stops_only_the_edits_that_concern_it(having):
    with tokenizer_editor.open(having({EMBEDDED: "{"})) as editor:
        editor.set_template("{{ bos_token }}")
        editor.stop("<tool>")
        assert uses(editor, "<unused0>") == []
        with pytest.raises(RefusedError, match="json cannot be read"):
            editor.rename("<tool>", "<call>")
