"""Finds, in the source, each place that names an error code."""

import ast
from typing import NamedTuple

from tests.support import ROOT

PACKAGES = ("fleet", "handoffs", "adepts")
DEFAULT_STATUS = 422


class Use(NamedTuple):
    path: str
    code: str  # if it is not a literal, its source text
    is_literal: bool
    status: int | None  # if this place decides it


def uses():
    trees = {
        str(path.relative_to(ROOT)): ast.parse(path.read_text())
        for package in PACKAGES
        for path in sorted((ROOT / package).rglob("*.py"))
    }
    classes = {node.name: node for tree in trees.values() for node in nodes(tree, ast.ClassDef)}
    for path, tree in trees.items():
        for call in calls_of_problem(tree, classes):
            yield from named_by(path, argument(call, 0, "code"), status_of(call))
        for call in nodes(tree, ast.Call):
            if last_name(call.func) in ("remark", "Remark"):
                yield from named_by(path, argument(call, 0, "cause"), None)


def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def last_name(node):
    return ast.unparse(node).rpartition(".")[2]


def takes_a_code(name, classes):
    """Whether it is Problem, or a subclass that keeps its constructor."""
    if name == "Problem":
        return True
    if name not in classes:
        return False
    methods = [each.name for each in nodes(classes[name], ast.FunctionDef)]
    return "__init__" not in methods and base_takes_a_code(classes[name], classes)


def base_takes_a_code(definition, classes):
    bases = [last_name(base) for base in definition.bases]
    return any(takes_a_code(base, classes) for base in bases if base != definition.name)


def calls_of_problem(tree, classes):
    for call in nodes(tree, ast.Call):
        if takes_a_code(last_name(call.func), classes):
            yield call
    for definition in nodes(tree, ast.ClassDef):
        if base_takes_a_code(definition, classes):
            calls = nodes(definition, ast.Call)
            yield from (call for call in calls if last_name(call.func) == "__init__")


def argument(call, position, name):
    if len(call.args) > position:
        return call.args[position]
    return next((each.value for each in call.keywords if each.arg == name), None)


def status_of(call):
    status = argument(call, 2, "status")
    if status is None:
        return DEFAULT_STATUS
    return status.value if isinstance(status, ast.Constant) else None


def named_by(path, code, status):
    if isinstance(code, ast.IfExp):
        yield from named_by(path, code.body, status)
        yield from named_by(path, code.orelse, status)
    elif isinstance(code, ast.Constant):
        yield Use(path, code.value, True, status)
    else:
        yield Use(path, ast.unparse(code) if code else "**", False, status)
