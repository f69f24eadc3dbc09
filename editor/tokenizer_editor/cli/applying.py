"""The command that applies a recipe to many folders."""

import textwrap
from argparse import Namespace
from typing import Any

from ..app import batch
from ..app.batch import Batch, FolderResult
from ..core.paths import typed_path
from ..core.phrases import some
from ..encoding.pool import Pool
from ..features.recipes.replay import ApplyRecipe
from ..storage.id_map_file import check_id_map_path, write_id_map
from .context import context_of
from .output import print_json, print_text, progress, remaining_problems, report_json, say, table_lines, way_out
from .status import DONE, UNUSABLE, status_for
from .weights import confirm_losses, row_options


def apply(arguments: Namespace, pool: Pool) -> int:
    context, recipe = context_of(arguments, pool, progress), ApplyRecipe.read(typed_path(arguments.recipe))
    out = typed_path(arguments.out) if arguments.out else None
    model = row_options(arguments)
    if id_map := typed_path(arguments.id_map) if arguments.id_map else None:
        check_id_map_path(id_map)
    tried = batch.try_out(
        arguments.path,
        recipe,
        context,
        out,
        arguments.in_place,
        arguments.dry_run,
        model,
        arguments.part,
        arguments.base,
    )
    _show(tried, with_diffs=not arguments.json)
    if not tried.failures:
        if id_map:
            check_id_map_path(id_map, tried.shared_ids())
        confirm_losses(arguments, tried.row_plans)
    outcome = tried if arguments.dry_run else batch.write(tried, context)
    for before, after in zip(tried.results, outcome.results, strict=True):
        late = [*after.notices[len(before.notices) :], *([after.error] if after.error != before.error else [])]
        say(*(f"{after.path}: {line}" for line in late))
    say("Nothing was written." if arguments.dry_run and not outcome.failures else outcome.account())
    say(*dict.fromkeys(filter(None, (way_out(result.failure) for result in outcome.failures))))
    if id_map and (outcome.written or not outcome.failures):
        write_id_map(id_map, tried.shared_ids())
        say(f"Wrote the id map to {arguments.id_map}.")
    if arguments.json:
        print_json({"folders": list(map(_as_json, outcome.results))})
    statuses = [status_for(result.failure) for result in outcome.results if result.failure]
    # Status 1 promises that nothing was written.
    return max([*statuses, UNUSABLE if statuses and outcome.written else DONE])


def _show(tried: Batch, with_diffs: bool) -> None:
    """The details are given once for folders that are alike."""
    first_with: dict[int, str] = {}
    for result in tried.results:
        first = first_with.setdefault(id(result.dry_run or result.failure), result.path)
        is_repeat = first != result.path and (result.failure is None or result.dry_run is None)
        say(f"{result.path}: {f'the same as {first}.' if is_repeat else result.summary}")
        details = list(result.notices)
        if result.dry_run and first == result.path:
            details += [
                *result.notes,
                *remaining_problems(result.report, result.dry_run.unsaved.source),
                *table_lines(result.report),
                *result.advice,
            ]
        say(*(textwrap.indent(line, "  ") for line in details))
        if result.dry_run and first == result.path and with_diffs:
            print_text(result.dry_run.diff)
    if odd := [result.path for result in tried.odd_ones]:
        say(f"Unlike the others afterwards: {some(odd)}.")
    say(*tried.notices)


def _as_json(result: FolderResult) -> dict[str, Any]:
    outcome = {
        "path": result.path,
        "out": result.out and str(result.out),
        "written": result.written,
        "error": result.error,
        "notes": result.notes,
    }
    return outcome | report_json(result.report, result.dry_run.diff if result.dry_run else "")
