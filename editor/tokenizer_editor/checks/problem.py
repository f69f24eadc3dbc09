"""Problems, their fixes, and the decorators that make a function a rule."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from ..core.errors import RefusedError
from ..core.formats.layouts import Place
from ..core.snapshot.snapshot import Snapshot
from ..encoding.loaders import Loaders
from ..operations.base import Operation
from ..operations.compound import OfOnePart
from ..operations.unsaved import Unsaved

Severity = Literal["error", "warning", "note"]
Given = Literal["snapshot", "unsaved", "edit", "loaders", "training", "recut"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Fix:
    """A safe fix has one sensible outcome: it keeps every id that loads, and discards nothing.

    One that `needs_model` takes effect only when the folder is written with its weights.
    """

    title: str
    safe: bool
    operations: Sequence[Operation] = field(repr=False, compare=False)
    needs_model: bool = False
    part: str = field(default="", repr=False)

    @property
    def title_for_commands(self) -> str:
        if not self.needs_model:
            return self.title
        return f"{self.title} ({'with' if self.operations else 'export'} --weights)"

    @property
    def operation(self) -> Operation:
        return OfOnePart(name=self.title, operations=self.operations, part=self.part)


def key_parts(key: Hashable) -> tuple[Hashable, ...]:
    """The key of a finding about one loader is that loader's own, or starts with it."""
    return key if isinstance(key, tuple) else (key,)


@dataclass(frozen=True)
class Finding:
    """What a rule yields. `key` tells apart a rule's findings on the same tokens.

    `topic` tells them apart in a list, where their tokens or their setting do not. `text` is one that
    llama.cpp tokenizes otherwise, for the preview to show. One that `is_harmless` never stops a save. One that
    `is_foretold` only confirms what another rule has read in the files, and is not listed.
    """

    file: str
    message: str
    tokens: Sequence[str] = ()
    fixes: Sequence[Fix] = ()
    key: Hashable = None
    severity: Severity | None = None
    setting: str | None = None
    topic: str = ""
    text: str = ""
    is_harmless: bool = False
    is_foretold: bool = False


@dataclass(frozen=True)
class Problem:
    """One problem of a folder. `inherited` is false if edits since opening brought it."""

    rule: str
    severity: Severity
    file: str
    message: str
    tokens: tuple[str, ...] = field(default=(), repr=False)
    fixes: tuple[Fix, ...] = ()
    inherited: bool = True
    key: Hashable = field(default=None, repr=False)
    setting: str | None = field(default=None, repr=False)
    topic: str = field(default="", repr=False)
    text: str = field(default="", repr=False)
    # Whether it stops a save that brings it.
    blocks: bool = field(default=False, repr=False)
    # Empty for the open tokenizer.
    part: str = field(default="", repr=False)
    # What its message calls the loader that it is about, whose key starts its own.
    loader: str = field(default="", repr=False)
    is_foretold: bool = field(default=False, repr=False)

    @property
    def fix(self) -> Fix | None:
        return self.fixes[0] if self.fixes else None

    def of_other_part(self, place: Place) -> "Problem":
        """As it is listed beside the problems of the open tokenizer."""
        return replace(
            self,
            part=place.name,
            file=place.path_of(self.file),
            message=f"In {place.name}: {self.message}",
            fixes=tuple(replace(fix, part=place.name) for fix in self.fixes),
            key=(place.name, self.key),
            topic=self.topic and f"{self.topic} in {place.name}",
        )

    def as_dict(self) -> dict[str, Any]:
        fix = self.fix and {"title": self.fix.title_for_commands, "safe": self.fix.safe}
        return {
            "rule": self.rule,
            "severity": self.severity,
            "file": self.file,
            "message": self.message,
            "fix": fix,
        }


@dataclass(frozen=True)
class Rule:
    """`title` heads its problems in a list. A rule that `blocks` stops a save that introduces it, even as a warning.

    One with a `target` runs only on request. `basis` says how a claim about another runtime is known.
    `reads` is a `Snapshot.kind`, or "both". Its decorator says what it is `given`.
    """

    name: str
    title: str
    severity: Severity
    find: Callable[..., Iterable[Finding]]
    given: Given
    blocks: bool = False
    reads: str = "folder"
    target: str | None = None
    basis: str = ""

    @classmethod
    def of(
        cls, find: Callable[..., Iterable[Finding]], title: str, severity: Severity, given: Given, **more: Any
    ) -> Self:
        """It is named after its function, and explained by its docstring."""
        return cls(find.__name__.replace("_", "-"), title, severity, find, given, **more)

    def applies_to(self, snapshot: Snapshot) -> bool:
        return self.reads in ("both", snapshot.kind)

    @property
    def explanation(self) -> str:
        return " ".join((inspect.getdoc(self.find) or "").split())

    def problems(self, *subject: Any) -> list[Problem]:
        return list(map(self._problem, self.find(*subject)))

    def _problem(self, found: Finding) -> Problem:
        severity = found.severity or self.severity
        message = f"{found.message} {self.basis}" if self.basis else found.message
        blocks = (self.blocks and not found.is_harmless) or (severity == "error" and not self.target)
        return Problem(
            self.name,
            severity,
            found.file,
            message,
            tuple(found.tokens),
            tuple(found.fixes),
            key=found.key,
            setting=found.setting,
            topic=found.topic,
            text=found.text,
            blocks=blocks,
            is_foretold=found.is_foretold,
        )


def file_rule(
    severity: Severity, title: str, blocks: bool = False
) -> Callable[[Callable[[Snapshot], Iterable[Finding]]], Rule]:
    """A rule that only reads the files."""
    return lambda find: Rule.of(find, title, severity, "snapshot", blocks=blocks)


def disk_rule(severity: Severity, title: str) -> Callable[[Callable[[Unsaved], Iterable[Finding]]], Rule]:
    """A rule that also needs what is on disk, such as the weights."""
    return lambda find: Rule.of(find, title, severity, "unsaved")


def edit_rule(title: str) -> Callable[[Callable[[Unsaved], Iterable[Finding]]], Rule]:
    """A rule that compares the files with what they were. Only a save runs it, and it blocks."""
    return lambda find: Rule.of(find, title, "warning", "edit", blocks=True)


def recut_rule(title: str, blocks: bool = False) -> Callable[[Callable[[Any], Iterable[Finding]]], Rule]:
    """A rule that is given a `Recut`: what a change of the pipeline does to some texts."""
    return lambda find: Rule.of(find, title, "warning", "recut", blocks=blocks)


def start_rule(severity: Severity, title: str) -> Callable[[Callable[[Any], Iterable[Finding]]], Rule]:
    """A rule that compares a trained model with its start. It runs only where that start is named."""
    return lambda find: Rule.of(find, title, severity, "training")


def loader_rule(
    severity: Severity, title: str, blocks: bool = False, reads: str = "folder"
) -> Callable[[Callable[[Snapshot, Loaders], Iterable[Finding]]], Rule]:
    """A rule that runs the tokenizer."""
    return lambda find: Rule.of(find, title, severity, "loaders", blocks=blocks, reads=reads)


def applicable(snapshot: Snapshot, *fixes: Fix) -> list[Fix]:
    """Those of the fixes that would not be refused."""
    found = []
    for fix in fixes:
        try:
            fix.operation.apply(snapshot)
        except RefusedError:
            continue
        found.append(fix)
    return found
