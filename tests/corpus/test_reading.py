import bz2
import csv
import gzip
import io
import json
import lzma
import sys

import pyarrow
import pyarrow.parquet
import pytest

from tests.corpus.material import documents, write_lines
from tokenizer_editor.core import limits
from tokenizer_editor.core.cancel import Cancel
from tokenizer_editor.core.errors import CancelledError, NeedsOptionError, UnreadableError
from tokenizer_editor.core.formats.token_lists import read_list
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.corpus import reading
from tokenizer_editor.features.corpus.documents import Documents
from tokenizer_editor.features.corpus.reading import Corpus, Reading
from tokenizer_editor.features.corpus.shards import zstd

TEXTS = ["Größe, und Maß", ' She said "no"; twice ', "森\u2028と🙂", "12"]


def table(rows, separator=","):
    csv.writer(out := io.StringIO(), delimiter=separator).writerows(rows)
    return out.getvalue()


def records(shape):
    return "".join(json.dumps(shape(text)) + "\n" for text in TEXTS)


NUMBERED = [[number, text] for number, text in enumerate(TEXTS)]
FORMS = [
    ("a.txt", "\n".join(TEXTS), None),
    ("a.txt", "\ufeff\r\n" + "\r\n \r\n".join(TEXTS) + "\r\n", None),
    ("a.txt", "\n".join(TEXTS).encode("utf-16"), None),
    ("a.jsonl", records(lambda text: {"id": "x", "text": text}) + '\n{"text": null}\n', None),
    ("a.JSONL", records(lambda text: {"Body": text, "title": "x"}), "body"),
    ("a.json", records(lambda text: {"n": 1, "only": text}), None),
    ("a", records(lambda text: {"translation": {"de": text, "en": "x"}}), "translation.de"),
    ("a.jsonl", records(lambda text: {"messages": [{"role": "user", "content": text}]}), None),
    ("a.jsonl", records(lambda text: text), None),
    ("a.json", json.dumps([{"text": text} for text in TEXTS], indent=2), None),
    ("a.csv", table([["id", "Text"], *NUMBERED]), None),
    ("a.csv", table([["My notes"], [], ["id", "body"], [], *NUMBERED, ["id", "body"], [9, ""]], ";"), "BODY"),
    ("a.csv", table([["text"], *([text] for text in TEXTS)]), None),
    ("a.csv", "text\n" + "\n".join(TEXTS), None),
    ("a.jsonl", json.dumps([{"text": text} for text in TEXTS], indent=2), None),
    ("a.csv", table([text] for text in TEXTS), None),
    ("a.csv", table(NUMBERED), "2"),
    ("a.tsv", table([["", "text"], *NUMBERED], "\t"), None),
    (
        "a.jsonl",
        records(lambda text: {"id": "x", "conversations": [{"from": "human", "value": text}]}),
        "conversations",
    ),
    ("a.jsonl", records(lambda text: {"contents": [{"role": "user", "parts": [{"text": text}]}]}), None),
    ("a.jsonl", records(lambda text: [{"role": "user", "content": [{"type": "text", "text": text}]}]), None),
    ("a.jsonl", json.dumps([{"text": text} for text in TEXTS]), None),
    ("a.jsonl", json.dumps(TEXTS), None),
    ("a.jsonl", "".join(json.dumps([{"text": text} for text in half]) + "\n" for half in (TEXTS[:2], TEXTS[2:])), None),
    ("a.json", json.dumps({"version": "1", "data": [{"text": text} for text in TEXTS]}), None),
    ("a.json", json.dumps({"data": [{"q": text, "a": "x"} for text in TEXTS]}, indent=1), "q"),
    ("a.json", json.dumps({"train": [{"q": text} for text in TEXTS], "test": ["x"]}, indent=1), "train.q"),
    ("a.jsonl", json.dumps({"text": TEXTS}), None),
    ("a.jsonl", "".join(json.dumps({"q": q, "a": a}) + "\n" for q, a in (TEXTS[:2], TEXTS[2:])), "q+A"),
    ("a.csv", table([["q", "n", "a"], [TEXTS[0], 1, TEXTS[1]], [TEXTS[2], 2, TEXTS[3]]]), "q+a"),
    ("a.csv", table([["Content", ""], ["label", "text"], *NUMBERED]), None),
    ("a.json", json.dumps({"data": {"train": TEXTS}}), None),
    ("a.jsonl", "".join(json.dumps({"data": [{"text": text}]}) + "\n" for text in TEXTS), None),
    ("a.json", json.dumps([{"role": "nurse", "text": text} for text in TEXTS]), None),
    ("a.jsonl", records(lambda text: {"messages": [{"role": "user", "text": text}]}), None),
    (
        "a.jsonl",
        records(lambda t: {"text": None, "messages": [{"role": "user", "content": t}]} if t == "12" else {"text": t}),
        None,
    ),
    ("a.csv", table([["text", "type", "lang"], *([text, "text", "id"] for text in TEXTS)]), None),
    ("a.csv", table([["Exported", "2024"], ["label", "text"], *NUMBERED]), None),
]
PACKERS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zst": zstd.compress}


