"""Each tab's main action. What comes before `yield` is preparation, and what comes after it is timed."""

import json
from pathlib import Path


def added_tokens(user, given):
    user.tab("Added tokens")
    user.tool("Add")
    yield
    user.paste_into(user.dialog().input, "\n".join(given.names))
    user.click(user.forecast().ok)


def special_tokens(user, given):
    user.type_special("pad", "<t1>")
    yield
    user.press("Return")


def settings(user, given):
    user.tab("Settings")
    user.fill(user.setting("model_max_length"), "256")
    yield
    user.press("Return")


def chat_template(user, given):
    user.tab("Chat template")
    yield
    user.paste_into(user.workspace.chat.conversation.editor, json.dumps(given.messages, indent=2))
    assert given.messages[-1]["content"] in user.rendered()


def vocabulary(user, given):
    yield
    user.tab("Vocabulary")
    user.paste_into(user.workspace.vocabulary.search, "ing")


def corpus(user, given):
    user.workspace.compare.against.setCurrentIndex(0)  # Or another tokenizer would be measured too.
    user.tab("Corpus")
    yield
    with user.answering(Path("corpus.txt").resolve()):
        user.click(user.workspace.corpus.text.choose)
    user.wait(user.workspace.corpus.headline.text)


def compare(user, given):
    user.tab("Compare")
    user.click(user.workspace.compare.choose)
    user.paste_into(user.dialog().input, str(Path("other").resolve()))
    yield
    user.press("Return")
    user.wait(user.workspace.compare.table.model().rowCount)


def files(user, given):
    yield
    user.tab("Files")
    user.let_background_finish()
    panel = user.workspace.files
    user.click_cell(panel.table, user.column(panel.table, 0).index("tokenizer.json"), 0)
    user.paste_into(panel.search.input, "ing")
    user.wait(panel.search.count.text)
