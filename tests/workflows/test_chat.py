"""The chat workbench."""

import json

import pytest
from PySide6.QtGui import QColor, QTextCursor

from tests.support import CHATML, CONFIG, read, snapshot, update
from tokenizer_editor.core.schema.examples import TOOLS
from tokenizer_editor.gui.widgets import theme


@pytest.fixture
def bench(user, make):
    def open_it(kind="chat", **config):
        update(folder := make(kind), CONFIG, **config)
        user.open(folder)
        user.tab("Chat template")
        user.rendered()
        return folder, user.workspace.chat

    return open_it


def inks(user, editor):
    """Each coloured stretch's text, and its colour. A token's is that behind it."""
    user.let_background_finish()
    found, block = [], editor.document().firstBlock()
    while block.isValid():
        for each in block.layout().formats():
            brush = each.format.background() if each.format.fontWeight() > 400 else each.format.foreground()
            found.append((block.text()[each.start : each.start + each.length], brush.color().name()))
        block = block.next()
    return found


def colours_of(widget):
    picture = widget.viewport().grab().toImage()
    return {picture.pixel(x, y) for x in range(picture.width()) for y in range(0, picture.height(), 2)}


def test_a_template_is_edited_checked_by_line_and_saved(user, bench):
    folder, chat = bench()
    assert chat.width() > 0.95 * user.window.width() and not user.workspace.preview.isVisible()
    user.fill(chat.conversation.editor, "user: Hi")
    assert user.rendered() == "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
    user.click(chat.conversation.prompt)
    assert user.rendered().endswith("<|im_end|>\n")
    user.fill(chat.template.editor, "a\n{% if %}")
    user.wait(lambda: "fails on line 2" in chat.output.message.text())
    assert chat.template.editor.error_line == 2
    user.fill(chat.template.editor, "{{ messages[0].content }}<|im_end|>")
    user.press("Ctrl+S")
    assert read(folder, CONFIG)["chat_template"] == "{{ messages[0].content }}<|im_end|>"


