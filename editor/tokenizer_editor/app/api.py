"""The Python interface for notebooks and scripts. It imports no Qt."""

import json
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal, Self

from ..checks.compare.differences import compare
from ..checks.problem import Problem
from ..checks.runner import by_severity
from ..core.errors import (
    BaseNotFoundError,
    CancelledError,
    EditorError,
    HarmError,
    NeedsBaseError,
    NeedsModelError,
    PartRefusedError,
    RefusedError,
    UnreadableError,
    wants_base_named,
)
from ..core.formats.conversations import conversation_of
from ..core.formats.json_reader import parse_json
from ..core.schema.references import Use
from ..core.schema.roles import role_label
from ..core.schema.token import AddedToken
from ..core.snapshot.snapshot import Snapshot
from ..core.snapshot.template_choice import template_for
from ..core.values import ABSENT
from ..encoding.chat import Chat, encode_chat
from ..encoding.context import Context, LatestLoad
from ..encoding.cutting import pipeline_of
from ..encoding.pool import Pool
from ..encoding.results import Encoding, Query
from ..features.corpus.measuring import measure
from ..features.corpus.new_tokenizer import TrainNew
from ..features.corpus.reading import Corpus
from ..features.corpus.steps import CorpusOperation
from ..features.recipes.files import check_recordable
from ..features.recipes.recording import record_difference, record_history
from ..features.recipes.replay import ApplyRecipe
from ..features.serving.llama_loader import serving_by
from ..features.weights.row_plan import Init, RowOptions
from ..operations.base import Applied, Operation
from ..operations.settings import ChangeSetting, get_setting
from ..operations.uses import find_uses
from ..storage.new_config import new_config
from ..storage.reading import Opened
from . import batch
from .all_rules import RULES
from .batch import FolderResult
from .document import Document
from .edit_methods import EditMethods
from .forks import calls_hold_off_forks, holding_off_forks
from .opening import open_address
from .python_arguments import PathLike, Paths, as_address, as_addresses, as_list, as_path

__all__ = [
    "AddedToken",
    "Chat",
    "Editor",
    "EditorError",
    "Encoding",
    "FolderResult",
    "NotAppliedError",
    "Problem",
    "RefusedError",
    "UnreadableError",
    "Use",
    "apply",
    "new",
    "open",
]


class NotAppliedError(EditorError):
    """A recipe was not applied to every folder. `results` say why, and which were written."""

    def __init__(self, message: str, results: list[FolderResult]) -> None:
        super().__init__(message)
        self.results = results


def open(
    path: PathLike,
    *,
    python: str | None = None,
    targets: Iterable[str] = (),
    llama_cpp: PathLike | None = None,
    allow: Iterable[str] = (),
    part: str | None = None,
    base: PathLike | None = None,
) -> "Editor":
    """Open a folder, a file or hf://OWNER/NAME. `python` is an interpreter whose transformers checks it too.

    `targets` add the rules of those runtimes, and `llama_cpp` is the folder of one to run.
    `allow` names the rules whose problems no edit or save is refused for.
    `part` is the one tokenizer of a model that edits are to reach. `base` is an adapter's base model, and naming it
    lets `save(weights=True)` change it.
    """
    return Editor(path, python=python, targets=targets, llama_cpp=llama_cpp, allow=allow, part=part, base=base)


def new(
    tokenizer_class: str,
    text: Paths | None = None,
    entries: int | None = None,
    *,
    field: str | Iterable[str] | None = None,
    python: str | None = None,
) -> "Editor":
    """A config with that class's usual roles and settings, to edit and export.

    With a corpus as `text`, it is a whole tokenizer of that class's kind, trained to so many `entries` in all.
    """
    if not isinstance(tokenizer_class, str):
        raise RefusedError(f"A class's name must be one string, not {type(tokenizer_class).__name__}.")
    if (text is None) != (entries is None):
        raise RefusedError("To train a tokenizer, give both text and entries.")
    editor = Editor(new_config(tokenizer_class), python=python)
    if text is not None and entries is not None:
        with holding_off_forks():
            editor._apply(TrainNew(text=as_addresses(text), field=as_list(field), entries=entries))  # noqa: SLF001
    return editor


