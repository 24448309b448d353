"""GitHub: pull requests, statuses and comments."""

import functools
import re
from typing import TYPE_CHECKING, Any

from harness.contract.problems import HarnessError, shorten
from harness.forges import (
    COMMENT_MARK,
    MAX_STATUS_CHARACTERS,
    STATUS_CONTEXT,
    PullRequest,
    PullState,
    token_header,
)
from harness.forges.addresses import is_public_github, is_same_host, real_host, web_server
from harness.forges.github_api import Api, said
from harness.repository.checkout import host_and_path
from harness.repository.commands import Config
from harness.system.settings import under_actions, variable

if TYPE_CHECKING:
    from github.IssueComment import IssueComment
    from github.PullRequest import PullRequest as RemotePullRequest
    from github.Repository import Repository


_TRUSTED = ("OWNER", "MEMBER", "COLLABORATOR")
_PUBLIC = "https://github.com"
_USUAL_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
_ENTERPRISE_TOKEN = "GH_ENTERPRISE_TOKEN"


def detect(url: str, forced: bool) -> "GitHub | None":
    host, path = host_and_path(url)
    server, api = variable("GITHUB_SERVER_URL"), variable("GITHUB_API_URL")
    from_url = path if host and re.fullmatch(r"[\w.-]+/[\w.-]+", path) else None
    if (repository := from_url or variable("GITHUB_REPOSITORY")) is None:
        if not forced:
            return None
        message = "origin's URL does not say which GitHub repository this is"
        raise HarnessError("bad-setting", message, "set GITHUB_REPOSITORY to OWNER/NAME")
    # GITHUB_TOKEN belongs to the server that the environment names, or else to github.com.
    named = [each for each in (server, api, variable("GH_HOST")) if each]
    is_named = any(is_same_host(each, url) for each in named)
    if not host or is_named or (api and (forced or is_public_github(host))):
        server, owns_token = server or (web_server(url) if host else _PUBLIC), True
    elif is_public_github(host) or (forced and is_public_github(real_host(url))):
        server, api = _PUBLIC, None
        owns_token = all(re.search(r"(^|[/.])github\.com/?$", each) for each in named)
    elif forced or host.endswith(".ghe.com"):
        server, api, owns_token = web_server(url), None, forced and not named
    else:
        return None
    server = server.rstrip("/")
    is_cloud = server == _PUBLIC or server.endswith(".ghe.com")
    api = api or (server.replace("://", "://api.") if is_cloud else f"{server}/api/v3")
    tokens = (
        *([] if server == _PUBLIC else [_ENTERPRISE_TOKEN]),
        *(_USUAL_TOKENS if owns_token else ()),
    )
    return GitHub(server, Api(api.rstrip("/"), repository, tokens), repository)


class GitHub:
    name = "GitHub"
    max_file_bytes = 100_000_000

    def __init__(self, server: str, api: Api, repository: str) -> None:
        self._server, self._api, self._name = server, api, repository

    def git_login(self) -> Config:
        if not (under_actions() and self._api.token):
            return ()  # A person's git has its own way to log in.
        return token_header(self._server, self._api.token)

    def credentials(self) -> dict[str, str]:
        return {"GITHUB_TOKEN": self._api.token} if self._api.token else {}

    def check(self) -> None:
        found = self._api.call(
            "read the repository", lambda repository: repository.complete().raw_data
        )
        if found.get("archived"):
            raise HarnessError("forge", f"{self._name} is archived", "unarchive it on GitHub")
        # An app's token, as the one of Actions is, has no user whose rights this could show.
        is_app = under_actions() or (self._api.token or "").startswith("ghs_")
        if not (is_app or found.get("permissions", {}).get("push", True)):
            raise HarnessError(
                "forge", f"the token's user may not write to {self._name}", "give it write access"
            )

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
            text = f"{COMMENT_MARK}\n{body}"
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
                description=shorten(description, MAX_STATUS_CHARACTERS),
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
    return bool(is_trusted) and comment.body.startswith(COMMENT_MARK)
