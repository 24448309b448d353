from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from harness import api
from harness.cli.options import DryRun, Json
from harness.cli.terminal import say, say_json, table
from harness.scaffold.changes import OFFERED, SET_ASIDE
from harness.scaffold.manifest import CODE, is_code
from harness.scaffold.upgrade import Upgrade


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
    done = api.upgrade(folder, force=force, dry_run=dry_run)
    if as_json:
        say_json(_as_json(done))
    else:
        _show(done, dry_run)
    if done.has_open_conflict:
        raise typer.Exit(1)


def _as_json(done: Upgrade) -> dict[str, object]:
    return {
        "ok": not done.has_open_conflict,
        "version": done.version,
        "applied": done.applied,
        "changes": [
            {"path": change.path, "action": change.action, "detail": change.detail}
            for change in done.changes
        ],
        "packed": done.packed,
        "notes": done.notes,
    }


def _show(done: Upgrade, dry_run: bool) -> None:
    if done.changes:
        say("\n".join(table(_rows(done))))
    else:
        say(f"The project has harness {done.version} already.")
    for note in done.notes:
        say(f"note: {note}")
    if dry_run:
        say("Nothing was changed.")
    elif not done.applied:
        say(f"Nothing was changed. Undo those edits in {CODE}/, or add --force.")
    elif done.has_open_conflict:
        say(f"Merge each conflict's {OFFERED} file into yours by hand, and delete it.")
    elif done.changes:
        say("Read `git diff`, then commit and push. Then pull and restart any `harness watch`.")


def _rows(done: Upgrade) -> list[tuple[str, str, str]]:
    """Routine changes to the code are counted, and all others are listed."""
    routine: Counter[str] = Counter()
    listed: list[tuple[str, str, str]] = []
    for change in done.changes:
        if is_code(change.path) and not change.detail:
            routine[change.action] += 1
        else:
            listed.append((change.action, change.path, change.detail))
    counted = [(action, f"{CODE}/", f"files: {number}") for action, number in routine.items()]
    return counted + listed
