"""`source` and `artifact`. They need no remote, so an engine can call them in its clone."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import Json, has_terminal
from harness.cli.terminal import say, say_json, table
from harness.contract.problems import HarnessError, shorten, unknown_id
from harness.contract.registries import ARTIFACTS, SOURCES, RegistryItem, RegistryKind
from harness.planning.catalogue import known_tasks, registered_items
from harness.provenance import register
from harness.provenance.audit import audit
from harness.provenance.content import OnProgress
from harness.repository.checkout import Checkout
from harness.system.settings import read_settings, variable

Text = str | None
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Default: all.")]

source = typer.Typer(help="Register and check what came from outside.", no_args_is_help=True)
artifact = typer.Typer(help="Register and check what is kept outside git.", no_args_is_help=True)


@source.command("add")
def add_source(
    target: Annotated[str, typer.Argument(help="A file, folder, git repository, DOI or URL.")],
    name: Annotated[Text, typer.Option(help="What to call it.")] = None,
    kind: Annotated[Text, typer.Option(help="Such as dataset, repository, model or paper.")] = None,
    revision: Annotated[Text, typer.Option(help="A branch, tag, commit or version.")] = None,
    uri: Annotated[Text, typer.Option(help="Where a local copy came from.")] = None,
    licence: Annotated[Text, typer.Option("--license", help="Its terms of use.")] = None,
    notes: Annotated[Text, typer.Option(help="Anything else to remember.")] = None,
    source_id: Annotated[
        Text, typer.Option("--id", metavar="SRC-…", help="Default: from its content.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Pin a source: a repository to its commit, a file or folder to its checksum."""
    given = _given(
        name=name,
        kind=kind,
        revision=revision,
        uri=uri,
        license=licence,
        notes=notes,
        source_id=source_id,
    )
    with _progress() as progress:
        item = register.add_source(_root(), target, given, progress)
    _report_added([item], SOURCES, "revision", as_json)


@artifact.command("add")
def add_artifact(
    target: Annotated[str, typer.Argument(help="A file, a folder or an fsspec URL.")],
    task: Annotated[Text, typer.Option(metavar="ID", help="The task that made it.")] = None,
    description: Annotated[Text, typer.Option(help="What it holds.")] = None,
    kind: Annotated[Text, typer.Option(help="Such as checkpoint, dataset or trace.")] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Leave it where it is.")] = False,
    as_json: Json = False,
) -> None:
    """Copy a file or folder to artifact storage, and register it with its checksum."""
    root, task = _root(), task or variable("HARNESS_TASK_ID")
    if task is None:
        raise HarnessError("usage", "an artifact needs the task that made it", "give --task ID")
    if task.lower() not in (known := known_tasks(root)):
        raise unknown_id("task", task, known.values(), "run `git pull`, or check the ID")
    given = _given(description=description, kind=kind)
    with _progress() as progress:
        items = register.add_artifact(root, target, known[task.lower()], given, in_place, progress)
    _report_added(items, ARTIFACTS, "location", as_json)


def _add_shared_verbs(app: typer.Typer, kind: RegistryKind, *columns: str) -> None:
    @app.command("list", help=f"List the {kind.key}: in your checkout and on the remote.")
    def list_items(as_json: Json = False) -> None:
        items = list(registered_items(_root(), kind, _warn).values())
        rows = [
            [item[kind.id_key], *(shorten(str(item.get(c, ""))) for c in columns)] for item in items
        ]
        if as_json:
            say_json({kind.key: items})
        else:
            say("\n".join(table(rows)) or f"No {kind.key} are registered.")

    @app.command(help=f"Check that the {kind.key} are still what was registered. Exits 1 if not.")
    def verify(ids: Ids = None, as_json: Json = False) -> None:
        root, machine = _root(), read_settings().worker_name
        items = registered_items(root, kind, _warn)
        for name in set(ids or ()) - items.keys():
            raise unknown_id(kind.key[:-1], name, items, "the `list` command shows them")
        with _progress() as progress:
            audits = [audit(items[name], kind, root, machine, progress) for name in ids or items]
        failed = any(each.failed for each in audits)
        if as_json:
            say_json({"ok": not failed, "results": audits})
        else:
            say(
                "\n".join(table([(a.id, a.state, a.detail) for a in audits])) or "Nothing to check."
            )
        raise typer.Exit(int(failed))


_add_shared_verbs(source, SOURCES, "kind", "name", "revision")
_add_shared_verbs(artifact, ARTIFACTS, "kind", "description", "location")


def _root() -> Path:
    return Checkout.find(Path.cwd()).root


def _given(**values: Text) -> RegistryItem:
    return {key: value.strip() for key, value in values.items() if value and value.strip()}


def _warn(error: HarnessError) -> None:
    say(f"warning: only your checkout was read: {error.message}", aside=True)


def _report_added(
    items: list[RegistryItem], kind: RegistryKind, detail: str, as_json: bool
) -> None:
    if as_json:
        say_json({"ok": True, kind.key: items})
        return
    say("\n".join(table([(item[kind.id_key], item[detail]) for item in items])))
    if not variable("HARNESS_TASK_ID"):
        say(f"It is in {kind.path}. Commit and push that file.", aside=True)


@contextmanager
def _progress() -> Iterator[OnProgress]:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    columns = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(
        *columns, console=Console(file=sys.stderr), transient=True, disable=not has_terminal()
    ) as bar:
        task = bar.add_task("Checksum")
        yield lambda done, total: bar.update(task, completed=done, total=total)
