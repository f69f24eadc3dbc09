"""Handing a dataset's records to the loaders, each chat with the template that apply_chat_template would pick."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

from ..core.cancel import Cancel
from ..core.errors import RefusedError
from ..core.schema.conversation import Conversation
from ..core.snapshot.snapshot import Snapshot
from ..core.snapshot.template_choice import template_for
from .context import Context
from .loader import Loader
from .loaders import Loaders
from .threads import ThreadPool
from .worker.protocol import EncodedSamples, Rendered

T = TypeVar("T")
_MOST_WORKERS, _BYTES_FOR_A_WORKER = 4, 3_000_000
_POLL_SECONDS = 0.1


class Templates:
    """`texts` are the one for a chat without tools, and the one for a chat with them, or empty.

    Raises for a wrong `name`.
    """

    def __init__(self, snapshot: Snapshot, name: str | None = None) -> None:
        self._roles = dict(snapshot.roles)
        self.texts = [_template(snapshot, name, has_tools) for has_tools in (False, True)]

    def request(self, chat: Conversation) -> dict[str, Any]:
        variables = {**self._roles, **chat.variables}
        return {"template": int(chat.has_tools), "messages": chat.messages, "variables": variables}


def _template(snapshot: Snapshot, name: str | None, has_tools: bool) -> str:
    try:
        # A multimodal model may have only its processor's.
        return template_for(snapshot, name, not snapshot.templates, has_tools)
    except RefusedError:
        if name is not None:
            raise
        return ""


def render_chats(renderer: Loader, chats: Sequence[Conversation]) -> list[Rendered]:
    templates = Templates(renderer.snapshot)
    return renderer.render_all(list(map(templates.request, chats)), templates.texts)


def encode_samples(
    batches: Iterable[T], request: Callable[[T], dict[str, Any]], loader: Loader, size: int, context: Context
) -> Generator[tuple[T, EncodedSamples], None, None]:
    """Each batch with its result, in order. Templates run in Python, so a dataset of some `size` gets more children."""
    workers = max(min(os.cpu_count() or 1, _MOST_WORKERS, size // _BYTES_FOR_A_WORKER), 1)
    idle, stop, waiting = SimpleQueue[Loader](), Cancel(), deque[Future[tuple[T, EncodedSamples]]]()

    def start_another() -> Loaders:
        loaders = Loaders(loader.snapshot, context.pool, cancel=stop, only=[loader.key])
        for each in loaders.real:
            idle.put(each)
        return loaders

    def encode(batch: T) -> tuple[T, EncodedSamples]:
        worker = idle.get()
        try:
            return batch, worker.samples(request(batch), stop)
        finally:
            idle.put(worker)

    def oldest() -> tuple[T, EncodedSamples]:
        while not wait([waiting[0]], _POLL_SECONDS).done:
            context.check_cancelled()
        return waiting.popleft().result()

    idle.put(loader)
    starters, threads = ThreadPool(workers, "dataset-load"), ThreadPool(workers, "dataset")
    others: list[Future[Loaders]] = []
    try:
        others += (starters.submit(start_another) for _ in range(workers - 1))
        for batch in batches:
            waiting.append(threads.submit(encode, batch))
            while len(waiting) > 2 * workers or (waiting and waiting[0].done()):
                yield oldest()
        while waiting:
            yield oldest()
    finally:
        stop.set()
        threads.shutdown(cancel_futures=True)
        starters.shutdown()
        for other in (each.result() for each in others if not each.exception()):
            other.close()
