"""Running a command, and turning every failure into a message and an exit status."""

import io
import sys
from argparse import Namespace

from ..encoding.pool import Pool
from ..model.errors import EditorError, NeedsFirstIdError, RefusedError
from .output import say

DONE, FOUND_OR_REFUSED, UNUSABLE, INTERRUPTED = 0, 1, 2, 130


def run(arguments: Namespace, pool: Pool) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    try:
        if arguments.command in ("tokens", "encode", "check", "diff"):
            from . import reading

            succeeded = getattr(reading, arguments.command)(arguments, pool)
        else:
            from . import editing

            succeeded = editing.run(arguments, pool)
        sys.stdout.flush()
    except NeedsFirstIdError:
        say("This config has no vocabulary, so the next free id is unknown. Give it with --first-id N.")
        return FOUND_OR_REFUSED
    except EditorError as error:
        say(str(error))
        return FOUND_OR_REFUSED if isinstance(error, RefusedError) else UNUSABLE
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        raise
    except Exception as error:
        say(f"Unexpected error on {arguments.path}: {type(error).__name__}: {error}")
        return UNUSABLE
    return DONE if succeeded else FOUND_OR_REFUSED
