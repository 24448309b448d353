"""Where pull requests are opened. A plain git remote has no forge: the branch is the delivery."""

import base64
import importlib
from dataclasses import dataclass
from typing import Protocol, cast

from harness.contract.problems import HarnessError, choice_hint
from harness.repository.commands import Config
from harness.system.settings import variable

FORGES = {"github": "harness.forges.github", "gitea": "harness.forges.gitea"}
PLAIN_GIT = "git"
UNREACHABLE = "forge-unreachable"
MAX_TITLE_CHARACTERS = 256
MAX_BODY_CHARACTERS = 65_536
MAX_STATUS_CHARACTERS = 140
STATUS_CONTEXT = "harness/validate"
COMMENT_MARK = "<!-- harness: review -->"


@dataclass(frozen=True)
class PullRequest:
    head: str
    base: str
    title: str
    body: str
    draft: bool = False


@dataclass(frozen=True)
class PullState:
    url: str
    is_open: bool


class Forge(Protocol):
    name: str
    max_file_bytes: int  # A larger file would make the whole push fail.

    def git_login(self) -> Config:
        """Settings that let git use the forge's token, and send it to no other host."""

    def credentials(self) -> dict[str, str]:
        """By name, so that they can be kept out of all that is logged or pushed."""

    def check(self) -> None:
        """Raises if a pull request could not be opened."""

    def open_pull_request(self, request: PullRequest) -> str:
        """Returns its URL. Safe to repeat: a branch never gets a second one."""

    def find_pull_request(self, head: str) -> PullState | None: ...

    def close_pull_request(self, head: str, comment: str) -> None:
        """Does nothing unless the branch has an open one."""

    def merge_pull_request(self, head: str, commit: str) -> None:
        """Only if the branch is still at `commit`."""

    def keep_comment(self, head: str, body: str) -> str | None:
        """Writes the harness's one comment, or updates it. Returns the pull request's URL."""

    def review_comments(self, head: str) -> list[str]:
        """What the project's own people said there. A stranger's words must not reach an inbox."""

    def post_status(self, commit: str, ok: bool, description: str) -> None: ...

    def file_url(self, commit: str, path: str) -> str: ...

    def pull_request_link(self, head: str) -> str:
        """Leads to a branch's pull request, with no call made."""


class ForgeModule(Protocol):
    def detect(self, url: str, forced: bool) -> Forge | None: ...


def token_header(server: str, token: str) -> Config:
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    key = f"http.{server}/.extraheader"
    return ((key, ""), (key, f"Authorization: basic {basic}"))  # The first clears the list.


def detect_forge(url: str) -> Forge | None:
    chosen = (variable("HARNESS_FORGE") or "").lower()
    if chosen not in ("", PLAIN_GIT, *FORGES):
        hint = choice_hint(chosen, [*FORGES, PLAIN_GIT])
        raise HarnessError("bad-setting", f'HARNESS_FORGE names the unknown forge "{chosen}"', hint)
    for name in (each for each in FORGES if chosen in ("", each)):
        module = cast(ForgeModule, importlib.import_module(FORGES[name]))
        if forge := module.detect(url, forced=bool(chosen)):
            return forge
    return None
