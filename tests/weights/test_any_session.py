"""After any edits, undos, saves and reopenings, each token has its own row or a new one."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import read, snapshot
from tests.weight_files import EMBEDDING, load
from tokenizer_editor.app.document import Document
from tokenizer_editor.app.opening import open_address
from tokenizer_editor.core.errors import NeedsModelError, RefusedError
from tokenizer_editor.encoding.context import Context
from tokenizer_editor.features.weights.row_plan import RowOptions
from tokenizer_editor.operations.adding import AddTokens
from tokenizer_editor.operations.removing import RemoveTokens
from tokenizer_editor.operations.renaming import RenameTokens

EDITS = ["add", "slot", "rename", "remove", "renumber"]
MOVES = ["undo", "undo", "redo", "save", "save with the model", "reopen"]


class Session:
    """`owners` has, for each place in the history, the original row that each token is owed."""

    def __init__(self, folder, pool):
        self.folder, self.context = folder, Context(pool)
        self.document = Document(open_address(str(folder)))
        self.owners = [{token.content: token.id for token in self.tokens}]
        # Saved without the model, and then reopened: the files do not show that their spare rows are not theirs.
        self.on_spare_rows = set()

    @property
    def tokens(self):
        return self.document.state.snapshot.table.tokens

    @property
    def position(self):
        return self.document.state.history.position

    def edit(self, kind, pick, new):
        rows, old = (
            dict(self.owners[self.position]),
            [t.content for t in self.tokens if t.content[:2] != "<|"][-1 - pick],
        )
        if kind in ("add", "slot"):
            operation = AddTokens(tokens=[new], into="<mask_{n}>" if kind == "slot" else None)
        elif kind == "rename":
            operation = RenameTokens(old=old, new=new)
            rows |= {new: rows.pop(old)} if old in rows else {}
            self.on_spare_rows |= {new} if old in self.on_spare_rows else set()
        else:
            operation = RemoveTokens(tokens=[old], renumber=kind == "renumber")
        self.document.apply(operation, self.context)
        self.owners[self.position :] = [{t.content: rows[t.content] for t in self.tokens if t.content in rows}]

    def save_with_the_model(self):
        before, owners = self.document.state.history, self.owners[self.position]
        self.document.save(self.context, RowOptions("zeros"))
        if self.document.state.history.steps != before.steps:
            self.owners[before.position + 1 :] = [owners]

    def save(self):
        try:
            self.document.save(self.context)
        except RefusedError as error:
            assert isinstance(error, NeedsModelError) or "vocab-size-mismatch" in str(error)
            self.save_with_the_model()

    def reopen(self):
        self.save()
        lag = self.document.state.weights.part.lag
        self.on_spare_rows |= {token.content for token in self.tokens if token.id in lag.new}
        self.owners = [self.owners[self.position]]
        self.document = Document(open_address(str(self.folder)))

    def undo(self):
        self.document.undo(self.context)

    def redo(self):
        self.document.redo(self.context)


@settings(max_examples=25)
@given(
    kind=st.sampled_from(["model", "spare-rows"]),
    steps=st.lists(st.tuples(st.sampled_from(EDITS + MOVES), st.integers(0, 6)), min_size=5, max_size=14),
)
def test_each_token_ends_with_its_own_row(kind, steps, make, pool, monkeypatch):
    folder = make(kind)
    monkeypatch.setenv("TOKENIZER_EDITOR_HOME", f"{folder}-home")
    before, session = load(folder)[EMBEDDING], Session(folder, pool)
    learnt = before[: snapshot(folder).size].tolist()
    for number, (step, pick) in enumerate(steps):
        if step in EDITS:
            session.edit(step, pick, f"<new{number}>")
        else:
            getattr(session, step.replace(" ", "_"))()
    session.save_with_the_model()
    after, state, owners = load(folder)[EMBEDDING], snapshot(folder), session.owners[session.position]
    assert state.size <= len(after) == read(folder, "config.json")["vocab_size"]
    for token in state.table.tokens:
        row = after[token.id].tolist()
        if token.content in owners:
            assert row == learnt[owners[token.content]], token
        elif token.content not in session.on_spare_rows:
            assert row == [0] * 8, token
        elif not token.content.startswith("<|unused_"):
            assert row not in learnt, token
