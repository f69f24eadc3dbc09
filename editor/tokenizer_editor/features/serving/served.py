"""What a target's rule is given, and the decorator that makes one."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ...checks.problem import Finding, Rule, Severity
from ...checks.rules.behaviour import prober
from ...core.snapshot.model_rows import ModelRows
from ...core.snapshot.snapshot import Snapshot
from ...encoding.loader import Loader
from ...encoding.loaders import Loaders
from ..gguf.conversion import MEASURED_ON_ITS_CONVERTER
from .targets import LLAMA_CPP

# The target whose rules run the user's own llama.cpp.
OWN_LLAMA_CPP = "your llama.cpp"


@dataclass(frozen=True)
class Served:
    """`known` has the names and ids on which this rule found something in the saved state, by the finding's key."""

    loaders: Loaders
    saved: Snapshot
    weights: ModelRows | None
    known: Mapping[Hashable, Collection[str | int]] = field(default_factory=dict)

    @property
    def snapshot(self) -> Snapshot:
        return self.loaders.snapshot

    @property
    def transformers(self) -> Loader | None:
        return prober(self.loaders)

    def apart(self, contents: Sequence[str], key: Hashable = None) -> list[list[str]]:
        """Those that the edits brought and those that were there, so that each gets a finding of its own."""
        known, groups = self.known.get(key, ()), (list[str](), list[str]())
        for name in contents:
            groups[name in known or self.snapshot.id_of(name) in known].append(name)
        return [group for group in groups if group]


def spelt_ids(ids: Sequence[int]) -> str:
    return ", ".join(map(str, ids[:12])) + ", …" * (len(ids) > 12)


def target_rule(
    target: str, basis: str, severity: Severity, title: str, reads: str = "folder", **more: bool
) -> Callable[[Callable[[Served], Iterable[Finding]]], Rule]:
    """`basis` says which version it was measured on, or that it was only read. It ends each message."""
    return lambda find: Rule.of(find, title, severity, "loaders", reads=reads, target=target, basis=basis, **more)


llama_cpp_rule = partial(target_rule, LLAMA_CPP, MEASURED_ON_ITS_CONVERTER)
