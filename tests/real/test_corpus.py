import pytest

from tests.encoding.test_loaders import TEXTS
from tests.real.folders import CORPUS, CORPUS_NAMES, copy
from tests.support import CONFIG, SHARED, SPECIALS, TOKENIZER, contents, editing, read, snapshot
from tokenizer_editor.app.all_rules import GROUPS, RULES
from tokenizer_editor.encoding.loaders import Loaders
from tokenizer_editor.encoding.results import Query

pytestmark = pytest.mark.corpus
READABLE = [name for name in CORPUS_NAMES if name != "nllb-lfs-pointer"]


@pytest.mark.parametrize("name", READABLE)
def test_the_export_is_byte_identical_and_the_preview_equals_the_loader(name, cli, pool, judges, tmp_path):
    cli("export", CORPUS / name, "--out", tmp_path / "out")
    assert contents(tmp_path / "out") == contents(CORPUS / name)
    state = snapshot(CORPUS / name)
    with Loaders(state, pool) as loaders:
        if state.vocabulary is None:
            for token in state.table.tokens[-1:]:
                assert loaders.default.encode(Query(f"{token.content}\u00ff")).ids == [token.id, None]
            return
        expected = judges.ask("raw" if "auto_map" in state.settings else "v5", CORPUS / name, TEXTS)
        if name == "llama2-indent4":
            assert "error" in expected and loaders.default.error
        else:
            assert [loaders.default.encode(Query(text)).ids for text in TEXTS] == expected["ids"]


@pytest.mark.parametrize("name", READABLE)
def test_the_published_templates_are_quiet(name, pool):
    if (state := snapshot(CORPUS / name)).templates:
        rules = [*GROUPS["Chat templates"], RULES["template-marker-not-token"]]
        with Loaders(state, pool) as loaders:
            assert [problem.message for rule in rules for problem in rule.problems(state, loaders)] == []


def test_lfs_pointers_are_named(cli):
    assert "tokenizer.json: this is a Git LFS pointer" in cli("tokens", CORPUS / "nllb-lfs-pointer", status=2).err


@pytest.mark.parametrize("name", ["codereviewer", "pegasus-x", "t5-nsmc"])
def test_a_whole_page_copy_gives_the_same_tokens(name, cli):
    result = cli("tokens", SHARED / "page-copies" / f"{name}.txt", "--json")
    assert result.json == cli("tokens", CORPUS / name, "--json").json and "web page" in result.err


@pytest.mark.parametrize("name", ["clap-asm", "codegen2"])
def test_a_cut_off_page_copy_is_refused(name, cli):
    assert (
        "copied from a web page and is cut off" in cli("tokens", SHARED / "page-copies" / f"{name}.txt", status=2).err
    )


def test_gemma_3_folds_to_about_eighty_rows():
    assert 60 <= len(snapshot(CORPUS / "gemma3").table.runs) <= 100


def test_pegasus_x_shows_the_swap_and_its_fix_mends_it(cli, judges, tmp_path):
    assert (
        "“<mask_1>” is written 2 but loads as 3 in transformers 5" in cli("check", CORPUS / "pegasus-x", status=1).out
    )
    cli("fix", CORPUS / "pegasus-x", "--rule", "loads-with-other-id", "--out", tmp_path / "out")
    judges.assert_agree(tmp_path / "out")


def test_t5_sd3_takes_fifty_more_sentinels_with_no_old_id_moving(cli, judges, tmp_path):
    cli(
        "range",
        CORPUS / "t5-sd3",
        "<extra_id_{n}>",
        100,
        149,
        "--special",
        "--listed",
        "--out",
        tmp_path / "out",
    )
    assert judges.ids(tmp_path / "out", "<extra_id_0><extra_id_99><extra_id_149>") == [32099, 32000, 32149, 1]
    judges.assert_agree(tmp_path / "out")


