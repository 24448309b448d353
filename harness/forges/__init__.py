"""Where pull requests are opened. A plain git remote has no forge: the branch is the delivery."""

import importlib
from dataclasses import dataclass
from typing import Protocol, cast

from harness.contract.problems import HarnessError, choice_hint
from harness.repository.checkout import host_and_path
from harness.repository.commands import Config
from harness.settings import variable

FORGES = {"github": "harness.forges.github"}
PLAIN_GIT = "git"
MAX_TITLE_CHARACTERS = 256
MAX_BODY_CHARACTERS = 65_536


@dataclass(frozen=True)
class PullRequest:
    head: str
    base: str
    title: str
    body: str
    draft: bool = False


class Forge(Protocol):
    max_file_bytes: int  # A larger file would make the whole push fail.

    def git_login(self) -> Config:
        """Settings that let git use the forge's token, and send it to no other host."""

    def credentials(self) -> dict[str, str]:
        """By name, so that they can be kept out of all that is logged or pushed."""

    def check(self) -> None:
        """Raises if a pull request could not be opened."""

    def open_pull_request(self, request: PullRequest) -> str:
        """Returns its URL. Safe to repeat: a branch never gets a second one."""

    def supersede(self, head: str, comment: str) -> None:
        """Closes a branch's pull request, if one is open."""

    def post_status(self, commit: str, ok: bool, description: str) -> None: ...

    def file_url(self, commit: str, path: str) -> str: ...


class ForgeModule(Protocol):
    def detect(self, host: str, path: str, forced: bool) -> Forge | None: ...


def detect_forge(url: str) -> Forge | None:
    chosen = (variable("HARNESS_FORGE") or "").lower()
    if chosen not in ("", PLAIN_GIT, *FORGES):
        hint = choice_hint(chosen, [*FORGES, PLAIN_GIT])
        raise HarnessError("bad-setting", f'HARNESS_FORGE names the unknown forge "{chosen}"', hint)
    for name in (each for each in FORGES if chosen in ("", each)):
        module = cast(ForgeModule, importlib.import_module(FORGES[name]))
        if forge := module.detect(*host_and_path(url), forced=bool(chosen)):
            return forge
    return None
