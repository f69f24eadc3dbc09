"""Chat templates to start from, with the tokens that they need."""

from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Annotated

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.notes import add_note
from ..core.phrases import id_phrase, quote, quote_some
from ..core.schema.jinja_source import DEFAULT
from ..core.schema.token import NewToken
from ..core.snapshot.generation import adds_token, stop_obstacle
from ..core.snapshot.snapshot import Snapshot
from ..core.snapshot.template_choice import TOOL_USE
from .adding import FirstId
from .base import Applied, Operation
from .chat_templates import set_template
from .fields import InvalidFieldError, Option, Positional
from .placing import Placement
from .roles import AssignRole, set_framing
from .stopping import StopAt
from .token_writing import add
from .usual_flags import usual_flags

TOOL_USE_WINS = f"With tools, transformers still uses the {TOOL_USE} template. Delete that one, or start it anew too."
_BOS = "{{- bos_token }}\n"
_HERMES = ("<|im_start|>", "<|im_end|>", "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>")


@dataclass(frozen=True)
class Starter:
    """A turn ends with `turn_end`, or else with the eos token."""

    title: str
    summary: str
    tokens: tuple[str, ...]
    turn_end: str | None
    starts_with_bos: bool = True


STARTERS = {
    "chatml": Starter(
        "ChatML", "Tool calls as JSON between tags, as Qwen and Hermes write them.", _HERMES, "<|im_end|>", False
    ),
    "chatml-reasoning": Starter(
        "ChatML with reasoning",
        "Tool calls as in ChatML, a reasoning block, and enable_thinking.",
        (*_HERMES, "<think>", "</think>"),
        "<|im_end|>",
        False,
    ),
    "llama3": Starter(
        "Llama 3",
        "A header for each role, and tool calls as bare JSON.",
        ("<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"),
        "<|eot_id|>",
    ),
    "gemma": Starter(
        "Gemma",
        "User and model turns, and tool calls in fenced blocks.",
        ("<start_of_turn>", "<end_of_turn>"),
        "<end_of_turn>",
    ),
    "mistral": Starter(
        "Mistral",
        "Instructions in brackets, tool calls as a JSON list, and eos after each answer.",
        (
            "[INST]",
            "[/INST]",
            "[AVAILABLE_TOOLS]",
            "[/AVAILABLE_TOOLS]",
            "[TOOL_CALLS]",
            "[TOOL_RESULTS]",
            "[/TOOL_RESULTS]",
        ),
        None,
    ),
}


class UseStarter(Operation):
    """Write a chat template in a usual format, add its tokens, and stop generation where its turns end."""

    op = "starter"
    method = "use_starter"

    format: Annotated[str, Positional("FORMAT", ", ".join(STARTERS))]
    name: Annotated[str, Option("a named template, such as tool_use", "NAME", by_position=True)] = DEFAULT
    keep_bos: Annotated[bool, Option("go on adding bos to every text, although the template writes it too")] = False
    first_id: FirstId = None

    @property
    def title(self) -> str:
        return f"Start from {self._starter.title}"

    @property
    def _starter(self) -> Starter:
        if self.format not in STARTERS:
            raise InvalidFieldError("format", f"there is no such starter. There are {', '.join(STARTERS)}.")
        return STARTERS[self.format]

    def check_complete(self) -> None:
        _ = self._starter

    def introduced(self) -> tuple[str, ...]:
        return self._starter.tokens

    def apply(self, snapshot: Snapshot) -> Applied:
        """The window's dialog has told all of it beforehand."""
        applied = super().apply(snapshot)
        return replace(applied, notes=tuple(note._replace(is_routine=True) for note in applied.notes))

    def edit(self, snapshot: Snapshot) -> Snapshot:
        starter, adds_bos = self._starter, adds_token(snapshot, "add_bos_token")
        turn_end = starter.turn_end or snapshot.roles.get("eos_token")
        if turn_end is None:
            raise RefusedError(
                f"{starter.title} ends an answer with the eos token, and there is none. Set that role first."
            )
        result = snapshot
        if new := [name for name in starter.tokens if name not in snapshot.table.by_content]:
            result = add(result, [NewToken(n, usual_flags(n)) for n in new], Placement(first_id=self.first_id))
            add_note(f"Added {quote_some(new)}, {id_phrase(result.ids_of(new))}.", is_routine=True)
        had_bos = "bos_token" in snapshot.templates.get(self.name, "")
        writes_bos = "bos_token" in snapshot.roles and (starter.starts_with_bos or adds_bos or had_bos)
        text = (
            files("tokenizer_editor_resources").joinpath("starters").joinpath(f"{self.format}.jinja").read_text("utf-8")
        )
        result = set_template(result, _BOS * writes_bos + text, self.name)
        if adds_bos and not self.keep_bos:
            result = _leaving_bos_to_template(result)
        if self.name == DEFAULT and TOOL_USE in snapshot.templates:
            add_note(TOOL_USE_WINS)
        return _stopping_at(result, turn_end)


def _leaving_bos_to_template(snapshot: Snapshot) -> Snapshot:
    try:
        result = set_framing(snapshot, "add_bos_token", False)
    except RefusedError:  # The class frames every text itself.
        return snapshot
    add_note("The template writes bos, so encoding no longer adds it to a plain text.")
    return result


def _stopping_at(snapshot: Snapshot, token: str) -> Snapshot:
    if snapshot.id_of(token) in (None, *snapshot.stops.ids) or stop_obstacle(snapshot):
        return snapshot
    # A new generation_config.json would take over config.json's ids, right or wrong.
    has_stop_list = names.GENERATION_CONFIG in snapshot.files
    if not has_stop_list and not adds_token(snapshot, "add_eos_token"):
        with suppress(RefusedError):
            as_eos = AssignRole.of("eos", token)
            if snapshot.id_of(token) in as_eos.apply(snapshot).snapshot.stops.ids:
                add_note(f"{quote(token)} is the eos token, so that generation stops at it.")
                return as_eos.edit(snapshot)
    return StopAt(tokens=[token]).edit(snapshot)
