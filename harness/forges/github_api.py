"""Calls to GitHub through PyGithub, loaded on first use: the token, retries, and plain errors."""

import functools
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from harness.contract.problems import HarnessError, shorten
from harness.repository.checkout import host_and_path
from harness.repository.remote import attempts
from harness.system.settings import read_settings, variable

if TYPE_CHECKING:
    from github import GithubException
    from github.Repository import Repository

T = TypeVar("T")

PULL_REQUEST_SETTING = (
    'turn on "Allow GitHub Actions to create and approve pull requests" '
    "(Settings > Actions > General)"
)

_MAX_WAIT_SECONDS = 90


class Api:
    def __init__(self, url: str, repository: str, token_names: tuple[str, ...]) -> None:
        self._api, self._name, self._token_names = url, repository, token_names

    @functools.cached_property
    def token(self) -> str | None:
        if token := next(filter(None, map(variable, self._token_names)), None):
            return token
        if not shutil.which("gh"):
            return None
        ask = ["gh", "auth", "token", "--hostname", host_and_path(f"{self._api}/")[0]]
        ask[-1] = ask[-1].removeprefix("api.")
        try:
            # Without these, gh would answer with one of them, whoever's it is.
            own = {k: v for k, v in os.environ.items() if not k.endswith("_TOKEN")}
            done = subprocess.run(
                ask, env=own, capture_output=True, text=True, timeout=20, check=True
            )
        except subprocess.SubprocessError:
            return None
        return done.stdout.strip() or None

    @functools.cached_property
    def _repository(self) -> "Repository":
        if self.token is None:
            setting = "".join(
                f"set {name}, or " for name in self._token_names if name != "GH_TOKEN"
            )
            hint = f"{setting}run `gh auth login`; for branches alone, HARNESS_FORGE=git"
            raise HarnessError("no-token", f"there is no token for {self._name} on GitHub", hint)
        from github import Auth, Github

        # PyGithub's own retries would wait out a rate limit for up to an hour.
        client = Github(
            auth=Auth.Token(self.token),
            base_url=self._api,
            timeout=max(1, round(read_settings().network_timeout_seconds)),
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
            lazy=True,
        )
        return client.get_repo(self._name)

    def call(self, doing: str, action: Callable[["Repository"], T], otherwise: str = "") -> T:
        repository = self._repository
        from github import GithubException

        for _ in attempts():
            try:
                return action(repository)
            except GithubException as error:
                cause, wait = f"{error.status} {said(error)}", _wait_asked(error)
                hint = _hint(error) if wait is None else f"try again in {wait:.0f} seconds"
                if (wait is None and error.status < 500) or (wait or 0) > _MAX_WAIT_SECONDS:
                    break
                time.sleep(wait or 0)
            except (OSError, ValueError) as error:  # No connection, or a reply that is not JSON.
                cause, hint = shorten(str(error), 200), "check the network"
        raise HarnessError("forge", f"cannot {doing} on GitHub: {cause}", hint + otherwise)


def said(error: "GithubException") -> str:
    data = error.data if isinstance(error.data, dict) else {}
    details = (e.get("message") if isinstance(e, dict) else e for e in data.get("errors") or ())
    return shorten(": ".join(map(str, filter(None, [data.get("message"), *details]))), 300)


def _wait_asked(error: "GithubException") -> float | None:
    headers = {name.lower(): value for name, value in (error.headers or {}).items()}
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
        return max(0, float(headers["x-ratelimit-reset"]) - time.time()) + 1
    # GitHub works out a new head's mergeability in the background.
    if re.search("branch was modified|is not mergeable", said(error)):
        return 2
    return 60 if "rate limit" in said(error).lower() else None


def _hint(error: "GithubException") -> str:
    if "not permitted to create or approve" in said(error):
        return PULL_REQUEST_SETTING
    if error.status in (405, 409):
        return "meet the repository's rules for merging, such as approvals; then try again"
    if error.status == 401:
        return "the token is wrong or has expired: renew it"
    if error.status in (403, 404):
        return (
            "give the token write access to this repository's contents, pull requests and statuses"
        )
    return "try again later"
