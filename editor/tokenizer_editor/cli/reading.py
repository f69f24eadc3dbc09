"""The commands that only read. Each returns its exit status.

Rules and loaders are imported by the commands that use them, which keeps `tokens` quick.
"""

import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from ..core import limits
from ..core.errors import RefusedError, UnreadableError
from ..core.escapes import visible
from ..core.formats import token_lists
from ..core.paths import typed_path
from ..core.phrases import count, in_a_row
from ..core.schema.roles import role_label
from ..core.snapshot.snapshot import Snapshot
from ..encoding.pool import Pool
from .output import open_and_tell, print_json, print_lines, print_text, problem_text, progress, say
from .status import DONE, FOUND_OR_REFUSED, UNUSABLE


def tokens(arguments: Namespace, pool: Pool) -> int:
    snapshot = open_and_tell(arguments).snapshot
    table = snapshot.table.tokens
    for run in snapshot.unnumbered.runs:
        key = snapshot.family_in_4.count_key
        say(f"{key} also makes {run.label()}, which will have ids once there is a vocabulary.")
    if arguments.json:
        print_json([token.as_dict() for token in table])
    elif arguments.csv:
        print_text(token_lists.write_table(table))
    else:
        shown = [visible(token.content) for token in table]
        width = min(40, max(map(len, shown), default=0))
        lines = []
        for token, name in zip(table, shown, strict=True):
            flags = " ".join(flag for flag, value in token.flags.items() if value)
            roles = ", ".join(map(role_label, snapshot.roles_of(token.content)))
            lines.append(f"{token.id:>7}  {name:{width}}  {flags}{f'  ({roles})' if roles else ''}".rstrip())
        print_lines(lines)
    return DONE


def pipeline(arguments: Namespace, pool: Pool) -> int:
    from ..core.schema.stages import STAGES, options_text, steps_of
    from ..encoding.context import Context
    from ..encoding.cutting import pipeline_of

    stages = pipeline_of(open_and_tell(arguments).snapshot, Context(pool, None, progress))
    if arguments.json:
        print_json(stages)
    for stage in () if arguments.json else STAGES:
        steps = [f"{step.get('type')} {options_text(step)}".rstrip() for step in steps_of(stage, stages[stage])]
        print_lines([f"{stage}:", *(f"  {step}" for step in steps or ["none"])])
    return DONE


def uses(arguments: Namespace, pool: Pool) -> int:
    from ..operations.uses import find_uses

    found = find_uses(open_and_tell(arguments).snapshot, arguments.token)
    if arguments.json:
        print_json([{"file": use.file, "key": use.key} for use in found])
    else:
        rows = [
            (use.file, visible(use.key) if use.key == arguments.token else use.key, use.explanation) for use in found
        ]
        files, keys = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
        print_lines(f"{file:{files}}  {key:{keys}}  {explanation}" for file, key, explanation in rows)
    return DONE


def _standard_input() -> str:
    data = sys.stdin.buffer.read(4 * limits.PREVIEW_CHARACTERS + 1)
    if len(data) > 4 * limits.PREVIEW_CHARACTERS:
        raise UnreadableError("standard input", f"the limit is {limits.PREVIEW_CHARACTERS:,} characters.")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise UnreadableError("standard input", "this is not UTF-8 text.") from None


def encode(arguments: Namespace, pool: Pool) -> int:
    from ..encoding.loaders import Loaders
    from ..encoding.results import Query
    from ..features.serving.llama_loader import serving_by

    text = _standard_input() if arguments.text == "-" else arguments.text
    query = Query(text, arguments.pair, not arguments.no_special_tokens, arguments.pad_truncate)
    try:
        query.check()
    except RefusedError as error:
        raise UnreadableError("TEXT", str(error)) from None
    if arguments.python and not arguments.llama_cpp:
        arguments.usage_error("--python is for the converter, so it needs --llama-cpp.")
    snapshot = open_and_tell(arguments).snapshot
    server = serving_by((), arguments.llama_cpp).server
    with Loaders(snapshot, pool, arguments.python, only=[arguments.loader], server=server) as loaders:
        result = loaders.named(arguments.loader).encode(query).in_plain_lists()
    if arguments.json:
        print_json({key: getattr(result, key) for key in ("loader", "ids", "tokens", "offsets", "decoded")})
    else:
        pieces = zip(result.ids, result.tokens, strict=True)
        print_lines(f"{'?' if token_id is None else token_id:>7}  {visible(piece)}" for token_id, piece in pieces)
        say(f"{count(len(result.ids), 'token')}, by {result.loader}")
    return DONE


