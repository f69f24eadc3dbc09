"""Generate a range, or edit an existing one as a whole."""

from collections.abc import Callable, Collection
from dataclasses import asdict, replace
from functools import partial
from itertools import pairwise
from typing import Any

from PySide6.QtWidgets import QApplication, QFormLayout, QWidget

from ...core.errors import EditorError, RefusedError
from ...core.escapes import escape, unescape
from ...core.phrases import count
from ...core.schema.counters import Counter, fields_in
from ...core.schema.ranges import Range, has_number
from ...core.schema.runs import Run, examples_in, range_like
from ...core.schema.token import AddedToken, NewToken
from ...core.snapshot.id_space import id_space
from ...operations.placing import Planned
from ...operations.presets import presets
from ...operations.ranges import AddRange, EditRange, next_stretch, range_defaults, range_fields
from ...operations.removing import with_ids_kept_or_not
from ...operations.unsaved import Unsaved
from ..live.document import LiveDocument
from ..live.jobs import LatestJob
from ..widgets.basics import STRETCH, Choice, LineEdit, checkbox, column, label
from ..widgets.text import ESCAPES_HELP
from .additions import AdditionDialog, Forecast, forecast, rows_needed

_PATTERN_HELP = (
    "{n} is the number, and {n:04} gives 0007. Any other {name} is a counter too. Or paste two or three examples."
)
_MOST_COUNTERS, _FIRST_COUNTER_ROW = 6, 3


