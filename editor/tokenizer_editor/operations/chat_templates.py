"""Editing a chat template, in every file that holds a copy."""

import re
from typing import Annotated

from ..core.errors import RefusedError
from ..core.formats import names
from ..core.formats.processor_files import ProcessorFile
from ..core.formats.template_files import KEY, TemplateFile, stored_form
from ..core.notes import add_note
from ..core.phrases import quote
from ..core.schema.changes import DropTemplate, SetTemplate
from ..core.schema.jinja_source import DEFAULT
from ..core.schema.token import check_text
from ..core.snapshot.snapshot import Snapshot
from .base import Operation
from .fields import Option, Positional

_NO_NAME_ON_WINDOWS = re.compile(r'[<>:"|?*\x00-\x1f]|^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)', re.IGNORECASE)


class ChangeTemplate(Operation):
    """Write a chat template."""

    op = "template"
    method = "set_template"

    text: Annotated[str | None, Positional("TEXT", "the template itself", "?")] = None
    name: Annotated[str, Option("a named template, such as tool_use", "NAME", by_position=True)] = DEFAULT
    unset: Annotated[bool, Option("delete the template")] = False
    processor: Annotated[bool, Option("the processor's own template, in chat_template.json")] = False

    @property
    def title(self) -> str:
        which = ("processor's " if self.processor else "") + ("chat" if self.name == DEFAULT else quote(self.name))
        return f"{'Delete' if self.unset else 'Edit'} the {which} template"

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if self.processor:
            return self._edit_processors(snapshot)
        if self.text is not None:
            return set_template(snapshot, self.text, self.name)
        change = DropTemplate(self.name, snapshot.templates.get(self.name))
        for file in snapshot.files_of(TemplateFile):
            if self.name in file.templates:
                snapshot = snapshot.without_file(file.name)
        return _without_empty_file(snapshot.apply(change))

    def _edit_processors(self, snapshot: Snapshot) -> Snapshot:
        files = [file for file in snapshot.files_of(ProcessorFile) if self.name in file.templates]
        if not files and self.text is not None:
            raise RefusedError("The processor has no template of its own here. Edit the tokenizer's instead.")
        for file in files:
            old = file.templates[self.name]
            check_text(self.text or "")
            change = DropTemplate(self.name, old) if self.text is None else SetTemplate(self.name, self.text, old)
            snapshot = snapshot.with_files(file.apply(change))
        return _without_empty_file(snapshot)


def _without_empty_file(snapshot: Snapshot) -> Snapshot:
    """AutoProcessor fails on a chat_template.json that holds no template."""
    file = snapshot.file(names.TEMPLATE_JSON, ProcessorFile)
    return snapshot.without_file(file.name) if file and not file.value else snapshot


def set_template(snapshot: Snapshot, text: str, name: str = DEFAULT) -> Snapshot:
    check_text(text)
    result = snapshot.apply(SetTemplate(name, text, snapshot.templates.get(name)))
    for file in result.files_of(ProcessorFile):
        if result is not snapshot and file.templates.get(name, text) != text:
            add_note(f"AutoProcessor uses its own template, in {file.name}. That one is unchanged.")
    if name in snapshot.templates or (not text and not snapshot.templates):
        return result
    if not names.is_member(TemplateFile.path_for(name)) or _NO_NAME_ON_WINDOWS.search(name):
        raise RefusedError(f"A template's name is also a file's, so it cannot be {quote(name)}.")
    if same := next((other for other in snapshot.templates if other.casefold() == name.casefold()), None):
        raise RefusedError(f"On Windows and macOS, {quote(name)} would be the same file as the template {quote(same)}.")
    if snapshot.files_of(TemplateFile) and name != DEFAULT and names.TEMPLATE_JSON in snapshot.files:
        raise RefusedError(
            f"AutoProcessor rejects named templates beside {names.TEMPLATE_JSON}. Delete its template first."
        )
    if snapshot.files_of(TemplateFile):
        return result.with_files(TemplateFile.create(name, text))
    templates = {name: text, **snapshot.templates} if name == DEFAULT else {**snapshot.templates, name: text}
    return result.with_setting(KEY, stored_form(templates))
