import itertools

import pytest

from tests.corpus.chats import chat_model
from tests.corpus.material import build_kind, documents, write_lines


@pytest.fixture
def make(tmp_path):
    numbers = itertools.count()
    return lambda kind: build_kind(kind, tmp_path / f"{kind}-{next(numbers)}")


@pytest.fixture
def text(tmp_path):
    return write_lines(tmp_path / "text.txt", documents(0))


@pytest.fixture
def chat_folder(tmp_path, tmp_path_factory):
    return chat_model(tmp_path / "chat", tmp_path_factory)
