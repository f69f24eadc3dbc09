"""Working out one state of the preview, off the window's thread."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from ...core.cancel import Cancel
from ...core.errors import LoaderError, LoaderUnavailableError
from ...core.schema.alignment import AlignedPair, align, changed_spans
from ...core.snapshot.snapshot import Snapshot
from ...encoding.loader import Loader
from ...encoding.loaders import Loaders
from ...encoding.results import Encoding, Query
from ...encoding.runtimes import LLAMA_CPP
from ...encoding.worker.protocol import StageOutput
from ..widgets.spans import ADDED, DIFFERS, Spans, next_tint
from ..widgets.text import Utf16

# Beyond this, the text is not encoded a second time unasked, and decoded text is cut and not compared.
SHORT_TEXT = 20_000


@dataclass(frozen=True)
class Beside:
    """What the preview is compared with."""

    title: str
    loader: Loader
    snapshot: Snapshot


@dataclass(frozen=True)
class PreviewRequest:
    snapshot: Snapshot
    loaders: Loaders
    query: Query
    beside: Beside | None
    skip_special: bool
    wants_stages: bool


@dataclass(frozen=True)
class PreviewResult:
    request: PreviewRequest
    encoding: Encoding
    rows: Sequence[AlignedPair] | None
    other: Encoding | None
    spans: Sequence[Spans]
    decoded: str
    decoded_spans: Spans
    units: Sequence[Utf16]
    stages: Sequence[StageOutput]

    def text_of(self, token: int) -> str:
        """The text that a token covers. The pieces of one character all cover it."""
        sequence, (start, end) = self.encoding.sequences[token], self.encoding.offsets[token]
        return "" if sequence is None else (self.request.query.text, self.request.query.pair or "")[sequence][start:end]


def remark_on(result: PreviewResult) -> str:
    """A warning about a result. It may ask the other loaders, so the result is shown first."""
    request, encoding = result.request, result.encoding
    loaders, snapshot = request.loaders, request.snapshot
    query = replace(request.query, decode_at_most=0)
    if not loaders.default.report:
        return f"{loaders.default.label} cannot load this folder. See Problems."
    if request.beside is None and loaders.snapshot is snapshot and len(query.text) <= SHORT_TEXT:
        others = list(loaders.real)
        if loaders.server and loaders.server.report and not loaders.server.refusal_of(query):
            others.append(loaders.server)
        for other in others:
            try:
                if other is not loaders.working and other.encode(query).ids != encoding.ids:
                    return f"{other.label} gives other ids for this text. Choose it under “Beside” to see where."
            except (LoaderError, LoaderUnavailableError) as error:
                return f"{other.label} fails on this text: {error}"
    return ""


def _unexpected(query: Query, encoding: Encoding, decoded: str) -> list[tuple[int, int]]:
    """What decoding brought that the text did not have, apart from the special tokens put around it."""
    framing = {piece for piece, sequence in zip(encoding.tokens, encoding.sequences, strict=True) if sequence is None}
    found = re.finditer("|".join(f" ?{re.escape(piece)} ?" for piece in framing), decoded) if framing else ()
    expected = {position for match in found for position in range(*match.span())}
    return [span for span in changed_spans(query.text + (query.pair or ""), decoded) if span[0] not in expected]


def _spans(encoding: Encoding, added: Container[int], differing: Container[int | None]) -> list[Spans]:
    """For each text of a pair. An added token is known by its id, since a normalizer may have respelt its piece."""
    tokens: tuple[list[int], list[int]] = ([], [])
    looks: tuple[list[int], list[int]] = ([], [])
    tint = 0
    for index, (sequence, (start, end), token_id) in enumerate(
        zip(encoding.sequences, encoding.offsets, encoding.ids, strict=True)
    ):
        if sequence is not None and end > start and token_id is not None:
            tint = next_tint(token_id, tint)
            tokens[sequence].append(index)
            looks[sequence].append(DIFFERS if index in differing else ADDED if token_id in added else tint)
    return [Spans(encoding.offsets, *each) for each in zip(tokens, looks, strict=True)]


def _aligned(one: Encoding, other: Encoding) -> list[AlignedPair]:
    if LLAMA_CPP.label in (one.loader, other.loader):  # It spells the same pieces otherwise.
        return align(one.ids, other.ids)
    return align(*(list(zip(each.ids, each.tokens, strict=True)) for each in (one, other)))


def work_out(request: PreviewRequest, cancel: Cancel) -> PreviewResult:
    snapshot, loader = request.snapshot, request.loaders.working
    query = replace(request.query, decode_at_most=SHORT_TEXT)
    encoding = loader.encode(query, snapshot, cancel)
    other = request.beside.loader.encode(query, request.beside.snapshot, cancel) if request.beside else None
    rows = _aligned(encoding, other) if other else None
    differing = {index for index, _, differs in rows or () if differs}
    decoded = encoding.decoded_without_special if request.skip_special else encoding.decoded
    changes = _unexpected(query, encoding, decoded) if len(decoded) <= SHORT_TEXT else []
    decoded = decoded if len(decoded) <= SHORT_TEXT else decoded[:SHORT_TEXT] + "…"
    has_pipeline = request.wants_stages and loader.runtime.is_real and loader.has_backend
    return PreviewResult(
        request,
        encoding,
        rows,
        other,
        _spans(encoding, snapshot.table.by_id, differing),
        decoded,
        Spans(changes, range(len(changes)), [DIFFERS] * len(changes)),
        [Utf16(text) for text in (query.text, query.pair or "", decoded)],
        loader.stages(query.text, snapshot, cancel) if has_pipeline else (),
    )
