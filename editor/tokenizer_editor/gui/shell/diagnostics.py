"""What a bug report needs: the versions, the kind of document, and the last error."""

import locale
import platform
import re
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from PySide6.QtCore import QSysInfo, qVersion
from PySide6.QtGui import QGuiApplication

from ... import __version__
from ..live import last_error
from .document_stack import DocumentStack
from .workspace import Workspace

_LIBRARIES = (
    "transformers", "tokenizers", "huggingface_hub", "safetensors", "sentencepiece", "protobuf", "jinja2", "numpy",
    "pydantic", "PySide6-Essentials",
)  # fmt: skip


def _installed(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return "not installed"


def _about(workspace: Workspace) -> dict[str, str]:
    snapshot, loaders = workspace.document.snapshot, workspace.live_loaders.loaders
    kind = f"{snapshot.vocabulary.kind}, {snapshot.size} tokens" if snapshot.vocabulary else "no vocabulary"
    return {
        "Document": f"{snapshot.class_name}, {kind}",
        "Files": ", ".join(snapshot.files),
        **{f"Loader {each.label}": each.error or "loaded" for each in (loaders.all if loaders else ())},
    }


def diagnostics(stack: DocumentStack) -> str:
    screen, preferences = stack.screen(), stack.preferences
    facts = {
        "Tokenizer Editor": __version__,
        "System": f"{QSysInfo.prettyProductName()}, {platform.platform()}, {locale.getencoding()}",
        "Python": platform.python_version(),
        **{name: _installed(name) for name in _LIBRARIES},
        "Qt": f"{qVersion()} on {QGuiApplication.platformName()}",
        "Screen": f"{screen.size().width()}×{screen.size().height()} at {screen.devicePixelRatio():g}×",
        "Training environment": preferences.python or "none",
        "Where it will run": ", ".join(preferences.targets) or "not named",
        "llama.cpp": preferences.llama_cpp or "none",
        **(_about(stack.workspace) if stack.workspace else {}),
        **last_error.noted(),
    }
    text = "".join(f"{name}: {value}\n" for name, value in facts.items())
    # On Windows a path may have either slash, doubled in an error's text, and any case.
    home = r"[/\\]+".join(map(re.escape, re.split(r"[/\\]", str(Path.home()))))
    return re.sub(rf"{home}(?![\w.-])", "~", text, flags=re.IGNORECASE)
