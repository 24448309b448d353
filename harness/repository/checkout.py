"""The user's clone. The worker only reads its configuration."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.repository.commands import Config, Git, joined, split

# What reaching the remote may depend on. Hooks, signing, filters and the rest are left behind.
_CONNECTION_KEYS = (
    *("credential.", "http.", "url.", "ssh.", "protocol.", "lfs."),
    *("core.sshcommand", "core.askpass", "core.gitproxy"),
)
_LFS_LOCAL_KEYS = (
    "lfs.storage",
    "lfs.fetchinclude",
    "lfs.fetchexclude",
    "lfs.repositoryformatversion",
)
_GIVEN_BY_ENVIRONMENT = re.compile(r"GIT_CONFIG_(COUNT|PARAMETERS|(KEY|VALUE)_\d+)")


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = root
        given = {k: v for k, v in os.environ.items() if _GIVEN_BY_ENVIRONMENT.fullmatch(k)}
        self.git = Git(root, (("core.fsmonitor", ""),), as_user=True)
        reply = Git(root, variables=given, as_user=True).attempt("config", "--list", "-z")
        if not reply.ok:
            message = f"git cannot read its configuration: {reply.complaint}"
            raise HarnessError("git", message, "mend that file, until `git status` works here")
        pairs = (item.partition("\n") for item in split(os.fsdecode(reply.stdout)))
        self._config = tuple((key, value if newline else "true") for key, newline, value in pairs)

    @staticmethod
    def find(start: Path) -> "Checkout":
        start = start.resolve()
        for folder in (start, *start.parents):
            if (folder / ".git").exists():
                return Checkout(folder)
        hint = "go to a clone of the project, or start one with `harness init DIR`"
        raise HarnessError("no-repository", f"{start} is not in a git repository", hint)

    def values(self, key: str) -> list[str]:
        return [value for name, value in self._config if name == key]

    def setting(self, key: str) -> str | None:
        return next(reversed(self.values(key)), None)

    @property
    def connection(self) -> Config:
        wanted = (pair for pair in self._config if pair[0].startswith(_CONNECTION_KEYS))
        return tuple(pair for pair in wanted if pair[0] not in _LFS_LOCAL_KEYS)

    @property
    def origin(self) -> str:
        if urls := self.values("remote.origin.url"):
            return self._located(urls[0])
        if not (reply := self.git.attempt("rev-parse", "--git-dir")).ok:
            message = f"git cannot use {self.root}: {reply.complaint}"
            raise HarnessError("git", message, "make `git status` work there")
        message = 'this repository has no remote named "origin", and tasks are claimed there'
        hint = "run `git remote add origin URL` (a bare repository on this disk will do), and push"
        raise HarnessError("no-remote", message, hint)

    @property
    def expanded_origin(self) -> str:
        """After the user's `insteadOf` rules."""
        has_rules = any(key.endswith(".insteadof") for key, _ in self._config)
        return (has_rules and self.ask("ls-remote", "--get-url", "origin")) or self.origin

    @property
    def push_url(self) -> str | None:
        return next(map(self._located, self.values("remote.origin.pushurl")), None)

    def _located(self, url: str) -> str:
        is_alias = any(k.endswith(".insteadof") and url.startswith(v) for k, v in self._config)
        if is_alias or not is_path(url):
            return url
        return str((self.root / Path(url).expanduser()).resolve())

    @property
    def identity(self) -> str | None:
        name = os.environ.get("GIT_AUTHOR_NAME") or self.setting("user.name")
        email = os.environ.get("GIT_AUTHOR_EMAIL") or self.setting("user.email")
        if not (name and email):
            return None
        return "{} <{}>".format(*(re.sub(r"[<>\n]", "", part) for part in (name, email)))

    def ask(self, *arguments: str) -> str | None:
        reply = self.git.attempt(*arguments)
        return os.fsdecode(reply.stdout).removesuffix("\n") if reply.ok else None

    @property
    def branch(self) -> str | None:
        return self.ask("symbolic-ref", "--quiet", "--short", "HEAD")

    @property
    def head(self) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", "HEAD")

    def uncommitted(self) -> list[str]:
        status = self.ask("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
        return [entry[3:] for entry in split(status or "")]

    def catch_up(self, mirror: Path, base: str, commit: str, adopted: Mapping[str, bytes]) -> bool:
        """Fast-forwards the base branch after a publish, if that loses nothing of the user's.

        `adopted` are the user's own edits, in the form that the commit took them in.
        """
        if self.branch != base:
            return False
        refspec = f"+{commit}:refs/remotes/origin/{base}"
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", str(mirror), refspec)
        if (
            self.ask(*fetch) is None
            or self.ask("merge-base", "--is-ancestor", "HEAD", commit) is None
        ):
            return False
        for path, data in adopted.items():
            (self.root / path).write_bytes(data)
        if adopted:
            self.git.attempt("update-index", "--add", "-z", "--stdin", stdin=joined(list(adopted)))
        merge = ("merge", "--quiet", "--ff-only", "--no-autostash", "--no-verify-signatures")
        return self.ask(*merge, commit) is not None


def is_path(url: str) -> bool:
    return not re.match(r"[^/]{2,}:", url)


def host_and_path(url: str) -> tuple[str, str]:
    """Of a URL or an scp-style address, without login, port or ".git". A path has no host."""
    match = re.match(r"[\w+]+://(?:[^/]*@)?([^/]*?)(?::\d+)?/(.*)", url)
    match = match or re.match(r"(?:[^/]*@)?([^/:]{2,}):(.*)", url)
    host, path = match.groups() if match else ("", url)
    return host.lower(), path.strip("/").removesuffix(".git").rstrip("/")