def stripped(name, target, unwanted, **config_values):
    """A corpus folder without some of its added tokens."""
    folder = copy(name, target)
    for file in (TOKENIZER, CONFIG, SPECIALS):
        if (folder / file).exists():
            with editing(folder, file) as value:
                for key in value.keys() & {"added_tokens", "additional_special_tokens"}:
                    value[key] = [
                        item for item in value[key] if not unwanted(item if isinstance(item, str) else item["content"])
                    ]
                if file == CONFIG:
                    value["added_tokens_decoder"] = {
                        i: e for i, e in value["added_tokens_decoder"].items() if not unwanted(e["content"])
                    }
                    value.update(config_values)
    return folder


def assert_equal_to_published(folder, name):
    for file in (path.name for path in (CORPUS / name).glob("*.json")):
        assert read(folder, file) == read(CORPUS / name, file), file


def test_codereviewer_is_rebuilt(cli, judges, tmp_path):
    published = snapshot(CORPUS / "codereviewer").table.tokens[5:]
    names = [token.content for token in published]
    folder = stripped("codereviewer", tmp_path / "f", names.__contains__)
    cli("add", folder, *names[:5], "--in-place")
    cli("range", folder, "<e{n}>", 99, 0, "--in-place")
    cli("add", folder, "<msg>", "--in-place")
    cli("add", folder, *names[-10:], "--listed", "--in-place")
    assert len(published) == 116
    assert_equal_to_published(folder, "codereviewer")
    judges.assert_agree(folder)


def test_t5s_config_is_rebuilt_from_one_without_sentinels(cli, tmp_path):
    folder = stripped("t5-nsmc", tmp_path / "f", lambda name: "extra_id" in name, extra_ids=0)
    cli(
        "range",
        folder,
        "<extra_id_{n}>",
        99,
        0,
        "--special",
        "--lstrip",
        "--rstrip",
        "--first-id",
        31900,
        "--in-place",
    )
    assert_equal_to_published(folder, "t5-nsmc")


@pytest.mark.parametrize("name", ["pegasus-small-vocab", "pegasus-x"])
def test_pegasus_is_rebuilt_and_takes_a_rename(name, cli, judges, tmp_path):
    folder = stripped(name, tmp_path / "f", lambda token: token.startswith("<unk_"))
    cli("range", folder, "<unk_{n}>", 2, 102, "--special", "--in-place")
    assert_equal_to_published(folder, name)
    cli("rename", folder, "<unk_5>", "<tool>", "--in-place")
    assert all(7 in report["ids"][0] for report in judges.load(folder, ["<tool>"]).values())
    judges.assert_agree(folder)


def test_clap_asm_is_rebuilt_and_takes_a_rename(cli, judges, tmp_path):
    folder = stripped("clap-asm", tmp_path / "f", lambda name: name.startswith("INSTR"))
    cli("range", folder, "INSTR{n}", 1, 1024, "--listed", "--in-place")
    assert_equal_to_published(folder, "clap-asm")
    cli("rename", folder, "INSTR1", "START", "--in-place")
    assert judges.ids(folder, "STARTINSTR10", skip=["v4", "v5"]) == [0, 6, 15, 2]
    assert (folder / "vocab.txt").read_bytes().split(b"\n")[6:8] == [b"START", b"INSTR2"]


def test_llama_edits_load_alike_in_both_majors(cli, judges, tmp_path):
    folder = copy("llama2", tmp_path / "f")
    cli("set", folder, "add_prefix_space", "false", "--in-place")
    cli("role", folder, "bos", "--unset", "--in-place")
    assert judges.ids(folder, "Hi") == [18567]


def test_a_lone_tokenizer_json_takes_a_bos_token(cli, judges, tmp_path):
    cli("role", CORPUS / "codestral", "bos", "[INST]", "--out", tmp_path / "out")
    assert judges.ids(tmp_path / "out", "")[0] == 3
