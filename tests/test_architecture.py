import ast
import sys

import pytest

from tests.support.lab import PACKAGE

# A module may import from its own layer and from those after it.
LAYERS = [
    ["cli", "mcp_server"],
    ["memory", "planning", "review", "scaffold"],
    ["dispatch", "backlog", "delivery", "run", "state"],
    ["research"],
    ["engines", "executors", "forges", "provenance"],
    ["toolkits"],
    ["models", "repository"],
    ["system"],
    ["contract"],
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
MODULES = [path for path in sorted(PACKAGE.rglob("*.py")) if "template" not in path.parts]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def layer(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_imports_point_downward():
    upward = [
        (path.name, ".".join(name))
        for path in MODULES
        for name in imports(path)
        if name[0] == "harness"
        and name[1:]
        and DEPTH[name[1]] < DEPTH.get(layer(path), len(LAYERS))
    ]

    assert upward == []


def test_the_contract_needs_only_the_standard_library():
    used = {name[0] for path in MODULES if layer(path) == "contract" for name in imports(path)}

    assert used - sys.stdlib_module_names == {"harness"}


@pytest.mark.parametrize("name", sorted(path.stem for path in PACKAGE.iterdir()))
def test_nothing_beside_an_entry_point_hides_a_standard_module(name):
    assert name not in sys.stdlib_module_names