@holding_off_forks()
def apply(
    paths: Paths,
    recipe: PathLike,
    *,
    out: PathLike | None = None,
    in_place: bool = False,
    python: str | None = None,
    weights: bool = False,
    init: Init | None = None,
    like: Mapping[str, str] | None = None,
    pad_to: int | None = None,
    allow: Iterable[str] = (),
    part: str | None = None,
    base: PathLike | None = None,
) -> list[FolderResult]:
    """Apply a recipe to tokenizers, or to a run folder of them. With neither `out` nor `in_place`, only verify."""
    if out is not None and in_place:
        raise RefusedError("Give either out or in_place.")
    if not (addresses := as_addresses(paths)):
        raise RefusedError("Give at least one tokenizer to apply the recipe to.")
    operation, target = ApplyRecipe.read(as_path(recipe)), None if out is None else as_path(out)
    model, base = (
        _row_options(weights, init, like, pad_to, base is not None),
        None if base is None else as_address(base),
    )
    with Pool() as pool:
        context = Context(pool, python, allowed=RULES.named(as_list(allow)))
        outcome = batch.try_out(addresses, operation, context, target, in_place, model=model, part=part, base=base)
        outcome = batch.write(outcome, context) if target or in_place else outcome
    if any(isinstance(result.failure, CancelledError) for result in outcome.failures):
        raise KeyboardInterrupt(outcome.account())
    if outcome.failures:
        causes = "".join(f"\n{result.path}: {result.error}{_way_out(result.failure)}" for result in outcome.failures)
        raise NotAppliedError(outcome.account() + causes, outcome.results)
    return outcome.results


def _way_out(error: EditorError | None, call: str = "this call") -> str:
    if isinstance(error, HarmError) and error.allowable:
        return f"\nTo let it through, pass allow={list(error.allowable)} to {call}."
    if isinstance(error, PartRefusedError):
        return f" To edit one part alone, open it with part={error.parts[0]!r}."
    if isinstance(error, NeedsBaseError) and error.shared:
        return f" To change it all the same, open the adapter with base={error.shared!r}."
    if wants_base_named(error):
        return " Open the adapter with base=, and that model's folder or hf://OWNER/NAME."
    return " For that, pass weights=True." if isinstance(error, NeedsModelError) else ""


@contextmanager
def _naming_the_argument(call: str) -> Iterator[None]:
    try:
        yield
    except (RefusedError, BaseNotFoundError) as error:
        error.args = (f"{error}{_way_out(error, call)}",)
        raise


def _row_options(
    weights: bool, init: Init | None, like: Mapping[str, str] | None, pad_to: int | None, changes_base: bool = False
) -> RowOptions | None:
    if weights:
        return RowOptions.given(init=init, like=like, pad_to=pad_to, changes_base=changes_base)
    if (init, like, pad_to) != (None, None, None):
        raise RefusedError("init, like and pad_to need weights=True.")
    return None


def _corpus(paths: Paths, field: str | Iterable[str] | None) -> Corpus:
    return CorpusOperation(text=as_addresses(paths), field=as_list(field)).corpus


