"""The edits of the tokenizer or the template that answer an audit's findings."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ...checks.problem import Fix, Rule, applicable
from ...checks.rules.chat import stop_ids_miss_turn_end
from ...checks.rules.masks import stop_token_outside_mask
from ...checks.rules.shared import setting_fix
from ...checks.rules.templates import generation_prompt_ignored, template_fails_on_tool_call
from ...core.errors import LoaderError
from ...core.snapshot.generation import adds_token
from ...encoding.loaders import Loaders
from ..weights.rules import restart_fix
from .audit import Audit

# The folder's own rules that find the cause of a check's findings, and have a fix for it.
_RULES: dict[str, tuple[Rule, ...]] = {
    "stop-not-trained": (stop_token_outside_mask, stop_ids_miss_turn_end),
    "template-fails": (template_fails_on_tool_call,),
    "prompt-not-prefix": (generation_prompt_ignored,),
}
# Another template may answer these, and only the user can pick one.
NEED_A_FORMAT = ("template-fails", "text-dropped", "stop-not-trained")


def _fixes(check: str, untrained: Sequence[str], loaders: Loaders) -> Iterator[Fix]:
    snapshot = loaders.snapshot
    for rule in _RULES.get(check, ()):
        with suppress(LoaderError):
            yield from (problem.fix for problem in rule.problems(snapshot, loaders) if problem.fix)
    if check == "double-bos" and adds_token(snapshot, "add_bos_token"):
        yield from applicable(snapshot, setting_fix("Stop adding bos when encoding", False, "add_bos_token", False))
    if check == "untrained-token" and (tokens := [name for name in untrained if name in snapshot.table.by_content]):
        yield restart_fix(tokens)


def cures_for(audit: Audit, untrained: Sequence[str], loaders: Loaders) -> dict[str, Fix]:
    """`untrained` are the tokens in the data whose rows look so."""
    checks = {finding.check for finding in audit.found}
    return {check: fix for check in checks if (fix := next(_fixes(check, untrained, loaders), None))}
