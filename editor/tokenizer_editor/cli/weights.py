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
        like, changes_base = dict(arguments.like or ()), arguments.base is not None
        return RowOptions.given(init=arguments.init, like=like, pad_to=arguments.pad_to, changes_base=changes_base)
    except RefusedError as error:
        arguments.usage_error(str(error))
        raise


def asks_first(arguments: Namespace) -> bool:
    """Only a person can be asked. For a script, the rows are kept aside."""
    return bool(arguments.in_place and not arguments.yes and sys.stdin and sys.stdin.isatty())


def confirm_losses(arguments: Namespace, plans: Iterable[RowPlan]) -> None:
    if asks_first(arguments) and (questions := loss_questions(plans)):
        say(*questions, "Go on? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise RefusedError("Nothing was written. With --out, the original stays as it is.")
