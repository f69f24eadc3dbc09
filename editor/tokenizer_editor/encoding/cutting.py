"""Loading a tokenizer in order to see how it cuts text."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from ..core import limits
from ..core.errors import CancelledError, LoaderError, RefusedError, UnreadableError
from ..core.snapshot.in_effect import lower_cases, written_pipeline
from ..core.snapshot.snapshot import Snapshot
from ..core.snapshot.spelling import Spelling
from ..core.snapshot.template_choice import template_choices
from ..core.values import Json
from .context import Context
from .loader import Loader
from .loaders import Loaders
from .runtimes import TOKENIZERS, TRANSFORMERS

T = TypeVar("T")
NO_PIPELINE = "This config has no vocabulary, and so no pipeline. Attach one first."
_LIBRARY_SECONDS = 6 * 3600


def loads_as_written(snapshot: Snapshot) -> bool:
    """Then the tokenizers library answers for transformers too, in a fraction of its time and memory."""
    is_generic = all(family.is_generic for family in snapshot.families) and not snapshot.settings.get(
        "split_special_tokens"
    )
    written = {token.content: token for token in snapshot.tokenizer.tokens} if snapshot.tokenizer else None
    return is_generic and written == snapshot.table.by_content


def load(snapshot: Snapshot, context: Context, renders: bool = False) -> AbstractContextManager[Loaders]:
    """Their `real_loader` is the one whose counts the user would get. One that `renders` is transformers itself."""
    snapshot.require("pipeline")
    if snapshot.vocabulary is None:
        raise RefusedError("This config has no vocabulary to count tokens with. Attach one first.")
    if snapshot.size > limits.CORPUS_IDS:
        raise RefusedError(f"The tokenizer has {snapshot.size:,} ids; the limit for this is {limits.CORPUS_IDS:,}.")
    context.pool.check_open()
    context.pool.warm_up(warm=False)  # The trainer's, which can start meanwhile.
    runtime = (
        TOKENIZERS if loads_as_written(snapshot) and not (renders and template_choices(snapshot)) else TRANSFORMERS
    )
    borrowed = context.borrow(snapshot) if runtime is TRANSFORMERS else None
    return borrowed or Loaders(snapshot, context.pool, cancel=context.cancel, only=[runtime.key])


@contextmanager
def library(context: Context, seconds: float = _LIBRARY_SECONDS) -> Iterator[Callable[..., Any]]:
    """A child that has loaded nothing. It is asked with the reply's type, the operation and its arguments."""
    child = context.pool.take(warm=False)
    try:
        yield lambda reply, operation, **arguments: child.ask(reply, operation, arguments, seconds, context.cancel)
    except (CancelledError, UnreadableError):
        child.close()  # It may be in the middle of a batch.
        raise
    finally:
        context.pool.give_back(child)


def ask_library(
    context: Context, reply: type[T], operation: str, seconds: float = _LIBRARY_SECONDS, /, **arguments: Any
) -> T:
    with library(context, seconds) as ask:
        answer: T = ask(reply, operation, **arguments)
        return answer


def cut_as_written(snapshot: Snapshot, texts: Sequence[str], context: Context) -> list[str]:
    """Those that tokenizer.json's pre-tokenizer cuts up. A class may set up one that does not, as for digits."""
    if snapshot.tokenizer is None or loads_as_written(snapshot):
        return []
    pre_tokenizer = snapshot.tokenizer.value.get("pre_tokenizer")
    return ask_library(context, list[str], "cut_up", pre_tokenizer=pre_tokenizer, texts=texts) if pre_tokenizer else []


def text_of(snapshot: Snapshot, pieces: Sequence[str]) -> str:
    """Of the pieces of one word. A character may be spread over several."""
    return b"".join(map(Spelling.of(snapshot).bare_text, pieces)).decode(errors="backslashreplace")


def cut_entries(
    loader: Loader, names: Sequence[str], spelling: Spelling, with_unknown: bool = False
) -> list[list[int]]:
    """The ids that a loader's model gives the entries of another vocabulary, which has this `spelling`."""
    own = Spelling.of(loader.snapshot)
    if not loader.has_backend:
        return loader.ids([spelling.texts(name)[0].decode(errors="ignore") for name in names])
    spelt = [spelling.respelt(name, own) for name in names]
    words = [word for each in spelt for word in each]
    if lower_cases(loader.snapshot) and not own.is_byte_level:
        words = list(map(str.lower, words))
    found = iter(loader.entry_pieces(words, with_unknown))
    return [[index for _ in each for index in next(found)] for each in spelt]


def require_pipeline(loader: Loader) -> Loader:
    if not loader.has_backend:
        raise RefusedError(f"{loader.snapshot.class_name} is written in Python, and cuts text in its own way.")
    return loader


def real_loader(loaders: Loaders) -> Loader:
    loaders.snapshot.require("pipeline")
    if not loaders.real:
        errors = (loader.error for loader in loaders.all if loader.error)
        raise LoaderError(next(errors, "Counting tokens needs a vocabulary."))
    return loaders.real[0]


def load_as_written(snapshot: Snapshot, context: Context) -> Loaders:
    """With the tokenizers library alone, unless there is no tokenizer.json."""
    runtime = TOKENIZERS if snapshot.tokenizer else TRANSFORMERS
    return Loaders(snapshot, context.pool, cancel=context.cancel, only=[runtime.key])


def pipeline_of(snapshot: Snapshot, context: Context) -> Json:
    """The stages of tokenizer.json or, where there is none, those that transformers builds."""
    if snapshot.tokenizer:
        return written_pipeline(snapshot)
    snapshot.require("pipeline")
    if snapshot.vocabulary is None:
        raise RefusedError(NO_PIPELINE)
    with load(snapshot, context) as loaders:
        return require_pipeline(real_loader(loaders)).pipeline()
