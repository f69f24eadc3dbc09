"""The commands that fit the editor into a shell and a desktop."""

from argparse import Action, ArgumentParser, Namespace

import shtab

from ..app import menu_entry as entry
from ..encoding.pool import Pool
from ..features.serving.targets import TITLES
from .arguments import command_parsers
from .output import print_lines
from .status import DONE

_PATHS = ("PATH", "A", "B", "OTHER", "FILE", "DIR", "EXE")
# A path in a command's place opens the window, which argparse's tree cannot say. PowerShell offers paths by itself.
_PATH_FOR_A_COMMAND = {
    "bash": "complete -o default -F _shtab_tokenizer_editor tokenizer-editor",
    "zsh": "((CURRENT != 2)) || _files",
    "fish": "complete -c tokenizer-editor -n __fish_use_subcommand -F",
}


def _say_what_it_takes(action: Action) -> None:
    if action.metavar in _PATHS:
        vars(action)["complete"] = shtab.FILE
    elif "--target" in action.option_strings:
        action.choices = list(TITLES)


def _whole_grammar() -> ArgumentParser:
    """Parsing takes one command's parser at a time, and shtab needs them as one tree."""
    root = ArgumentParser("tokenizer-editor")
    root.add_argument("--version", action="store_true", help="print the version")
    commands = root.add_subparsers()
    for name, parser in command_parsers().items():
        commands.add_parser(name, parents=[parser], add_help=False, help=parser.description)
        for action in parser._actions:  # noqa: SLF001
            _say_what_it_takes(action)
    return root


def completion(arguments: Namespace, _: Pool) -> int:
    print_lines([shtab.complete(_whole_grammar(), arguments.shell), _PATH_FOR_A_COMMAND.get(arguments.shell, "")])
    return DONE


def menu_entry(arguments: Namespace, _: Pool) -> int:
    print_lines([entry.remove() if arguments.remove else entry.add()])
    return DONE
