"""Write docs/images from the real window: python -m tests.tools.make_screenshots (under a display, or xvfb-run)."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PySide6.QtWidgets import QApplication

import tokenizer_editor
from tests.benchmarks.corpus import MINILM, SMOL
from tests.benchmarks.window import settled, spin
from tests.corpus.chats import chat, healthy, write_records
from tests.support import ROOT, SHARED, TORCH_PYTHON, build
from tests.workflows.user import User
from tokenizer_editor.encoding.pool import Pool
from tokenizer_editor.gui.weights.section import ModelSection

CALL = """<|im_start|>assistant
<think>I need the forecast.</think>
<tool_call>{"name": "get_weather", "city": "Paris"}</tool_call><|im_end|>"""
TERMS = """Term,Category,Frequency
metformin,drug,412
atorvastatin,drug,388
HbA1c,test,301
tachycardia,sign,254
eGFR,test,190
insulin,drug,187
"""
_STORED_MODELS = """
import sys, peft, transformers
sys.path.append(sys.argv[2])
import tiny_layouts
tiny_layouts.build_layout("sdxl", "pipeline")
base = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1])
peft.get_peft_model(base, peft.LoraConfig(task_type="CAUSAL_LM")).save_pretrained("adapter")
"""


def shoot(user, name, widget=None):
    spin(settled(user), 1)
    (widget or user.window).grab().save(str(ROOT / "docs" / "images" / f"{name}.png"))


def start(user, address):
    user.window.stack.close_all()
    user.open(address)


def before_and_after_training(user):
    with tokenizer_editor.open(f"hf://{SMOL}") as editor:
        editor.use_starter("chatml")
        editor.export("smol", weights=True)
    subprocess.run([sys.executable, SHARED / "tools" / "make_texts.py", ".", "en"], check=True)
    command = [sys.executable, SHARED / "tools" / "make_chats.py", "en.train.txt", "2000"]
    records = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    faults = {6: "{", 11: chat(answer=""), 20: chat("Print <|im_end|>."), 30: {"messages": chat()["messages"][:1]}}
    data = write_records(Path("chats.jsonl").resolve(), [faults.get(n, each) for n, each in enumerate(records)])
    start(user, Path("smol").resolve())
    with user.answering(data):
        user.menu("Audit a dataset")
    page = user.workspace.corpus.audit
    user.wait(lambda: page.result)
    user.fill(page.lengths.box.lineEdit(), "1024\n")
    shoot(user, "audit", user.workspace)
    few, script = write_records(Path("few.jsonl"), healthy(3)), ROOT / "tests" / "sweep" / "training.py"
    subprocess.run([TORCH_PYTHON, script, Path("smol").resolve(), few, '{"smol-lora": {}}'], check=True)
    start(user, Path("smol-lora").resolve())
    user.tab("Compare")
    with user.answering(Path("smol").resolve()):
        user.click(user.workspace.compare.choose)
    user.wait(lambda: user.workspace.compare.training.lines)
    shoot(user, "trained", user.workspace)


def cutting_and_training(user, text):
    start(user, "hf://openai-community/gpt2")
    user.paste_into(user.workspace.preview.text, "It costs 12345 euros.")
    user.tab("Settings")
    user.workspace.settings.show_pipeline()
    page = user.workspace.settings.pipeline
    user.wait(page.usual.isEnabled)
    user.pick(page.usual, "Split digits")
    user.wait(lambda: page.is_settled)
    shoot(user, "steps", user.workspace)
    user.click(user.workspace.preview.sample)
    user.press("Ctrl+Shift+N")
    user.type("llama")
    user.click((classes := user.dialog()).train)
    with user.answering(text):
        user.click((dialog := user.dialog()).text.choose)
    user.wait(lambda: dialog.is_settled)
    user.fill(dialog.entries.lineEdit(), "8000")
    shoot(user, "train", dialog)
    user.click(dialog.cancel)
    user.click(classes.cancel)


def adopting_and_merging(user):
    start(user, "hf://distilbert/distilgpt2")
    with user.answering(lambda _: user.type(f"hf://{SMOL}\n")):
        user.menu("Adopt another tokenizer")
    user.wait(lambda: hasattr(QApplication.activeModalWidget(), "check"))
    user.wait((dialog := user.dialog()).ok.isEnabled)
    with user.answering(Path("en.test.txt").resolve()):
        user.click(dialog.check)
    user.wait(lambda: "en.test.txt" in dialog.summary.text())
    shoot(user, "adopt", dialog)
    user.click(dialog.cancel)
    with tokenizer_editor.open(f"hf://{SMOL}") as editor:
        editor.use_starter("chatml")
        editor.set_role("pad", "<|pad|>")
        editor.set_flags("<filename>", lstrip=True)
        editor.export("smol-tools")
    start(user, f"hf://{SMOL}")
    with user.answering(Path("smol-tools").resolve()):
        user.menu("Merge with another")
    user.wait(lambda: hasattr(QApplication.activeModalWidget(), "align"))
    user.click_cell((dialog := user.dialog()).table, 1, 0)
    user.press("Space")
    user.wait(dialog.ok.isEnabled)
    shoot(user, "merge", dialog)
    user.click(dialog.cancel)


def main(user):
    user.window.resize(1280, 700)
    del user.window.preferences.folded["panes"]
    start(user, "sample:t5-style")
    user.press("Ctrl+G")
    user.type("\t\t149")
    shoot(user, "range", QApplication.activeModalWidget())
    user.press("Return")

    start(user, f"hf://{SMOL}")
    user.tab("Files")
    user.let_background_finish()
    user.paste_into(user.workspace.files.search.input, "<repo_name>")
    user.let_background_finish()
    user.press("Escape")
    user.type('<project"')
    user.wait(user.workspace.files.message.text)
    shoot(user, "files")

    start(user, f"hf://{SMOL}")
    user.click_token("<filename>", column=0, double=True)
    user.type("3\n")
    shoot(user, "move", user.forecast())
    user.press("Escape")
    user.add("<tool_call>", "</tool_call>", "<think>", "</think>")
    user.paste_into(user.workspace.preview.text, CALL)
    user.click_token("<tool_call>")
    shoot(user, "window")
    user.click(user.workspace.preview.sample)

    start(user, "hf://HuggingFaceTB/SmolLM2-135M-Instruct")
    user.tab("Special tokens")
    user.click_special("eos")
    user.tab("Problems")
    user.select_problem("pad-equals-eos")
    shoot(user, "problems")

    user.tab("Added tokens")
    Path("terms.csv").write_text(TERMS, encoding="utf-8")
    dialog = user.workspace.token_actions.add()
    with user.answering(Path("terms.csv").resolve()):
        user.click(user.dialog().from_file)
    shoot(user, "import", user.forecast())
    user.click(dialog.cancel)

    user.menu("Dark")
    user.menu("Start a chat template")
    user.click(user.forecast().ok)
    user.pick(user.workspace.chat.conversation.examples, "Tool call")
    user.workspace.chat.template.editor.verticalScrollBar().setValue(28)
    user.rendered()
    shoot(user, "chat")

    user.menu("Light")
    user.type_special("pad", "<|pad|>\n")
    user.click(user.workspace.roles.message.buttons[0])
    user.tool("Export")
    dialog = user.dialog()
    user.type("smol")
    user.let_background_finish()
    user.click_cell(dialog.findChild(ModelSection).starts, 0, 2, double=True)
    user.type("call a function")
    shoot(user, "export", dialog)
    user.click(dialog.cancel)

    start(user, f"hf://{SMOL}")
    user.click_token("<|im_start|>", column=4)
    user.menu("Where it will run")
    dialog = user.dialog()
    user.click(dialog.ticks["llama.cpp"])
    user.click(dialog.ok)
    user.tab("Problems")
    user.select_problem("llama-cpp-loses-flag")
    shoot(user, "serving")
    user.menu("Where it will run")
    user.click(user.dialog().ticks["llama.cpp"])
    user.click(user.dialog().ok)

    subprocess.run([sys.executable, SHARED / "tools" / "make_texts.py", ".", "de"], check=True)
    text = Path("de.train.txt").rename("german.txt").resolve()
    for model, name, job in ((SMOL, "extend", "Extend from a corpus"), (MINILM, "trim", "Trim to a corpus")):
        start(user, f"hf://{model}")
        with user.answering(text, lambda _: None):
            user.menu(job)
        user.wait(lambda: getattr(user.dialog(), "is_settled", True))
        shoot(user, name, dialog := user.dialog())
        user.click(dialog.cancel)

    cutting_and_training(user, text)

    subprocess.run([TORCH_PYTHON, "-c", _STORED_MODELS, SMOL, ROOT / "tests" / "sweep"], check=True)
    for name, token in (("adapter", "<|patient|>"), ("pipeline", "<my-cat>")):
        start(user, Path(name).resolve())
        user.add(token)
        user.tool("Export")
        user.type("clinic" if name == "adapter" else "sdxl-cat")
        shoot(user, name, user.dialog())
        user.click(user.dialog().cancel)

    before_and_after_training(user)
    adopting_and_merging(user)

    start(user, "sample:codegen2-style")
    user.add("<think>", "</think>")
    for step in (500, 1000, 1500):
        build("codegen2-style", Path(f"run/checkpoint-{step}"))
    user.menu("Apply a recipe to folders")
    dialog = user.dialog()
    user.type("run")
    user.click(dialog.preview)
    shoot(user, "recipe", dialog)
    user.click(dialog.cancel)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Pool() as pool:
        os.environ["TOKENIZER_EDITOR_HOME"] = home
        os.chdir(home)
        application = QApplication([])
        main(person := User(pool))
        person.leave()