def texts_of(path, field=None):
    (corpus := Corpus([str(path)], field.split("+") if field else ())).check()
    return [each.text for file in corpus.files() for each in Documents(file)]


@pytest.mark.parametrize(("name", "content", "field"), FORMS, ids=range(len(FORMS)))
def test_every_form_gives_the_same_documents(name, content, field, tmp_path):
    for ending, pack in PACKERS.items():
        (path := tmp_path / (name + ending)).write_bytes(
            pack(content if isinstance(content, bytes) else content.encode())
        )
        assert texts_of(path, field) == TEXTS


def test_a_folder_or_a_pattern_stands_for_its_shards_in_the_order_of_their_numbers(tmp_path):
    for number, text in zip((1, 2, 10, 11), TEXTS, strict=True):
        (folder := tmp_path / "data" / ("a" if number < 11 else "b")).mkdir(parents=True, exist_ok=True)
        (folder / f"part-{number}.jsonl.xz").write_bytes(lzma.compress(json.dumps({"text": text}).encode()))
    for name in ("README.md", ".gitattributes", "dataset_info.json", "_SUCCESS", "loader.py", "cache-1f.arrow"):
        (tmp_path / "data" / name).write_text("{}")
    assert texts_of(tmp_path / "data") == texts_of(tmp_path / "**" / "part-*") == TEXTS
    for name in ("notice.txt", "_b.txt", "possums.txt"):
        write_lines(tmp_path / name, [name])
    assert len(texts_of(tmp_path / "*.txt")) == 3
    with pytest.raises(UnreadableError, match="no file matches"):
        texts_of(tmp_path / "*.csv")
    (tmp_path / "data" / "more.zip").write_bytes(b"PK\x03\x04\x14\0\0\0")
    with pytest.raises(UnreadableError, match=r"more\.zip: this is not text"):
        texts_of(tmp_path / "data")


