"""Running the rules of the targets that the user has named, and of their own llama.cpp."""

from collections.abc import Container, Hashable, Iterable
from dataclasses import replace

from ...checks.baseline import Baseline, Known, subjects_of
from ...checks.problem import Problem
from ...checks.runner import Findings, Rules, not_run
from ...core.cancel import Cancel
from ...core.errors import LoaderError, LoaderUnavailableError
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context, Serving
from ...encoding.loaders import Loaders
from ...operations.unsaved import Unsaved
from .llama_loader import own_llama_cpp
from .rules.llama_cpp_fingerprint import llama_cpp_fingerprint_may_change
from .served import OWN_LLAMA_CPP, Served
from .targets import TITLES, targets_named


def targets_for(snapshot: Snapshot, serving: Serving) -> list[str]:
    """A GGUF is made for llama.cpp, so it gets those rules unasked."""
    named = targets_named([*serving.targets, *filter(None, [snapshot.own_runtime])])
    return [*named, *[OWN_LLAMA_CPP] * bool(serving.server)]


class ServedBaseline(Baseline):
    """It also tells the targets' old problems from new."""

    def __init__(self, on_disk: Unsaved, rules: Rules) -> None:
        super().__init__(on_disk, rules)
        self._by_target: dict[Hashable, list[Problem]] = {}

    def check_targets(self, loaders: Loaders, context: Context, only: Container[str] | None = None) -> Findings:
        """Those of the context's targets, or `only` some of them."""
        snapshot, found = loaders.snapshot, Findings([], [])
        for target in targets_for(snapshot, context.serving):
            if only is not None and target not in only:
                continue
            context.progress(f"Checking it for {TITLES.get(target, target)}…")
            here = self.target_findings(target, loaders, context.cancel)
            if snapshot is self.saved:
                self._remember_target(target, context, here)
            elif here.problems and not here.crash:
                old = self._saved_target_problems(target, context)
                if any((known := subjects_of(old, self.saved)).values()):  # Old and new tokens get separate findings.
                    here = self.target_findings(target, loaders, context.cancel, known)
                here = replace(here, problems=self.with_origins(here.problems, snapshot, old))
            found = found.joined(here)
        return replace(found, problems=without_guesses(found.problems, is_converted=bool(found.loaders)))

    def _remember_target(self, target: str, context: Context, found: Findings) -> list[Problem]:
        if not found.crash:
            self._by_target[target, context.python, context.serving.server] = found.problems
        return found.problems

    def _saved_target_problems(self, target: str, context: Context) -> list[Problem]:
        if (old := self._by_target.get((target, context.python, context.serving.server))) is not None:
            return old
        context.progress("Loading the original, to tell old faults from new…")
        with context.load(self.saved) as loaders:
            return self._remember_target(target, context, self.target_findings(target, loaders, context.cancel))

    def target_findings(
        self, target: str, loaders: Loaders, cancel: Cancel | None, known: Known | None = None
    ) -> Findings:
        snapshot, own = loaders.snapshot, own_llama_cpp(loaders) if target == OWN_LLAMA_CPP else None
        title, rules = TITLES.get(target, target), list(self.rules.given(["loaders"], snapshot, cancel, target))

        def unchecked(cause: str) -> Problem:
            return replace(
                not_run(f"Nothing was checked for {title}. {cause}", snapshot.token_file, target), topic=title
            )

        if not rules:
            return Findings([replace(unchecked("Its rules are about folders."), severity="note")], [])
        if own:
            own.load(cancel)
            if own.obstacle and not own.error:
                return Findings([unchecked(own.obstacle)], [], own.outage)
        problems: list[Problem] = []
        try:
            for rule in rules:
                old = {key: subjects for (name, key), subjects in (known or {}).items() if name == rule.name}
                problems += rule.problems(Served(loaders, self.saved, self.on_disk.weights, old))
        except (LoaderError, LoaderUnavailableError) as error:
            stopped = not_run(f"Not all was checked for {title}. {error}", snapshot.token_file, target)
            return Findings([*problems, stopped], [], str(error))
        return Findings(problems, [own.label] if own and own.report else [])


def without_guesses(problems: Iterable[Problem], is_converted: bool) -> list[Problem]:
    """Once the user's converter has taken the tokenizer, its fingerprint is no longer in doubt."""
    return [each for each in problems if not (is_converted and each.rule == llama_cpp_fingerprint_may_change.name)]
