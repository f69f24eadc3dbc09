import re
import shlex

import pytest

from tests.corpus.chats import healthy, write_records
from tests.corpus.material import documents, write_lines
from tests.support import ROOT
from tests.tools import make_docs
from tokenizer_editor.features.recipes.files import read_recipe

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(language, start):
    return [
        pytest.param(code, id=f"{page.stem}-{number}", marks=[pytest.mark.hub] * ("hf://" in code))
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        )
        if code.startswith(start)
    ]


@pytest.mark.parametrize("code", examples("sh", "tokenizer-editor"))
def test_the_command_examples_run(code, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "german.txt", documents(0))
    write_records(tmp_path / "chats.jsonl", healthy(3))
    (tmp_path / "terms.csv").write_bytes("Term;Uses\r\nmetformin;412\r\n".encode("cp1252"))
    assert [cli(*shlex.split(line)[1:]).status for line in code.splitlines()] == [0] * code.count("\n")


@pytest.mark.parametrize("code", examples("python", "import"))
def test_the_python_examples_run(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert list(tmp_path.glob("*/tokenizer.json"))


@pytest.mark.parametrize("path", make_docs.FILES)
def test_a_generated_file_is_in_step_with_the_code(path):
    assert (ROOT / path).read_text(encoding="utf-8") == make_docs.FILES[path](), "Run python -m tests.tools.make_docs"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (name, anchor)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_token_breaks_a_table_or_is_taken_for_html(page):
    text = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        assert len({row.replace(r"\|", "").count("|") for row in table.splitlines()}) == 1, table
    assert re.findall(r"<[\w/].*", re.sub(r"`[^`]*`", "", text)) == []


def test_the_example_recipe_is_valid(tmp_path):
    page = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")
    (tmp_path / "example.json").write_text(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    assert len(read_recipe(tmp_path / "example.json").steps) == 5
