"""Starts an entry point with this copy of the package, and none of the project's own modules.

Python puts the script's folder, or the current one, first on `sys.path`. A merged file such as
`secrets.py` would then run inside the worker, beside its token. So this file is run by its
location, and imports nothing that is not built in until that entry is gone.
"""

import os
import sys


def launch(entry: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - the one check that old versions must reach
        sys.stderr.write("error: Research Harness needs Python 3.11 or newer\n")
        sys.exit(2)
    package = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [each for each in sys.path if not _is_project_code(each, package)]
    import gc
    import importlib.util

    # Imports and parsed files make many objects and few cycles, so the default is mostly waste.
    gc.set_threshold(100_000)

    spec = importlib.util.spec_from_file_location("harness", os.path.join(package, "__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules["harness"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["harness"])
    try:
        sys.exit(importlib.import_module("harness.cli.terminal").start(entry))
    finally:
        gc.freeze()  # Nor is a last collection worth its time.


def main() -> None:
    launch("harness.cli.app")


def _is_project_code(entry: str, package: str) -> bool:
    folder = os.path.realpath(entry)
    return folder == package or os.path.isdir(os.path.join(folder, ".harness"))


if "ENTRY" in globals():
    launch(globals()["ENTRY"])
