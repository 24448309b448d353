"""Prints the command reference, from the commands themselves."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness.cli.verbs import build_app

HEAD = """\
# Commands

<!-- Written by `make reference`. Edit the commands' own help instead. -->

Most take `--json`. They exit 0 when all is well, 1 on a finding and 2 on an error; a worker has
[codes of its own](WORKERS.md). None asks a question without a terminal.
"""


def sections(name: str, command: Any) -> Iterator[str]:
    """One for a command. A group of commands has those of its members."""
    if hasattr(command, "commands"):
        for verb, child in command.commands.items():
            if not child.hidden:
                yield from sections(f"{name} {verb}", child)
        return
    lines = [f"## {name}", "", " ".join(command.help.split())]
    if command.params:
        lines += ["", "| Argument | Meaning |", "|---|---|"]
        lines += [f"| `{spelling(each)}` | {meaning(each)} |" for each in command.params]
    yield "\n".join(lines)


def spelling(parameter: Any) -> str:
    value: str = parameter.metavar or parameter.name.upper().removesuffix("_FLAG")
    if parameter.param_type_name != "option":
        return value
    option: str = parameter.opts[0]
    if parameter.is_flag:
        return option
    return f"{option} {value}"


def meaning(parameter: Any) -> str:
    text: str = parameter.help or ""
    default = parameter.default
    if default is not None and default is not False and default != "":
        text += f" Default: `{default}`."
    return text.strip()


def main() -> None:
    print(HEAD, end="")
    for section in sections("harness", typer.main.get_command(build_app())):
        print(f"\n{section}")


if __name__ == "__main__":
    main()
