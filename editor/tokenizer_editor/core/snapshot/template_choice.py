"""Choosing among a folder's chat templates."""

from typing import NamedTuple

from ..errors import RefusedError
from ..formats.base import File
from ..formats.processor_files import ProcessorFile
from ..formats.template_files import is_copy
from ..schema.jinja_source import DEFAULT
from .snapshot import Snapshot

TOOL_USE = "tool_use"


class TemplateChoice(NamedTuple):
    name: str = DEFAULT
    of_processor: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} (processor)" if self.of_processor else self.name

    @property
    def phrase(self) -> str:
        """At the start of a sentence."""
        named = "" if self.name == DEFAULT else f"“{self.name}” "
        return f"The processor's {named}chat template" if self.of_processor else f"The {named}chat template"

    def files_in(self, snapshot: Snapshot) -> list[File]:
        """Those that an edit goes to, the one that loads first."""
        own = snapshot.templates.get(self.name)
        holders = [file for file in snapshot.files.values() if self.name in file.templates]
        if self.of_processor:
            return [file for file in holders if isinstance(file, ProcessorFile)]
        copies = (f for f in holders if not isinstance(f, ProcessorFile) or is_copy(f.templates[self.name], own))
        return sorted(copies, key=lambda file: (isinstance(file, ProcessorFile), not file.name.endswith(".jinja")))

    def text_in(self, snapshot: Snapshot) -> str:
        if self.of_processor:
            return next((file.templates[self.name] for file in self.files_in(snapshot)), "")
        return snapshot.templates.get(self.name, "")


def template_choices(snapshot: Snapshot) -> list[TemplateChoice]:
    """The tokenizer's templates, and those of the processor that are not copies of them."""
    others = {
        TemplateChoice(name, of_processor=True): None
        for file in snapshot.files_of(ProcessorFile)
        for name, text in file.templates.items()
        if not is_copy(text, snapshot.templates.get(name))
    }
    return [*map(TemplateChoice, sorted(snapshot.templates, key=DEFAULT.__ne__)), *others]


def usual_name(snapshot: Snapshot, has_tools: bool) -> str:
    return TOOL_USE if has_tools and TOOL_USE in snapshot.templates else DEFAULT


def template_for(snapshot: Snapshot, name: str | None, of_processor: bool, has_tools: bool) -> str:
    """With no name, the one that apply_chat_template picks. A processor with none of its own uses the tokenizer's."""
    name = usual_name(snapshot, has_tools and not of_processor) if name is None else name
    if text := TemplateChoice(name, of_processor).text_in(snapshot) or snapshot.templates.get(name):
        return text
    if not (choices := template_choices(snapshot)):
        raise RefusedError("This tokenizer has no chat template.")
    raise RefusedError(f"There is no chat template “{name}”. There is {', '.join(each.title for each in choices)}.")
