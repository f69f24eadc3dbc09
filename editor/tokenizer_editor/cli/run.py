"""Running a command, and turning every failure into a message and an exit status."""

import signal
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import cast

from ..core.errors import EditorError, NeedsFirstIdError, NeedsOptionError
from ..encoding.pool import Pool
from .arguments import SETTING_UP
from .output import say, way_out
from .status import FOUND_OR_REFUSED, INTERRUPTED, UNUSABLE, status_for

# A command that is no edit is the function of its name, in this module or else in `reading`.
_MODULES = {"new": "editing", "apply": "applying", "measure": "measuring", "audit": "training", "untrained": "training"}
_MODULES |= dict.fromkeys(SETTING_UP, "setting_up")


def _command_for(arguments: Namespace) -> Callable[[Namespace, Pool], int]:
    """Each is imported when it is needed, which keeps `tokens` quick."""
    module, name = ("editing", "edit") if arguments.kind else (_MODULES.get(arguments.command), arguments.command)
    command = getattr(import_module(f".{module or 'reading'}", __package__), name.replace("-", "_"))
    return cast(Callable[[Namespace, Pool], int], command)


def run(arguments: Namespace, pool: Pool, takes_interrupts: bool = False) -> int:
    """With `takes_interrupts`, Ctrl+C raises while the command runs, so that it can tidy up and say what it wrote."""
    try:
        command = _command_for(arguments)
        with raising_on_interrupt() if takes_interrupts else nullcontext():
            return command(arguments, pool)
    except NeedsFirstIdError as error:
        say(f"{error.cause} Give it with --first-id N.")
        return FOUND_OR_REFUSED
    except NeedsOptionError as error:
        say(f"{error} Name the {error.option} with --{error.option} NAME.")
        return status_for(error)
    except EditorError as error:
        say(str(error), *filter(None, [way_out(error)]))
        return status_for(error)
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED
    except Exception as error:
        say(f"Unexpected error on {getattr(arguments, 'path', arguments.command)}: {type(error).__name__}: {error}")
        return UNUSABLE


@contextmanager
def raising_on_interrupt() -> Iterator[None]:
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
