"""The options with which the model follows an editing command."""

import sys
from argparse import Namespace
from collections.abc import Iterable

from ..core.errors import RefusedError
from ..features.weights.report import loss_questions
from ..features.weights.row_plan import RowOptions, RowPlan
from .output import say


def row_options(arguments: Namespace) -> RowOptions | None:
    given = {"--init": arguments.init, "--like": arguments.like, "--pad-to": arguments.pad_to}
    if not arguments.weights:
        if idle := [option for option, value in given.items() if value is not None]:
            arguments.usage_error(f"{idle[0]} needs --weights.")
        return None
    try:
        return RowOptions.given(init=arguments.init, like=dict(arguments.like or ()), pad_to=arguments.pad_to)
    except RefusedError as error:
        arguments.usage_error(str(error))
        raise


def confirm_losses(arguments: Namespace, plans: Iterable[RowPlan | None]) -> None:
    """Only a person can be asked. For a script, the rows are kept aside."""
    if not arguments.in_place or arguments.yes or not (sys.stdin and sys.stdin.isatty()):
        return
    if questions := loss_questions(filter(None, plans)):
        say(*questions, "Go on? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise RefusedError("Nothing was written. With --out, the original stays as it is.")
