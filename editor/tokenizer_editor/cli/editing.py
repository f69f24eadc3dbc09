"""The commands that edit: each is one operation on a document, and the same verified save as the window's."""

from argparse import Namespace
from pathlib import Path

from ..app.document import Document
from ..app.save_report import SaveReport
from ..checks.compare.file_diffs import file_diffs
from ..core.errors import UnreadableError
from ..core.paths import typed_path
from ..core.phrases import count, quote_some
from ..core.schema.ranges import pattern_of
from ..encoding.context import Context
from ..encoding.pool import Pool
from ..features.corpus.new_tokenizer import TrainNew
from ..features.corpus.steps import CorpusOperation
from ..features.recipes.files import check_recordable
from ..features.recipes.recording import append_edit
from ..features.weights.id_readers import require_model_for_trim
from ..features.weights.model_plan import plan_model
from ..features.weights.row_plan import RowOptions
from ..operations.base import Operation
from ..operations.compound import Reported
from ..operations.fields import InvalidFieldError, Positional
from ..storage.id_map_file import check_id_map_path, write_id_map
from ..storage.members import is_tokenizer_folder
from ..storage.new_config import new_config
from .context import context_of
from .output import (
    GIVE_WEIGHTS,
    open_and_tell,
    print_json,
    print_text,
    progress,
    remaining_problems,
    report_json,
    say,
    table_lines,
)
from .status import DONE
from .weights import asks_first, confirm_losses, row_options


def edit(arguments: Namespace, pool: Pool) -> int:
    operation, context = _operation(arguments), context_of(arguments, pool, progress)
    model = row_options(arguments)
    recipe = typed_path(arguments.record) if arguments.record else None
    if recipe:
        check_recordable(recipe)
    if id_map := typed_path(arguments.id_map) if arguments.id_map else None:
        check_id_map_path(id_map)
    _warn_of_folders(arguments)
    if isinstance(operation, CorpusOperation):
        pool.warm_up(warm=False)  # The trainer's child starts while the folder is read.
    document = Document(open_and_tell(arguments, with_weights=True))
    # Both would otherwise be found only once a whole corpus has been read.
    if operation.drops_entries:
        require_model_for_trim(document.state.unsaved, with_model=model is not None)
    if arguments.out and operation.reads_elsewhere:
        document.state.source.check_target(typed_path(arguments.out))
    start = document.state.unsaved
    applied, state = document.apply(operation, context), document.state
    say(*(note.text for note in applied.notes))
    if id_map:
        check_id_map_path(id_map, state.history.ids_since_opening())
    if arguments.dry_run:
        report, where = document.verify(context, model), "Nothing was written"
    elif arguments.in_place:
        if model and asks_first(arguments):
            confirm_losses(arguments, plan_model(state.unsaved, model, context, in_place=True).row_plans)
        report, where = _save(document, context, model), "Saved"
    else:
        report = document.export(typed_path(arguments.out), context, model=model)
        where = f"Wrote {arguments.out}"
    changes = f"Changed: {', '.join(report.changed)}" if report.changed else "No file changed"
    told = [*remaining_problems(report, state.source), f"{where}. {changes}. {report.proof}", *table_lines(report)]
    told += [*report.notices, *report.advice]
    if report.advice and state.weights and state.weights.can_follow and not model:
        told.append(GIVE_WEIGHTS)
    if report.upload:
        told.append(f"To put it on the Hub: {report.upload}")
    result = report.model.plan.snapshot if report.model else state.snapshot
    diff = file_diffs(state.saved, result, state.source.flaws) if arguments.dry_run else ""
    try:
        if arguments.json:
            done = applied.operation
            figures = {done.json_key: done.figures} if isinstance(done, Reported) else {}
            print_json(report_json(report, diff) | figures)
        else:
            print_text(diff)
    finally:  # A standard output that fails must not hide a save.
        say(*told)
        if id_map:
            write_id_map(id_map, state.history.ids_since_opening())
            say(f"Wrote the id map to {arguments.id_map}.")
        if recipe:
            say(f"Recorded {count(append_edit(recipe, applied, start, context), 'step')} in {arguments.record}.")
    return DONE


def new(arguments: Namespace, pool: Pool) -> int:
    if (arguments.text is None) != (arguments.entries is None) or (arguments.field and not arguments.text):
        arguments.usage_error("to train a tokenizer, give both --text and --entries.")
    document, context = Document(new_config(arguments.path)), Context(pool, arguments.python, progress)
    document.state.source.check_target(target := typed_path(arguments.out))
    figures = {}
    if arguments.text:
        operation = TrainNew(text=arguments.text, field=arguments.field, entries=arguments.entries)
        applied = document.apply(operation, context)
        say(*applied.cautions)
        figures = {"corpus": operation.returned(applied)}
    report, snapshot = document.export(target, context), document.state.snapshot
    if arguments.json:
        print_json(report_json(report, "") | {"changed": list(snapshot.files)} | figures)
    ending = report.proof if arguments.text else "Give it a vocabulary with attach."
    say(f"Wrote {arguments.out}, for {snapshot.class_name}. {ending}")
    return DONE


def _save(document: Document, context: Context, model: RowOptions | None) -> SaveReport:
    before = document.state
    try:
        return document.save(context, model)
    except KeyboardInterrupt:
        if document.state is not before and (before.is_modified or model):
            say("Saved: the writing had begun, so it was completed.")
        raise


def _operation(arguments: Namespace) -> Operation:
    kind: type[Operation] = arguments.kind
    fields = {}
    for name, mark in kind.arguments().items():
        if (given := getattr(arguments, name)) is not None:
            fields[name] = mark.read(given) if isinstance(mark, Positional) and mark.read else given
    operation = kind(**fields)
    try:
        operation.check_complete()
    except InvalidFieldError as error:
        arguments.usage_error(error.cause)
    return operation


def _warn_of_folders(arguments: Namespace) -> None:
    """The shell turns run/checkpoint-* into several words, and only the first is the PATH."""
    words = [
        getattr(arguments, name)
        for name, mark in arguments.kind.arguments().items()
        if isinstance(mark, Positional) and not mark.is_address
    ]
    words = [word for given in words for word in (given if isinstance(given, list) else [given]) if word]
    if folders := [word for word in words if _is_another_checkpoint(word, Path(arguments.path))]:
        say(
            f"Warning: {quote_some(folders)} {'is a folder' if len(folders) == 1 else 'are folders'}, "
            f"but only {arguments.path} is edited, and the words after it are taken as text. "
            "To edit several folders, give this command only one of them, with --dry-run --record FILE. Then run: "
            "tokenizer-editor apply PATH... --recipe FILE"
        )


def _is_another_checkpoint(word: str, edited: Path) -> bool:
    path = Path(word)
    try:
        is_sibling = path.parent == edited.parent and pattern_of(path.name) == pattern_of(edited.name)
        return path.name not in ("", "..") and path.is_dir() and (is_sibling or is_tokenizer_folder(path))
    except (OSError, UnreadableError):  # Most tokens are no path at all.
        return False
