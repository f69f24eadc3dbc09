"""The entry point: a command if the first argument names one, and otherwise the window."""

import gc
import os
import sys

from .cli.arguments import parse
from .encoding.pool import Pool


def main() -> int:
    arguments = parse(sys.argv[1:])
    with Pool() as pool:
        # transformers takes seconds to import, so its process starts before this one does anything slow.
        if arguments.uses_transformers and getattr(arguments, "loader", None) != "tokenizers":
            pool.warm_up()
        if arguments.command is None:
            from .gui.launch import launch

            return launch(arguments.path, pool)
        gc.disable()  # A command ends soon, and collecting among a vocabulary's objects is slow.
        from .cli.run import run

        try:
            status = run(arguments, pool)
            gc.freeze()  # Or the interpreter walks every object once more on its way out.
            return status
        except BrokenPipeError:
            # Python flushes standard output again on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0


if __name__ == "__main__":
    sys.exit(main())
