"""The editor's entry among the user's applications: a desktop file, a Start menu shortcut, or a Mac's bundle."""

import os
import platform
import plistlib
import re
import shlex
import shutil
import sys
from importlib.resources import files
from pathlib import Path

from platformdirs import user_data_path

from .. import __version__
from ..core.errors import RefusedError

ID = "tokenizer-editor"
_NAME = "Tokenizer Editor"
_PURPOSE = "Edit Hugging Face tokenizers and their models"
# Without -P, Python would import from the folder that it is started in, which may be a model's.
_ARGUMENTS = ("-P", "-m", "tokenizer_editor")


def _icon(ending: str) -> Path:
    return Path(str(files("tokenizer_editor_resources") / "icons" / f"app.{ending}"))


def location() -> Path:
    if sys.platform == "win32":
        return Path(os.environ["APPDATA"], "Microsoft", "Windows", "Start Menu", "Programs", f"{_NAME}.lnk")
    if sys.platform == "darwin":
        return Path.home() / "Applications" / f"{_NAME}.app"
    return user_data_path() / "applications" / f"{ID}.desktop"


def _write_desktop_file(path: Path) -> None:
    # An argument is quoted first, and then escaped like any other value.
    python = re.sub(r'["`$\\]', r"\\\g<0>", sys.executable).replace("%", "%%")
    values = {
        "Type": "Application",
        "Name": _NAME,
        "Comment": _PURPOSE,
        "Exec": f'"{python}" {" ".join(_ARGUMENTS)} %f',
        "Icon": str(_icon("svg")),
        "Categories": "Development;",
        "StartupWMClass": ID,
    }
    lines = (f"{key}={value}".replace("\\", "\\\\").replace("\n", "\\n") for key, value in values.items())
    path.write_bytes(os.fsencode("\n".join(["[Desktop Entry]", *lines, ""])))


def _write_bundle(path: Path) -> None:
    contents = path / "Contents"
    for folder in ("MacOS", "Resources"):
        (contents / folder).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(_icon("icns"), contents / "Resources" / "app.icns")
    program = contents / "MacOS" / ID
    program.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join([sys.executable, *_ARGUMENTS])} "$@"\n'))
    program.chmod(0o755)
    # The Dock takes a drop only of these types. The rank keeps the editor from becoming any type's default.
    takes = {
        "CFBundleTypeRole": "Editor",
        "LSHandlerRank": "None",
        "LSItemContentTypes": ["public.folder", "public.data"],
    }
    facts = {
        "CFBundleName": _NAME,
        "CFBundleIdentifier": f"local.{ID}",
        "CFBundleShortVersionString": __version__,
        "CFBundlePackageType": "APPL",
        "CFBundleExecutable": ID,
        "CFBundleIconFile": "app.icns",
        "CFBundleDocumentTypes": [takes],
        "NSHighResolutionCapable": True,
        # With a script as its program, Apple silicon would otherwise start it under Rosetta.
        "LSArchitecturePriority": [platform.machine()],
    }
    (contents / "Info.plist").write_bytes(plistlib.dumps(facts))


def _write_shortcut(path: Path) -> None:
    from comtypes import CoCreateInstance, COMError
    from comtypes.persist import IPersistFile
    from comtypes.shelllink import IShellLinkW, ShellLink

    try:
        link = CoCreateInstance(ShellLink._reg_clsid_, IShellLinkW)
        link.SetPath(str(Path(sys.executable).with_name("pythonw.exe")))
        link.SetArguments(" ".join(_ARGUMENTS))
        link.SetDescription(_PURPOSE)
        link.SetWorkingDirectory(str(Path.home()))
        link.SetIconLocation(str(_icon("ico")), 0)
        link.QueryInterface(IPersistFile).Save(str(path), True)
    except COMError as error:
        raise OSError(error.text) from None


def add() -> str:
    """It starts this very installation. Returns what the user should be told."""
    path = location()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        {".desktop": _write_desktop_file, ".app": _write_bundle, ".lnk": _write_shortcut}[path.suffix](path)
    except OSError as error:
        raise RefusedError(f"{path} could not be written: {error.strerror or error}.") from None
    return f"{_NAME} is now among your applications, as {path}."


def remove() -> str:
    if not (path := location()).exists():
        return f"There is no {path} to remove."
    try:
        (shutil.rmtree if path.is_dir() else os.remove)(path)
    except OSError as error:
        raise RefusedError(f"{path} could not be removed: {error.strerror or error}.") from None
    return f"Removed {path}."
