"""The commands for before training: auditing a dataset, and finding untrained entries."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import groupby

from ..core.escapes import visible
from ..core.paths import shell_quoted, typed_path
from ..core.phrases import count, id_spans
from ..encoding.context import Context
from ..encoding.pool import Pool
from ..features.corpus import auditing
from ..features.corpus.audit import Audit, RecordFinding, records_with_errors
from ..features.corpus.cleaning import plan_clean, write_clean
from ..features.corpus.cures import NEED_A_FORMAT
from ..features.corpus.reading import Corpus
from ..features.corpus.slots import candidates_with_uses
from ..features.weights.candidates import rank_untrained
from ..operations.unsaved import Unsaved
from .output import open_and_tell, print_json, print_lines, progress, say
from .status import DONE, FOUND_OR_REFUSED

_SHOWN_RECORDS, _SHOWN_TOKENS = 3, 20


def audit(arguments: Namespace, pool: Pool) -> int:
    unsaved, context = Unsaved.of(open_and_tell(arguments, with_weights=True)), Context(pool, progress=progress)
    corpus, clean = Corpus(arguments.data, arguments.field or ()), arguments.clean and typed_path(arguments.clean)
    if clean:
        plan_clean(clean, corpus)
    result = auditing.audit(unsaved, corpus, arguments.template, context)
    limit = arguments.max_length or result.usual_limit
    findings = result.findings(limit)
    if arguments.json:
        print_json(result.as_dict(limit))
    else:
        print_lines([*result.sentences(findings, limit), *_finding_lines(result, findings), *_token_lines(result)])
    if clean:
        say(write_clean(result, limit, clean, context))
    return FOUND_OR_REFUSED if records_with_errors(findings) else DONE


def _finding_lines(result: Audit, findings: Sequence[RecordFinding]) -> Iterator[str]:
    for (check, severity), run in groupby(findings, lambda each: each[:2]):
        group = list(run)
        yield f"\n{severity} [{check}] in {count(len(group), 'record')}: {id_spans(each.record for each in group)}"
        yield from (f"  {result.place_of(each.record)}: {each.message}" for each in group[:_SHOWN_RECORDS])
        if fix := result.cures.get(str(check)):
            yield f"  fix: {fix.title_for_commands}"
        elif check in NEED_A_FORMAT:
            yield "  If the template is at fault, `starter` writes one in a usual format."


def _token_lines(result: Audit) -> Iterator[str]:
    if shown := [each for each in result.added if each.uses or each.new][:_SHOWN_TOKENS]:
        yield f"\nAdded tokens\n{'uses':>10}{'trained':>10}  token"
        yield from (f"{t.uses:>10,}{t.trained:>10,}  {visible(t.content)}{' (new)' * t.new}" for t in shown)


def untrained(arguments: Namespace, pool: Pool) -> int:
    unsaved, context = Unsaved.of(open_and_tell(arguments, with_weights=True)), Context(pool, progress=progress)
    corpus = Corpus(arguments.text, arguments.field or ()) if arguments.text else None
    ranking = rank_untrained(unsaved, context)
    rows = candidates_with_uses(ranking.candidates, unsaved.edited, corpus, context)
    if arguments.json:
        print_json(rows)
    else:
        uses = [f"{each['uses']:>10,}  {'free' if each['free'] else '':4}" if corpus else "" for each in rows]
        print_lines([f"{'id':>7}{'score':>7}{'uses      '.rjust(16) if corpus else ''}  entry"] if rows else [])
        print_lines(
            f"{r['id']:>7}{r['score']:>7.2f}{use}  {visible(r['content'])}" for r, use in zip(rows, uses, strict=True)
        )
    say(ranking.summary)
    if free := [each["content"] for each in rows if each.get("free")]:
        command = f"add PATH TOKEN {shell_quoted(f'--into={free[0]}')} --weights --allow entry-taken-over"
        say(f"Your corpus leaves {len(free):,} free. To give a token the first one's id: {command}")
    elif rows and corpus:
        say("None is free: your corpus or a file uses each, or other entries are merged from it.")
    elif rows:
        say("To see which ones a new token could take over, name your corpus with --text FILE.")
    return DONE
