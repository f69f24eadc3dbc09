"""Running a command, and turning every failure into a message and an exit status."""

import signal
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from ..core.errors import EditorError, NeedsFirstIdError, NeedsOptionError
from ..encoding.pool import Pool
from .arguments import SETTING_UP
from .output import say, way_out
from .status import FOUND_OR_REFUSED, INTERRUPTED, UNUSABLE, status_for


def _command_for(arguments: Namespace) -> Callable[[Namespace, Pool], int]:
    """Each is imported when it is needed, which keeps `tokens` quick."""
    if arguments.kind:
        from .editing import edit

        return edit
    if arguments.command == "new":
        from .editing import new

        return new
    if arguments.command == "apply":
        from .applying import apply

        return apply
    if arguments.command == "measure":
        from .measuring import measure

        return measure
    if arguments.command in SETTING_UP:
        from .setting_up import change_menu_entry, completion

        return completion if arguments.command == "completion" else change_menu_entry
    from . import reading

    commands = (reading.tokens, reading.uses, reading.encode, reading.chat, reading.check, reading.diff)
    return next(command for command in commands if command.__name__ == arguments.command)


def run(arguments: Namespace, pool: Pool, takes_interrupts: bool = False) -> int:
    """With `takes_interrupts`, Ctrl+C raises while the command runs, so that it can tidy up and say what it wrote."""
    command = _command_for(arguments)
    try:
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
