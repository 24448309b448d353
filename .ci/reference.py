"""Prints the command reference, from the commands themselves."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness.cli.app import build_app

HEAD = """\
# Commands

<!-- Written by `make reference`. Edit the commands' own help instead. -->

Most take `--json`. They exit 0 when all is well, 1 on a finding and 2 on an error; a worker has
[codes of its own](WORKERS.md). None asks a question without a terminal.
"""


def sections(name: str, command: Any) -> Iterator[str]:
    for verb, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from sections(f"{name} {verb}", child)
    if hasattr(command, "commands"):
        return
    rows = [row(each) for each in command.params]
    table = "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) if rows else ""
    yield f"## {name}\n\n{' '.join(command.help.split())}\n\n{table}".rstrip()


def row(parameter: Any) -> str:
    is_option = parameter.param_type_name == "option"
    value = parameter.metavar or parameter.name.upper().removesuffix("_FLAG")
    spelt = [parameter.opts[0]] if is_option else []
    spelt += [] if is_option and parameter.is_flag else [value]
    has_default = parameter.default is not None and parameter.default is not False
    default = f" Default: `{parameter.default}`." if has_default and parameter.default != "" else ""
    return f"| `{' '.join(spelt)}` | {((parameter.help or '') + default).strip()} |"


if __name__ == "__main__":
    print(
        HEAD,
        *(f"{each}\n" for each in sections("harness", typer.main.get_command(build_app()))),
        sep="\n",
        end="",
    )
