"""The user's clone. The worker only reads its configuration."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.repository.commands import Config, Git, joined, split

# What reaching the remote may depend on. Hooks, signing, filters and the rest are left behind.
_CONNECTION_KEYS = (
    "credential.",
    "http.",
    "url.",
    "ssh.",
    "protocol.",
    "lfs.",
    "core.sshcommand",
    "core.askpass",
    "core.gitproxy",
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
        self.git = Git(root, config=(("core.fsmonitor", ""),), as_user=True)
        self._config = _read_config(root)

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
        """The last value, which is the one that git uses."""
        values = self.values(key)
        return values[-1] if values else None

    @property
    def connection(self) -> Config:
        return tuple(
            (key, value)
            for key, value in self._config
            if key.startswith(_CONNECTION_KEYS) and key not in _LFS_LOCAL_KEYS
        )

    @property
    def origin(self) -> str:
        urls = self.values("remote.origin.url")
        if urls:
            return self._absolute(urls[0])
        reply = self.git.attempt("rev-parse", "--git-dir")
        if not reply.ok:
            message = f"git cannot use {self.root}: {reply.complaint}"
            raise HarnessError("git", message, "make `git status` work there")
        message = 'this repository has no remote named "origin", and tasks are claimed there'
        hint = "run `git remote add origin URL` (a bare repository on this disk will do), and push"
        raise HarnessError("no-remote", message, hint)

    @property
    def expanded_origin(self) -> str:
        """After the user's `insteadOf` rules."""
        if self._url_aliases():
            expanded = self.ask("ls-remote", "--get-url", "origin")
            if expanded:
                return expanded
        return self.origin

    @property
    def push_url(self) -> str | None:
        urls = self.values("remote.origin.pushurl")
        return self._absolute(urls[0]) if urls else None

    def _url_aliases(self) -> tuple[str, ...]:
        """The starts of URLs that the user's `insteadOf` rules replace."""
        return tuple(value for key, value in self._config if key.endswith(".insteadof"))

    def _absolute(self, url: str) -> str:
        """A remote's address that holds in any folder."""
        if url.startswith(self._url_aliases()) or not is_path(url):
            return url
        return str((self.root / Path(url).expanduser()).resolve())

    @property
    def identity(self) -> str | None:
        name = os.environ.get("GIT_AUTHOR_NAME") or self.setting("user.name")
        email = os.environ.get("GIT_AUTHOR_EMAIL") or self.setting("user.email")
        if not (name and email):
            return None
        name = re.sub(r"[<>\n]", "", name)
        email = re.sub(r"[<>\n]", "", email)
        return f"{name} <{email}>"

    def ask(self, *arguments: str) -> str | None:
        """What git prints, or None if it fails."""
        reply = self.git.attempt(*arguments)
        if not reply.ok:
            return None
        return os.fsdecode(reply.stdout).removesuffix("\n")

    @property
    def branch(self) -> str | None:
        return self.ask("symbolic-ref", "--quiet", "--short", "HEAD")

    @property
    def head(self) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", "HEAD")

    def uncommitted(self) -> list[str]:
        status = self.ask("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
        return [entry[3:] for entry in split(status or "")]  # Each is "XY path".

    def catch_up(self, mirror: Path, base: str, commit: str, adopted: Mapping[str, bytes]) -> bool:
        """Fast-forwards the base branch after a publish, if that loses nothing of the user's.

        `adopted` are the user's own edits, in the form that the commit took them in.
        """
        if self.branch != base:
            return False
        refspec = f"+{commit}:refs/remotes/origin/{base}"
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", str(mirror), refspec)
        if not self.git.attempt(*fetch).ok:
            return False
        if not self.git.attempt("merge-base", "--is-ancestor", "HEAD", commit).ok:
            return False
        for path, data in adopted.items():
            (self.root / path).write_bytes(data)
        if adopted:
            self.git.attempt("update-index", "--add", "-z", "--stdin", stdin=joined(list(adopted)))
        merge = ("merge", "--quiet", "--ff-only", "--no-autostash", "--no-verify-signatures")
        # By default, git takes an ignored file that is in the way for litter.
        return self.git.attempt(*merge, "--no-overwrite-ignore", commit).ok


def is_path(url: str) -> bool:
    return not re.match(r"[^/]{2,}:", url)


def host_and_path(url: str) -> tuple[str, str]:
    """Of a URL or an scp-style address, without login, port or ".git". A path has no host."""
    as_url = re.match(r"[\w+]+://(?:[^/]*@)?([^/]*?)(?::\d+)?/(.*)", url)
    match = as_url or re.match(r"(?:[^/]*@)?([^/:]{2,}):(.*)", url)
    if match:
        host, path = match.groups()
    else:
        host = ""
        path = url
    return host.lower(), path.strip("/").removesuffix(".git").rstrip("/")


def _read_config(root: Path) -> Config:
    """Every key and value that the user's own git sees here, in order."""
    variables = {
        name: value for name, value in os.environ.items() if _GIVEN_BY_ENVIRONMENT.fullmatch(name)
    }
    reply = Git(root, variables=variables, as_user=True).attempt("config", "--list", "-z")
    if not reply.ok:
        message = f"git cannot read its configuration: {reply.complaint}"
        raise HarnessError("git", message, "mend that file, until `git status` works here")
    config = []
    for item in split(os.fsdecode(reply.stdout)):
        key, newline, value = item.partition("\n")
        if not newline:
            value = "true"  # What a key without a value means to git.
        config.append((key, value))
    return tuple(config)
