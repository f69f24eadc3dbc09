"""Saying where the model will run, and naming the user's own llama.cpp."""

from functools import partial

from PySide6.QtWidgets import QFileDialog

from ...core.cancel import Cancel
from ...core.progress import Progress
from ...encoding.scratch import ScratchFolder
from ...features.serving import targets
from ...features.serving.llama_cpp import LlamaCpp
from ..widgets.basics import STRETCH, LineEdit, OneLine, browse_button, button, checkbox, label, row
from ..widgets.dialog import Dialog
from .document_stack import DocumentStack
from .environment import choose_python

_TIPS = {
    targets.LLAMA_CPP: "Tokens, flags and stop ids that do not survive conversion to a GGUF.",
    targets.OLLAMA: "Chat templates that Ollama would replace with one of its own. For a GGUF, tick llama.cpp too.",
    targets.VLLM: "The stop ids and the template that vLLM will use.",
    targets.TRANSFORMERS_JS: "Files and flags that it does not read.",
}


class ServingDialog(Dialog):
    def __init__(self, stack: DocumentStack) -> None:
        super().__init__(stack, "Where it will run", "OK", 640)
        self._stack, serving = stack, stack.preferences.serving
        self.ticks = {
            target: checkbox(title, _TIPS[target], target in serving.targets)
            for target, title in targets.TITLES.items()
        }
        width = max(tick.sizeHint().width() for tick in self.ticks.values()) + 12
        for tick in self.ticks.values():
            tick.setFixedWidth(width)
        self.folder = LineEdit("Your llama.cpp", "none")
        self.folder.setText(stack.preferences.llama_cpp or "")
        self.folder.textChanged.connect(self._on_folder)
        hint = (
            "A folder with llama-tokenize and convert_hf_to_gguf.py. The checks and every save then run it, and the "
            "preview offers it under Beside. The converter needs a Python with torch: a .venv in that folder, or else "
            "your training environment. For a GGUF, llama-tokenize alone is enough, and makes the preview."
        )
        self.environment = button("Training environment…", partial(choose_python, stack, self, self._show_python))
        self.python = OneLine()
        browse = browse_button(self.folder, lambda: QFileDialog.getExistingDirectory(self, "Choose llama.cpp's folder"))
        tips = {target: label(tip, wrap=True, muted=True) for target, tip in _TIPS.items()}
        self.set_body(
            label("Problems will also show what goes wrong in the runtimes that you tick.", wrap=True),
            *(row(tick, tips[target], grow=tips[target]) for target, tick in self.ticks.items()),
            label(),
            row(label("Your own llama.cpp", bold=True), self.folder, browse, grow=self.folder),
            label(hint, wrap=True, muted=True),
            row(self.environment, self.python, grow=self.python),
            STRETCH,
        )
        self._show_python()

    def _show_python(self) -> None:
        """An error about the one before no longer holds."""
        self.python.setText(self._stack.preferences.python or "None is named.")
        self.message.say("")

    def _on_folder(self, folder: str) -> None:
        self.message.say("")
        if folder:  # Its rules have the fixes for what it finds.
            self.ticks[targets.LLAMA_CPP].setChecked(True)

    def apply(self) -> None:
        preferences, workspace = self._stack.preferences, self._stack.workspace
        if (folder := self.folder.text().strip() or None) in (None, preferences.llama_cpp):
            self.finish()
            self._use(folder)
        else:
            converts = bool(workspace and not workspace.document.snapshot.own_runtime)
            self.run(
                "Trying your llama.cpp",
                partial(_tried, str(folder), preferences.python, converts),
                self.reply(self._use),
            )

    def _use(self, folder: str | None) -> None:
        preferences = self._stack.preferences
        preferences.targets = [target for target, tick in self.ticks.items() if tick.isChecked()]
        preferences.llama_cpp = folder
        preferences.save()
        for workspace in self._stack.workspaces:
            workspace.use_serving(preferences.serving)


def _tried(folder: str, python: str | None, converts: bool, _: Progress, cancel: Cancel) -> str:
    """The folder that the programs are in. A GGUF needs no converter."""
    program, scratch = LlamaCpp.at(folder, python), ScratchFolder()
    try:
        program.require_tokenize(scratch.path, cancel.is_set)
        if converts:
            program.require_converter(scratch.path, cancel.is_set)
    finally:
        scratch.remove()
    return str(program.folder)
