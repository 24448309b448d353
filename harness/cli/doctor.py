from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import Json
from harness.cli.progress import Progress
from harness.cli.terminal import count, say, say_json
from harness.cli.validator import enclosing_project, report
from harness.scaffold.doctor import diagnose
from harness.system.escaping import one_line


def doctor(as_json: Json = False) -> None:
    """Name each missing piece of set-up, and its fix."""
    checks = list(diagnose(Path.cwd(), Progress(aside=True)))
    problems = sum(check.status == "problem" for check in checks)
    if as_json:
        say_json({"ok": not problems, "checks": checks})
    else:
        for check in checks:
            say(f"{check.status:<8} {check.name:<10} {one_line(check.message)}")
            if check.fix:
                say(f"{'':<19} fix: {check.fix}")
        say(f"\n{count(problems, 'problem')} to mend." if problems else "\nReady to run tasks.")
    raise typer.Exit(int(problems > 0))


def validate(
    root: Annotated[Path | None, typer.Option(metavar="DIR", help="The project's root.")] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Also judge what changed since.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check the project's files against the contract."""
    raise typer.Exit(report(root or enclosing_project() or Path(), base, as_json))
