"""Brings a project's copy of the harness to this version. Research state is not touched."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.contract import paths
from harness.contract.problems import Findings, HarnessError
from harness.contract.task import read_trigger
from harness.contract.text import clean_text, saved_like
from harness.contract.trees import DiskTree
from harness.repository.checkout import Checkout
from harness.repository.commands import split
from harness.repository.mirror import merge_text
from harness.scaffold import manifest
from harness.scaffold.init import FIRST_SUBJECT, has_harness
from harness.scaffold.manifest import CODE, fingerprint
from harness.system.disk import write_atomically
from harness.system.settings import PACKAGE_FOLDER, TEMPLATE_FOLDER

ADDED, UPDATED, MERGED, REMOVED, KEPT, CONFLICT = (
    "added",
    "updated",
    "merged",
    "removed",
    "kept",
    "conflict",
)
OFFERED, SET_ASIDE = ".new", ".orig"


@dataclass(frozen=True)
class Change:
    path: str
    action: str
    detail: str = ""
    data: bytes | None = field(default=None, repr=False)  # For a conflict, the new version.

    @property
    def blocks(self) -> bool:
        """Half of the code from each version might not work together."""
        return self.action == CONFLICT and paths.is_within(self.path, [CODE])


class Upgrade:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._root = checkout, checkout.root
        if not has_harness(self._root):
            raise HarnessError(
                "no-project", f"{self._root} has no copy of the harness", "run `harness init` there"
            )
        if (self._root / CODE).resolve() == PACKAGE_FOLDER:
            hint = (
                "install the newer harness outside the project, and run its `harness upgrade` here"
            )
            raise HarnessError("same-harness", "this is the project's own harness", hint)
        trigger = read_trigger(DiskTree(self._root), Findings())
        branch = (trigger and trigger.base_branch) or "main"
        self._old_managed = manifest.managed_files(self._root / manifest.VENDORED_TEMPLATE, branch)
        self._old = manifest.read_manifest(self._root) or self._as_first_committed()
        self._new = manifest.managed_files(TEMPLATE_FOLDER, branch) | manifest.code_files(
            PACKAGE_FOLDER
        )
        # The code last: it holds the others' earlier form, which is needed again after a crash.
        names = sorted(
            self._old.keys() | self._new.keys(), key=lambda n: (paths.is_within(n, [CODE]), n)
        )
        self.changes = [change for name in names for change in self._changes_to(name)]

    def apply(self, force: bool) -> bool:
        """False if a conflict in the code kept it from changing anything."""
        if not force and any(change.blocks for change in self.changes):
            return False
        for change in self.changes:
            path = self._root / change.path
            if change.action == CONFLICT and force:
                with suppress(FileNotFoundError):
                    path.replace(f"{path}{SET_ASIDE}")
                Path(f"{path}{OFFERED}").unlink(missing_ok=True)
            elif change.action == CONFLICT:
                path = Path(f"{path}{OFFERED}")
            if change.data is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, change.data, durable=False)
            elif change.action == REMOVED:
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()
        foreign = {
            change.path for change in self.changes if change.action == KEPT
        } - self._old.keys()
        manifest.write_manifest(
            self._root, {n: d for n, d in self._new.items() if n not in foreign}
        )
        return True

    def _changes_to(self, name: str) -> Iterator[Change]:
        old, new, is_code = self._old.get(name), self._new.get(name), paths.is_within(name, [CODE])
        path, theirs = self._root / name, DiskTree(self._root).read(name)
        if path.resolve() != path or (
            theirs is None and (path.exists() or any(map(Path.is_file, path.parents)))
        ):
            yield Change(name, KEPT, "it is a link, or something else is in its place")
        elif theirs is None:
            if new is not None and (is_code or old is None):  # A deleted workflow stays deleted.
                yield Change(name, ADDED, data=new)
        elif new is None:
            is_edited = fingerprint(theirs) != old
            yield (
                Change(name, KEPT, "you edited it, and it is no longer used")
                if is_edited
                else Change(name, REMOVED)
            )
        elif fingerprint(new) in (old, fingerprint(theirs)):
            if Path(f"{path}{OFFERED}").exists():
                yield Change(name, CONFLICT, f"{name}{OFFERED} is still there", new)
        elif fingerprint(theirs) == old:
            yield Change(name, UPDATED, data=new)
        elif old is None and not is_code:
            yield Change(name, KEPT, "it is your own")
        else:
            yield self._merge(name, theirs, new)

    def _merge(self, name: str, theirs: bytes, new: bytes) -> Change:
        old = self._old_managed.get(name)
        if old is None and name in self._old:
            reply = self._checkout.git.attempt(
                "cat-file", "blob", "--end-of-options", self._old[name]
            )
            old = reply.stdout if reply.ok else None
        merged, places = None, ["the same lines"]
        with suppress(UnicodeDecodeError):
            texts = [clean_text(each) for each in (old or b"", theirs, new)]
            by_lines = merge_text(*(text.encode() for text in texts)) if old else None
            merged = None if by_lines is None else by_lines.decode()
            if merged is None and old and paths.is_within(name, [manifest.WORKFLOWS]):
                from harness.scaffold.merge_workflow import merge_workflow

                merged, places = merge_workflow(*texts)
        if merged is None:
            return Change(
                name, CONFLICT, f"you and the new version both changed {', '.join(places)}", new
            )
        return Change(name, MERGED, "your edits are kept", saved_like(theirs, merged))

    def _as_first_committed(self) -> dict[str, str]:
        """For a project from before there were manifests: its code as `init` committed it."""
        ask, hashes = self._checkout.ask, {n: fingerprint(d) for n, d in self._old_managed.items()}
        first = ask("log", "-1", "--format=%H", f"--grep=^{FIRST_SUBJECT}$") or ask(
            "log", "-1", "--format=%H", "--diff-filter=A", "--", f"{CODE}/launcher.py"
        )
        for entry in split((first and ask("ls-tree", "-r", "-z", first, "--", CODE)) or ""):
            facts, _, name = entry.partition("\t")
            hashes[name] = facts.split()[2]
        return hashes
