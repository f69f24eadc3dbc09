"""The entry point: a command if the first argument names one, and otherwise the window."""

import gc
import io
import os
import signal
import sys


def _stop_at_once(*_: object) -> None:
    os.write(2, b"Interrupted.\n")
    os._exit(130)


def _prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # There is no console, and libraries write all the same.
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper):  # Windows would write its code page, and change line endings.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")


def main() -> int:
    # While modules are imported there is nothing to tidy, and a KeyboardInterrupt would be a traceback.
    is_interruptible = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_interruptible:
        signal.signal(signal.SIGINT, _stop_at_once)
    _prepare_streams()
    from .cli.arguments import needs_transformers, parse
    from .encoding.pool import Pool

    with Pool() as pool:
        # transformers takes seconds to import, so its process starts before this one does anything slow.
        if needs_transformers(sys.argv[1:]):
            pool.warm_up()
        usual = gc.get_threshold()
        # A command makes many lasting objects and hardly any cycles, so collecting often only costs time.
        gc.set_threshold(1_000_000)
        arguments = parse(sys.argv[1:])
        if arguments.command is None:
            gc.set_threshold(*usual)  # In the window, rare and long passes would be freezes.
            from .gui.shell.launch import launch

            return launch(arguments.path, pool)
        from .cli.run import run

        return run(arguments, pool, is_interruptible)


if __name__ == "__main__":
    sys.exit(main())
