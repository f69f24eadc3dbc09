"""One snapshot in the user's llama.cpp. A folder is converted first, so it is loaded only when someone asks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...core import limits
from ...core.cancel import Cancel
from ...core.errors import LoaderError, LoaderUnavailableError, RefusedError, UnreadableError
from ...core.formats import names
from ...core.schema.vocabulary import piece_bytes
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Serving
from ...encoding.loader import Loader
from ...encoding.loaders import Loaders
from ...encoding.pool import Pool
from ...encoding.results import Encoding, Query
from ...encoding.runtimes import LLAMA_CPP
from ...encoding.staging import StagedFiles, staging_failure
from ...encoding.worker.protocol import Report
from ..gguf.file import GgufFile
from ..gguf.header import Tensors, header_at
from ..gguf.keys import ADDED_TYPES, NAME, TokenType
from .llama_cpp import CONVERTER, IsStopped, LlamaCpp
from .targets import targets_named

# A vocabulary with no bytes to fall back on loads, and then fails on such text.
_FIRST_TEXT = "a\n\t\u00e9\u0416\u4f60\U0001f642"
_KEPT_CHARACTERS = 500_000


class LlamaCppLoader(Loader):
    """It has no child of its own: each text is one run of llama-tokenize. It answers `encode` and `ids` only."""

    def __init__(self, folder: str, python: str | None, snapshot: Snapshot, staged: StagedFiles, pool: Pool) -> None:
        super().__init__(replace(LLAMA_CPP, python=python), snapshot, staged, pool)
        # A GGUF needs no conversion.
        self._folder, self._own_file = folder, snapshot.file(NAME, GgufFile)
        self._converted: tuple[LlamaCpp, GgufFile] | None = None
        self._tokenized: dict[tuple[str, bool], list[int]] = {}

    @property
    def lacks(self) -> str | None:
        """What the converter needs of a folder, if that is why it was not run."""
        snapshot = self.snapshot
        if self._own_file:
            return None
        if not (snapshot.model_config and snapshot.vocabulary):
            return f"the model's {names.MODEL_CONFIG}" if snapshot.vocabulary else "a vocabulary"
        # It makes a row for each id, so a mistyped number would use up the machine's memory.
        if (rows := max(snapshot.size, snapshot.model_config.written_rows or 0)) > limits.GGUF_TOKENS:
            return f"vocab_size and the ids to be at most {limits.GGUF_TOKENS:,} here, but they reach {rows:,}"
        return None

    @property
    def obstacle(self) -> str | None:
        if self.outage or self.error:
            return self.outage or f"In your llama.cpp, {self.error}"
        return self.lacks and f"llama.cpp's converter needs {self.lacks}."

    @property
    def _gguf(self) -> Path:
        return self._staged.path.with_name("vocabulary.gguf")

    def _stopper(self, cancel: Cancel | None) -> IsStopped:
        return lambda: self._is_released or bool(cancel and cancel.is_set())

    def load(self, cancel: Cancel | None = None) -> None:
        """Only the first call does anything."""
        with self._lock:
            try:
                if not (self.report or self.error or self.outage):
                    self._convert_and_try(self._stopper(cancel or self.cancel))
            except (LoaderError, UnreadableError) as error:
                self.error = str(error).replace(str(self._staged.path), "the folder")
            except LoaderUnavailableError as error:
                self.outage = str(error)
            except OSError as error:
                self.outage = staging_failure(error)

    def _convert_and_try(self, is_stopped: IsStopped) -> None:
        program = LlamaCpp.at(self._folder, self.runtime.python)
        if self.lacks:
            return
        if gguf := self._own_file:  # llama.cpp would look for the data of any tensor that is listed.
            self._gguf.write_bytes(replace(gguf.header, tensors=Tensors()).to_bytes())
        else:
            program.convert(self._staged.without_remote_code(), self._gguf, is_stopped)
            gguf = GgufFile.checked(f"The file that {CONVERTER} wrote", header_at(self._gguf))
        program.ids(self._gguf, _FIRST_TEXT, False, is_stopped)
        self._converted, self.report = (program, gguf), Report([], None, {}, has_backend=False)

    def _loaded(self, cancel: Cancel | None = None) -> tuple[LlamaCpp, GgufFile]:
        self.load(cancel)
        if self._converted is None:
            error = LoaderUnavailableError if self.outage else LoaderError
            raise error(self.obstacle)
        return self._converted

    @property
    def converted(self) -> GgufFile:
        return self._loaded()[1]

    def can_preview(self, snapshot: Snapshot) -> bool:
        return snapshot is self.snapshot and self.report is not None

    def _ids(self, text: str, special: bool, cancel: Cancel | None) -> list[int]:
        program, gguf = self._loaded(cancel)
        # The rules ask twice, once to tell old problems from new.
        if (ids := self._tokenized.get((text, special))) is None:
            ids = program.ids(self._gguf, text, special, self._stopper(cancel or self.cancel))
            if max(ids, default=0) >= len(gguf.entries):
                raise LoaderError(f"{self.label} gave id {max(ids)}, which the vocabulary does not have.")
            # llama-tokenize frames a text only if it gets a bos. A server does not make that exception.
            if special and gguf.framing == {"add_bos_token": False, "add_eos_token": True}:
                ids += [gguf.role_ids["eos_token"]] if "eos_token" in gguf.role_ids else []
            is_full = sum(len(each) for each, _ in self._tokenized) > _KEPT_CHARACTERS
            self._tokenized = ({} if is_full else self._tokenized) | {(text, special): ids}
        return ids

    def ids(self, texts: Sequence[str], special: bool = False) -> list[list[int]]:
        return list(map(partial(self._ids, special=special, cancel=None), texts))

    def refusal_of(self, query: Query) -> str | None:
        if query.pair is not None:
            return "llama-tokenize takes one text, not a pair."
        return "llama.cpp neither pads nor truncates a text." if query.pad_truncate else None

    def encode(self, query: Query, snapshot: Snapshot | None = None, cancel: Cancel | None = None) -> Encoding:
        """The ids are llama.cpp's. The offsets and the decoded text are worked out from the pieces."""
        query.check()
        if refusal := self.refusal_of(query):
            raise RefusedError(refusal)
        ids, gguf = self._ids(query.text, query.special_tokens, cancel), self.converted
        pieces = [_piece_in(gguf, token_id) for token_id in ids]
        offsets = _places(query.text, pieces)
        is_control = [gguf.types[token_id] == TokenType.CONTROL for token_id in ids]
        shown = list(zip(pieces, is_control, strict=True))[: query.decode_at_most]
        return Encoding(
            self.label,
            list(ids),
            [gguf.entries[token_id] for token_id in ids],
            offsets,
            b"".join(piece for piece, _ in shown).decode(errors="replace"),
            b"".join(piece for piece, control in shown if not control).decode(errors="replace"),
            [
                None if control and start == end else 0
                for control, (start, end) in zip(is_control, offsets, strict=True)
            ],
        )


