"""Running the rules."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ..core.cancel import Cancel
from ..core.errors import LoaderError, RefusedError
from ..core.formats import names
from ..core.phrases import quote
from ..core.snapshot.snapshot import Snapshot
from ..encoding.loaders import Loaders
from ..features.gguf import rules as gguf
from ..features.serving.rules import (
    llama_cpp_fingerprint,
    llama_cpp_matching,
    llama_cpp_stops,
    llama_cpp_tokens,
    ollama,
    own_llama_cpp,
    transformers_js,
    vllm,
)
from ..features.weights import rules as weights
from ..operations.repairs.base import changes_loaded_ids
from .coverage import Coverage, coverage_of
from .problem import SEVERITIES, Fix, Problem, Rule
from .rules import agreement, behaviour, chat, edits, ids, loading, model, portability, references, settings, templates
from .rules.edits import Edit

# In the order that fixes are applied: causes before their symptoms.
GROUPS = {
    title: [
        value for value in vars(module).values() if isinstance(value, Rule) and value.find.__module__ == module.__name__
    ]
    for title, module in (
        ("Portability", portability),
        ("Files that disagree", agreement),
        ("Ids", ids),
        ("References", references),
        ("The model", model),
        ("The weights", weights),
        ("Settings", settings),
        ("Edits", edits),
        ("Loaders", loading),
        ("Behaviour", behaviour),
        ("Chat templates", templates),
        ("Chat tokens", chat),
        ("A GGUF", gguf),
        ("llama.cpp: tokens", llama_cpp_tokens),
        ("llama.cpp: matching", llama_cpp_matching),
        ("llama.cpp: the fingerprint", llama_cpp_fingerprint),
        ("llama.cpp: stopping", llama_cpp_stops),
        ("Your own llama.cpp", own_llama_cpp),
        ("Ollama", ollama),
        ("vLLM", vllm),
        ("transformers.js", transformers_js),
    )
}
RULES = {rule.name: rule for rules in GROUPS.values() for rule in rules}


def rules_for(
    snapshot: Snapshot, needs_loaders: bool, cancel: Cancel | None, target: str | None = None
) -> Iterator[Rule]:
    for rule in RULES.values():
        if cancel:
            cancel.check()
        if (
            (rule.needs_loaders, rule.target) == (needs_loaders, target)
            and rule.applies_to(snapshot)
            and not rule.judges_edits
        ):
            yield rule


def file_problems(snapshot: Snapshot, cancel: Cancel | None = None) -> list[Problem]:
    """The problems that reading the files shows."""
    return [
        replace(problem, fixes=tuple(_judged(fix, snapshot) for fix in problem.fixes))
        for rule in rules_for(snapshot, False, cancel)
        for problem in rule.problems(snapshot)
    ]


def _judged(fix: Fix, snapshot: Snapshot) -> Fix:
    """Whatever its rule says, a fix that changes an id that loads is not safe."""
    if fix.safe and any(operation.mends_ids for operation in fix.operations):
        with suppress(RefusedError):
            return replace(fix, safe=not changes_loaded_ids(fix.operation, snapshot))
    return fix


def edit_problems(edit: Edit, rules: Iterable[Rule] = GROUPS["Edits"]) -> list[Problem]:
    found = (problem for rule in rules if rule.applies_to(edit.edited) for problem in rule.problems(edit))
    return [replace(problem, inherited=False) for problem in found]


@dataclass(frozen=True)
class Findings:
    """`loaders` are those that loaded the folder. `crash` left a question open that could have stopped a save."""

    problems: list[Problem]
    loaders: list[str]
    crash: str | None = None
    coverage: Coverage = field(default_factory=Coverage)

    def joined(self, more: "Findings") -> "Findings":
        problems, loaders = by_severity([*self.problems, *more.problems]), [*self.loaders, *more.loaders]
        return Findings(problems, loaders, self.crash or more.crash, self.coverage)


def loader_findings(loaders: Loaders, cancel: Cancel | None = None) -> Findings:
    """The problems that running the tokenizer shows. It raises if a loader cannot run."""
    loaders.require_all_running()
    problems: list[Problem] = []
    skipped: list[str] = []
    cause, decisive = "", loaders.crashes
    for rule in rules_for(loaders.snapshot, True, cancel):
        may_block, earlier = rule.blocks or rule.severity == "error", loaders.crashes
        # After a crash or a time-out, each further probe would cost as much again.
        if cause and not may_block:
            skipped.append(rule.name)
            continue
        try:
            problems += rule.problems(loaders.snapshot, loaders)
        except LoaderError as error:
            skipped.append(rule.name)
            cause = str(error)
        if may_block:
            decisive += loaders.crashes[len(earlier) :]
    if skipped:
        problems.append(not_run(f"These rules could not run: {', '.join(skipped)}. {cause}"))
    coverage = Coverage() if loading.model_file_fails.name in skipped else coverage_of(loaders)
    return Findings(problems, [loader.label for loader in loaders.real], next(iter(decisive), None), coverage)


def not_run(message: str, file: str = names.TOKENIZER, key: str = "failed") -> Problem:
    return Problem(loading.check_not_run.name, "warning", file, message, key=key)


def by_severity(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(problems, key=lambda problem: (SEVERITIES.index(problem.severity), problem.inherited))


def can_block(problem: Problem) -> bool:
    """A folder that one runtime cannot serve is still worth saving, but a GGUF that llama.cpp rejects is not."""
    if RULES[problem.rule].target:
        return problem.file == names.GGUF and problem.rule == own_llama_cpp.llama_cpp_fails.name
    return problem.severity == "error" or (RULES[problem.rule].blocks and not problem.is_harmless)


def rules_named(given: Iterable[str]) -> frozenset[str]:
    for name in (found := list(given)):
        if not isinstance(name, str) or name not in RULES:
            raise RefusedError(f"There is no rule named {quote(str(name))}. A refusal names its rule in brackets.")
    return frozenset(found)
