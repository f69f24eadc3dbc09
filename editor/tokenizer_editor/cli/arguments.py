"""The command line's grammar. An editing command's follows from its operation.

The operations are imported only where they are needed, so that a child can be starting meanwhile.
"""

import argparse
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from .. import __version__
from ..core.errors import RefusedError
from ..features.corpus import DATA_HELP, ENTRIES_HELP, FIELD_HELP, TEXT_HELP
from ..features.serving.targets import TARGET_HELP, target_named

if TYPE_CHECKING:
    from ..operations.base import Operation

_PATH_HELP = (
    "a tokenizer folder, a file in one, a lone tokenizer.json or tokenizer_config.json, a .gguf file, "
    "or hf://OWNER/NAME[@REVISION][/SUBFOLDER]"
)
_MASK = "\0"  # No argument can hold it.
_PYTHON_HELP = "your training environment: also load it with this interpreter's transformers"
_BASE_HELP = "an adapter's base model; with --weights --in-place, it is changed too"
SETTING_UP = ("completion", "menu-entry")


def _command(name: str, summary: str, path: str | None = "PATH", count: str | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"tokenizer-editor {name}", description=summary, allow_abbrev=False)
    parser.set_defaults(
        command=name,
        python=None,
        kind=None,
        id_map=None,
        targets=None,
        llama_cpp=None,
        allow=None,
        part=None,
        base=None,
    )
    if path:
        parser.add_argument("path", metavar=path, nargs=count, help=_PATH_HELP)
        parser.add_argument("--part", metavar="NAME", help="only this tokenizer of a pipeline or a Router")
        parser.add_argument("--base", metavar="PATH", help=_BASE_HELP)
    if name not in ("tokens", *SETTING_UP):
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _add_llama_cpp(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--llama-cpp", metavar="DIR", help="also try your own llama.cpp, in this folder")


def _target(name: str) -> str:
    try:
        return target_named(name)
    except RefusedError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _length(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"“{text}” is no number of tokens.")
    return int(text)


def _add_runtimes(parser: argparse.ArgumentParser, with_targets: bool = True) -> None:
    parser.add_argument("--python", metavar="EXE", help=_PYTHON_HELP)
    _add_llama_cpp(parser)
    if with_targets:
        parser.add_argument("--target", dest="targets", metavar="NAME", action="append", type=_target, help=TARGET_HELP)


def _reading_parsers() -> dict[str, argparse.ArgumentParser]:
    tokens = _command("tokens", "List the added tokens in id order.")
    form = tokens.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print them as JSON")
    form.add_argument("--csv", action="store_true", help="print a table that add --from reads back")

    uses = _command("uses", "List every place that names a token or its id.")
    uses.add_argument("token", metavar="TOKEN")

    pipeline = _command("pipeline", "List the steps that cut text and join it again.")

    encode = _command("encode", "Tokenize a text with a real loader.")
    encode.add_argument("text", metavar="TEXT", help="the text, or - for standard input")
    encode.add_argument(
        "--loader",
        choices=["transformers", "tokenizers", "llama.cpp"],
        default="transformers",
        help="the first is the default",
    )
    _add_llama_cpp(encode)
    encode.add_argument("--python", metavar="EXE", help="the interpreter for llama.cpp's converter")
    encode.add_argument("--no-special-tokens", action="store_true", help="do not add bos, eos and the like")
    encode.add_argument("--pair", metavar="TEXT", help="a second text")
    encode.add_argument("--pad-truncate", action="store_true", help="apply the stored padding and truncation")

    chat = _command("chat", "Render and tokenize a conversation.")
    chat.add_argument("file", metavar="FILE", help="JSON or JSONL with messages, or - for standard input")
    chat.add_argument("--template", metavar="NAME", help="a named template, such as tool_use")
    chat.add_argument("--processor", action="store_true", help="use the processor's own template")
    chat.add_argument("--index", metavar="N", type=int, help="which of several conversations, counted from 1")

    check = _command("check", "Report the folder's problems.")
    _add_runtimes(check)
    check.add_argument("--start", metavar="START", help="the model that training started from: compare the new rows")
    check.add_argument("--strict", action="store_true", help="warnings fail too")

    diff = _command("diff", "Compare two tokenizers.", "A")
    diff.add_argument("other", metavar="B", help="the tokenizer to compare A with")
    diff.add_argument("--text", metavar="FILE", help="also compare how they tokenize this file's lines or records")
    diff.add_argument("--field", metavar="NAME", action="append", help=FIELD_HELP)
    diff.add_argument("--record", metavar="FILE", help="write the steps that turn A into B as a recipe")

    measure = _command("measure", "Measure what a corpus costs, and what each added token does for it.")
    measure.add_argument("--text", metavar="FILE", action="append", required=True, help=TEXT_HELP)
    measure.add_argument("--field", metavar="NAME", action="append", help=FIELD_HELP)

    audit = _command("audit", "Run a dataset through the template and the tokenizer, and report what spoils training.")
    audit.add_argument("--data", metavar="FILE", action="append", required=True, help=DATA_HELP)
    audit.add_argument("--max-length", metavar="N", type=_length, help="the trainer's limit (default: the model's)")
    audit.add_argument("--template", metavar="NAME", help="a named template, such as tool_use")
    audit.add_argument(
        "--field", metavar="NAME", action="append", help="the text's key; twice, a prompt and its answer"
    )
    audit.add_argument("--clean", metavar="FILE", help="write the records that have no error to this new file")

    untrained = _command("untrained", "Rank the entries whose rows look untrained.")
    untrained.add_argument("--text", metavar="FILE", action="append", help="your corpus, to tell which are free slots")
    untrained.add_argument("--field", metavar="NAME", action="append", help=FIELD_HELP)
    parsers = tokens, uses, pipeline, encode, chat, check, diff, measure, audit, untrained
    return {parser.get_default("command"): parser for parser in parsers}


def _rule(name: str) -> str:
    from ..app.all_rules import RULES

    try:
        RULES.named([name])
    except RefusedError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return name


def _add_id_map(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--id-map", metavar="FILE", help="write each old id's new one as JSON")


def _add_destination(parser: argparse.ArgumentParser) -> None:
    from ..features.weights.row_plan import Init

    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--out", metavar="DIR", help="write to a new or empty folder; for a GGUF, to a new file")
    target.add_argument("--in-place", action="store_true", help="overwrite the files, all or nothing")
    target.add_argument("--dry-run", action="store_true", help="verify and print the diff; write nothing")
    help_text = "save although the edits cause this rule's problem; repeatable"
    parser.add_argument("--allow", metavar="RULE", action="append", type=_rule, help=help_text)
    model = parser.add_argument_group("the model's weights")
    model.add_argument("--weights", action="store_true", help="the model follows: --out becomes a whole model folder")
    model.add_argument(
        "--init",
        choices=get_args(Init),
        help="how new rows start (default: the other model's rows after adopt or merge, else pieces)",
    )
    model.add_argument(
        "--like", nargs=2, metavar=("TOKEN", "TEXT"), action="append", help="start this token's row from this text"
    )
    model.add_argument("--pad-to", metavar="N", type=int, help="round the number of rows up to a multiple of N")
    model.add_argument("--yes", action="store_true", help="on a terminal, drop rows in place without asking")


def _editing_parser(kind: "type[Operation]") -> argparse.ArgumentParser:
    from ..operations.fields import Positional

    parser = _command(kind.op, kind.summary())
    parser.set_defaults(kind=kind)
    for name, mark in kind.arguments().items():
        option = "--" + kind.key_of(name).replace("_", "-")
        if isinstance(mark, Positional):
            parser.add_argument(name, metavar=mark.metavar, nargs=mark.count, help=mark.help)
        elif mark.metavar:
            action = "append" if mark.repeats else "store"
            how: dict[str, Any] = {"action": action, "required": kind.model_fields[name].is_required()}
            parser.add_argument(option, dest=name, metavar=mark.metavar, type=mark.read, help=mark.help, **how)
        else:
            has_opposite = kind.model_fields[name].default is None
            switch = argparse.BooleanOptionalAction if has_opposite else "store_true"
            parser.add_argument(option, dest=name, action=switch, help=mark.help)
    _add_runtimes(parser, with_targets="targets" not in kind.arguments())
    _add_destination(parser)
    parser.add_argument("--record", metavar="FILE", help="append this edit to a recipe")
    if kind.can_move_ids:
        _add_id_map(parser)
    return parser


def _setting_up_parsers() -> dict[str, argparse.ArgumentParser]:
    completion = _command("completion", "Print a script that makes a shell complete these commands.", path=None)
    completion.add_argument("shell", choices=["bash", "zsh", "fish", "powershell"])
    entry = _command("menu-entry", "Add the window to your applications menu, with its icon.", path=None)
    entry.add_argument("--remove", action="store_true", help="take it off again")
    return {"completion": completion, "menu-entry": entry}


def command_parsers() -> dict[str, argparse.ArgumentParser]:
    from ..app import all_operations  # noqa: F401
    from ..operations.base import commands

    apply = _command("apply", "Apply a recipe to each tokenizer, or to a run folder's checkpoints.", count="+")
    apply.add_argument("--recipe", metavar="FILE", required=True, help="a recipe, as --record writes it")
    _add_runtimes(apply)
    _add_destination(apply)
    _add_id_map(apply)
    new = _command("new", "Write a config with a class's usual roles or, with --text, train a tokenizer.", path=None)
    new.add_argument("path", metavar="CLASS", help="a tokenizer class, such as BertTokenizer")
    new.add_argument("--text", metavar="FILE", action="append", help=TEXT_HELP)
    new.add_argument("--field", metavar="NAME", action="append", help=FIELD_HELP)
    new.add_argument("--entries", metavar="N", type=int, help=ENTRIES_HELP)
    new.add_argument("--python", metavar="EXE", help=_PYTHON_HELP)
    new.add_argument("--out", metavar="DIR", required=True, help="a new or empty folder")
    editing = {name: _editing_parser(kind) for name, kind in commands().items()}
    return _reading_parsers() | editing | {"apply": apply, "new": new} | _setting_up_parsers()


def _window_parser(commands: Mapping[str, argparse.ArgumentParser]) -> argparse.ArgumentParser:
    summary = "\n".join(f"  {name:17}{parser.description}" for name, parser in commands.items())
    parser = argparse.ArgumentParser(
        "tokenizer-editor",
        usage="%(prog)s [PATH]\n       %(prog)s COMMAND ...",
        description="Edit Hugging Face tokenizer files. With no command, open the window.",
        epilog=f"commands (each takes --help):\n{summary}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(command=None)
    parser.add_argument("path", metavar="PATH", nargs="?", help=_PATH_HELP)
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def _parse_intermixed(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Let tokens follow options. argparse then loses track of "--", so the words after it are masked."""
    split = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_intermixed_args([*words[:split], *(_MASK + word for word in words[split + 1 :])])
    for name, value in vars(arguments).items():
        setattr(arguments, name, _unmasked(value))
    return arguments


def _unmasked(value: object) -> object:
    if isinstance(value, list):
        return list(map(_unmasked, value))
    return value.removeprefix(_MASK) if isinstance(value, str) else value


def needs_transformers(words: Sequence[str]) -> bool:
    """A guess, made before the words are parsed. A wrong one costs only time."""
    asks_for_help = not {"-h", "--help", "--version"}.isdisjoint(words)
    loads_nothing = not {"tokens", "uses", "pipeline", "diff", *SETTING_UP}.isdisjoint(words[:1])
    without = loads_nothing or ("--loader", "tokenizers") in pairwise(words)
    return not (asks_for_help or without)


def parse(words: Sequence[str]) -> argparse.Namespace:
    # A path in a command's place opens the window at once, unless it may be a command's name.
    if not words or (len(words) == 1 and not re.fullmatch("[a-z-]+", words[0]) and Path(words[0]).exists()):
        return argparse.Namespace(command=None, path=words[0] if words else None)
    commands = _reading_parsers()
    commands = commands if words[0] in commands else command_parsers()
    if words[0] not in commands:
        window = _window_parser(commands)
        if len(words) > 1 and not any(word.startswith("-") for word in words[:2]):
            window.error(f"“{words[0]}” is not a command. Use one of: {', '.join(commands)}.")
        return window.parse_args(words)
    arguments = _parse_intermixed(commands[words[0]], list(words[1:]))
    arguments.usage_error = commands[words[0]].error
    return arguments
