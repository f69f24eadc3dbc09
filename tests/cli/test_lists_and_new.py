import pytest

import tokenizer_editor
from tests.support import CONFIG, read, snapshot


def test_a_spreadsheet_needs_its_column_and_its_encoding_named(make, cli, tmp_path):
    (sheet := tmp_path / "terms.csv").write_bytes("Term,Category,Frequency\r\nMénière,disease,3\r\n".encode("cp1252"))
    words = ("add", folder := make("bert"), "--from", sheet, "--in-place")
    assert "--encoding NAME" in cli(*words, status=2).err
    assert "no text encoding “excel”" in cli(*words, "--encoding", "excel", status=2).err
    refusal = cli(*words, "--encoding", "cp1252", status=2).err
    assert "“Term”, “Category”, “Frequency”" in refusal and "--column NAME" in refusal
    cli(*words, "--encoding", "cp1252", "--column", "term")
    assert snapshot(folder).table.tokens[-1].content == "Ménière"


@pytest.mark.parametrize(
    ("name", "kind"), [("BertTokenizerFast", "vocab-txt"), ("gpt2", "codegen2-style"), ("T5", "t5-spm")]
)
def test_a_new_config_loads_with_a_vocabulary(name, kind, make, cli, judges, tmp_path):
    new = tmp_path / "new"
    assert cli("new", name, "--out", new, "--json").json["changed"] == [CONFIG]
    assert read(new, CONFIG)["unk_token"]
    cli("attach", new, make(kind), "--in-place")
    judges.assert_agree(new)


def test_a_new_config_gets_no_warning_for_its_own_roles(cli, tmp_path):
    cli("new", "Llama", "--out", tmp_path / "new")
    cli("add", tmp_path / "new", "<x>", "--first-id", "32000", "--in-place")
    assert "0 errors, 0 warnings" in cli("check", tmp_path / "new").err


def test_an_unknown_class_is_refused_with_a_hint(cli, tmp_path):
    assert "Did you mean LlamaTokenizer" in cli("new", "Lama", "--out", tmp_path / "new", status=2).err
    assert not (tmp_path / "new").exists()


def test_python_adds_a_column_to_a_new_config(tmp_path):
    (tmp_path / "terms.csv").write_bytes("n;Term\n1;Ménière\n".encode("cp1252"))
    with tokenizer_editor.new("Bert") as editor:
        editor.add_from(tmp_path / "terms.csv", column="Term", encoding="cp1252", first_id=7, single_word=True)
        assert [(token.id, token.content, token.single_word) for token in editor.tokens] == [(7, "Ménière", True)]
