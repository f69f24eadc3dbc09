import pytest

from tests.weights.rows import small_model


@pytest.fixture
def folder(tmp_path):
    return small_model(tmp_path / "model")
