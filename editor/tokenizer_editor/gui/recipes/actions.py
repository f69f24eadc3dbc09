"""Recording the open document's edits, and applying a recipe to it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from ...core.phrases import count
from ...core.snapshot.snapshot import Snapshot
from ...encoding.context import Context
from ...features.recipes.files import check_recordable
from ...features.recipes.recording import Recording, record_difference, record_history
from ...features.recipes.replay import ApplyRecipe
from ...operations.base import Applied
from ..live.document import LiveDocument
from ..widgets.messages import Message

RECIPE_FILES = "Recipes (*.json);;All files (*)"


class RecipeActions:
    def __init__(self, parent: QWidget, document: LiveDocument, banner: Message) -> None:
        self._parent, self._document, self._banner = parent, document, banner

    def record_edits(self) -> None:
        self._record("Save edits as a recipe", partial(record_history, self._document.history))

    def record_difference_from(self, start: Snapshot) -> None:
        title = "Save the steps that turn the other side into this one"
        self._record(title, partial(record_difference, start, self._document.snapshot))

    def _record(self, title: str, record: Callable[[], Recording]) -> None:
        name, _ = QFileDialog.getSaveFileName(self._parent, title, "recipe.json", RECIPE_FILES)
        # Nobody was asked about overwriting the longer name.
        if name and not Path(name).suffix and not Path(f"{name}.json").exists():
            name += ".json"

        def write(context: Context) -> Recording:
            check_recordable(Path(name))
            recording = record()
            context.check_cancelled()
            recording.write(Path(name))
            return recording

        def tell(recording: Recording) -> None:
            said = f"Recorded {count(len(recording.steps), 'step')} in {name}. {recording.explain_left_out(most=4)}"
            self._banner.say(said.strip(), "warning" if recording.left_out else "note")

        if name:
            self._document.run("Recording", write, self._banner.reply(tell))

    def apply_here(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self._parent, "Apply a recipe", "", RECIPE_FILES)
        path, before = Path(name), self._document.snapshot

        def tell(applied: Applied) -> None:
            notes = applied.cautions
            outcome = f"Applied {path.name}. Review it under Changes, and save to keep it."
            said = f"{path.name} changes nothing here." if applied.snapshot is before else outcome
            self._banner.say(" ".join([said, *notes]), "note")

        if name:
            title = f"Applying {path.name}"
            self._document.work_out_and_apply(title, lambda _: ApplyRecipe.read(path), self._banner.reply(tell))
