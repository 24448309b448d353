"""Makes a clone for an engine or a gate: one commit's files, no remote, no credentials."""

import posixpath
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.contract.trees import SUBMODULE
from harness.repository.commands import Config, Git, split
from harness.repository.mirror import Mirror, create_git_folder
from harness.repository.remote import Remote

_LFS_FILTER = (("process", "git-lfs filter-process"), ("required", "true"))
_SPECIAL_ENTRY = re.compile(
    rf"\0(?:{SUBMODULE} commit (\w+)\t([^\0]*)|\d+ blob \w+\t((?:[^\0]*/)?\.gitattributes)(?=\0))"
)


@dataclass(frozen=True)
class Content:
    """A commit, and what it needs beyond its own objects. All of it is in the mirror."""

    commit: str
    attribute_files: tuple[str, ...] = ()
    uses_lfs: bool = False
    submodules: tuple["Submodule", ...] = ()


@dataclass(frozen=True)
class Submodule:
    path: str
    content: Content | None  # None for a link that `.gitmodules` gives no URL.


def fetch_content(remote: Remote, commit: str, url: str | None = None) -> Content:
    mirror = remote.mirror
    tree = mirror.tree(commit)
    special = _SPECIAL_ENTRY.findall("\0" + mirror.git.output("ls-tree", "-r", "-z", commit))
    attribute_files = tuple(path for _, _, path in special if path)
    attributes = b"\n".join(tree.read(path) or b"" for path in attribute_files)
    if uses_lfs := bool(re.search(rb"(?m)^[^#\n]*\sfilter=lfs", attributes)):
        if not shutil.which("git-lfs"):
            message = "the project keeps files in Git LFS, and git-lfs is not on PATH"
            raise HarnessError("no-lfs", message, "install git-lfs on this machine")
        remote.fetch_lfs(commit, url)
    links = {path: linked for linked, path, _ in special if linked}
    urls = _submodule_urls(mirror, commit, url or remote.url) if links else {}
    submodules = []
    for path, linked in links.items():
        if path in urls:
            remote.fetch_submodule(urls[path], linked)
        submodules.append(
            Submodule(path, fetch_content(remote, linked, urls[path]) if path in urls else None)
        )
    return Content(commit, attribute_files, uses_lfs, tuple(submodules))


def make_clone(mirror: Mirror, content: Content, branch: str, folder: Path) -> None:
    lfs = "".join(f"\t{key} = {value}\n" for key, value in _LFS_FILTER)
    extra = "[gc]\n\tauto = 0\n" + (f'[filter "lfs"]\n{lfs}' if content.uses_lfs else "")
    git_folder = folder / ".git"
    create_git_folder(git_folder, mirror.object_format, bare=False, extra=extra)
    (git_folder / "objects/info/alternates").write_text(f"{mirror.folder / 'objects'}\n")
    (git_folder / "refs/heads" / branch).parent.mkdir(exist_ok=True)
    (git_folder / "refs/heads" / branch).write_text(f"{content.commit}\n")
    (git_folder / "HEAD").write_text(f"ref: refs/heads/{branch}\n")
    git = Git(folder, (("checkout.workers", "0"), *lfs_config(mirror, content)))
    git.output("read-tree", "--reset", "-u", content.commit)
    for submodule in content.submodules:
        if submodule.content:
            make_clone(mirror, submodule.content, branch, folder / submodule.path)


def lfs_config(mirror: Mirror, content: Content) -> Config:
    filters = ((f"filter.lfs.{key}", value) for key, value in _LFS_FILTER)
    return (*filters, ("lfs.storage", str(mirror.folder / "lfs"))) if content.uses_lfs else ()


def _submodule_urls(mirror: Mirror, commit: str, parent_url: str) -> dict[str, str]:
    reply = mirror.git.attempt("config", "-z", "--list", "--blob", f"{commit}:.gitmodules")
    config = dict(item.partition("\n")[::2] for item in split(reply.stdout.decode()))
    return {
        posixpath.normpath(path): _resolve(url, parent_url)
        for key, path in config.items()
        if key.endswith(".path") and (url := config.get(key.removesuffix("path") + "url"))
    }


def _resolve(url: str, parent_url: str) -> str:
    if not url.startswith(("./", "../")):
        return url
    start = re.match(r"[\w+]+://[^/]*|[^/]{2,}:|", parent_url)
    prefix = start[0] if start else ""
    return prefix + posixpath.normpath(posixpath.join(parent_url[len(prefix) :], url))
