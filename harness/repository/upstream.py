"""Other people's repositories, which a project cites as sources."""

import re
import tempfile
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.repository.commands import Git
from harness.system.settings import read_settings

_GIT_URL = re.compile(
    r".*\.git/?|(ssh|git)://.*|\w+@[\w.-]+:.*"
    r"|https://(github\.com|gitlab\.com|codeberg\.org|huggingface\.co(/datasets)?)/[^/]+/[^/]+/?"
)


def looks_like_git(target: str) -> bool:
    folder = Path(target.removeprefix("file://"))
    is_bare = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    return is_bare or (folder / ".git").exists() or _GIT_URL.fullmatch(target) is not None


def is_commit(revision: str) -> bool:
    return re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", revision) is not None


def resolve_revision(url: str, revision: str) -> tuple[str, str | None]:
    """The commit that a branch or tag names now, and that ref."""
    if is_commit(revision):
        return revision, None
    listing = _ask(
        Git(Path.cwd(), as_user=True), url, "ls-remote", "--", url, revision, f"{revision}^{{}}"
    )
    refs = {
        ref: commit for commit, _, ref in (line.partition("\t") for line in listing.splitlines())
    }
    for ref in (revision, f"refs/heads/{revision}", f"refs/tags/{revision}"):
        if commit := refs.get(f"{ref}^{{}}") or refs.get(ref):
            return commit, ref
    hint = "give a branch, a tag, or a commit in full"
    raise HarnessError("unpinned", f'{url} has no branch or tag "{revision}"', hint)


def has_commit(url: str, commit: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        git = Git(Path(folder), (("safe.bareRepository", "all"),), as_user=True)
        git.output("init", "--quiet", "--bare", "--template=")
        _ask(git, url, "ls-remote", "--", url, "HEAD")  # So that an outage is not called a loss.
        fetch = ("fetch", "--progress", "--depth=1", "--filter=tree:0", "--", url, commit)
        return git.transfer(*fetch, silence=read_settings().network_timeout_seconds).ok


def _ask(git: Git, url: str, *arguments: str) -> str:
    reply = git.transfer(*arguments, silence=read_settings().network_timeout_seconds)
    if not reply.ok:
        raise HarnessError("remote", f"cannot reach {url}: {reply.complaint}", "check the URL")
    return reply.stdout.decode(errors="replace")
