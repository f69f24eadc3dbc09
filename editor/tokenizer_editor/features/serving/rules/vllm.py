"""Which of a folder's stop ids and templates vLLM takes."""

from collections.abc import Iterator
from functools import partial

from ....checks.problem import Finding, Fix, applicable
from ....checks.rules.chat import turn_ends
from ....checks.rules.row_warnings import warning_of_rows
from ....checks.rules.shared import stop_fix
from ....core.formats import names
from ....core.formats.template_files import KEY
from ....core.phrases import quote, some
from ....core.schema.jinja_source import DEFAULT
from ....core.snapshot.generation import generates_text, served_stop_ids
from ....core.snapshot.processor import has_processor
from ....core.snapshot.snapshot import Snapshot
from ....core.snapshot.template_choice import TOOL_USE, TemplateChoice, template_choices
from ....operations.chat_templates import ChangeTemplate
from ..served import Served, target_rule
from ..targets import VLLM

_vllm_rule = partial(target_rule, VLLM, "Read in vLLM 0.33.0, not run.")


def _generates(snapshot: Snapshot) -> bool:
    """An encoder such as BERT has neither an eos nor a template."""
    has_ending = "eos_token" in snapshot.roles or template_choices(snapshot) or snapshot.stops.ids
    return bool(has_ending) and generates_text(snapshot)


@_vllm_rule("note", "Where vLLM stops")
def vllm_stop_ids(served: Served) -> Iterator[Finding]:
    """vLLM stops at the eos token and at generation_config.json's ids, or at config.json's if that file is absent.
    It is a warning where the end of a turn is not among them, or where eos is a stop only in vLLM.
    """
    # The processor's template comes last, and is the one that vLLM takes.
    snapshot, end = served.snapshot, next(reversed(turn_ends(served.loaders)), None)
    if not _generates(snapshot):
        return
    file, eos, stops = snapshot.stops.file, snapshot.eos_ids, served_stop_ids(snapshot)
    shown = [f"{quote(name)} ({each})" if (name := snapshot.name_of(each)) else f"id {each}" for each in stops]
    if not eos and (name := snapshot.roles.get("eos_token")):
        shown.insert(0, f"the eos token {quote(name)}, whose id is not in these files")
    told = f"vLLM will stop at {', '.join(shown[:8]) + (' and ' + some(shown[8:])) * (len(shown) > 8) or 'no id'}."
    if end and end.id not in stops:
        fixes = applicable(snapshot, warning_of_rows(snapshot, stop_fix(end.content), end.content))
        unless = f", unless its own {names.GENERATION_CONFIG} has that id" * snapshot.stops.are_assumed
        message = f"{told} The template ends a turn with {quote(end.content)}, so the model will run on{unless}."
        yield Finding(file, message, [end.content], fixes, "turn", "warning")
    elif 0 < len(set(snapshot.stops.ids)) < len(stops):
        message = f"{told} The first is the eos token, at which transformers does not stop, since {file} lacks it."
        yield Finding(file, message, [snapshot.roles["eos_token"]], key="eos", severity="warning")
    else:
        yield Finding(file, told, key=str(stops))


@_vllm_rule("note", "The template that vLLM uses")
def vllm_template(served: Served) -> Iterator[Finding]:
    """Unless it is given one, vLLM takes the processor's template for a request without tools, and otherwise the
    tokenizer's. It is a warning where those two differ.
    """
    snapshot, of_processor = served.snapshot, TemplateChoice(DEFAULT, of_processor=True)
    if not _generates(snapshot):
        return
    own = snapshot.templates.get(DEFAULT)
    with_tools = f" A request with tools gets the “{TOOL_USE}” template." * (TOOL_USE in snapshot.templates)
    if has_processor(snapshot) and of_processor in template_choices(snapshot):
        file = of_processor.files_in(snapshot)[0].name
        message = f"vLLM will use the processor's template, in {file}. A request with tools gets the tokenizer's, "
        fixes = (
            [Fix("Give the processor the tokenizer's template", False, [ChangeTemplate(text=own, processor=True)])]
            if own
            else []
        )
        ending = "which is another." if own else "and there is none."
        yield Finding(file, message + ending, (), fixes, "processor", "warning", KEY)
    elif own:
        file = snapshot.template_file
        yield Finding(file, f"vLLM will use the template in {file}.{with_tools}", key=file, setting=KEY)
    else:
        message = "There is no template, so vLLM refuses chats unless it has its own for this model or is given one."
        yield Finding(names.CONFIG, message + with_tools, key="none", setting=KEY)
