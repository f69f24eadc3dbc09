"""A tab for each open document, once there are several."""

from collections.abc import Callable

from PySide6.QtWidgets import QTabBar

from ..widgets.basics import menu_text, tooltip
from .document_stack import DocumentStack
from .workspace import Workspace


class DocumentTabs(QTabBar):
    def __init__(self, stack: DocumentStack, close: Callable[[Workspace], object]) -> None:
        super().__init__(tabsClosable=True, expanding=False)
        self._stack = stack
        self.setAccessibleName("Open tokenizers")
        self.currentChanged.connect(lambda index: stack.switch_to(stack.workspaces[index]))
        self.tabCloseRequested.connect(lambda index: close(stack.workspaces[index]))
        stack.changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        workspaces = self._stack.workspaces
        self.blockSignals(True)
        while self.count() > len(workspaces):
            self.removeTab(self.count() - 1)
        names = [each.document.source.name for each in workspaces]
        for index, workspace in enumerate(workspaces):
            source = workspace.document.source
            # Checkpoints of different runs have the same names.
            name = (
                f"{source.folder.parent.name}/{source.name}"
                if source.folder and names.count(source.name) > 1
                else source.name
            )
            text = menu_text(name[-60:]) + " •" * workspace.document.state.is_modified
            if index == self.count():
                self.addTab(text)
            elif text != self.tabText(index):
                self.setTabText(index, text)
            self.setTabToolTip(index, tooltip(source.address))
            if workspace is self._stack.workspace:
                self.setCurrentIndex(index)
        self.blockSignals(False)
        self.setVisible(len(workspaces) > 1)