class RangeDialog(AdditionDialog):
    def __init__(
        self,
        parent: QWidget,
        document: LiveDocument,
        added: Callable[[list[str]], None],
        title: str = "Generate range",
        accept: str = "Generate",
        near: AddedToken | None = None,
    ) -> None:
        super().__init__(parent, title, accept, document, added)
        self.preset = Choice("Preset", ["Custom", *(preset.title for preset in presets())])
        self.preset.activated.connect(self._use_preset)
        self.pattern = LineEdit("Pattern", "<extra_id_{n}>", f"{_PATTERN_HELP}\n{ESCAPES_HELP}", mono=True)
        self.first, self.last, self.step = (LineEdit(name) for name in ("First", "Last", "Step"))
        self.repeat = checkbox(
            "Repeat the pattern n times",
            "For runs of whitespace: ␣ from 31 to 2 gives 31 spaces, then 30, and so on.",
        )
        self.form = QFormLayout()
        self.form.addRow("Preset", self.preset)
        self.form.addRow("&Pattern", self.pattern)
        self.form.addRow("", label(_PATTERN_HELP, wrap=True, muted=True))
        self.counters: dict[str, LineEdit] = {}
        # A name that leaves the pattern for a moment comes back with its values.
        self._typed_values: dict[str, str] = {}
        for caption, widget in (
            ("&First", self.first),
            ("&Last", self.last),
            ("&Step", self.step),
            ("", self.repeat),
        ):
            self.form.addRow(caption, widget)
        if document.snapshot.unnumbered.tokens:
            self.first_id.input.setPlaceholderText(f"optional for {document.snapshot.family_in_4.count_key}")
        self.show_range(self._starting_range())
        self.pattern.textEdited.connect(self._take_examples)
        for edit in (self.pattern, self.first, self.last, self.step):
            edit.textEdited.connect(self._on_typing)
        self.repeat.clicked.connect(self._on_typing)
        self._follow_siblings()
        self.lay_out(column(self.form, STRETCH))
        self._show_counters(self.counters)  # Only now can they be put in the order of Tab.
        self.pattern.setFocus()
        self.pattern.selectAll()
        self._continue_a_range(near)

    def _continue_a_range(self, near: AddedToken | None) -> None:
        def show(spec: Range | None) -> None:
            if spec and not any(edit.isModified() for edit in (self.pattern, self.first, self.last, self.step)):
                self.show_range(spec)
                self.pattern.selectAll()
                self._on_typing()

        snapshot = self.document.snapshot
        LatestJob(self).pass_over(len(snapshot.table.tokens), partial(next_stretch, snapshot, near), show)

    def _starting_range(self) -> Range:
        return Range.of("<token_{n}>", 0, 9)

    def show_range(self, spec: Range) -> None:
        texts = (escape(spec.pattern), f"{spec.first:f}", f"{spec.last:f}", f"{spec.step:f}")
        for edit, text in zip((self.pattern, self.first, self.last, self.step), texts, strict=True):
            edit.setText(text)
        self.repeat.setChecked(spec.repeat)
        self._show_counters([counter.name for counter in spec.over])
        for counter in spec.over:
            spelt = counter.spelt
            values = spelt if isinstance(spelt, str) else ",".join(escape(v).replace(",", "\\u002c") for v in spelt)
            self.counters[counter.name].setText(values)

    def _take_examples(self, text: str) -> None:
        pasted = QApplication.clipboard().text()
        if pasted.split() == text.split() and (spec := range_like(examples_in(pasted))):
            self.show_range(spec)

    def _show_counters(self, known: Collection[str]) -> None:
        """The `known` counters keep their order, which is that of its ids. Others go by the pattern's."""
        names = fields_in(self.pattern.text())[: max(_MOST_COUNTERS, len(known))]
        order = [name for name in known if name in names] if set(names) <= set(known) else names
        if list(self.counters) != order:
            self._typed_values |= {name: edit.text() for name, edit in self.counters.items()}
            while self.counters:
                self.form.removeRow(self.counters.popitem()[1])
            for place, name in enumerate(order, _FIRST_COUNTER_ROW):
                edit = self.counters[name] = LineEdit(f"Values of {name}", "0..7, or words with commas", mono=True)
                edit.setText(self._typed_values.get(name, ""))
                edit.textEdited.connect(self._on_typing)
                self.form.insertRow(place, f"{{{name}}}", edit)
        for first, second in pairwise([self.pattern, *self.counters.values(), self.first]):
            if first.window() is second.window():
                self.setTabOrder(first, second)
        for each in (self.first, self.last, self.step):
            self.form.setRowVisible(each, self._has_number)

    @property
    def _has_number(self) -> bool:
        return self.repeat.isChecked() or has_number(self.pattern.text()) or not self.counters

    def spec(self) -> Range:
        typed = {name: text for name, edit in self.counters.items() if (text := edit.text().strip())}
        over = {name: list(map(unescape, Counter.of(name, text).values)) for name, text in typed.items()}
        numbers = (self.first.text(), self.last.text(), self.step.text()) if self._has_number else ("0", "0", "1")
        if not (over or self._has_number):
            raise RefusedError(f"Give {{{next(iter(self.counters))}}} its values, or put {{n}} in the pattern.")
        return Range.of(unescape(self.pattern.text()), *numbers, self.repeat.isChecked(), over)

    def forecaster(self) -> Callable[[], Forecast]:
        unsaved, make = self.document.unsaved, self.addition()
        return lambda: _counted(unsaved, make()) or forecast(unsaved, make)

    def show_forecast(self, result: Forecast) -> None:
        empty = [name for name, edit in self.counters.items() if not edit.text().strip()]
        hints = [f"{{{name}}} has no values yet, so it stays in each name as text." for name in empty]
        super().show_forecast(replace(result, warning="\n".join(filter(None, [*hints, result.warning]))))

    def _use_preset(self, index: int) -> None:
        if index:
            preset = presets()[index - 1]
            self.show_range(preset.spec)
            self.flags.choose(preset.flags, preset.listed)
            self.update_forecast()

    def _on_typing(self) -> None:
        self.preset.setCurrentIndex(0)
        self._show_counters(self.counters)
        self._follow_siblings()
        self.update_forecast()

    def _follow_siblings(self) -> None:
        """Where the user picks no flags, a range that continues an existing one is made like it."""
        try:
            flags, is_listed = range_defaults(self.document.snapshot, self.spec())
        except EditorError:
            return
        self.flags.suggest([flags])
        if not self.flags.is_touched:
            self.flags.listed.setChecked(is_listed)

    def addition(self) -> Callable[[], AddRange]:
        fields = range_fields(self.spec()) | asdict(self.placement()) | dict[str, Any](self.flags.shown)
        return lambda: AddRange(**fields)


