from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.options import DryRun, Json
from harness.cli.terminal import say, say_json, table
from harness.contract.paths import is_within
from harness.repository.checkout import Checkout
from harness.scaffold.manifest import CODE
from harness.scaffold.upgrade import CONFLICT, OFFERED, SET_ASIDE, Upgrade


def upgrade(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The project.")] = Path(),
    force: Annotated[
        bool,
        typer.Option(
            "--force", help=f"In a conflict take the new file, and keep yours as {SET_ASIDE}."
        ),
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Update the project's copy of the harness to this version. Exits 1 on a conflict."""
    plan = Upgrade(Checkout.find(folder))
    applied = not dry_run and plan.apply(force)
    is_open = not force and any(change.action == CONFLICT for change in plan.changes)
    if as_json:
        changes = [{"path": c.path, "action": c.action, "detail": c.detail} for c in plan.changes]
        say_json(
            {
                "ok": not is_open,
                "version": harness.__version__,
                "applied": applied,
                "changes": changes,
            }
        )
        raise typer.Exit(int(is_open))
    routine = Counter(c.action for c in plan.changes if is_within(c.path, [CODE]) and not c.detail)
    rows = [(action, f"{CODE}/", f"files: {number}") for action, number in routine.items()]
    rows += [
        (c.action, c.path, c.detail)
        for c in plan.changes
        if c.detail or not is_within(c.path, [CODE])
    ]
    say("\n".join(table(rows)) or f"The project has harness {harness.__version__} already.")
    if dry_run:
        say("Nothing was changed.")
    elif not applied:
        say(f"Nothing was changed. Undo those edits in {CODE}/, or add --force.")
    elif is_open:
        say(f"Merge each conflict's {OFFERED} file into yours by hand, and delete it.")
    elif rows:
        say("Read `git diff`, then commit and push. Then pull and restart any `harness watch`.")
    raise typer.Exit(int(is_open))