@calls_hold_off_forks
class Editor(EditMethods):
    """An open tokenizer. Each edit is one undo step, and raises RefusedError if it cannot be made.

    Threads may share it, and a forked process may go on with it.
    """

    def __init__(
        self,
        path: PathLike | Opened,
        *,
        python: str | None = None,
        targets: Iterable[str] = (),
        llama_cpp: PathLike | None = None,
        allow: Iterable[str] = (),
        part: str | None = None,
        base: PathLike | None = None,
    ) -> None:
        serving = serving_by(as_list(targets), None if llama_cpp is None else as_address(llama_cpp))
        allowed = RULES.named(as_list(allow))
        if not isinstance(path, Opened):
            with _naming_the_argument("open()"):
                path = open_address(as_address(path), part=part, base=None if base is None else as_address(base))
        self._document = Document(path)
        context = Context(Pool(), python, serving=serving, allowed=allowed)
        self._close = weakref.finalize(self, context.pool.close)
        self._loaded = LatestLoad(context)
        self._context = replace(context, kept=self._loaded)

    @property
    def _snapshot(self) -> Snapshot:
        return self._document.state.snapshot

    @property
    def tokens(self) -> list[AddedToken]:
        """The added tokens, in id order."""
        return list(self._snapshot.table.tokens)

    @property
    def roles(self) -> dict[str, str]:
        """Each role's token, by names such as “eos”."""
        return {role_label(role): content for role, content in self._snapshot.roles.items()}

    @property
    def stop_ids(self) -> list[int]:
        """The ids at which generation stops."""
        return self._snapshot.stops.ids

    def pipeline(self) -> dict[str, Any]:
        """The normalizer, pre-tokenizer, post-processor and decoder, spelt as in tokenizer.json."""
        return deepcopy(pipeline_of(self._snapshot, self._context))

    def uses(self, token: str) -> list[Use]:
        """Every place that names a token or its id."""
        if not isinstance(token, str):
            raise RefusedError(f"A token must be one string, not {type(token).__name__}.")
        return find_uses(self._snapshot, token)

    def get(self, key: str) -> Any:
        """A setting's value, or None."""
        if not isinstance(key, str):
            raise RefusedError(f"A setting's key must be one string, not {type(key).__name__}.")
        return deepcopy(get_setting(self._snapshot, key))

    def _apply(self, operation: Operation) -> Applied:
        with _naming_the_argument("open()"):
            return self._document.apply(operation, self._context)

    def _allowing(self, rules: Iterable[str]) -> Context:
        return replace(self._context, allowed=self._context.allowed | RULES.named(as_list(rules)))

    def add_from(self, path: PathLike, **options: Any) -> None:
        """Add a list's tokens, or another tokenizer's. The `options` are those of `add`."""
        self.add(source=as_address(path), **options)

    def unset(self, key: str) -> None:
        """Delete a setting."""
        self._apply(ChangeSetting.of(key, ABSENT))

    def measure(self, text: Paths, *, field: str | Iterable[str] | None = None) -> dict[str, Any]:
        """What a corpus costs, as the `measure` command gives it."""
        return measure(self._snapshot, _corpus(text, field), self._context).as_dict()

    @property
    def id_map(self) -> dict[int, int]:
        """Each id that the tokenizer had when it was opened, with its id now. One that is gone is left out."""
        return self._document.state.history.ids_since_opening()

    def apply(self, recipe: PathLike) -> list[str]:
        """Apply a recipe, as one undo step. Returns its notes, such as that a token counts as removed."""
        return [note.text for note in self._apply(ApplyRecipe.read(as_path(recipe))).notes]

    def record(self, recipe: PathLike, *, start: PathLike | None = None) -> list[str]:
        """Write the edits so far as a recipe or, with `start`, the steps that turn that tokenizer into this one.

        Returns what the steps cannot express.
        """
        check_recordable(path := as_path(recipe))
        if start is None:
            recording = record_history(self._document.state.history)
        else:
            recording = record_difference(open_address(as_address(start)).snapshot, self._snapshot)
        recording.write(path)
        return recording.left_out

    def undo(self) -> None:
        """Take back one edit."""
        self._document.undo(self._context)

    def redo(self) -> None:
        """Make the edit again that was last taken back."""
        self._document.redo(self._context)

    def check(self, start: PathLike | None = None) -> list[Problem]:
        """Run the rules and the real loaders. `start` is the model that training started from."""
        with self._loaded.of(self._snapshot) as loaders:
            problems = self._document.check(loaders, self._context).problems
        if start is None:
            return problems
        from .training_check import check_training  # It imports numpy, which most scripts need not wait for.

        unmoved = check_training(self._document.state.unsaved, open_address(as_address(start)), self._context).problems
        return by_severity([*problems, *unmoved])

    def audit(
        self,
        data: Paths,
        *,
        max_length: int | None = None,
        template: str | None = None,
        field: str | Iterable[str] | None = None,
        clean: PathLike | None = None,
    ) -> dict[str, Any]:
        """What a trainer would make of a dataset, as the `audit` command gives it."""
        from ..features.corpus.auditing import audit  # These import numpy.
        from ..features.corpus.cleaning import plan_clean, write_clean

        if max_length is not None and not (type(max_length) is int and max_length > 0):
            raise RefusedError(f"max_length must be a whole number above 0, not {max_length!r}.")
        corpus, path = _corpus(data, field), None if clean is None else as_path(clean)
        if path:
            plan_clean(path, corpus)
        result = audit(self._document.state.unsaved, corpus, template, self._context)
        limit = max_length or result.usual_limit
        if path:
            write_clean(result, limit, path, self._context)
        return result.as_dict(limit)

    def untrained(self, text: Paths | None = None, *, field: str | Iterable[str] | None = None) -> list[dict[str, Any]]:
        """The entries whose rows look untrained, as the `untrained` command gives them."""
        from ..features.corpus.slots import candidates_with_uses  # These import numpy.
        from ..features.weights.candidates import rank_untrained

        unsaved, corpus = self._document.state.unsaved, None if text is None else _corpus(text, field)
        return candidates_with_uses(
            rank_untrained(unsaved, self._context).candidates, unsaved.edited, corpus, self._context
        )

    def encode(
        self,
        text: str,
        pair: str | None = None,
        *,
        special_tokens: bool = True,
        pad_truncate: bool = False,
        loader: Literal["transformers", "tokenizers", "llama.cpp"] = "transformers",
    ) -> Encoding:
        """Tokenize a text, or a pair, with a real loader."""
        (query := Query(text, pair, special_tokens, pad_truncate)).check()
        with self._loaded.of(self._snapshot) as loaders:
            return loaders.named(loader).encode(query).in_plain_lists()

    def chat(self, messages: Any, *, template: str | None = None, processor: bool = False, **variables: Any) -> Chat:
        """Render and tokenize a list of messages, or a dataset's record. `variables` go to apply_chat_template."""
        try:
            record = {"messages": messages} if isinstance(messages, list | tuple) else dict(messages)
            record = parse_json("The conversation", json.dumps(record | variables))
        except (TypeError, ValueError) as error:
            raise RefusedError(f"A conversation must be JSON values: {error}.") from None
        conversation, snapshot = conversation_of("The conversation", record), self._snapshot
        text = template_for(snapshot, template, processor, conversation.has_tools)
        with self._loaded.of(snapshot) as loaders:
            return encode_chat(loaders, loaders.default, snapshot, text, conversation)

    def diff(self, other: PathLike | None = None) -> dict[str, list[dict[str, Any]]]:
        """The changes from the saved state, or from another tokenizer, as the `diff` command gives them."""
        state = self._document.state
        start = state.saved if other is None else open_address(as_address(other)).snapshot
        return deepcopy(compare(start, state.snapshot).as_dict())

    def export(
        self,
        folder: PathLike,
        *,
        weights: bool = False,
        init: Init | None = None,
        like: Mapping[str, str] | None = None,
        pad_to: int | None = None,
        allow: Iterable[str] = (),
    ) -> list[str]:
        """Verify, then write to a new or empty folder, with `weights` a whole model. Returns what is left to do.

        A GGUF is written to a new file.
        """
        model = _row_options(weights, init, like, pad_to)
        with _naming_the_argument("this call"):
            report = self._document.export(as_path(folder), self._allowing(allow), model=model)
        return [*report.advice, *report.notices]

    def save(
        self,
        *,
        weights: bool = False,
        init: Init | None = None,
        like: Mapping[str, str] | None = None,
        pad_to: int | None = None,
        allow: Iterable[str] = (),
    ) -> list[str]:
        """Verify, then write in place. With `weights` the model follows. Returns what is left to do for it."""
        model = _row_options(weights, init, like, pad_to, self._document.state.source.base_address is not None)
        with _naming_the_argument("this call"):
            report = self._document.save(self._allowing(allow), model)
        return [*report.advice, *report.notices]

    def close(self) -> None:
        """Stop the child processes. That also happens when the object is collected."""
        self._close()
        self._loaded.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
