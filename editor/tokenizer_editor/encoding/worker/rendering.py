"""Rendering a chat template in transformers' own sandbox."""

from __future__ import annotations

import _thread
import contextlib
import re
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from functools import cache
from typing import Any

from .protocol import Rendered

_TEMPLATE_SECONDS = 3
_GENERATION = re.compile(r"\{%[-+]?\s*generation\b")


class _TemplateTimeout(BaseException):
    """Not an Exception, so that nothing in Jinja catches it."""


@contextlib.contextmanager
def _interrupted_after(seconds: float) -> Iterator[None]:
    """Stop a looping template without losing the process."""

    def interrupt(*_: object) -> None:
        raise _TemplateTimeout

    if sys.platform == "win32":
        # Windows has no alarm. A thread cannot interrupt one long step in C, which the parent's limit then ends.
        signal.signal(signal.SIGINT, interrupt)
        (timer := threading.Timer(seconds, _thread.interrupt_main)).start()
        try:
            yield
        finally:
            timer.cancel()
            signal.signal(signal.SIGINT, signal.SIG_IGN)
    else:
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


@cache
def _by_character() -> Any:
    """Every character is one token, so its assistant mask is one of characters."""
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE({"?": 0}, [], unk_token="?")))


def _trained(messages: list[Any], arguments: dict[str, Any]) -> list[tuple[int, int]]:
    if not _GENERATION.search(arguments["chat_template"]) or arguments.get("continue_final_message"):
        return []
    found = _by_character().apply_chat_template(
        messages, return_dict=True, return_assistant_tokens_mask=True, **arguments
    )
    return [match.span() for match in re.finditer(b"\x01+", bytes(found["assistant_masks"]))]


def render(auto: Any, template: str, messages: list[Any], variables: dict[str, Any], with_trained: bool) -> Rendered:
    """`auto` is the loaded tokenizer, if transformers has one. A template's error is a result, with its line."""
    renderer = _by_character() if auto is None else auto
    arguments = {**renderer.special_tokens_map, **variables, "chat_template": template}
    try:
        with _interrupted_after(_TEMPLATE_SECONDS):
            text = renderer.apply_chat_template(messages, tokenize=False, **arguments)
        trained = _trained(messages, arguments) if with_trained else []
    except _TemplateTimeout:
        return Rendered(error=f"The template was still running after {_TEMPLATE_SECONDS} seconds.", broken=True)
    except ImportError:
        raise  # No fault of the template.
    except Exception as error:
        frames = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == "<template>"]
        return Rendered(
            error=str(getattr(error, "message", None) or error)[:300] or type(error).__name__,
            line=getattr(error, "lineno", None) or (frames[-1] if frames else None),
            # raise_exception() is how a sound template turns down a conversation.
            broken=type(error).__name__ != "TemplateError",
            syntax=hasattr(error, "lineno"),
        )
    return Rendered(text, trained=trained)
