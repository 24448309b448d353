"""The folders of this machine that hold sealed data without being sealed, such as git's own."""

import os
from collections.abc import Iterator
from pathlib import Path

from harness.provenance.content import local_file
from harness.repository.checkout import Checkout, is_path
from harness.repository.clone import Content
from harness.state.project import Project
from harness.system.settings import cache_folder


def places_with_history(start: Content, project: Project) -> list[str]:
    checkout = project.checkout
    places = [project.state_folder.parent, *_git_folders(checkout)]
    places.append(cache_folder() / "search")  # It holds the text of whatever a person searched.
    for work_tree in _work_trees(checkout):
        places += [work_tree / path for path in start.hidden]
    addresses = [checkout.expanded_origin, checkout.push_url, *_submodule_urls(start)]
    addresses += [*checkout.values("lfs.url"), project.settings.artifact_store]
    for address in filter(None, addresses):
        place = local_file(address) if is_path(address) or address.startswith("file:") else None
        if place:
            places += [place, Path(f"{place}.git")]  # Git tries both.
    return [os.path.realpath(place) for place in places if os.path.exists(place)]


def _git_folders(checkout: Checkout) -> Iterator[Path]:
    """Its repository, and what that borrows from."""
    common = checkout.root / (checkout.ask("rev-parse", "--git-common-dir") or ".git")
    yield common
    yield from (common / folder for folder in checkout.values("lfs.storage"))
    alternates = common / "objects/info/alternates"
    if alternates.is_file():
        yield from (common / "objects" / line for line in alternates.read_text().splitlines())


def _work_trees(checkout: Checkout) -> Iterator[Path]:
    yield checkout.root
    for line in (checkout.ask("worktree", "list", "--porcelain") or "").splitlines():
        if line.startswith("worktree "):
            yield Path(line.removeprefix("worktree "))


def _submodule_urls(content: Content) -> Iterator[str]:
    for submodule in content.submodules:
        yield submodule.url
        if submodule.content:
            yield from _submodule_urls(submodule.content)