def test_an_endless_template_is_survived_and_undone(user, bench):
    _, chat = bench()
    user.paste_into(
        chat.template.editor, "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    )
    user.wait(lambda: "still running" in chat.output.message.text())
    user.press("Ctrl+Z")
    assert user.rendered().startswith("<|im_start|>")


def test_a_starter_gives_tool_calling_in_one_step_with_its_mask_and_its_stop(user, bench, judges):
    folder, chat = bench("codegen2-style")
    assert "no template" in chat.output.message.text()
    user.click(chat.template.starter)
    dialog = user.forecast()
    assert "adds 6 tokens. Generation will stop at “<|im_end|>”" in dialog.summary.text()
    user.click(dialog.ok)
    user.pick(chat.conversation.examples, "Tool call")
    assert '<tool_call>\n{"name": "get_weather"' in user.rendered() and set(user.problems()) == {"ids-past-embeddings"}
    shade = theme.colours()
    assert {QColor(each).rgb() for each in (*shade.trained_tints, shade.error)} <= colours_of(chat.output.text)
    user.tab("Tokens")
    names, ids, trained, stops = (user.column(chat.output.table, column) for column in range(4))
    assert [name for name, stop in zip(names, stops, strict=True) if stop] == ["<|im_end|>"] * 2
    assert len(user.workspace.document.history.steps) == 1
    with user.answering("Close"):
        user.press("Ctrl+S")
    (expected,) = judges.chats(folder, [TOOLS.as_record()])
    assert (list(map(int, ids)), [int(each == "yes") for each in trained]) == (
        expected["ids"],
        expected["assistant_mask"],
    )


def test_an_answer_that_nothing_stops_is_told(user, bench):
    _, chat = bench(
        chat_template=CHATML.replace("<|im_end|>", "{{ '<eom>' if m.role == 'assistant' else '<|im_end|>' }}")
    )
    assert (
        chat.output.stopping.text().endswith("so it may run on.") and "No assistant mask" in chat.output.training.text()
    )
    assert set(chat.result.stops.values()) == {None}


def test_a_datasets_records_are_stepped_through_and_variables_set(user, bench):
    _, chat = bench(chat_template="{{ messages[0].content }} {{ enable_thinking }} {{ bos_token }}")
    records = [{"messages": [{"role": "user", "content": word}], "enable_thinking": True} for word in ("one", "two")]
    user.paste_into(chat.conversation.editor, "\n".join(map(json.dumps, records)))
    assert user.rendered().startswith("one True") and chat.conversation.record.text() == "Record 1 of 2"
    chat.conversation.record.setFocus()
    user.press("Up")
    user.pick(chat.conversation.options, "enable_thinking: true", "false")
    assert user.rendered().startswith("two False") and chat.result.options == ["enable_thinking"]
    user.paste_into(chat.conversation.editor, "\n".join(map(json.dumps, [{"text": 1}, *records])))
    user.rendered()
    chat.conversation.record.setFocus()
    user.press("PgDown")
    assert user.rendered() == "" and "record 1: expected" in chat.output.message.text()
    user.press("Up")
    assert user.rendered().startswith("one True")
    user.tab("Added tokens")
    assert user.window.minimumSizeHint().width() < 1100
    user.tab("Chat template")
    user.paste_into(chat.conversation.editor, "{")
    assert user.rendered() == "" and "cut off" in chat.output.message.text()


def test_only_real_tokens_are_coloured_as_tokens_and_a_string_may_span_lines(user, bench):
    _, chat = bench(chat_template="{{ '<|im_end|>\nif <tool_response>' }} if {% if a %}{% endif %}")
    shade, found = theme.colours(), inks(user, chat.template.editor)
    assert [text for text, colour in found if colour == shade.added_tint] == ["<|im_end|>"]
    assert ("if <tool_response>'", shade.good) in found and [
        text for text, colour in found if colour == shade.keyword
    ] == ["if", "endif"]
    user.add("<tool_response>")
    user.tab("Chat template")
    assert ("<tool_response>", shade.added_tint) in inks(user, chat.template.editor)


def test_tokens_are_completed_and_text_is_found_and_replaced(user, bench):
    _, chat = bench()
    editor, finder = chat.template.editor, chat.template.finder
    user.fill(editor, "ab <|im")
    user.press("Down", "Return")
    user.type(" ab\nAB ab")
    assert editor.text() == "ab <|im_end|> ab\nAB ab" and user.rendered() == editor.text()
    editor.moveCursor(QTextCursor.MoveOperation.Start)
    user.press("Ctrl+F")
    user.type("ab\n")
    assert finder.search.count.text() == "2 of 3"
    user.type("\tabc\n")
    assert editor.text() == "ab <|im_end|> abc\nAB ab"
    user.click(finder.replace_all)
    user.press("Escape")
    assert user.rendered() == "abc <|im_end|> abcc\nAB abc" and not finder.isVisible()
    user.press("Ctrl+Z")
    assert "abcc" not in editor.text()


def test_a_named_template_is_made_chosen_and_deleted(user, bench):
    folder, chat = bench()
    with user.answering(lambda _: user.type("tool_use\n")):
        user.pick(chat.template.more, "Copy")
    user.paste_into(chat.template.editor, "tools")
    assert (chat.template.names.currentText(), user.rendered()) == ("tool_use", "tools")
    user.press("Ctrl+S")
    assert snapshot(folder).templates == {"default": CHATML, "tool_use": "tools"}
    user.choose(chat.template.names, "default")
    user.pick(chat.conversation.examples, "Tool call")
    user.rendered()
    user.click(chat.output.message.buttons[0])
    assert user.rendered() == "tools"
    user.pick(chat.template.more, "Delete")
    assert user.rendered().startswith("<|im_start|>") and chat.template.names.count() == 1


def test_a_tool_call_that_the_template_drops_or_trips_on_is_explained(user, bench):
    _, chat = bench(chat_template="{% for each in messages %}{{ each.role + each.content }}{% endfor %}")
    user.pick(chat.conversation.examples, "Tool call")
    assert "get_weather" not in user.rendered() and "writes nothing for these tool calls" in chat.output.message.text()
    user.click(chat.output.message.buttons[0])
    user.click(user.forecast().cancel)
    messages = [TOOLS.messages[0], {**TOOLS.messages[1], "content": None}]
    user.fill(chat.conversation.editor, "")
    user.paste_into(chat.conversation.editor, json.dumps(messages))
    assert user.rendered() == "" and "Message 2 has no content, or a null one" in chat.output.message.text()


@pytest.mark.parametrize("condition, is_dropped", [("each.content is none", True), ("each.tool_calls", False)])
def test_a_call_counts_as_dropped_by_what_is_rendered(condition, is_dropped, user, bench):
    body = f"{{% if {condition} %}}{{{{ each.tool_calls | tojson }}}}{{% endif %}}{{{{ each.content }}}}"
    _, chat = bench(chat_template="{{ tools | tojson }}{% for each in messages %}" + body + "{% endfor %}")
    user.pick(chat.conversation.examples, "Tool call")
    assert "get_weather" in user.rendered() and chat.output.message.isVisible() == is_dropped