class _OwnLlamaCpp(NamedTuple):
    folder: str

    def loader(self, snapshot: Snapshot, staged: StagedFiles, pool: Pool, python: str | None) -> Loader:
        return LlamaCppLoader(self.folder, python, snapshot, staged, pool)


def serving_by(targets: Iterable[object], llama_cpp: str | None) -> Serving:
    """From what a user gives: targets in any spelling, and the folder of their llama.cpp. Refuses an unknown target."""
    return Serving(targets_named(targets), _OwnLlamaCpp(llama_cpp) if llama_cpp else None)


def own_llama_cpp(loaders: Loaders) -> LlamaCppLoader | None:
    return loaders.server if isinstance(loaders.server, LlamaCppLoader) else None


def _piece_in(gguf: GgufFile, token_id: int) -> bytes:
    name = gguf.entries[token_id]
    is_raw = gguf.types[token_id] in ADDED_TYPES and gguf.model != "bert"
    return name.encode() if is_raw else piece_bytes(name, gguf.model == "gpt2")


def _places(text: str, pieces: Sequence[bytes]) -> list[tuple[int, int]]:
    """In code points. A piece that the text does not have next, such as bos, covers nothing."""
    data = text.encode()
    characters = [index for index, character in enumerate(text) for _ in character.encode()] + [len(text)]
    found, place = [], 0
    for piece in pieces:
        start, bare = place, piece.strip()
        if data.startswith(piece, place):
            place += len(piece)
        else:  # A space was put before it or dropped, or it was lower-cased.
            ahead = data[place : place + len(bare) + 80]
            gap = len(ahead) - len(ahead.lstrip())
            if bare and (at := ahead.lower().find(bare.lower(), gap, gap + len(bare) + 12 * bare.isalnum())) >= 0:
                start, place = place + at, place + at + len(bare)
        found.append((characters[start], characters[place - 1] + 1 if place > start else characters[start]))
    return found
