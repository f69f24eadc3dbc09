"""The commands that edit. All go through the same validated export as the window."""

from argparse import Namespace
from pathlib import Path

from .. import export
from ..checks.runner import RULES, apply_fixes
from ..compare.file_diffs import changed_files, file_diff
from ..encoding.context import Context
from ..encoding.pool import Pool
from ..model.errors import UnreadableError
from ..model.ranges import Range
from ..model.token import FLAGS
from ..operations import renaming, roles, settings
from ..operations.adding import Addition, AddTokens
from ..operations.attaching import AttachOpened
from ..operations.base import Operation
from ..operations.flags import ChangeFlags
from ..operations.ranges import AddRange, range_fields
from ..operations.removing import RemoveTokens
from ..operations.settings import ChangeSetting
from ..snapshot.snapshot import Snapshot
from .output import open_and_tell, print_json, problem_text, progress, say


def run(arguments: Namespace, pool: Pool) -> bool:
    context = Context(pool, arguments.python, progress)
    # A range past the limit is refused before any file is read.
    spec = (
        Range.of(arguments.pattern, arguments.first, arguments.last, arguments.step, arguments.repeat)
        if arguments.command == "range"
        else None
    )
    opened = open_and_tell(arguments.path)
    original = opened.snapshot
    edited = (
        _addition(arguments, spec).resolve(original, context).edit(original)
        if arguments.command in ("add", "range")
        else _edit(arguments, original, context)
    )
    for note in edited.notes:
        say(note.text)
    changed = changed_files(original, edited)
    if arguments.dry_run:
        outcome = export.verify(original, edited, context)
    elif arguments.in_place:
        outcome = export.save(original, edited, opened.source, context)
    else:
        outcome = export.export(original, edited, Path(arguments.out).expanduser(), context)
    diff = "".join(file_diff(original, edited, name) for name in changed) if arguments.dry_run else ""
    if arguments.json:
        problems = [problem.as_dict() | {"inherited": problem.inherited} for problem in outcome.problems]
        print_json(
            {
                "changed": changed,
                "loaders": outcome.loaders,
                "problems": problems,
                "advice": outcome.advice,
                "diff": diff,
            }
        )
    else:
        print(diff, end="")
    _summarise(arguments, outcome, changed)
    return True


def _summarise(arguments: Namespace, outcome: export.Outcome, changed: list[str]) -> None:
    for problem in outcome.remaining:
        say(("Already in the folder: " if problem.inherited and changed else "") + problem_text(problem))
    where = "Nothing was written" if arguments.dry_run else f"Wrote {arguments.out}" if arguments.out else "Saved"
    proof = f"Verified with {' and '.join(outcome.loaders)}" if outcome.loaders else "No loader could verify it"
    say(f"{where}. {'Changed: ' + ', '.join(changed) if changed else 'No file changed'}. {proof}.")
    for line in (*outcome.notices, *outcome.advice):
        say(line)


def _flags(arguments: Namespace) -> dict[str, bool]:
    return {flag: value for flag in FLAGS if (value := getattr(arguments, flag)) is not None}


def _edit(arguments: Namespace, snapshot: Snapshot, context: Context) -> Snapshot:
    match arguments.command:
        case "rename":
            return renaming.rename(snapshot, {arguments.old: arguments.new})
        case "remove":
            return RemoveTokens(tokens=arguments.tokens, renumber=arguments.renumber).edit(snapshot)
        case "flags":
            return ChangeFlags(tokens=arguments.tokens, **_flags(arguments)).edit(snapshot)
        case "role":
            return roles.set_role(snapshot, arguments.role, arguments.token, arguments.first_id)
        case "set":
            return ChangeSetting.of(arguments.key, settings.parse_value(arguments.value)).edit(snapshot)
        case "attach":
            return AttachOpened(opened=open_and_tell(arguments.other)).edit(snapshot)
        case "fix":
            if unknown := [name for name in arguments.rules if name not in RULES]:
                raise UnreadableError(
                    "--rule", f"there is no rule named “{unknown[0]}”. “check” shows each problem's rule."
                )
            result, fixed = apply_fixes(snapshot, arguments.rules, context.load)
            for problem in fixed:
                say(f"Fixed [{problem.rule}]: {problem.fixes[0].title}")
            return result
    return snapshot


def _addition(arguments: Namespace, spec: Range | None) -> Operation:
    shared = {name: getattr(arguments, name) for name in Addition.model_fields}
    if spec:
        return AddRange(**range_fields(spec), **shared)
    return AddTokens(tokens=arguments.tokens, source=arguments.source, **shared)
