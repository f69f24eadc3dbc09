import itertools
import shutil

import pytest

from tests.serving.folders import make_folder
from tests.serving.gguf_files import write_gguf
from tests.serving.runtimes import Converter


@pytest.fixture(scope="session")
def originals():
    return {}


@pytest.fixture
def folder_of(originals, tmp_path_factory, tmp_path):
    numbers = itertools.count()

    def copy(kind, is_real=False):
        if (kind, is_real) not in originals:
            originals[kind, is_real] = make_folder(kind, tmp_path_factory.mktemp("original") / kind, is_real)
        return shutil.copytree(originals[kind, is_real], tmp_path / f"{kind}-{next(numbers)}")

    return copy


@pytest.fixture(scope="session")
def convert():
    converter = Converter()
    yield converter
    converter.close()


@pytest.fixture
def tiny(tmp_path):
    return write_gguf(tmp_path / "tiny.gguf")
