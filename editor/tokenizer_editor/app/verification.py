"""What must hold before anything is written: the real loaders ran, and the edits broke nothing."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial, reduce

from ..checks.baseline import Baseline, is_new_warning
from ..checks.compare.cuts import Recut
from ..checks.problem import Problem
from ..checks.repeats import once_each
from ..checks.rules import agreement, edits, loading, portability, references
from ..checks.rules.behaviour import token_kinds
from ..checks.runner import Findings, by_severity
from ..checks.whole_vocabulary import has_other_entries, vocabulary_faults
from ..core.errors import HarmError, LoaderError, LoaderUnavailableError, RefusedError, UnreadableError, in_part
from ..core.formats.layouts import Place
from ..core.schema.id_map import IdMap
from ..encoding.context import NOWHERE, Context, loading_meanwhile
from ..features.serving.checking import ServedBaseline
from ..features.weights import adapter_rules
from ..features.weights import rules as weights
from ..features.weights.base_plan import THE_BASE
from ..operations.unsaved import Unsaved
from ..storage.base_model import OWN_BASE, is_of_tokenizer
from ..storage.reading import Opened
from ..storage.space import check_sizes
from .all_rules import GROUPS, RULES
from .opening import read_tokenizer

# Beside weights, these mean that a token would read another's row.
_ABOUT_ROWS = {
    rule.name
    for rule in (
        *GROUPS["Ids"],
        agreement.token_missing_from_file,
        agreement.token_name_conflict,
        agreement.token_id_conflict,
        references.post_processor_id,
        weights.vocab_size_mismatch,
        adapter_rules.adapter_misfits_base,
        adapter_rules.trained_tokens_mismatch,
        loading.loads_with_other_id,
        loading.processor_loads_other_id,
        edits.edit_misses_vocabulary,
    )
}


def _cure(problem: Problem) -> str:
    return f" Its fix is “{problem.fix.title}”." if problem.fix else ""


def refuse_harm(problems: Iterable[Problem], unsaved: Unsaved, context: Context, is_edit: bool = False) -> None:
    """Raise for those of the problems that the edits caused, and that the user has not allowed."""
    allowed = context.allowed - _ABOUT_ROWS if unsaved.weights else context.allowed
    if blocking := [each for each in problems if each.blocks and not each.inherited and each.rule not in allowed]:
        causes = "".join(f"\n• {problem.message} [{problem.rule}]{_cure(problem)}" for problem in blocking)
        start = "This edit was not made, because it" if is_edit else "Nothing was written, because the edits"
        rules = list(dict.fromkeys(problem.rule for problem in blocking))
        is_about_rows = unsaved.weights and not _ABOUT_ROWS.isdisjoint(rules)
        raise HarmError(f"{start} would break the tokenizer or its model:{causes}", [] if is_about_rows else rules)


def verify_model(
    baselines: Mapping[str, ServedBaseline], unsaved: Unsaved, base: Unsaved | None, context: Context
) -> Findings:
    """Verify each part that edits reach, and an adapter's `base` if that is written too."""
    found = []
    for part in unsaved.each_part:
        place = part.edited.place
        with in_part(part.label):
            found.append(placed(verify(baselines[place.name], part, context), place))
    if base:
        on_disk = replace(base, edited=base.saved, id_map=IdMap(), weights=None)
        with in_part(THE_BASE):
            of_base = verify(ServedBaseline(on_disk, RULES), base, replace(context, serving=NOWHERE))
        # The adapter's own tokenizer is the one that is used.
        of_model = [each for each in of_base.problems if not (each.inherited or is_of_tokenizer(each.file))]
        found.append(placed(replace(of_base, problems=of_model), Place(OWN_BASE, OWN_BASE, OWN_BASE)))
    return reduce(with_part, found)


def placed(found: Findings, place: Place) -> Findings:
    """With each file's path in the whole model."""
    if not place.name:
        return found
    problems = [replace(each, file=place.path_of(each.file)) for each in found.problems]
    loaded = [
        place.tokenizer or name if name == "the tokenizer" else place.path_of(name) if "." in name else name
        for name in found.coverage.loaded
    ]
    not_loaded = {place.path_of(name) if "." in name else name: why for name, why in found.coverage.not_loaded.items()}
    return replace(found, problems=problems, coverage=replace(found.coverage, loaded=loaded, not_loaded=not_loaded))


