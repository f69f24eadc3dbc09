"""The token table paints its own rows, so what the model says is compared with the pixels."""

from PySide6.QtCore import Qt

from tokenizer_editor.gui.tokens.arrangement import CONTENT, FLAG_COLUMNS, STATUS
from tokenizer_editor.gui.tokens.model import HEADERS


def cell_picture(table, row, column):
    return table.viewport().grab(table.visualRect(table.model().index(row, column))).toImage()


def colours(picture):
    return {picture.pixel(x, y) for x in range(picture.width()) for y in range(picture.height())}


def test_every_cell_with_something_to_say_is_painted_down_to_the_last_row(user, make):
    user.open(make("codegen2-style"))
    user.click(user.workspace.tokens.filter)
    table = user.workspace.tokens.table
    model = table.model()
    for scroll, rows in ((table.scrollToTop, range(3)), (table.scrollToBottom, range(model.rowCount())[-3:])):
        scroll()
        for row in rows:
            for column in range(len(HEADERS)):
                is_filled = column in FLAG_COLUMNS or bool(model.index(row, column).data())
                assert (len(colours(cell_picture(table, row, column))) > 1) == is_filled, (row, column)


def test_a_box_shows_its_flag_and_a_selected_row_is_highlighted(user, make):
    user.open(make("bert"))
    table, highlight = user.workspace.tokens.table, user.window.palette().highlight().color().rgb()
    on, off = cell_picture(table, 2, 2), cell_picture(table, 2, 4)
    assert len(colours(on)) > len(colours(off)) and highlight not in colours(off)
    user.click_cell(table, 2, 4)
    user.wait(lambda: table.model().index(2, 4).data(Qt.ItemDataRole.CheckStateRole) == Qt.CheckState.Checked)
    user.click_cell(table, 0, CONTENT)
    assert colours(cell_picture(table, 2, 4)) == colours(on)
    assert highlight in colours(cell_picture(table, 0, STATUS))


def test_a_token_with_a_problem_has_an_icon_beside_its_status(user, make):
    user.open(make("word-level"))
    user.add("<a>", "<b>", "hell")
    user.click_token("hell", column=6)
    marked = {name for problem in user.problems().values() if problem.severity != "note" for name in problem.tokens}
    assert marked == {"hell"}
    table = user.workspace.tokens.table
    rows = [user.column(table, CONTENT).index(name) for name in ("<a>", "hell")]
    assert {user.column(table, STATUS)[row] for row in rows} == {"new"}
    fine, flawed = (cell_picture(table, row, STATUS) for row in rows)
    assert fine != flawed and len(colours(flawed)) > len(colours(fine))
