"""Write the files that follow from the code: python -m tests.tools.make_docs"""

import inspect
import re
import textwrap

import tokenizer_editor
from tests.support import ROOT
from tokenizer_editor.app.all_rules import GROUPS
from tokenizer_editor.app.edit_methods import EditMethods
from tokenizer_editor.cli.arguments import command_parsers
from tokenizer_editor.operations.base import OPERATIONS

RULES_INTRODUCTION = """# Rules

The Problems pane and `tokenizer-editor check` report these. The severity is the usual one; a rule gives
another where the harm is less or greater.

- An **error** means that some loader fails, or loads other ids than are written. One that your edits introduce
  blocks a save, and so does a warning marked *blocks*. `--allow RULE`, or one question in the window, lets it through.
  Beside weights, nothing lets through a problem with the ids.
- A **safe** fix keeps every id that loads and discards nothing; `fix` and **Apply safe fixes** apply only those. Where
  there are several ways to mend a problem, the window offers all, and `fix --rule` applies the first.
- The window can ignore a rule for one folder. That only hides it: the commands and a save still run it.
- The rules in the sections before Loaders only read the files. The later ones also run the tokenizer.
- The rules under Edits compare the folder with what it was, so only a save runs them.
- The rules for llama.cpp and other runtimes run only if you [name them](serving.md), and never stop a folder's save.
- A [GGUF](gguf.md) gets its own rules, and those that are marked *GGUF too*.
"""


ANYWHERE = {"PATH", "PATH...", "A", "--json"}


def rules_page():
    parts = [RULES_INTRODUCTION]
    for title, rules in GROUPS.items():
        rows = [
            f"| `{r.name}` | {r.severity}{', blocks' * r.blocks}{', GGUF too' * (r.reads == 'both')} | "
            + f"**{r.title}.** {r.explanation} {r.basis}".strip().replace("|", r"\|")
            + " |"
            for r in rules
        ]
        parts.append("\n".join([f"## {title}", "", "| Rule | Severity | Meaning |", "|---|---|---|", *rows, ""]))
    return "\n".join(parts)


def _cell(text):
    """Names such as <extra_id_0> are set as code, so that no page takes them for HTML."""
    spans = " ".join((text or "").split()).split("`")
    spans[::2] = [re.sub(r"\S*<\S+>[^\s.,]*", r"`\g<0>`", span) for span in spans[::2]]
    return "`".join(spans).replace("|", r"\|")


def _table(headers, rows):
    return (
        "\n".join(f"| {' | '.join(row)} |" for row in (headers, ["---"] * len(headers), *rows)) + "\n" if rows else ""
    )


def _spelt(action):
    value = "|".join(action.choices) if action.choices else action.metavar or ""
    value = " ".join(value) if isinstance(value, tuple) else value
    if action.option_strings:
        return f"{action.option_strings[0]} {value}".strip()
    return {"?": "[{}]", "*": "[{}...]", "+": "{}..."}.get(action.nargs, "{}").format(value)


def _actions(parser):
    return {_spelt(each): each for each in vars(parser)["_actions"] if each.dest != "help"}


def _rows(actions):
    return [(_cell(f"`{spelt}`"), _cell(each.help)) for spelt, each in actions.items() if each.help]


def _signature(name, function):
    """Without the types: an editor shows those, and here they would hide the names."""
    shown = inspect.signature(function)
    parameters = [each for each in shown.parameters.values() if each.name != "self"]
    parameters = [each.replace(annotation=each.empty) for each in parameters]
    return f"{name}{inspect.Signature(parameters)}"


def _keys(kind):
    return ", ".join(f"`{kind.key_of(name)}`" for name in dict.fromkeys([*kind.arguments(), *kind.model_fields]))


def _command(name, parser, shared):
    kind, actions = parser.get_default("kind"), _actions(parser)
    words = [spelt for spelt, each in actions.items() if each.required or not each.option_strings]
    shared = {*shared, *ANYWHERE} if kind or name == "apply" else ANYWHERE
    rows = _rows({spelt: each for spelt, each in actions.items() if spelt not in shared})
    code = [" ".join(["tokenizer-editor", name, *words])]
    if kind and kind.method:
        method = _signature(f"editor.{kind.method}", getattr(EditMethods, kind.method))
        code.append(textwrap.fill(method, 100, subsequent_indent="    "))
    summary = _cell(inspect.getdoc(kind) if kind else parser.description)
    keys = f"Its recipe step has {_keys(kind)}.\n" if kind and kind.model_fields else ""
    parts = [f"### {name}\n", f"{summary}\n", "```text", *code, "```\n", _table(("Argument", "Meaning"), rows), keys]
    return "\n".join(filter(None, parts))


def reference_page():
    parsers, editor = command_parsers(), tokenizer_editor.Editor
    shared = _actions(parsers["export"])
    members = {name: getattr(tokenizer_editor, name) for name in ("open", "new", "apply")}
    members |= {f"editor.{name}": member for name, member in vars(editor).items() if not name.startswith("_")}
    python = [
        (f"`{name if isinstance(member, property) else _signature(name, member)}`", _cell(inspect.getdoc(member)))
        for name, member in members.items()
    ]
    steps = [
        (f"`{op}`", _keys(kind), _cell(inspect.getdoc(kind)))
        for op, kind in sorted(OPERATIONS.items())
        if not kind.has_command
    ]
    return "\n".join(
        [
            "# Reference\n",
            "This page is generated from the code. [Commands](commands.md) has the JSON keys and exit statuses.\n",
            "## Commands\n",
            f"`PATH` is {_cell(shared.pop('PATH').help)}.",
            "With `--json`, a command that reads or edits prints its result as JSON.\n",
            "An edit is also a method of `Editor` and a step of a [recipe](recipes.md).",
            "Each of the five flags has a `--no-` form.\n",
            *(_command(name, parser, shared) for name, parser in parsers.items()),
            "## Options of every edit\n",
            "`apply` has them too, except `--record`.\n",
            _table(("Argument", "Meaning"), _rows(shared)),
            "## Python\n",
            "Beside the edits' methods, which stand with their commands above.\n",
            _table(("Name", "Meaning"), python),
            "## Steps without a command\n",
            "Fixes, comparisons and the edits that read a corpus record these.\n",
            _table(("Step", "Keys", "Meaning"), steps),
        ]
    )


def methods_stub():
    """One line for each method, so that ruff need not be there to lay it out."""
    lines = [
        "# Generated by python -m tests.tools.make_docs. Change the operation, and run that.",
        "# fmt: off",
        "# ruff: noqa: E501, I001",
        "from collections.abc import Iterable",
        "from decimal import Decimal",
        "from typing import Any",
        "from ..checks.problem import Problem",
        "from .python_arguments import PathLike",
        "",
        "class EditMethods:",
    ]
    for name, method in vars(EditMethods).items():
        if not name.startswith("_"):
            lines += [
                f"    def {name}{inspect.signature(method)}:",
                f'        """{" ".join(method.__doc__.split())}"""',
            ]
    return "\n".join(lines) + "\n"


FILES = {
    "docs/rules.md": rules_page,
    "docs/reference.md": reference_page,
    "editor/tokenizer_editor/app/edit_methods.pyi": methods_stub,
}

if __name__ == "__main__":
    for path, make in FILES.items():
        (ROOT / path).write_text(make(), encoding="utf-8")