@pytest.mark.parametrize("ending", list(PACKERS)[1:])
def test_a_compressed_file_that_is_cut_off_is_refused(ending, tmp_path):
    (path := tmp_path / f"a.txt{ending}").write_bytes(PACKERS[ending]("\n".join(documents(0)).encode())[:-20])
    with pytest.raises(UnreadableError, match="cut off or damaged"):
        texts_of(path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "review,type\ngood film,text\nbad film,video\n", "first full row is “review”, “type”"),
        ("a.csv", "Content,\nreview,label\ngood film,a\nbad film,b\n", "first full row is “review”, “label”"),
        ("a.csv", "one\ntwo\ntext\n" + "this line has many more words\n" * 2, "may be the header"),
        ("a.tsv", "hello there\ntext\nand more\n", "may be the header"),
        (
            "a.tsv",
            'id\ttext\n1\t"He said\n2\tb\n3\tit is 5"\n4\td\n',
            "line 2: a quote opens here and closes on line 4",
        ),
        ("a.tsv", 'text\n"He said\nb\nit is 5"\nd\n', "line 2: a quote opens here"),
        ("a.csv", 'id,text\n1,"He said\n2,b\n3,it is 5"\n4,d\n', "line 2: a quote opens here"),
        ("a.json", json.dumps({"train": ["a"], "test": ["b"]}), "which list holds the records"),
        ("a.jsonl", '{"notes": [{"q": "a"}]}\n' * 2, "is not text"),
        ("a.csv", ",Content\nreview,label\ngood film,a\n", "may head a column"),
        ("a.csv", "Content,2024\nreview,label\ngood film,a\n", "may head a column"),
        ("a.csv", "good,text\nbad,video\nfine,text\n", "may head a column"),
        ("a.csv", "review,type,tier\ngood,text,special\nbad,video,basic\n", "may head a column"),
        ("a.csv", "one\ntwo\n\ntext\nfour\n", "may be the header"),
        ("a.tsv", 'id\ttext\tnote\n1\t"He said\n2\tb\tx\n3\t5"\n', "line 2: a quote opens here"),
        ("a.csv", 'label,text\npos,"He said\nneg,b\npos,it is 5"\n', "line 2: a quote opens here"),
    ],
    ids=range(16),
)
def test_what_would_be_miscounted_gets_a_message(name, text, message, tmp_path):
    (path := tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(UnreadableError, match=message):
        texts_of(path)


@pytest.mark.parametrize(
    ("name", "text", "column"),
    [
        ("a.csv", "Glossary;;\n\nn; CONTENT ;note\n1,5;a;x\n;;\nn; CONTENT ;note\n2;b, c;\n", None),
        ("a.csv", 'By,Bob\ncontent,note\na,x\n"b, c"\n', "content"),
        ("a.csv", 'A long\nplain\ntitle\n\nContent\na\n"b, c"\n', "content"),
        ("a.csv", 'A title\n\nContent\na\n"b, c"\n', None),
        ("a.csv", '"A" title\nnote|content\nx|a\n|b, c\n', None),
        ("a.csv", "content;\na;\nb, c;\n", None),
        ("a.tsv", "n;content\n1;a\n2;b, c\n", None),
        ("a.tsv", "a\nb, c\n", None),
        ("a.csv", 'Drug name,\nn,Drug name\n1,a\n2,"b, c"\n', "drug_name"),
        ("a.csv", "1;a\n2;b, c\n", "2"),
    ],
)
def test_a_corpus_and_a_token_list_find_the_same_column(name, text, column, tmp_path):
    (path := tmp_path / name).write_text(text)
    assert texts_of(path, column) == [token.content for token in read_list(name, text, column)] == ["a", "b, c"]


def test_a_space_after_each_separator_is_not_part_of_the_text(tmp_path):
    (path := tmp_path / "a.csv").write_text('id, text\n1, a\n2, "b, c"\nid, text\n')
    assert texts_of(path) == ["a", "b, c"]


def test_a_cell_may_be_long_and_have_several_lines(tmp_path):
    (path := tmp_path / "a.csv").write_text(table([["id", "text"], [1, "a\nb"], [2, "c " * 100_000]]), newline="")
    assert texts_of(path) == ["a\nb", "c " * 100_000]


def test_parquet_is_read_through_its_extra(tmp_path, monkeypatch):
    rows = [{"id": number, "title": "x", "pair": {"de": text}} for number, text in NUMBERED]
    times = pyarrow.array([1] * len(rows), pyarrow.timestamp("ns"))
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist(rows).append_column("at", times), path := tmp_path / "a.parquet", row_group_size=3
    )
    assert texts_of(path, "pair.de") == TEXTS
    with pytest.raises(UnreadableError, match=r"It has “title”, “pair\.de”"):
        texts_of(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(UnreadableError, match="cut off or damaged"):
        texts_of(path)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UnreadableError, match="needs pyarrow"):
        texts_of(path)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", b"fine\n\nGr\xf6\xdfe\n", "a.txt, line 3: this is not UTF-8"),
        ("a.jsonl", b'{"text": "a"}\n{"text": "b\n', "a.jsonl, line 2: this line is cut off"),
        ("a.jsonl", b'{"text": "a"}\n{"body": "b"}\n', "a.jsonl, line 2: this record has no “text”"),
        ("a.jsonl", b'{"text": "a"}\n{"text": 5}\n', "a.jsonl, line 2: 5 is not text"),
        ("a.jsonl", b'{"text": "a"}\n{"text": "\\ud800"}\n', "a.jsonl, line 2: this is not UTF-8"),
        ("a.jsonl", b'{"q": "a", "a": "b"}\n', "It has “q”, “a”. Name the field with --field NAME."),
        ("a.csv", b'id,text\n1,a\n2,"b\n3,c\n', "a.csv, line 3: this is not a valid table"),
        ("a.csv", b"id,text\n1,a\n2,b, c\n3,d\n", "a.csv, line 3: this row has more cells"),
        ("a.csv", b"q,a\nx,y\n", "Name the field with --field NAME."),
        ("a.txt.gz", gzip.compress(b"some text\n" * 9000)[:-20], "cut off or damaged"),
        ("a.zip", b"PK\x03\x04\x14\0\0\0", "this is not text"),
        ("a.jsonl", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("a.txt", b"", "a.txt: there is no text in it."),
        ("a.csv", b"id,text\n\n", "a.csv: there is no text in it."),
        ("a.txt", b"a\n" + b"b" * 2000, "a.txt, line 2: a document may have"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.sampled(3)
def test_a_bad_corpus_is_named_with_its_line(name, data, message, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_CHARACTERS", 1000)
    (tmp_path / name).write_bytes(data)
    assert message in cli("measure", "sample:codegen2-style", "--text", tmp_path / name, status=2).err


@pytest.mark.parametrize("most_bytes", [300, 2_000_000])
def test_the_held_back_part_is_apart_from_the_rest_in_any_order(most_bytes, pool, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_MOST_HELD_BYTES", most_bytes)
    lines, parts = documents(1, 400) * 2, []
    for order in (lines, lines[::-1]):
        paths = [str(write_lines(tmp_path / f"{n}.txt", half)) for n, half in enumerate((order[:100], order[100:]))]
        rest = list(read := Reading(Corpus(paths), Context(pool)))
        parts.append(held := sorted(text for _, text in read.trial))
        assert read.is_held_back and set(held).isdisjoint(rest) and sorted(held + rest) == sorted(lines)
        assert len("".join(held).encode()) <= most_bytes and len(held) < 0.15 * len(lines)
    assert parts[0] == parts[1]


def test_a_small_corpus_holds_nothing_back(pool, tmp_path):
    rest = list(read := Reading(Corpus([str(write_lines(tmp_path / "a.txt", TEXTS))]), Context(pool)))
    assert (rest, read.trial, read.is_held_back) == (TEXTS, list(enumerate(TEXTS, 1)), False)


def test_reading_reports_its_bytes_and_can_be_cancelled(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_SECONDS_BETWEEN_REPORTS", 0)
    path, cancel, seen = write_lines(tmp_path / "a.txt", documents(1, 8000)), Cancel(), []

    def progress(_, amount):
        seen.append(amount)
        if len(seen) == 3000:
            cancel.set()

    with pytest.raises(CancelledError):
        list(Reading(Corpus([str(path)]), Context(pool, None, progress, cancel)))
    assert 0 < seen[0].done < seen[-1].done < seen[-1].total == path.stat().st_size


@pytest.mark.parametrize("name", ["a.tsv", "a.csv"])
def test_a_line_of_prose_is_not_taken_for_the_header_of_a_lone_column(name, tmp_path):
    lines = ["The cat sat.", "It reads images, text, and audio.", "A dog ran.", "Yes, sir, it did."]
    (tmp_path / name).write_text("\n".join(["text", *lines]))
    assert texts_of(tmp_path / name) == lines


def test_a_separator_that_ends_every_line_is_part_of_the_text(tmp_path):
    (tmp_path / "a.csv").write_text("int x = 1;\nreturn x;\n")
    assert texts_of(tmp_path / "a.csv") == ["int x = 1;", "return x;"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "id\tsentence\n1\tIt reads images, text, and audio.\n2\tYes, sir, it did.\n"),
        ("a.csv", "sentence,category\nhow are you,text\nstocks fell,news\nrain today,text\n"),
        ("a.csv", "conversation,utterance\nc1,hello there\n"),
        ("a.jsonl", '{"conversation": "c1", "utterance": "hello there"}\n'),
    ],
)
def test_it_asks_for_the_field_where_only_the_data_or_an_id_looks_like_one(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(NeedsOptionError):
        Corpus([str(tmp_path / name)]).check()


def test_a_text_that_is_json_stays_text(tmp_path):
    text = json.dumps([{"role": "user", "content": "a"}])
    assert texts_of(write_lines(tmp_path / "a.jsonl", [json.dumps({"text": text})])) == [text]
