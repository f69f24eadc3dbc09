"""The command line's grammar. It imports nothing slow, so that --help and a usage error are instant."""

import argparse
from collections.abc import Sequence

from .. import __version__

_PATH_HELP = (
    "a tokenizer folder, a file in one, a lone tokenizer.json or tokenizer_config.json, or hf://OWNER/NAME[@REVISION]"
)
_MASK = "\0"  # No argument can hold it.
_FLAGS = {
    "special": "a control token, skipped when decoding with skip_special_tokens",
    "normalized": "matched after the normalizer has run",
    "lstrip": "swallows the whitespace before it",
    "rstrip": "swallows the whitespace after it",
    "single-word": "matches only as a whole word",
}


def command_parsers() -> dict[str, argparse.ArgumentParser]:
    parsers: dict[str, argparse.ArgumentParser] = {}

    def command(
        name: str, summary: str, edits: bool = False, flags: bool = False, places: bool = False
    ) -> argparse.ArgumentParser:
        parser = parsers[name] = argparse.ArgumentParser(
            f"tokenizer-editor {name}", description=summary, allow_abbrev=False
        )
        parser.set_defaults(command=name, uses_transformers=name not in ("tokens", "diff"), python=None)
        parser.add_argument("path", metavar="A" if name == "diff" else "PATH", help=_PATH_HELP)
        if name != "tokens":
            parser.add_argument("--json", action="store_true", help="print the result as JSON")
        if edits or name == "check":
            parser.add_argument("--python", metavar="EXE", help="also load it with this interpreter's transformers")
        if edits:
            target = parser.add_mutually_exclusive_group(required=True)
            target.add_argument("--out", metavar="DIR", help="write to a new or empty folder")
            target.add_argument("--in-place", action="store_true", help="overwrite the files, all or nothing")
            target.add_argument("--dry-run", action="store_true", help="verify and print the diff; write nothing")
        for flag, meaning in _FLAGS.items() if flags else ():
            parser.add_argument(f"--{flag}", action=argparse.BooleanOptionalAction, help=meaning)
        if places:
            parser.add_argument("--listed", action="store_true", help="put them in additional_special_tokens")
            parser.add_argument("--into", metavar="PATTERN", help="take over reserved slots, such as '[unused{n}]'")
        if places or name == "role":
            parser.add_argument(
                "--first-id", type=int, metavar="N", help="the next free id, where there is no vocabulary"
            )
        return parser

    form = command("tokens", "List the added tokens in id order.").add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print them as JSON")
    form.add_argument("--csv", action="store_true", help="print a table that add --from reads back")

    encode = command("encode", "Tokenize a text with a real loader.")
    encode.add_argument("text", metavar="TEXT", help="the text, or - for standard input")
    encode.add_argument("--loader", choices=["transformers", "tokenizers"], default="transformers")
    encode.add_argument("--no-special-tokens", action="store_true", help="do not add bos, eos and the like")
    encode.add_argument("--pair", metavar="TEXT", help="a second text")
    encode.add_argument("--pad-truncate", action="store_true", help="apply the stored padding and truncation")

    command("check", "Report the folder's problems.").add_argument(
        "--strict", action="store_true", help="warnings fail too"
    )

    diff = command("diff", "Compare two tokenizers.")
    diff.add_argument("other", metavar="B", help="the tokenizer to compare A with")
    diff.add_argument("--text", metavar="FILE", help="also compare how they tokenize this file's lines")

    add = command("add", "Append tokens.", edits=True, flags=True, places=True)
    add.add_argument("tokens", metavar="TOKEN", nargs="*")
    add.add_argument(
        "--from", dest="source", metavar="FILE", help="a text, CSV, TSV or JSON list, or another tokenizer"
    )

    generate = command("range", "Append a range of tokens.", edits=True, flags=True, places=True)
    generate.add_argument("pattern", metavar="PATTERN", help="a name with {n}, {n:04} or {n:.2f} in it")
    generate.add_argument("first", metavar="FIRST")
    generate.add_argument("last", metavar="LAST", help="inclusive; below FIRST to count down")
    generate.add_argument("--step", metavar="S", default="1")
    generate.add_argument("--repeat", action="store_true", help="repeat PATTERN n times instead")

    rename = command("rename", "Rename a token everywhere, keeping its id.", edits=True)
    rename.add_argument("old", metavar="OLD")
    rename.add_argument("new", metavar="NEW")

    remove = command("remove", "Remove tokens. No other id moves.", edits=True)
    remove.add_argument("tokens", metavar="TOKEN", nargs="+")
    remove.add_argument("--renumber", action="store_true", help="close the gaps instead of leaving placeholders")

    command("flags", "Change tokens' flags.", edits=True, flags=True).add_argument("tokens", metavar="TOKEN", nargs="+")

    role = command("role", "Give a role to a token, which is added if it is new.", edits=True)
    role.add_argument("role", metavar="ROLE", help="bos, eos, unk, sep, pad, cls, mask, or a model's own role")
    role.add_argument("token", metavar="TOKEN", nargs="?")
    role.add_argument("--unset", action="store_true")

    setting = command("set", "Change a setting.", edits=True)
    setting.add_argument("key", metavar="KEY")
    setting.add_argument("value", metavar="JSON")

    fix = command("fix", "Apply every safe fix, or the named rules' fixes.", edits=True)
    fix.add_argument("--rule", dest="rules", metavar="NAME", action="append", default=[])

    command("attach", "Give a config the vocabulary of another folder.", edits=True).add_argument(
        "other", metavar="OTHER"
    )
    command("export", "Verify and write with no edit.", edits=True)
    return parsers


def _window_parser(commands: dict[str, argparse.ArgumentParser]) -> argparse.ArgumentParser:
    summary = "\n".join(f"  {name:8}{parser.description}" for name, parser in commands.items())
    parser = argparse.ArgumentParser(
        "tokenizer-editor",
        usage="%(prog)s [PATH]\n       %(prog)s COMMAND ...",
        description="Edit Hugging Face tokenizer files. With no command, open the window.",
        epilog=f"commands (each takes --help):\n{summary}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(command=None, uses_transformers=True)
    parser.add_argument("path", metavar="PATH", nargs="?", help=_PATH_HELP)
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def _parse_intermixed(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Let tokens follow options. argparse then loses track of "--", so the words after it are masked."""
    split = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_intermixed_args([*words[:split], *(_MASK + word for word in words[split + 1 :])])
    for name, value in vars(arguments).items():
        if isinstance(value, str):
            setattr(arguments, name, value.removeprefix(_MASK))
        elif isinstance(value, list):
            setattr(arguments, name, [word.removeprefix(_MASK) for word in value])
    return arguments


def parse(words: Sequence[str]) -> argparse.Namespace:
    commands = command_parsers()
    if not words or words[0] not in commands:
        window = _window_parser(commands)
        if len(words) > 1 and not any(word.startswith("-") for word in words[:2]):
            window.error(f"“{words[0]}” is not a command. Use one of: {', '.join(commands)}.")
        return window.parse_args(words)
    parser = commands[words[0]]
    arguments = _parse_intermixed(parser, list(words[1:]))
    flags = [getattr(arguments, flag.replace("-", "_"), None) for flag in _FLAGS]
    if arguments.command == "add" and not (arguments.tokens or arguments.source):
        parser.error("give some tokens, or --from FILE")
    if arguments.command == "flags" and all(flag is None for flag in flags):
        parser.error("give a flag to change, such as --special or --no-lstrip")
    if arguments.command == "role" and (arguments.token is None) != arguments.unset:
        parser.error("give either a TOKEN or --unset")
    return arguments
