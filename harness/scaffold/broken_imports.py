"""Finds what a researcher's own code imports from the harness, and an upgrade would take away."""

import ast
from collections.abc import Iterator

from harness.scaffold.manifest import CODE, Files


def broken_imports(name: str, code: Files) -> list[str]:
    """The dotted names that one file of a source copy imports, and that the copy lacks."""
    wanted = _imported_names(name, _parse(code[name]))
    return sorted({each for each in wanted if not _exists(each, code)})


def _parse(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # It imports nothing, before an upgrade or after.
        return ast.parse("")


def _imported_names(name: str, module: ast.Module) -> Iterator[str]:
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = []
            if node.level:
                parts = name.split("/")[: -node.level]
            if node.module:
                parts.append(node.module)
            yield from (".".join([*parts, alias.name]) for alias in node.names)


def _exists(dotted: str, code: Files) -> bool:
    if dotted.partition(".")[0] != CODE:
        return True
    path = dotted.replace(".", "/")
    if f"{path}.py" in code or any(name.startswith(f"{path}/") for name in code):
        return True
    parent, _, member = path.rpartition("/")
    source = code.get(f"{parent}.py") or code.get(f"{parent}/__init__.py")
    if source is None:
        return False
    return member == "*" or member in _bound_names(_parse(source))


def _bound_names(module: ast.Module) -> Iterator[str]:
    """At any depth: a name too many only lets an upgrade go ahead."""
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
