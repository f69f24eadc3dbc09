"""Finding, in a processor's source, the token names that its code looks up."""

import ast
import re

HOLE = "{}"
_NAME = re.compile(r"<[^\s<>]{1,60}>|\[/?[A-Z_]{2,60}\]")
_TALK = ("logger.", "logging.", "warnings.", "auto_docstring")


def _is_talk(node):
    """Docstrings and messages mention tokens without using them."""
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).startswith(_TALK)
    return isinstance(node, ast.Raise) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _asked_role(node):
    """The tokenizer's attribute that this node prefers to a name of its own."""
    call = node.test if isinstance(node, ast.If | ast.IfExp) else node
    call = call.operand if isinstance(call, ast.UnaryOp) else call
    call = call.left if isinstance(call, ast.Compare) else call
    found = isinstance(call, ast.Call) and re.match(
        r"(?:has|get)attr\((?:self\.)?tokenizer, '(\w+_token)'", ast.unparse(call)
    )
    return found[1] if found else None


def _strings(node, source=None):
    """Each string, and the key or role that takes its place when it is set."""
    if _is_talk(node):
        return
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else HOLE for part in node.values), source
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value, source
    elif isinstance(node, ast.FunctionDef) and node.name == "__init__":
        for parameter, default in zip(node.args.args[::-1], node.args.defaults[::-1], strict=False):
            yield from _strings(default, ("keys", parameter.arg))
        for statement in node.body:
            yield from _strings(statement)
    elif isinstance(node, ast.FunctionDef) and node.name == "default_chat_template":
        for statement in node.body:
            yield from _strings(statement, ("in_template", ""))
    else:
        role = _asked_role(node)
        for child in ast.iter_child_nodes(node):
            yield from _strings(child, ("roles", role) if role else source)


def names_in(source):
    found = {"keys": {}, "roles": {}, "fixed": [], "in_template": []}
    tree = ast.parse(source)
    for text, origin in _strings(tree):
        if origin and origin[1].endswith("_token") and _NAME.fullmatch(text) and HOLE not in text:
            found[origin[0]][origin[1]] = text
        else:
            names = (re.sub(r"\{[^{}]*\}", HOLE, name) for name in _NAME.findall(text.replace("\\|", "|")))
            found["in_template" if origin == ("in_template", "") else "fixed"] += [
                name for name in names if re.search("[A-Za-z]", name) and not re.search(r"[\\(^*+]", name)
            ]
    # A role is a string, so code that expects a token object works only with its own default.
    for role in [role for role in found["roles"] if f"{role}.content" in source]:
        found["fixed"].append(found["roles"].pop(role))
    found |= {part: sorted(set(found[part])) for part in ("fixed", "in_template")}
    # A role also takes the place of a key, where the code asks for one.
    asked = {_asked_role(node) for node in ast.walk(tree)}
    found["roles"] |= {key: name for key, name in found["keys"].items() if key in asked}
    return {part: value for part, value in found.items() if value}
