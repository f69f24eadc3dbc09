"""The commands that edit. All go through the same validated export as the window."""

from argparse import Namespace
from collections import Counter
from pathlib import Path

from .. import export
from ..checks.runner import RULES, apply_fixes
from ..compare.file_diffs import changed_files, file_diff
from ..encoding.engine import Pool
from ..model.errors import UnreadableError
from ..model.escapes import count, id_spans, quote, quote_some
from ..model.ranges import Range, find_runs
from ..model.token import FLAGS, NewToken
from ..operations import adding, flags, importing, removing, renaming, roles, settings
from ..snapshot.snapshot import Snapshot
from .output import open_and_tell, print_json, problem_text, progress, say


def run(arguments: Namespace, pool: Pool) -> bool:
    context = export.Context(pool, arguments.python, progress)
    # A range past the limit is refused before any file is read.
    spec = (
        Range.of(arguments.pattern, arguments.first, arguments.last, arguments.step, arguments.repeat)
        if arguments.command == "range"
        else None
    )
    opened = open_and_tell(arguments.path)
    original = opened.snapshot
    edited = (
        _add(arguments, original, spec)
        if arguments.command in ("add", "range")
        else _edit(arguments, original, context)
    )
    for note in edited.notes:
        say(note)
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


def _add(arguments: Namespace, snapshot: Snapshot, spec: Range | None) -> Snapshot:
    chosen, placement = (
        _flags(arguments),
        adding.Placement(arguments.listed, arguments.into, arguments.first_id),
    )
    if spec:
        tokens = adding.range_tokens(snapshot, spec, chosen)
    else:
        listed = importing.read_tokens(arguments.source, progress) if arguments.source else []
        tokens = adding.named(arguments.tokens, chosen) + [NewToken(name, {**own, **chosen}) for name, own in listed]
        if padded := [name for name, _ in listed if name != name.strip()]:
            say(f"Kept the whitespace in {quote_some(padded)}: it is part of the token.")
    planned = adding.plan(snapshot, tokens, placement)
    for outcome, number in Counter(item.outcome for item in planned).items():
        items = [item for item in planned if item.outcome == outcome]
        verb = "Skipped" if outcome in adding.SKIPPED else "Added"
        names = quote_some(item.token.content for item in items)
        say(f"{verb} {count(number, 'token')} ({outcome}), id {id_spans(item.id for item in items)}: {names}")
    return adding.carry_out(snapshot, planned, placement)


def _edit(arguments: Namespace, snapshot: Snapshot, context: export.Context) -> Snapshot:
    match arguments.command:
        case "rename":
            return renaming.rename(snapshot, {arguments.old: arguments.new})
        case "remove":
            removal = removing.plan_removal(snapshot, arguments.tokens, arguments.renumber)
            for token in removal.placeholders:
                say(f"Id {token.id} is held by the placeholder {quote(token.content)}, so no other id moves.")
            new_ids = {token.content: new_id for token, new_id in removal.moves}
            for run in find_runs([token for token, _ in removal.moves]):
                old, new = (
                    id_spans(t.id for t in run.tokens),
                    id_spans(new_ids[t.content] for t in run.tokens),
                )
                say(f"“{run.label()}” moves from id {old} to {new}.")
            return removing.remove(snapshot, arguments.tokens, arguments.renumber)
        case "flags":
            return flags.set_flags(snapshot, arguments.tokens, _flags(arguments))
        case "role":
            return roles.set_role(snapshot, arguments.role, arguments.token, arguments.first_id)
        case "set":
            return settings.set_setting(snapshot, arguments.key, settings.parse_value(arguments.value))
        case "attach":
            return importing.attach_vocabulary(snapshot, open_and_tell(arguments.other).snapshot)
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
