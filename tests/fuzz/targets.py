"""What the fuzzer checks. Each target takes any text, or any bytes, and may raise only the editor's own errors."""

import io
import json
import tempfile
import zipfile
from contextlib import suppress

from safetensors import deserialize

from tests.weight_files import raw
from tokenizer_editor.app.all_rules import RULES
from tokenizer_editor.checks.compare.differences import compare
from tokenizer_editor.core.errors import EditorError, UnreadableError
from tokenizer_editor.core.escapes import escape, unescape, visible
from tokenizer_editor.core.formats.json_reader import parse_json
from tokenizer_editor.core.formats.json_text import JsonText
from tokenizer_editor.core.formats.parse import parse_lone
from tokenizer_editor.core.formats.token_lists import read_list
from tokenizer_editor.core.schema.ranges import Range, pattern_matcher
from tokenizer_editor.core.schema.runs import find_runs
from tokenizer_editor.core.schema.token import make_token
from tokenizer_editor.features.gguf.file import GgufFile
from tokenizer_editor.features.gguf.header import read_header
from tokenizer_editor.features.gguf.snapshot import GgufSnapshot
from tokenizer_editor.features.weights.pickled import TensorStream, read_pickled
from tokenizer_editor.features.weights.safetensors_header import parse_header
from tokenizer_editor.operations.renaming import RenameTokens
from tokenizer_editor.operations.unsaved import Unsaved


def reader(text):
    with suppress(EditorError):
        parse_lone("f", text.encode(errors="surrogatepass"))
    with suppress(EditorError):
        read_list("f.csv", text)
    with suppress(EditorError):
        value = parse_json("f", text)
        assert json.dumps(value) == json.dumps(json.loads(text))
        if isinstance(value, dict):
            edited = {key: [item] if len(key) % 2 else item for key, item in list(value.items())[1:]} | {
                "new": {"a": [1]}
            }
            assert json.dumps(json.loads(JsonText(text.encode(), value).render(edited))) == json.dumps(edited)


def escapes(text):
    assert unescape(escape(text)) == text and visible(text).isprintable()
    with suppress(EditorError):
        assert unescape(escape(token := unescape(text))) == token


def pattern(text):
    """The pattern, first, last and step, one a line."""
    parts = [*text.split("\n"), "0", "3", "1"][:4]
    with suppress(EditorError):
        spec = Range.of(*parts, repeat=text.endswith("\n"))
        spec.label()
        pattern_matcher(spec.pattern)
        if spec.size < 40:
            tokens = [make_token(index, name, {}) for index, name in enumerate(spec.names())]
            for run in find_runs(tokens):
                assert run.label() and (run.spec is None or run.spec.names() == [token.content for token in run.tokens])


def header(data):
    """The library reads every file that we accept, and the same tensors. So it does once they are laid out anew."""
    try:
        found = parse_header("f", io.BytesIO(data))
    except UnreadableError:
        return
    for content in (data, found.with_shapes({}).render() + data[found.length :]):
        theirs = {name: (tensor["dtype"], tensor["shape"], tensor["data"]) for name, tensor in deserialize(content)}
        assert theirs == {
            name: (dtype, list(shape), data[found.length + start : found.length + end])
            for name, dtype, shape, start, end in found.tensors
        }


def header_text(text):
    """A header that gives its own length truly gets past the first checks."""
    for size in (0, 8):
        header(raw(text.encode(), bytes(range(size))))


def pickled(data):
    """Nothing but our own error comes of it, and every tensor that is accepted can be read whole."""
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        try:
            found, views = read_pickled("f", file)
        except UnreadableError:
            return
        stream = TensorStream(file, found, views)
        for tensor in found.tensors:
            stream.seek(found.length + tensor.start)
            size = min(tensor.end - tensor.start, 1 << 16)
            assert not size or len(stream.read(size)) == size


def pickle_in_archive(data):
    """A whole archive around it gets past the first checks."""
    with zipfile.ZipFile(made := io.BytesIO(), "w") as archive:
        archive.writestr("m/data.pkl", data)
        archive.writestr("m/data/0", bytes(96))
    pickled(made.getvalue())


def gguf(data):
    """What is accepted is written back byte for byte, and every rule and table can be worked out from it."""
    try:
        file = GgufFile.checked("f", read_header("f", io.BytesIO(data)))
    except UnreadableError:
        return
    assert file.data == data[: file.header.size]
    state = GgufSnapshot.of(file)
    RULES.file_problems(Unsaved.alone(state))
    assert file.readable and len(state.vocabulary.scores) <= state.size and not compare(state, state)
    with suppress(EditorError):
        renamed = RenameTokens(old=file.entries[-1], new="<new name>").apply(state).snapshot
        assert "<new name>" in GgufFile.parse(renamed.gguf.data).entries


TARGETS = {target.__name__: target for target in (reader, escapes, pattern, header_text)}
BINARY_TARGETS = {"header": header, "gguf": gguf, "pickled": pickled, "pickle_in_archive": pickle_in_archive}
