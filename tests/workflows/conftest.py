import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tests.workflows.user import User


@pytest.fixture
def user(qtbot, pool):
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    person = User(pool)
    yield person
    person.leave()
