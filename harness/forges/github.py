"""GitHub, through PyGithub, which is loaded only when a call is made."""

import base64
import functools
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from harness.contract.problems import HarnessError, shorten
from harness.forges import PullRequest
from harness.repository.checkout import host_and_path
from harness.repository.commands import Config
from harness.repository.remote import attempts
from harness.settings import read_settings, under_actions, variable

if TYPE_CHECKING:
    from github import GithubException
    from github.PullRequest import PullRequest as RemotePullRequest
    from github.Repository import Repository

T = TypeVar("T")

STATUS_CONTEXT = "harness/validate"
PULL_REQUEST_SETTING = (
    'turn on "Allow GitHub Actions to create and approve pull requests" '
    "(Settings > Actions > General)"
)

_MAX_WAIT_SECONDS = 90
_MAX_DESCRIPTION = 140
_PUBLIC_HOSTS = ("github.com", "www.github.com", "ssh.github.com")


def detect(host: str, path: str, forced: bool) -> "GitHub | None":
    server, api = variable("GITHUB_SERVER_URL"), variable("GITHUB_API_URL")
    named_hosts = [host_and_path(f"{url}/")[0] for url in (server, api) if url]
    from_url = path if host and re.fullmatch(r"[\w.-]+/[\w.-]+", path) else None
    repository = from_url or variable("GITHUB_REPOSITORY")
    is_public = host in _PUBLIC_HOSTS
    if not (forced or is_public or host in named_hosts or (not host and repository)):
        return None
    if repository is None:
        if not forced:
            return None
        message = "origin's URL does not say which GitHub repository this is"
        raise HarnessError("bad-setting", message, "set GITHUB_REPOSITORY to OWNER/NAME")
    server = (server or "https://github.com").rstrip("/")
    default_api = (
        "https://api.github.com" if server.endswith("//github.com") else f"{server}/api/v3"
    )
    return GitHub(server, (api or default_api).rstrip("/"), repository)


class GitHub:
    max_file_bytes = 100_000_000

    def __init__(self, server: str, api: str, repository: str) -> None:
        self._server, self._api, self._name = server, api, repository

    def git_login(self) -> Config:
        if not (under_actions() and self._token):
            return ()  # A person's git has its own way to log in.
        basic = base64.b64encode(f"x-access-token:{self._token}".encode()).decode()
        key = f"http.{self._server}/.extraheader"
        return ((key, ""), (key, f"Authorization: basic {basic}"))  # The first clears the list.

    def credentials(self) -> dict[str, str]:
        return {"GITHUB_TOKEN": self._token} if self._token else {}

    def check(self) -> None:
        if self._call("read the repository", lambda repository: repository.archived):
            raise HarnessError("forge", f"{self._name} is archived", "unarchive it on GitHub")

    def open_pull_request(self, request: PullRequest) -> str:
        from urllib.parse import quote

        compare = f"{self._server}/{self._name}/compare/{quote(request.base)}...{request.head}"
        by_hand = f"; or open it yourself at {compare}?expand=1"
        # Each attempt looks first, since an earlier one's reply may have been lost.
        return self._call(
            "open the pull request",
            lambda repo: (self._find(repo, request.head) or self._create(repo, request)).html_url,
            by_hand,
        )

    def supersede(self, head: str, comment: str) -> None:
        def close(repository: "Repository") -> None:
            if (found := self._find(repository, head)) and found.state == "open":
                found.edit(state="closed")
                found.create_issue_comment(comment)

        self._call("close the earlier pull request", close)

    def post_status(self, commit: str, ok: bool, description: str) -> None:
        self._call(
            "post the commit status",
            lambda repository: repository.get_commit(commit).create_status(
                "success" if ok else "failure",
                description=shorten(description, _MAX_DESCRIPTION),
                context=STATUS_CONTEXT,
            ),
        )

    def file_url(self, commit: str, path: str) -> str:
        return f"{self._server}/{self._name}/blob/{commit}/{path}"

    def _find(self, repository: "Repository", head: str) -> "RemotePullRequest | None":
        listed = repository.get_pulls(state="all", head=f"{self._name.split('/')[0]}:{head}")
        return next((each for each in listed if each.head.ref == head), None)

    def _create(self, repository: "Repository", request: PullRequest) -> "RemotePullRequest":
        from github import GithubException

        create = functools.partial(
            repository.create_pull,
            request.base,
            request.head,
            title=request.title,
            body=request.body,
        )
        try:
            return create(draft=request.draft)
        except GithubException as error:
            if error.status == 422 and request.draft and "draft" in _said(error).lower():
                return create(draft=False)  # Not every plan has drafts.
            if error.status == 422 and (existing := self._find(repository, request.head)):
                return existing
            raise

    @functools.cached_property
    def _token(self) -> str | None:
        if token := variable("GITHUB_TOKEN") or variable("GH_TOKEN"):
            return token
        if not shutil.which("gh"):
            return None
        ask = ["gh", "auth", "token", "--hostname", host_and_path(f"{self._api}/")[0]]
        ask[-1] = ask[-1].removeprefix("api.")
        try:
            done = subprocess.run(ask, capture_output=True, text=True, timeout=20, check=True)
        except subprocess.SubprocessError:
            return None
        return done.stdout.strip() or None

    @functools.cached_property
    def _repository(self) -> "Repository":
        if self._token is None:
            hint = "set GITHUB_TOKEN or run `gh auth login`; for branches alone, HARNESS_FORGE=git"
            raise HarnessError("no-token", f"there is no token for {self._name} on GitHub", hint)
        from github import Auth, Github

        # PyGithub's own retries would wait out a rate limit for up to an hour.
        client = Github(
            auth=Auth.Token(self._token),
            base_url=self._api,
            timeout=max(1, round(read_settings().network_timeout_seconds)),
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
            lazy=True,
        )
        return client.get_repo(self._name)

    def _call(self, doing: str, action: Callable[["Repository"], T], otherwise: str = "") -> T:
        repository = self._repository
        from github import GithubException

        for _ in attempts():
            try:
                return action(repository)
            except GithubException as error:
                cause, wait = f"{error.status} {_said(error)}", _wait_asked(error)
                hint = _hint(error) if wait is None else f"try again in {wait:.0f} seconds"
                if (wait is None and error.status < 500) or (wait or 0) > _MAX_WAIT_SECONDS:
                    break
                time.sleep(wait or 0)
            except (OSError, ValueError) as error:  # No connection, or a reply that is not JSON.
                cause, hint = shorten(str(error), 200), "check the network"
        raise HarnessError("forge", f"cannot {doing} on GitHub: {cause}", hint + otherwise)


def _said(error: "GithubException") -> str:
    data = error.data if isinstance(error.data, dict) else {}
    details = (e.get("message") if isinstance(e, dict) else e for e in data.get("errors") or ())
    return shorten(": ".join(map(str, filter(None, [data.get("message"), *details]))), 300)


def _wait_asked(error: "GithubException") -> float | None:
    headers = {name.lower(): value for name, value in (error.headers or {}).items()}
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
        return max(0, float(headers["x-ratelimit-reset"]) - time.time()) + 1
    return 60 if "rate limit" in _said(error).lower() else None


def _hint(error: "GithubException") -> str:
    if "not permitted to create or approve" in _said(error):
        return PULL_REQUEST_SETTING
    if error.status == 401:
        return "the token is wrong or has expired: renew it"
    if error.status in (403, 404):
        return (
            "give the token write access to this repository's contents, pull requests and statuses"
        )
    return "try again later"
