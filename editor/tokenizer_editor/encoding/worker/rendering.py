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
_MOST_TRIES = 3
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
def _stand_in() -> Any:
    """It stands in where the folder's own tokenizer does not load."""
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE({"?": 0}, [], unk_token="?")))


def _rendered(messages: list[Any], arguments: dict[str, Any], with_trained: bool) -> Rendered:
    """What apply_chat_template does before it tokenizes. It keeps the marked stretches to itself."""
    from transformers.utils.chat_template_utils import render_jinja_template

    given = [{key: value for key, value in message.items() if value is not None} for message in messages]
    marks = with_trained and not arguments.get("continue_final_message")
    texts, spans = render_jinja_template([given], return_assistant_tokens_mask=marks, **arguments)
    return Rendered(texts[0], trained=[span for span in spans[0] if span[0] < span[1]] if marks else [])


def _failure(error: BaseException) -> Rendered:
    if isinstance(error, _TemplateTimeout):
        return Rendered(error=f"The template was still running after {_TEMPLATE_SECONDS} seconds.", broken=True)
    frames = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == "<template>"]
    return Rendered(
        error=str(getattr(error, "message", None) or error)[:300] or type(error).__name__,
        line=getattr(error, "lineno", None) or (frames[-1] if frames else None),
        # raise_exception() is how a sound template turns down a conversation.
        broken=type(error).__name__ != "TemplateError",
        syntax=hasattr(error, "lineno"),
    )


def render(auto: Any, template: str, messages: list[Any], variables: dict[str, Any], with_trained: bool) -> Rendered:
    """`auto` is the loaded tokenizer, if transformers has one. A template's error is a result, with its line."""
    renderer = _stand_in() if auto is None else auto
    arguments = {**renderer.special_tokens_map, **variables, "chat_template": template}
    try:
        with _interrupted_after(_TEMPLATE_SECONDS):
            text = renderer.apply_chat_template(messages, tokenize=False, **arguments)
            marks = with_trained and _GENERATION.search(template)
            return Rendered(text, trained=_rendered(messages, arguments, True).trained if marks else [])
    except ImportError:
        raise  # No fault of the template.
    except (Exception, _TemplateTimeout) as error:
        return _failure(error)


class Renderer:
    """For a dataset's many chats. A template that cannot work is not tried again for each of them."""

    def __init__(self, auto: Any) -> None:
        self._roles = {} if auto is None else auto.special_tokens_map
        self._failures: dict[str, list[Rendered]] = {}

    def __call__(self, template: str, messages: list[Any], variables: dict[str, Any], marks: bool = False) -> Rendered:
        if not template:
            return Rendered(error="this tokenizer has no chat template.", broken=True)
        if len(failures := self._failures.setdefault(template, [])) >= _MOST_TRIES:
            return failures[-1]
        try:
            with _interrupted_after(_TEMPLATE_SECONDS):
                result = _rendered(messages, {**self._roles, **variables, "chat_template": template}, marks)
        except ImportError:
            raise
        except (Exception, _TemplateTimeout) as error:
            result = _failure(error)
            failures += [result] * (result.syntax or isinstance(error, _TemplateTimeout))
        else:
            failures.clear()
        return result
