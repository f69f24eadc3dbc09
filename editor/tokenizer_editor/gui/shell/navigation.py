"""How the parts of a workspace lead to each other."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QAbstractScrollArea, QWidget

from ...app.all_rules import GROUPS
from ...checks.problem import Problem
from ...checks.rules.loading import check_not_run
from ...checks.rules.templates import template_fails_on_tool_call
from ...core.formats.datasets import Sample
from ...core.formats.processor_files import ProcessorFile
from ...core.formats.template_files import KEY as TEMPLATE_KEY
from ...core.schema.examples import TOOLS
from ...core.schema.references import Use
from ...core.schema.roles import is_role_key
from ...core.snapshot.generation import FRAME_SETTINGS
from ...core.snapshot.id_space import Stretch
from ...core.snapshot.template_choice import TemplateChoice, template_choices
from ...features.serving.served import OWN_LLAMA_CPP
from ...operations.uses import Place
from ..review.compare import ComparePanel
from .layout import Tab
from .pages import Pages

if TYPE_CHECKING:
    from ..corpus.panel import CorpusPanel

_REFUSED = "What is typed here has been refused. Correct it or revert it first."


class Navigation:
    def __init__(self, pages: Pages) -> None:
        self._in, self._finding = pages, ""

    def _show(self, tab: Tab) -> None:
        self._in.tabs.bar.setCurrentIndex(tab)
        self._in.arrangement.show_tabs()

    def to_page(self, index: int) -> None:
        """By its place among the tabs and then the panes."""
        tabs = self._in.tabs
        if index < tabs.bar.count():
            self._in.arrangement.show_tabs()
        else:
            tabs, index = self._in.panes, index - tabs.bar.count()
            self._in.arrangement.show_panes()
        tabs.bar.setCurrentIndex(index)
        # Its table, its editor or its list of settings.
        next(each for each in tabs.current.findChildren(QAbstractScrollArea) if each.isVisible()).setFocus()

    def to_preview(self) -> None:
        self._in.arrangement.show_preview()
        self._in.preview.text.setFocus()

    def to_search(self) -> None:
        """Focus the search box of the tab in use, or else the added tokens' filter."""
        pages, tab = self._in, self._in.arrangement.tab
        self._show(tab if tab in (Tab.CHAT_TEMPLATE, Tab.FILES, Tab.VOCABULARY, Tab.SETTINGS) else Tab.ADDED_TOKENS)
        if tab is Tab.CHAT_TEMPLATE:
            pages.chat.template.finder.begin()
        elif tab is Tab.FILES:
            pages.files.search.begin()
        else:
            box = pages.vocabulary.search if tab is Tab.VOCABULARY else pages.tokens.filter
            box = pages.settings.search if tab is Tab.SETTINGS else box
            box.setFocus()
            box.selectAll()

    def to_replacing(self) -> None:
        if self._in.arrangement.tab is Tab.CHAT_TEMPLATE:
            self.to_search()
        else:
            self._in.token_actions.find_and_replace()

    def to_renaming(self) -> None:
        if self._in.arrangement.tab is Tab.SPECIAL_TOKENS:
            self._in.roles.rename()
        else:
            self._in.token_actions.rename()

    def to_starters(self) -> None:
        self._show(Tab.CHAT_TEMPLATE)
        self._in.chat.template.starter.click()

    def to_corpus(self) -> "CorpusPanel":
        self._show(Tab.CORPUS)
        return self._in.corpus

    def to_record(self, record: Sample | str, template: str | None, finding: str) -> None:
        """A chat goes to the workbench, as does a record that could not be read. A text goes to the preview."""
        content = record if isinstance(record, str) else record.content
        if isinstance(record, Sample) and isinstance(content, str):
            self.to_preview()
            self._in.preview.show_record(content)
        else:
            self._show(Tab.CHAT_TEMPLATE)
            self._in.chat.show_record(content, template)
        self._finding = finding
        self._in.banner.say(finding, "note")

    def forget_finding(self) -> None:
        if self._in.banner.text() == self._finding:
            self._in.banner.say("")

    def to_adding_word(self) -> None:
        self._show(Tab.VOCABULARY)
        self._in.vocabulary.open_add_word()

    def to_tokens(self, contents: list[str]) -> None:
        self._show(Tab.ADDED_TOKENS)
        self._in.tokens.reveal(contents)

    def to_id(self, token_id: int | None) -> None:
        snapshot = self._in.document.snapshot
        if token_id is None or (name := snapshot.name_of(token_id)) is None:
            return
        if name in snapshot.table.by_content:
            self.to_tokens([name])
        else:
            self._show(Tab.VOCABULARY)
            self._in.vocabulary.reveal(name)

    def to_stretch(self, stretch: Stretch) -> None:
        snapshot = self._in.document.snapshot
        if added := [token.content for token in snapshot.table.tokens if stretch.start <= token.id < stretch.end]:
            self.to_tokens(added)
        elif snapshot.name_of(stretch.start) is not None:
            self.to_id(stretch.start)
        else:
            self._in.banner.say(stretch.explain(), "note")

    def to_compare(self) -> ComparePanel:
        self._show(Tab.COMPARE)
        return self._in.compare

    def to_refused(self, widget: QWidget) -> None:
        # Asking for a page makes it, so the search ends at the first.
        if (tab := next((tab for tab in Tab if self._in.tabs.page(tab).isAncestorOf(widget)), None)) is not None:
            self._show(tab)
            (widget.focusWidget() or widget).setFocus()
        self._in.banner.say(_REFUSED)

    def forget_refusal(self) -> None:
        if self._in.banner.text() == _REFUSED and not self._in.document.has_refused_draft:
            self._in.banner.say("")

    def to_use(self, token: str, use: Use) -> None:
        place, pages = Place.of(use), self._in
        if place.kind == "template":
            self._to_template(place.name, use.file, [token, *pages.document.snapshot.roles_of(token)])
        elif place.kind == "file" or pages.arrangement.tab is Tab.SPECIAL_TOKENS:
            self.to_file(use.file, use.key, token)
        elif place.kind == "role":
            self._to_role(place.name)
        else:
            self._show(Tab.SPECIAL_TOKENS)
            pages.roles.reveal(lambda row: row.content == token and (place.kind == "stop" or row.kind == "listed"))

    def to_problem_list(self, problem: Problem | None = None) -> None:
        self.to_page(len(Tab))
        if problem:
            self._in.problems.table.select_first(lambda each: (each.rule, each.key) == (problem.rule, problem.key))

    def to_problem(self, problem: Problem) -> None:
        snapshot, key = self._in.document.snapshot, problem.setting
        if key == TEMPLATE_KEY:
            name = problem.key.name if isinstance(problem.key, TemplateChoice) else TemplateChoice().name
            self._to_template(name, problem.file, problem.tokens)
            self._in.arrangement.show_panes()
            if problem.rule == template_fails_on_tool_call.name:
                self._in.chat.conversation.use_example(TOOLS)
        elif problem.rule == check_not_run.name and snapshot.vocabulary is None:
            self._in.action_requested.emit("attach")
        elif problem.rule == check_not_run.name and problem.key in ("server", OWN_LLAMA_CPP):
            self._in.action_requested.emit("serving")
        elif problem.rule in (rule.name for rule in GROUPS["A changed pipeline"]):
            self._show(Tab.SETTINGS)
            self._in.settings.show_pipeline()
        elif problem.text:
            self.to_preview()
            self._in.preview.try_in_llama_cpp(problem.text)
        elif added := [name for name in problem.tokens if name in snapshot.table.by_content]:
            self.to_tokens(added)
        elif key and (is_role_key(key) or key in FRAME_SETTINGS):
            self._to_role(FRAME_SETTINGS[key][1] if key in FRAME_SETTINGS else key)
        elif key:
            self._show(Tab.SETTINGS)
            self._in.settings.focus_setting(key)
        elif ids := snapshot.ids_of(problem.tokens[:1]):
            self.to_id(ids[0])
        else:
            self.to_file(problem.file, "", next(iter(problem.tokens), ""))

    def _to_role(self, role: str) -> None:
        self._show(Tab.SPECIAL_TOKENS)
        self._in.roles.reveal(lambda row: row.role == role)

    def _to_template(self, name: str, file: str, texts: Sequence[str]) -> None:
        snapshot = self._in.document.snapshot
        is_apart = snapshot.file(file, ProcessorFile) and TemplateChoice(name, True) in template_choices(snapshot)
        self._show(Tab.CHAT_TEMPLATE)
        self._in.chat.reveal(TemplateChoice(name, bool(is_apart)), texts)

    def to_file(self, file: str, key: str = "", token: str = "") -> None:
        if file in self._in.document.snapshot.files:
            self._show(Tab.FILES)
            self._in.files.reveal(file, key, token)
        else:
            self._in.banner.say(f"The editor shows no text for {file}.", "note")