def with_part(found: Findings, more: Findings) -> Findings:
    loaded, not_loaded = (
        [*found.coverage.loaded, *more.coverage.loaded],
        found.coverage.not_loaded | more.coverage.not_loaded,
    )
    both = found.joined(more)
    return replace(
        both,
        loaders=list(dict.fromkeys(both.loaders)),
        coverage=replace(both.coverage, loaded=loaded, not_loaded=not_loaded),
    )


def verify(baseline: ServedBaseline, unsaved: Unsaved, context: Context) -> Findings:
    """Run the rules and the real loaders on the edited files, and return all that they found.

    Raises HarmError for a problem that the edits brought, never for one that the folder had. Raises
    LoaderUnavailableError if a loader gave no answer, since that proves nothing.
    """
    context.progress("Checking the files…")
    check_sizes((edited := unsaved.edited).contents())
    donors = cache(lambda: list(_donors(unsaved, context)))
    try:
        with loading_meanwhile(partial(context.load, edited)) as loaded:  # The children load while rules are read.
            in_files = [*baseline.check_files(unsaved, context.cancel), *RULES.edit_problems(unsaved)]
            in_files = [each for each in in_files if each.rule != portability.file_encoding.name]  # Writing mends it.
            # The rest wait for the loaders' problems, so that the user is asked about all of them at once.
            refuse_harm([problem for problem in in_files if problem.severity == "error"], unsaved, context)
            context.progress("Loading them with the real loaders…")
            token_kinds(edited.table)  # The rules need it next, and there is nothing else to do meanwhile.
            loaders = loaded.result()
            context.progress("Trying the tokens…")
            found = RULES.loader_findings(loaders, context.cancel)
            if has_other_entries(baseline.saved, edited):
                context.progress("Trying the whole vocabulary…")
                theirs = (each.snapshot for each in donors())
                if faults := " ".join(vocabulary_faults(unsaved, loaders, context, theirs)):
                    raise RefusedError(f"Nothing was written, because the vocabulary failed its check. {faults}")
                found = replace(found, coverage=replace(found.coverage, ids=edited.size))
            served = baseline.check_targets(loaders, context)
        # Once those loaders are released, so that their children need not be started again.
        in_files += recut_problems(unsaved, found, context)
        # No target's rule stops a folder's save, so neither does one that could not run.
        found = baseline.with_loader_origins(found, edited, context).joined(
            served if edited.own_runtime else replace(served, crash=None)
        )
        problems = [*in_files, *found.problems]
        for donor in donors() if unsaved.id_map.is_adopted and any(map(is_new_warning, problems)) else ():
            problems = Baseline(Unsaved.of(donor), RULES).with_warnings_inherited(problems, edited, context)
        problems = once_each(problems)
    except LoaderUnavailableError as error:
        raise _unverified(str(error)) from None
    refuse_harm(problems, unsaved, context)
    if found.crash:
        raise _unverified(found.crash)
    context.check_cancelled()
    return replace(found, problems=by_severity(problems))


def _donors(unsaved: Unsaved, context: Context) -> Iterator[Opened]:
    """The tokenizers that were adopted or merged, as far as they can still be read."""
    for donor in unsaved.id_map.donors:
        with suppress(UnreadableError):
            yield read_tokenizer(donor.address, cancel=context.cancel)


def recut_problems(unsaved: Unsaved, found: Findings, context: Context) -> list[Problem]:
    """Of a changed pipeline, unless it was `found` not to load."""
    if any(problem.rule == loading.load_fails.name for problem in found.problems):
        return []
    try:
        return RULES.recut_problems(Recut.of(unsaved, context))
    except LoaderError as error:
        raise LoaderUnavailableError(f"The new pipeline fails on ordinary text. {error}") from None


def _unverified(cause: str) -> LoaderUnavailableError:
    return LoaderUnavailableError(f"Nothing was written, because the files could not be verified. {cause}")
