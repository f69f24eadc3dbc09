"""Editing a chat template, in every file that holds a copy."""

from ..formats import names
from ..formats.templates import KEY, TemplateFile
from ..model.changes import SetTemplate
from ..model.errors import RefusedError
from ..model.escapes import quote
from ..model.template import DEFAULT
from ..model.token import check_text
from ..snapshot.snapshot import Snapshot
from .files import with_config_key


def set_template(snapshot: Snapshot, text: str, name: str = DEFAULT) -> Snapshot:
    check_text(text)
    result = snapshot.apply(SetTemplate(name, text))
    if name in snapshot.templates or (not text and not snapshot.templates):
        return result
    if name != DEFAULT:
        raise RefusedError(f"There is no chat template named {quote(name)}.")
    if snapshot.files_of(TemplateFile):
        return result.with_files(TemplateFile(names.TEMPLATE, text.encode()))
    named = [{"name": other, "template": body} for other, body in snapshot.templates.items()]
    return with_config_key(result, KEY, [{"name": name, "template": text}, *named] if named else text)