def _counted(unsaved: Unsaved, edit: AddRange | EditRange) -> Forecast | None:
    """For tokens that have no ids yet."""
    if (setting := edit.as_count(unsaved.edited)) is None:
        return None
    before, after = unsaved.edited.unnumbered.tokens, setting.apply(unsaved.edited).snapshot.unnumbered.tokens
    planned = [Planned(NewToken(token.content, token.flags), token.id, "counted") for token in after]
    is_same = len(after) == len(before)
    value = f"{setting.key} {'is' if is_same else 'becomes'} {setting.value}"
    summary = f"{value}, which makes {count(len(planned), 'token')}. They get their ids from the vocabulary."
    return Forecast(planned, summary, "", [], not is_same)


def _reshaped(unsaved: Unsaved, run: Run, edit: EditRange) -> Forecast:
    snapshot, rows = unsaved.edited, unsaved.embedding_rows
    after, before = with_ids_kept_or_not(edit, unsaved).apply(snapshot).snapshot, snapshot.table
    planned = []
    for name in edit.new_spec.names():
        token = after.table.by_content[name]
        was = before.by_id.get(token.id)
        new = NewToken(name, token.flags)
        if was and was.content != name:
            planned.append(Planned(new, token.id, "takes slot", slot=was.content))
        else:
            planned.append(Planned(new, token.id, "kept" if was else "new"))
    ids = {item.id for item in planned}
    renamed, added = (sum(item.outcome == outcome for item in planned) for outcome in ("takes slot", "new"))
    removed = sum(token.id not in ids for token in run.tokens)
    summary = (
        f"{count(len(planned), 'token')}: {added:,} added, {renamed:,} renamed, {removed:,} removed. No other id moves."
    )
    if held := sum(token.id not in ids and token.id in after.table.by_id for token in run.tokens):
        summary += f" Placeholders hold {count(held, 'id')}."
    if after.size > snapshot.size:
        summary += rows_needed(rows, after.size)
    return Forecast(planned, summary, "", id_space(after, unsaved.saved, rows), after is not snapshot)


class EditRangeDialog(RangeDialog):
    """Change Last to extend or shorten the range, the pattern to rename it, or its flags."""

    def __init__(self, parent: QWidget, document: LiveDocument, added: Callable[[list[str]], None], run: Run) -> None:
        self._run = run
        super().__init__(parent, document, added, "Edit range", "Apply")
        self.form.setRowVisible(self.preset, False)

    def _starting_range(self) -> Range:
        assert self._run.spec
        first = self._run.tokens[0]
        self._was_listed = first.content in self.document.snapshot.listed
        self.flags.choose(first.flags, self._was_listed)
        return self._run.spec

    def _continue_a_range(self, near: AddedToken | None) -> None:
        """Nothing to suggest: this dialog already has its range."""

    def _edit(self) -> EditRange:
        assert self._run.spec
        placement = self.placement()
        listed = True if placement.listed else False if self._was_listed else None
        fields: dict[str, Any] = (
            range_fields(self._run.spec) | range_fields(self.spec(), "new_") | dict(self.flags.shown)
        )
        return EditRange(**fields, listed=listed, into=placement.into, first_id=placement.first_id)

    def forecaster(self) -> Callable[[], Forecast]:
        unsaved, run, edit = self.document.unsaved, self._run, self._edit()
        return lambda: _counted(unsaved, edit) or _reshaped(unsaved, run, edit)

    def apply(self) -> None:
        self.document.apply(self._edit(), self.reply())
