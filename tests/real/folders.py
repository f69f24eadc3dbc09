"""Other people's folders: the shared corpus, and public models by name. None is part of this project."""

import runpy
import shutil
from types import SimpleNamespace

from tests.support import SHARED
from tokenizer_editor.app.opening import open_address

CORPUS = SHARED / "corpus"
CORPUS_NAMES = sorted(path.name for path in CORPUS.glob("*") if path.is_dir())


def copy(name, target):
    target.mkdir()
    for path in (CORPUS / name).iterdir():
        shutil.copyfile(path, target / path.name)
    return target


def download(model, target):
    target.mkdir()
    for name, data in open_address(f"hf://{model}").source.read().items():
        (target / name).parent.mkdir(exist_ok=True)
        (target / name).write_bytes(data)
    return target


def fault_builders():
    path = SHARED / "faults" / "faults.py"
    return SimpleNamespace(**runpy.run_path(str(path))) if path.exists() else None
