"""Write docs/images from the real window: python -m tests.tools.make_screenshots (under a display, or xvfb-run)."""

import os
import tempfile
from pathlib import Path

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.benchmarks.window import settled, spin
from tests.support import ROOT, build
from tests.workflows.user import User
from tokenizer_editor.encoding.pool import Pool
from tokenizer_editor.gui.weights.section import ModelSection


def shoot(user, name, widget=None):
    spin(settled(user), 1)
    (widget or user.window).grab().save(str(ROOT / "docs" / "images" / f"{name}.png"))


def start(user, sample):
    user.window.stack.show_document(None)
    user.start_opening(f"sample:{sample}")


def main(user):
    user.window.resize(1240, 660)
    start(user, "t5-style")
    user.fill(user.workspace.preview.text, "The <extra_id_0> fox jumps over the <extra_id_120> dog.")
    user.click(user.workspace.tokens.grouped)
    user.press("Ctrl+G")
    user.type("<extra_id_{n}>\t100\t149")
    shoot(user, "range", QApplication.activeModalWidget())
    user.press("Return")
    shoot(user, "window")

    user.window.stack.show_document(None)
    user.open("hf://HuggingFaceTB/SmolLM2-135M-Instruct")
    user.add("<tool_call>", "</tool_call>", "<think>", "</think>", "<|pad|>")
    user.tool("Export")
    dialog = user.dialog()
    user.type("smol")
    user.let_background_finish()
    user.click_cell(dialog.findChild(ModelSection).starts, 0, 2, double=True)
    user.type("call a function")
    shoot(user, "export", dialog)
    user.click(dialog.cancel)

    start(user, "codegen2-style")
    user.tab("Special tokens")
    user.fill(user.workspace.roles.rows["pad_token"].picker, "<|endoftext|>\n")
    spin(settled(user), 1)
    user.click_cell(user.workspace.problems.table, 0, 2)
    shoot(user, "problems")

    user.tool("Undo")
    user.add("<think>", "</think>")
    for step in (500, 1000, 1500):
        build("codegen2-style", Path(f"run/checkpoint-{step}"))
    user.menu("Apply a recipe to folders")
    dialog = user.dialog()
    user.type("run")
    user.click(dialog.preview)
    shoot(user, "recipe", dialog)
    user.click(dialog.cancel)

    user.menu("Dark")
    user.tool("Undo")
    user.tool("Add")
    user.type("<|im_start|>\n<|im_end|>")
    user.press("Ctrl+Return")
    user.tab("Special tokens")
    user.fill(user.workspace.roles.rows["eos_token"].picker, "<|im_end|>\n")
    user.tab("Chat template")
    user.click(user.workspace.template.starter)
    user.tab("Chat")
    user.tab("Changes")
    QTest.qWait(1000)
    shoot(user, "chat")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Pool() as pool:
        os.environ["TOKENIZER_EDITOR_HOME"] = home
        os.chdir(home)
        application = QApplication([])
        main(person := User(pool))
        person.leave()
