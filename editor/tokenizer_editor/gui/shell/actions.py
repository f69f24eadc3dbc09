"""Everything that the menus, the toolbar and the keys can do, as one table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import get_args

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from ...core.snapshot.snapshot import Ability
from ..tokens.actions import TokenActions
from ..weights.base_model import choose_base
from ..widgets.attaching import attach_vocabulary
from ..widgets.basics import EXPORT_KEY
from ..widgets.keys import FILL_DOWN, Standard
from ..widgets.theme import Scheme
from .batches import apply_to_folders
from .document_stack import DocumentStack
from .environment import choose_python
from .help import copy_diagnostics, offer_menu_entry, show_about, show_quick_start
from .layout import PANES, TABS, Tab
from .opening import Opening
from .saving import Saving, has_model_to_save, restore_previous, save_id_map
from .serving import ServingDialog
from .workspace import Workspace

Role = QAction.MenuRole


@dataclass(frozen=True)
class Targets:
    """What an action acts on."""

    stack: DocumentStack
    opening: Opening
    saving: Saving
    quit: Callable[[], object]
    use_theme: Callable[[Scheme], object]
    show_palette: Callable[[], object]

    @property
    def workspace(self) -> Workspace:
        assert self.stack.workspace
        return self.stack.workspace

    @property
    def tokens(self) -> TokenActions:
        return self.workspace.token_actions


@dataclass(frozen=True)
class Action:
    """An entry that runs `run`, or a submenu that `fill` fills each time it opens."""

    id: str
    text: str
    run: Callable[[Targets], object] | None = None
    keys: Standard | str = ""
    # It needs an open document, of which this holds.
    needs: Callable[[Workspace], object] | None = None
    icon: str = ""
    # Its text on the toolbar, if it is there.
    toolbar: str = ""
    # Its keys also mean something in text boxes, so they work only in the token table, whose context menu has it.
    in_table: bool = False
    # It waits until all that has been typed is in the document. Those that only queue a job see to that themselves.
    commits_first: bool = False
    fill: Callable[[Targets, QMenu], object] | None = None
    # What it would act on, to show after its text.
    subject: Callable[[Workspace], str] | None = None
    # It also works on a document whose file has yet to be mended.
    while_broken: bool = False
    is_chosen: Callable[[Targets], bool] | None = None
    # Left to guess by the text, Qt would move View → Settings into a Mac's application menu.
    role: Role = Role.NoRole


@dataclass(frozen=True)
class Menu:
    """None is a separator."""

    text: str
    entries: Sequence["Action | Menu | None"]


def _any_document(workspace: Workspace) -> bool:
    return True


def _selection(workspace: Workspace) -> bool:
    return workspace.has_selected_tokens


def _can_move(workspace: Workspace) -> bool:
    return _selection(workspace) and workspace.document.snapshot.can("resize")


def _can_rename(workspace: Workspace) -> bool:
    return _selection(workspace) or (workspace.arrangement.tab is Tab.SPECIAL_TOKENS and _one_token(workspace))


def _one_token(workspace: Workspace) -> bool:
    return workspace.selected_token is not None


def _has_address(workspace: Workspace) -> bool:
    return bool(workspace.document.source.address)


def _has_moved_ids(workspace: Workspace) -> bool:
    history = workspace.document.history
    return any(step.id_map.moved or step.id_map.dropped for step in history.steps[: history.position])


def _can(ability: Ability) -> Callable[[Workspace], bool]:
    return lambda workspace: workspace.document.snapshot.can(ability)


def _is_adapter(workspace: Workspace) -> bool:
    return workspace.document.weights is not None and workspace.document.weights.is_adapter


def _no_vocabulary(workspace: Workspace) -> bool:
    return workspace.document.snapshot.vocabulary is None


def _step_title(offset: int, workspace: Workspace) -> str:
    history = workspace.document.history
    index = history.position + offset
    return history.steps[index].operation.title if 0 <= index < len(history.steps) else ""


def _page(index: int, name: str) -> Action:
    return _on_document(
        f"page-{index + 1}", name, lambda on: on.workspace.go.to_page(index), f"Ctrl+{index + 1}" * (index < 9)
    )


def _theme(scheme: Scheme) -> Action:
    return Action(
        f"theme-{scheme}",
        f"&{scheme.title()}",
        lambda on: on.use_theme(scheme),
        is_chosen=lambda on: on.stack.preferences.theme == scheme,
    )


_last_done, _next_undone = partial(_step_title, -1), partial(_step_title, 0)
_on_document = partial(Action, needs=_any_document)
_committed = partial(Action, needs=_any_document, commits_first=True)
_on_selection = partial(Action, needs=_selection, commits_first=True, in_table=True)

# fmt: off
MENUS = (
    Menu("&File", [
        Action("new", "&New…", lambda on: on.opening.new(), "Ctrl+Shift+N"),
        Action("open-folder", "&Open folder…", lambda on: on.opening.open_folder(), Standard.Open,
               icon="open", toolbar="Open"),
        Action("open-file", "Open &file…", lambda on: on.opening.open_file(), "Ctrl+Shift+O"),
        Action("open-hub", "Open from the &Hub…", lambda on: on.opening.open_hub(), "Ctrl+Shift+H"),
        Action("open-pasted", "Open &pasted text", lambda on: on.opening.open_pasted(), "Ctrl+Shift+V"),
        Action("open-recent", "Open &recent", fill=lambda on, menu: on.opening.fill_recent_menu(menu)),
        None,
        _on_document("save", "&Save", lambda on: on.saving.save(on.workspace), Standard.Save,
                     icon="save", toolbar="Save"),
        _committed("save-model", "Save with the &model…", lambda on: on.saving.save_with_model(on.workspace),
                   needs=has_model_to_save),
        _on_document("export", "&Export…", lambda on: on.saving.export(on.workspace), EXPORT_KEY,
                     icon="export", toolbar="Export"),
        _committed("id-map", "Save the i&d map…", lambda on: save_id_map(on.workspace), needs=_has_moved_ids),
        _on_document("reload", "Re&load", lambda on: on.opening.reload(on.workspace), "F5", needs=_has_address,
                     while_broken=True),
        _on_document("restore", "Restore pre&vious version", lambda on: restore_previous(on.workspace),
                     needs=_can("resize")),
        None,
        Menu("Rec&ipes", [
            _committed("record", "&Save edits as a recipe…", lambda on: on.workspace.recipe_actions.record_edits(),
                       needs=_last_done),
            _committed("apply-here", "&Apply a recipe here…", lambda on: on.workspace.recipe_actions.apply_here()),
            Action("apply-to-folders", "Apply a recipe to &folders…", lambda on: apply_to_folders(on.stack)),
        ]),
        _committed("attach", "&Attach vocabulary…", lambda on: attach_vocabulary(on.workspace, on.workspace.document),
                   needs=_no_vocabulary),
        _committed("base", "&Base model…", lambda on: choose_base(on.stack, on.workspace.document), needs=_is_adapter),
        Action("environment", "&Training environment…", lambda on: choose_python(on.stack)),
        Action("serving", "&Where it will run…", lambda on: ServingDialog(on.stack).open()),
        None,
        _on_document("close", "&Close", lambda on: on.opening.close(on.workspace), "Ctrl+W", while_broken=True),
        Action("quit", "&Quit", lambda on: on.quit(), "Ctrl+Q", role=Role.QuitRole),
    ]),
    Menu("&Edit", [
        Action("undo", "&Undo", lambda on: on.workspace.document.undo(), Standard.Undo, _last_done,
               icon="undo", toolbar="Undo", subject=_last_done),
        Action("redo", "&Redo", lambda on: on.workspace.document.redo(), Standard.Redo, _next_undone,
               icon="redo", toolbar="Redo", subject=_next_undone),
        None,
        _on_selection("copy", "&Copy tokens", lambda on: on.tokens.copy(), Standard.Copy),
        _committed("paste", "&Paste tokens…", lambda on: on.tokens.paste(), Standard.Paste, in_table=True),
        _on_selection("fill-down", "Fill &down", lambda on: on.tokens.fill_down(), FILL_DOWN),
        None,
        _on_document("find", "&Find", lambda on: on.workspace.go.to_search(), Standard.Find, while_broken=True),
        _committed("replace", "Find and rep&lace…", lambda on: on.workspace.go.to_replacing(), "Ctrl+H"),
        _on_document("fix", "Apply &safe fixes", lambda on: on.workspace.problems.apply_safe_fixes()),
    ]),
    Menu("&Tokens", [
        _committed("add", "&Add…", lambda on: on.tokens.add(), "Ctrl+N", icon="add", toolbar="Add"),
        _committed("range", "&Generate range…", lambda on: on.tokens.generate_range(), "Ctrl+G",
                   icon="range", toolbar="Generate range"),
        _committed("starter", "Start a &chat template…", lambda on: on.workspace.go.to_starters()),
        _committed("import", "&Import list…", lambda on: on.tokens.import_list(), "Ctrl+I"),
        _committed("update", "Update from &table…", lambda on: on.tokens.update_from_table()),
        _committed("audit", "Audit a &dataset…", lambda on: on.workspace.go.to_corpus().choose_dataset(),
                   needs=_can("pipeline")),
        Menu("&Vocabulary", [
            _committed("extend", "&Extend from a corpus…", lambda on: on.workspace.go.to_corpus().open_extend(),
                       needs=_can("resize")),
            _committed("trim", "&Trim to a corpus…", lambda on: on.workspace.go.to_corpus().open_trim(),
                       needs=_can("resize")),
            _committed("retrain", "&Retrain on a corpus…", lambda on: on.workspace.go.to_corpus().open_retrain(),
                       needs=_can("resize")),
            _committed("add-word", "Add a &word…", lambda on: on.workspace.go.to_adding_word(), needs=_can("resize")),
            None,
            _committed("adopt", "&Adopt another tokenizer…", lambda on: on.workspace.go.to_compare().open_adopt(),
                       needs=_can("resize")),
            _committed("merge", "&Merge with another…", lambda on: on.workspace.go.to_compare().open_merge(),
                       needs=_can("resize")),
        ]),
        None,
        _on_selection("rename", "Re&name", lambda on: on.workspace.go.to_renaming(), "F2", needs=_can_rename,
                      icon="rename", toolbar="Rename"),
        _on_selection("edit-range", "&Edit range…", lambda on: on.tokens.edit_range(), "Ctrl+R"),
        _on_selection("fold", "Fold or &unfold range", lambda on: on.workspace.tokens.toggle_fold(), "Ctrl+Return"),
        _on_selection("move", "&Move to id…", lambda on: on.tokens.move(), needs=_can_move),
        _on_selection("swap", "S&wap ids…", lambda on: on.tokens.swap(), needs=_can_move),
        _on_selection("sort", "Sort ids &by name…", lambda on: on.tokens.sort(), needs=_can_move),
        _on_selection("remove", "&Remove…", lambda on: on.tokens.remove(), Standard.Delete,
                      icon="remove", toolbar="Remove"),
        _on_selection("flags", "&Flags", fill=lambda on, menu: on.tokens.fill_flags_menu(menu),
                      icon="flags", toolbar="Flags"),
        _on_selection("role", "R&ole", fill=lambda on, menu: on.tokens.fill_role_menu(menu)),
        _committed("uses", "&Show uses…", lambda on: on.workspace.uses.show_all(), "Ctrl+U", needs=_one_token),
        _on_selection("export-selection", "E&xport selection…", lambda on: on.tokens.export_selection()),
    ]),
    Menu("&View", [
        Action("palette", "&Command palette…", lambda on: on.show_palette(), "Ctrl+Shift+P"),
        None,
        *(_page(index, name) for index, name in enumerate((*TABS, *PANES))),
        _on_document("preview", "Preview", lambda on: on.workspace.go.to_preview(), "Ctrl+0"),
        None,
        _on_document("fold-preview", "Show or hide the pre&view", lambda on: on.workspace.arrangement.toggle_preview(),
                     "Ctrl+B"),
        _on_document("fold-panes", "&Fold or unfold the panes", lambda on: on.workspace.arrangement.toggle_panes(),
                     "Ctrl+J"),
        _on_document("enlarge-panes", "&Enlarge the panes", lambda on: on.workspace.arrangement.toggle_enlarged(),
                     "Ctrl+Shift+J"),
        None,
        _on_document("next", "&Next tokenizer", lambda on: on.stack.step(1), "Ctrl+Tab", while_broken=True),
        _on_document("previous", "&Previous tokenizer", lambda on: on.stack.step(-1), "Ctrl+Shift+Tab",
                     while_broken=True),
        None,
        Menu("&Theme", [_theme(scheme) for scheme in get_args(Scheme)]),
    ]),
    Menu("&Help", [
        Action("quick-start", "&Quick start", lambda on: show_quick_start(on.stack), Standard.HelpContents),
        Action("diagnostics", "Copy &diagnostics", lambda on: copy_diagnostics(on.stack)),
        Action("menu-entry", "Add to the applications &menu…", lambda on: offer_menu_entry(on.stack)),
        Action("about", "&About", lambda on: show_about(on.stack), role=Role.AboutRole),
    ]),
)
# fmt: on