def chat(arguments: Namespace, pool: Pool) -> int:
    from ..core.formats.conversations import read_conversations
    from ..core.formats.text import decode
    from ..core.snapshot.template_choice import template_for
    from ..encoding.chat import encode_chat
    from ..encoding.loaders import Loaders
    from ..storage.streams import read_bytes

    path = typed_path(arguments.file)
    name = "standard input" if arguments.file == "-" else path.name
    text = _standard_input() if arguments.file == "-" else decode(name, read_bytes(path))[0]
    conversations = read_conversations(name, text)
    index = 1 if arguments.index is None and len(conversations) == 1 else arguments.index
    if index is None or not 1 <= index <= len(conversations):
        raise UnreadableError(name, f"it has {count(len(conversations), 'conversation')}. Pick one with --index N.")
    conversation, snapshot = conversations[index - 1], open_and_tell(arguments).snapshot
    template = template_for(snapshot, arguments.template, arguments.processor, conversation.has_tools)
    with Loaders(snapshot, pool, only=["transformers"]) as loaders:
        result = encode_chat(loaders, loaders.default, snapshot, template, conversation)
    mask = result.assistant_mask
    if arguments.json:
        print_json({"text": result.text, "ids": result.ids, "tokens": result.tokens, "assistant_mask": mask})
    else:
        print_text(result.text)
        trained = "the template marks none as the assistant's" if mask is None else f"{sum(mask):,} trained on"
        say(f"\n{count(len(result.ids), 'token')}, by {result.encoding.loader}; {trained}.")
    return DONE


def check(arguments: Namespace, pool: Pool) -> int:
    from ..app.document import Document
    from ..checks.problem import SEVERITIES
    from ..checks.runner import Findings
    from ..features.weights.report import every_table, table_json
    from .context import context_of

    document = Document(open_and_tell(arguments, with_weights=True))
    context = context_of(arguments, pool, progress)
    start = arguments.start and open_and_tell(Namespace(path=arguments.start, part=None, base=None), with_weights=True)
    with context.load(document.state.snapshot) as loaders:
        found, own = document.check(loaders, context), loaders.server
    if start:
        from ..app.training_check import check_training

        _, unmoved, summary = check_training(document.state.unsaved, start, context)
        found = found.joined(Findings(unmoved, []))
        say(summary)
    weights = document.state.weights
    severities = [problem.severity for problem in found.problems]
    if arguments.json:
        problems = [problem.as_dict() for problem in found.problems]
        tables = {"tables": list(map(table_json, every_table(weights)))} if weights else {}
        print_json({"problems": problems, "loaders": found.loaders, **found.coverage.as_dict(), **tables})
    else:
        print_lines(map(problem_text, found.problems))
        totals = ", ".join(count(severities.count(severity), severity) for severity in SEVERITIES)
        say(" ".join([f"{totals}. Loaded by {in_a_row(found.loaders) or 'no loader'}.", *found.coverage.sentences]))
    # It may also have stopped working after it had loaded the files.
    if own and (cause := own.outage or (own.report and own.label not in found.loaders and found.crash)):
        say(cause)
        return UNUSABLE
    return FOUND_OR_REFUSED if "error" in severities or (arguments.strict and "warning" in severities) else DONE


def diff(arguments: Namespace, pool: Pool) -> int:
    from ..checks.compare.differences import compare, not_compared
    from ..checks.compare.lines import describe
    from ..checks.compare.on_text import compare_on_text
    from ..encoding.loaders import Loaders
    from ..features.corpus.documents import Documents
    from ..features.corpus.reading import Corpus

    a = open_and_tell(arguments).snapshot
    b = open_and_tell(Namespace(path=arguments.other, part=None, base=None)).snapshot
    b = b.parts.get(a.place.name, b)
    difference, report = compare(a, b), None
    if caveat := not_compared(a, b):
        say(caveat)
    if arguments.text:
        files = Corpus([arguments.text], arguments.field or ()).files(is_verbatim=True)
        lines = (each[:2] for file in files for each in Documents(file))
        with Loaders(a, pool) as before, Loaders(b, pool) as after:
            report = compare_on_text(lines, before, after, progress)
    recorded = {"left_out": _record(a, b, typed_path(arguments.record))} if arguments.record else {}
    if arguments.json:
        print_json(difference.as_dict() | ({"text": asdict(report)} if report else {}) | recorded)
    else:
        print_lines(f"{line.kind:8}{line.ids:>14}  {line.text}" for line in describe(difference))
        if report:
            print_lines([report.summary()])
            print_lines(f"{uses:>8} × {visible(name)}" for name, uses in report.new_token_uses.items() if uses)
            print_lines(
                f"line {number}: {old} → {new} tokens: {visible(text[:80])}"
                for number, text, old, new in report.changed
            )
    return FOUND_OR_REFUSED if difference else DONE


def _record(a: Snapshot, b: Snapshot, recipe: Path) -> list[str]:
    from ..features.recipes.files import check_recordable, recipe_so_far
    from ..features.recipes.recording import record_difference

    check_recordable(recipe)
    recording, replaced = record_difference(a, b), len(recipe_so_far(recipe).steps)
    recording.write(recipe)
    say(
        f"Recorded {count(len(recording.steps), 'step')} in {recipe}"
        + (f", in place of the {replaced:,} that it had." if replaced else ".")
    )
    if recording.left_out:
        say(recording.explain_left_out())
    return recording.left_out
