"""Finding the token tables among a model's tensors: by shape, confirmed by name or by the config."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ...core.formats import names
from ...core.formats.token_keys import is_module_of_other_vocabulary, sections
from ...core.formats.weight_names import is_adapter
from ...core.phrases import quote, quote_some
from ...core.snapshot.snapshot import Snapshot
from .adapter_tables import adapted_tensor, strange_adapter
from .parts import Obstacle, TokenTable, WeightFile
from .quantised import is_packed, packed_table
from .safetensors_header import Tensor
from .table_names import EXPERT, Kind, table_named

FLOATS = ("F64", "F32", "F16", "BF16")
# A static embedding model is nothing but its tables: model2vec's three, or sentence-transformers' dense or sparse one.
_STATIC: dict[str, Kind] = {
    "embeddings": "embedding",
    "weights": "bias",
    "mapping": "routing",
    "embedding.weight": "embedding",
    "weight": "bias",
}
# Their sizes are a model's widths and lengths, which may happen to be its vocabulary's too.
_WIDTHS = re.compile(r"intermediate_size|ffn_dim|d_ff|n_inner|hidden_dim|positions?(?:_embeddings)?$")
_SIZED_BY_WIDTHS = re.compile(
    r"\.\d+\.(?:.*\.)?(?:mlp|ffn|feed_forward|intermediate|output|fc[12]|DenseReluDense)\.|position|wpe"
)


class Found(NamedTuple):
    tables: Sequence[TokenTable] = ()
    rows: int | None = None
    obstacle: Obstacle | None = None


class _Candidate(NamedTuple):
    table: TokenTable
    is_certain: bool


def _candidate(file: str, tensor: Tensor, foreign: Sequence[object]) -> _Candidate | None:
    """`foreign` are the sizes of the vocabularies that parts such as an audio codec have of their own."""
    name, of_factor = adapted_tensor(tensor.name)
    if (known := table_named(name)) is None or 0 in tensor.shape:
        return None
    if (axis := known.axis if of_factor is None else of_factor) >= len(tensor.shape):
        return None
    table = TokenTable(file, tensor, axis, known.kind if of_factor is None else "adapter")
    if is_module_of_other_vocabulary(name):
        return None if table.rows in foreign else _Candidate(table, is_certain=False)
    return _Candidate(table, known.is_certain)


def _vocabulary_sizes(value: Any) -> Iterator[int]:
    for key, item in value.items() if isinstance(value, dict) else ():
        if type(item) is int and "vocab_size" in key:
            yield item
        yield from _vocabulary_sizes(item)


def find_tables(files: Sequence[WeightFile], snapshot: Snapshot) -> Found:
    """Where shapes and names disagree, it gives an obstacle and no tables."""
    config, model = snapshot.model_config.value if snapshot.model_config else {}, snapshot.architecture
    if obstacle := strange_adapter(files, snapshot) or (packed_table(files) if model.is_quantised else None):
        return Found((), None, obstacle)
    if static := _static_tables(files):
        return _unless_doubtful(files, snapshot, static, static[0].rows)
    foreign = [section.get("vocab_size") for _, section, is_other in sections(config) if is_other]
    named = [
        found
        for file in files
        for tensor in file.header.tensors
        if EXPERT not in tensor.name and (found := _candidate(file.name, tensor, foreign))
    ]

    def size_of(table: TokenTable) -> int:
        return table.rows - (model.rows_past_vocab_size if table.kind == "embedding" else 0)

    rows, of_others = model.output_rows, set(_vocabulary_sizes(config))
    certain = [each.table for each in named if each.is_certain and each.table.kind != "per layer"]
    unexplained = [table for table in certain if table.rows not in of_others]
    if unexplained and not any(size_of(each.table) == rows for each in named):
        rows = Counter(map(size_of, unexplained)).most_common(1)[0][0]
    rows = rows or snapshot.size
    # A head may be pruned to the first ids.
    pruned = snapshot.model_config.size("output_vocab_size") if snapshot.model_config else None
    tables = [
        table
        for table, _ in named
        if size_of(table) == rows
        or table.kind == "per layer"
        or (pruned and (table.kind, table.rows) == ("head", pruned[1]))
    ]
    if odd := next((table for table in unexplained if table not in tables), None):
        cause = f"{quote(odd.tensor.name)} is named like a token table, but has {odd.rows:,} rows and not {rows:,}."
        return _refused(odd.file, cause)
    return _unless_doubtful(files, snapshot, tables, rows)


def _static_tables(files: Sequence[WeightFile]) -> list[TokenTable]:
    """With a `mapping`, ids share the rows of `embeddings`, which then stays as it is."""
    if len(files) != 1 or len(tensors := files[0].header.tensors) > len(_STATIC):
        return []
    found = {each.name: each for each in tensors}
    if not found.keys() <= _STATIC.keys() or not all(each.shape and 0 not in each.shape for each in tensors):
        return []
    by_id = [each for name, each in found.items() if name != "embeddings" or "mapping" not in found]
    is_even = len({each.shape[0] for each in by_id}) == 1
    return [TokenTable(files[0].name, each, 0, _STATIC[each.name]) for each in by_id] if is_even else []


def _unless_doubtful(files: Sequence[WeightFile], snapshot: Snapshot, tables: list[TokenTable], rows: int) -> Found:
    known_rows, confirmed = rows if tables else None, {(table.file, table.tensor.name) for table in tables}
    for table in tables:
        if table.tensor.dtype not in FLOATS and (table.kind, table.tensor.dtype[0]) != ("routing", "I"):
            cause = f"{quote(table.tensor.name)} is quantised, as {table.tensor.dtype}, and cannot be averaged."
            return _refused(table.file, cause, known_rows)
    is_explained = _explains(snapshot, rows, tables)
    for file in files:
        if doubtful := [
            tensor.name
            for tensor in file.header.tensors
            if tensor.shape.count(rows) > ((file.name, tensor.name) in confirmed) and not is_explained(tensor)
        ]:
            cause = (
                f"it is ambiguous which tensors are token tables. {quote_some(doubtful)} "
                f"{'has' if len(doubtful) == 1 else 'have'} an axis of {rows:,}, the vocabulary's size, "
                "that no name confirms."
            )
            return _refused(file.name, cause, known_rows)
    if second := next((name for name in names.SIDE_VOCABULARIES if name in snapshot.files), None):
        return _refused(second, "the model has two vocabularies, so it is ambiguous which tables are this one's.")
    if not tables and not all(is_adapter(file.name) for file in files):
        return _refused(files[0].name, f"no tensor is a token table: none has an axis of {rows:,}.")
    return Found(tables, known_rows)


def _explains(snapshot: Snapshot, rows: int, tables: Sequence[TokenTable]) -> Callable[[Tensor], bool]:
    """Tells the tensors that have the vocabulary's size by chance: packed ones, and those of a width in the config."""
    config = snapshot.model_config
    values = (item for _, section in (config.text_sections if config else ()) for item in section.items())
    is_width = bool(tables) and any(value == rows and _WIDTHS.search(key) for key, value in values)
    is_quantised = snapshot.architecture.is_quantised

    def is_explained(tensor: Tensor) -> bool:
        return bool((is_quantised and is_packed(tensor)) or (is_width and _SIZED_BY_WIDTHS.search(tensor.name)))

    return is_explained


def _refused(file: str, cause: str, rows: int | None = None) -> Found:
    return Found((), rows, Obstacle("unsupported", file, cause))
