"""The commands that only read. Each returns whether it found nothing wrong.

Rules and loaders are imported by the commands that use them, which keeps `tokens` quick.
"""

import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from ..encoding.pool import Pool
from ..formats import token_lists
from ..model import limits
from ..model.errors import RefusedError, UnreadableError
from ..model.escapes import count, visible
from ..model.roles import role_label
from .output import open_and_tell, print_json, problem_text, progress, say


def tokens(arguments: Namespace, pool: Pool) -> bool:
    snapshot = open_and_tell(arguments.path).snapshot
    table = snapshot.table.tokens
    if arguments.json:
        print_json([token.as_dict() for token in table])
    elif arguments.csv:
        sys.stdout.write(token_lists.write_table(table))
    else:
        shown = [visible(token.content) for token in table]
        width = min(40, max(map(len, shown), default=0))
        for token, name in zip(table, shown, strict=True):
            flags = " ".join(flag for flag, value in token.flags.items() if value)
            roles = ", ".join(map(role_label, snapshot.roles_of(token.content)))
            print(f"{token.id:>7}  {name:{width}}  {flags}{f'  ({roles})' if roles else ''}".rstrip())
    return True


def _standard_input() -> str:
    data = sys.stdin.buffer.read(4 * limits.PREVIEW_CHARACTERS + 1)
    if len(data) > 4 * limits.PREVIEW_CHARACTERS:
        raise UnreadableError("standard input", f"the limit is {limits.PREVIEW_CHARACTERS:,} characters.")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise UnreadableError("standard input", "this is not UTF-8 text.") from None


def encode(arguments: Namespace, pool: Pool) -> bool:
    from ..encoding.loaders import Loaders
    from ..encoding.results import Query

    text = _standard_input() if arguments.text == "-" else arguments.text
    query = Query(text, arguments.pair, not arguments.no_special_tokens, arguments.pad_truncate)
    try:
        query.check()
    except RefusedError as error:
        raise UnreadableError("TEXT", str(error)) from None
    with Loaders(open_and_tell(arguments.path).snapshot, pool, only=[arguments.loader]) as loaders:
        result = loaders.named(arguments.loader).encode(query).in_plain_lists()
    if arguments.json:
        print_json({key: getattr(result, key) for key in ("loader", "ids", "tokens", "offsets", "decoded")})
    else:
        for token_id, piece in zip(result.ids, result.tokens, strict=True):
            print(f"{'?' if token_id is None else token_id:>7}  {visible(piece)}")
        say(f"{count(len(result.ids), 'token')}, by {result.loader}")
    return True


def check(arguments: Namespace, pool: Pool) -> bool:
    from ..checks.problem import SEVERITIES
    from ..checks.runner import by_severity, read_problems, run_problems
    from ..encoding.context import Context

    snapshot = open_and_tell(arguments.path).snapshot
    problems = read_problems(snapshot)
    with Context(pool, arguments.python).load(snapshot) as loaders:
        problems = by_severity([*problems, *run_problems(loaders)])
        labels = [loader.label for loader in loaders.real]
    severities = [problem.severity for problem in problems]
    if arguments.json:
        print_json({"problems": [problem.as_dict() for problem in problems], "loaders": labels})
    else:
        for problem in problems:
            print(problem_text(problem))
        totals = ", ".join(count(severities.count(severity), severity) for severity in SEVERITIES)
        say(f"{totals}. Loaded by {' and '.join(labels) or 'no loader'}.")
    return "error" not in severities and not (arguments.strict and "warning" in severities)


def diff(arguments: Namespace, pool: Pool) -> bool:
    from ..compare.differences import compare, compare_on_text, describe, read_lines
    from ..encoding.loaders import Loaders

    a, b = open_and_tell(arguments.path).snapshot, open_and_tell(arguments.other).snapshot
    difference, report = compare(a, b), None
    if arguments.text:
        lines = read_lines(Path(arguments.text))
        with Loaders(a, pool) as before, Loaders(b, pool) as after:
            report = compare_on_text(lines, before, after, progress)
    if arguments.json:
        print_json(difference.as_dict() | ({"text": asdict(report)} if report else {}))
        return not difference
    for line in describe(difference):
        print(f"{line.kind:8}{line.ids:>14}  {line.text}")
    if report:
        print(report.summary())
        for name, uses in report.new_token_uses.items():
            if uses:
                print(f"{uses:>8} × {visible(name)}")
        for number, text, old, new in report.changed:
            print(f"line {number}: {old} → {new} tokens: {visible(text[:80])}")
    return not difference
