"""The form for one step of the pipeline. Its fields follow from the step's model."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic.fields import FieldInfo
from PySide6.QtWidgets import QCheckBox, QFormLayout, QWidget

from ...core.errors import RefusedError
from ...core.escapes import SPACE, escape, unescape
from ...core.schema.pipeline_steps import STEP_TYPES, validated_step
from ...core.schema.stages import Stage, stage_label, template_text
from ...core.snapshot.snapshot import Snapshot
from ...core.values import Json
from ...operations.base import Operation
from ..live.document import LiveDocument
from ..widgets.basics import STRETCH, Choice, LineEdit, column, holding, label, row
from ..widgets.dialog import Dialog

_ESCAPES = "A space shows as ␣. Write \\n for a newline, and \\\\ for a backslash."
# The library makes the first, and the editor the second from the templates.
_NOT_TYPED = ("precompiled_charsmap", "special_tokens")
_PATTERNS = {"String": "this text", "Regex": "this regular expression"}


class Input(NamedTuple):
    widget: QWidget
    read: Callable[[], Any]


def typed_options(stage: Stage, step: Json) -> dict[str, FieldInfo]:
    """None for a type that is not known."""
    kind = STEP_TYPES[stage].get(str(step.get("type")))
    return {name: field for name, field in (kind.model_fields if kind else {}).items() if name not in _NOT_TYPED}


def _line(name: str, text: str, tip: str = "") -> LineEdit:
    (edit := LineEdit(name, tip=tip, mono=True)).setText(text)
    edit.setCursorPosition(0)
    return edit


def _choice(name: str, choices: dict[Any, str], value: Any) -> Input:
    (choice := Choice(name, choices.values())).setCurrentText(choices.get(value, ""))
    return Input(choice, lambda: list(choices)[choice.currentIndex()])


def _pattern(value: Any) -> Input:
    """A regular expression has escapes of its own, so only its spaces are shown otherwise."""
    kind, text = next(iter(value.items())) if isinstance(value, dict) and value else ("String", "")
    kinds = _choice("Kind of pattern", _PATTERNS, kind)
    edit = _line("pattern", str(text).replace(" ", SPACE) if kind == "Regex" else escape(str(text)), _ESCAPES)

    def read() -> Json:
        if not edit.text():
            raise RefusedError("Type the pattern.")
        try:
            return (
                {"Regex": edit.text().replace(SPACE, " ")}
                if kinds.read() == "Regex"
                else {"String": unescape(edit.text())}
            )
        except RefusedError as error:
            raise RefusedError(f"{error} Or choose “{_PATTERNS['Regex']}”.") from None

    (widget := holding(column(row(kinds.widget, STRETCH), edit))).setFocusProxy(edit)
    return Input(widget, read)


def _input(name: str, field: FieldInfo, value: Any, snapshot: Snapshot) -> Input:
    kind = field.annotation
    if name == "pattern":
        return _pattern(value)
    if kind is bool:
        (box := QCheckBox()).setChecked(bool(value))
        box.setAccessibleName(name)
        return Input(box, box.isChecked)
    if kind == bool | None:
        return _choice(name, {None: "not set", True: "true", False: "false"}, value)
    if get_origin(kind) is Literal:
        return _choice(name, {each: each for each in get_args(kind)}, value)
    if get_origin(kind) is list:
        edit = _line(name, template_text(value))
        return Input(edit, edit.text)
    if get_origin(kind) is tuple:
        edit = _line(name, escape(value[0] if value else snapshot.roles.get(f"{name}_token", "")), "A token's name.")
        return Input(edit, lambda: [token := unescape(edit.text()), snapshot.id_of(token) or 0])
    if kind is int:
        edit = _line(name, str(value))
        return Input(edit, lambda: int(text) if (text := edit.text().strip()).isdecimal() and len(text) < 20 else text)
    edit = _line(name, escape(str(value or "")), _ESCAPES)
    return Input(edit, lambda: unescape(edit.text()))


class StepDialog(Dialog):
    """`step` may have only its type. `edit_for` makes the edit that puts the form's step in its place."""

    def __init__(
        self,
        parent: QWidget,
        document: LiveDocument,
        stage: Stage,
        step: Json,
        edit_for: Callable[[Json], Operation],
        done: Callable[[], object],
    ) -> None:
        width = 1100 if len(str(step.get("pattern"))) > 60 else 620
        super().__init__(parent, f"{step['type']}, in the {stage_label(stage)}", "Apply", width)
        self._document, self._edit_for, self._is_new = document, edit_for, list(step) == ["type"]
        self._done = done
        try:
            step = validated_step(stage, step)  # For its defaults, and the options that old files spell otherwise.
        except RefusedError:
            step = dict(step)
        self._step, form = step, QFormLayout()
        self.inputs = {
            name: _input(name, field, step.get(name, None if field.is_required() else field.default), document.snapshot)
            for name, field in typed_options(stage, step).items()
        }
        self._as_opened = {name: self._read(each) for name, each in self.inputs.items()}
        for name, each in self.inputs.items():
            form.addRow(label(name), each.widget)
        self.set_body(label(STEP_TYPES[stage][step["type"]].__doc__ or "", wrap=True, muted=True), form, STRETCH)
        next(iter(self.inputs.values())).widget.setFocus()

    @staticmethod
    def _read(each: Input) -> Any:
        try:
            return each.read()
        except RefusedError:
            return None

    def apply(self) -> None:
        """An option that was not touched is not read back from its text."""
        typed = {name: each.read() for name, each in self.inputs.items()}
        changed = {name: value for name, value in typed.items() if value != self._as_opened[name]}
        if changed or self._is_new:
            self._document.apply(
                self._edit_for({"type": None} | typed | self._step | changed), self.reply(lambda _: self._done())
            )
        else:
            self.finish()
