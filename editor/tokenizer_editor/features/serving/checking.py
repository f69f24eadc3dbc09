"""Running the rules of the targets that the user has named, and of their own llama.cpp."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import replace

from ...checks.problem import Problem
from ...checks.rules.shared import token_file
from ...checks.runner import Findings, not_run, rules_for
from ...core.cancel import Cancel
from ...core.errors import LoaderError, LoaderUnavailableError
from ...core.formats import names
from ...core.snapshot.snapshot import Snapshot
from ...encoding.loaders import Loaders
from .rules.llama_cpp_fingerprint import llama_cpp_fingerprint_may_change
from .served import OWN_LLAMA_CPP, Served
from .targets import LLAMA_CPP, TITLES, Serving, targets_named

# The names and ids that each rule's findings were about, by the rule and the finding's key.
Known = Mapping[tuple[str, Hashable], Collection[str | int]]


def targets_for(snapshot: Snapshot, serving: Serving) -> list[str]:
    """A GGUF is made for llama.cpp, so it gets those rules unasked."""
    named = targets_named([*serving.targets, *[LLAMA_CPP] * bool(snapshot.gguf)])
    return [*named, *[OWN_LLAMA_CPP] * bool(serving.llama_cpp)]


def target_findings(
    target: str, loaders: Loaders, saved: Snapshot, cancel: Cancel | None, known: Known | None = None
) -> Findings:
    snapshot, own = loaders.snapshot, loaders.llama_cpp if target == OWN_LLAMA_CPP else None
    title, rules = TITLES.get(target, target), list(rules_for(snapshot, True, cancel, target))

    def unchecked(cause: str) -> Problem:
        return replace(not_run(f"Nothing was checked for {title}. {cause}", token_file(snapshot), target), topic=title)

    if not rules:
        return Findings([replace(unchecked("Its rules are about folders."), file=names.GGUF, severity="note")], [])
    if own:
        own.load(cancel)
        if own.obstacle and not own.error:
            return Findings([unchecked(own.obstacle)], [], own.outage)
    problems: list[Problem] = []
    try:
        for rule in rules:
            old = {key: subjects for (name, key), subjects in (known or {}).items() if name == rule.name}
            problems += rule.problems(Served(loaders, saved, old))
    except (LoaderError, LoaderUnavailableError) as error:
        stopped = not_run(f"Not all was checked for {title}. {error}", token_file(snapshot), target)
        return Findings([*problems, stopped], [], str(error))
    return Findings(problems, [own.label] if own and own.report else [])


def without_guesses(problems: Iterable[Problem], is_converted: bool) -> list[Problem]:
    """Once the user's converter has taken the tokenizer, its fingerprint is no longer in doubt."""
    return [each for each in problems if not (is_converted and each.rule == llama_cpp_fingerprint_may_change.name)]
