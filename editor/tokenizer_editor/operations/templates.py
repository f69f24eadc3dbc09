"""Editing a chat template, in every file that holds a copy."""

from typing import Annotated

from ..formats import names
from ..formats.templates import KEY, TemplateFile, stored_form
from ..model.changes import DropTemplate, SetTemplate
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..model.template import DEFAULT
from ..model.token import check_text
from ..snapshot.snapshot import Snapshot
from .base import Operation
from .fields import InvalidFieldError, Option, Positional


class ChangeTemplate(Operation):
    """Write a chat template."""

    op = "template"

    text: Annotated[str | None, Positional("TEXT", "the template itself", "?")] = None
    name: Annotated[str, Option("a named template, such as tool_use", "NAME")] = DEFAULT
    unset: Annotated[bool, Option("delete the template")] = False

    @property
    def title(self) -> str:
        which = "chat" if self.name == DEFAULT else quote(self.name)
        return f"{'Delete' if self.unset else 'Edit'} the {which} template"

    def check_complete(self) -> None:
        if (self.text is None) != self.unset:
            raise InvalidFieldError("text", "give either a text or unset.")

    def edit(self, snapshot: Snapshot) -> Snapshot:
        if self.text is not None:
            return set_template(snapshot, self.text, self.name)
        for file in snapshot.files_of(TemplateFile):
            if self.name in file.templates:
                snapshot = snapshot.without_file(file.name)
        return snapshot.apply(DropTemplate(self.name))


def set_template(snapshot: Snapshot, text: str, name: str = DEFAULT) -> Snapshot:
    check_text(text)
    result = snapshot.apply(SetTemplate(name, text))
    if name in snapshot.templates or (not text and not snapshot.templates):
        return result
    if not names.is_member(TemplateFile.path_for(name)):
        raise RefusedError(f"A template's name is also a file's, so it cannot be {quote(name)}.")
    if snapshot.files_of(TemplateFile):
        return result.with_files(TemplateFile.create(name, text))
    templates = {name: text, **snapshot.templates} if name == DEFAULT else {**snapshot.templates, name: text}
    return result.with_setting(KEY, stored_form(templates))
