"""GitHub: pull requests, statuses and comments."""

import base64
import functools
import re
from typing import TYPE_CHECKING, Any

from harness.contract.problems import HarnessError, shorten
from harness.forges import PullRequest, PullState
from harness.forges.github_api import Api, said
from harness.repository.checkout import host_and_path
from harness.repository.commands import Config
from harness.settings import under_actions, variable

if TYPE_CHECKING:
    from github.IssueComment import IssueComment
    from github.PullRequest import PullRequest as RemotePullRequest
    from github.Repository import Repository


STATUS_CONTEXT = "harness/validate"
_COMMENT_MARK = "<!-- harness: review -->"
_TRUSTED = ("OWNER", "MEMBER", "COLLABORATOR")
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
        self._server, self._api, self._name = server, Api(api, repository), repository

    def git_login(self) -> Config:
        if not (under_actions() and self._api.token):
            return ()  # A person's git has its own way to log in.
        basic = base64.b64encode(f"x-access-token:{self._api.token}".encode()).decode()
        key = f"http.{self._server}/.extraheader"
        return ((key, ""), (key, f"Authorization: basic {basic}"))  # The first clears the list.

    def credentials(self) -> dict[str, str]:
        return {"GITHUB_TOKEN": self._api.token} if self._api.token else {}

    def check(self) -> None:
        if self._api.call("read the repository", lambda repository: repository.archived):
            raise HarnessError("forge", f"{self._name} is archived", "unarchive it on GitHub")

    def open_pull_request(self, request: PullRequest) -> str:
        from urllib.parse import quote

        compare = f"{self._server}/{self._name}/compare/{quote(request.base)}...{request.head}"
        by_hand = f"; or open it yourself at {compare}?expand=1"
        # Each attempt looks first, since an earlier one's reply may have been lost.
        return self._api.call(
            "open the pull request",
            lambda repo: (self._find(repo, request.head) or self._create(repo, request)).html_url,
            by_hand,
        )

    def close_pull_request(self, head: str, comment: str) -> None:
        def close(repository: "Repository") -> None:
            if (found := self._find(repository, head)) and found.state == "open":
                found.edit(state="closed")
                found.create_issue_comment(comment)

        self._api.call("close the pull request", close)

    def find_pull_request(self, head: str) -> PullState | None:
        found = self._api.call("find the pull request", lambda repo: self._find(repo, head))
        return PullState(found.html_url, found.state == "open") if found else None

    def merge_pull_request(self, head: str, commit: str) -> None:
        def merge(repository: "Repository") -> None:
            found = self._find(repository, head)
            if found is None or found.merged_at:  # An earlier attempt's reply may have been lost.
                return
            if found.draft:
                found.mark_ready_for_review()
            allowed = {
                "merge": repository.allow_merge_commit,
                "squash": repository.allow_squash_merge,
            }
            method = next((name for name in allowed if allowed[name] is not False), "rebase")
            found.merge(merge_method=method, sha=commit)

        self._api.call("merge the pull request", merge)

    def keep_comment(self, head: str, body: str) -> str | None:
        def keep(repository: "Repository") -> str | None:
            if (found := self._find(repository, head)) is None:
                return None
            text = f"{_COMMENT_MARK}\n{body}"
            ours = next(filter(_is_ours, found.get_issue_comments()), None)
            if ours is None:
                found.create_issue_comment(text)
            elif ours.body != text:
                ours.edit(text)
            return found.html_url

        return self._api.call("comment on the pull request", keep)

    def review_comments(self, head: str) -> list[str]:
        def read(repository: "Repository") -> list[str]:
            if (found := self._find(repository, head)) is None:
                return []
            spoken: list[tuple[Any, str]] = [(each, "") for each in found.get_reviews()]
            spoken += [(each, "") for each in found.get_issue_comments() if not _is_ours(each)]
            spoken += [(each, f" on {each.path}") for each in found.get_review_comments()]
            return [
                f"{each.user.login if each.user else 'someone'}{place}: {each.body}"
                for each, place in spoken
                if each.body and each.author_association in _TRUSTED
            ]

        return self._api.call("read the review comments", read)

    def post_status(self, commit: str, ok: bool, description: str) -> None:
        self._api.call(
            "post the commit status",
            lambda repository: repository.get_commit(commit).create_status(
                "success" if ok else "failure",
                description=shorten(description, _MAX_DESCRIPTION),
                context=STATUS_CONTEXT,
            ),
        )

    def file_url(self, commit: str, path: str) -> str:
        return f"{self._server}/{self._name}/blob/{commit}/{path}"

    def pull_request_link(self, head: str) -> str:
        return f"{self._server}/{self._name}/pulls?q=is%3Apr+head%3A{head}"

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
            if error.status == 422 and request.draft and "draft" in said(error).lower():
                return create(draft=False)  # Not every plan has drafts.
            if error.status == 422 and (existing := self._find(repository, request.head)):
                return existing
            raise


def _is_ours(comment: "IssueComment") -> bool:
    is_trusted = comment.author_association in _TRUSTED or (
        comment.user and comment.user.type == "Bot"
    )
    return bool(is_trusted) and comment.body.startswith(_COMMENT_MARK)
