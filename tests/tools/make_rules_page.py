"""Write docs/rules.md from the rules themselves: python -m tests.tools.make_rules_page"""

from tests.support import ROOT
from tokenizer_editor.checks.runner import GROUPS

PAGE = ROOT / "docs" / "rules.md"
INTRODUCTION = """# Rules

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


def page():
    parts = [INTRODUCTION]
    for title, rules in GROUPS.items():
        rows = [
            f"| `{r.name}` | {r.severity}{', blocks' * r.blocks}{', GGUF too' * (r.reads == 'both')} | "
            + f"**{r.title}.** {r.explanation} {r.basis}".strip().replace("|", r"\|")
            + " |"
            for r in rules
        ]
        parts.append("\n".join([f"## {title}", "", "| Rule | Severity | Meaning |", "|---|---|---|", *rows, ""]))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
