"""Gitea: pull requests, statuses and comments."""

import functools
import re
from typing import Any
from urllib.parse import quote, urlsplit

from harness.contract.problems import HarnessError, shorten
from harness.forges import (
    COMMENT_MARK,
    MAX_STATUS_CHARACTERS,
    STATUS_CONTEXT,
    UNREACHABLE,
    PullRequest,
    PullState,
    token_header,
)
from harness.forges.addresses import is_public_github, is_same_server, web_server
from harness.forges.gitea_api import Api, Refusal
from harness.repository.checkout import host_and_path
from harness.repository.commands import Config
from harness.repository.remote import attempts
from harness.system.settings import read_settings, variable

_DRAFT = "WIP: "  # Gitea has no other way to say so.


def detect(url: str, forced: bool) -> "Gitea | None":
    token, named = variable("GITEA_TOKEN"), variable("GITEA_SERVER_URL")
    host, path = host_and_path(url)
    place = re.fullmatch(r"(?:(.+)/)?([\w.-]+/[\w.-]+)", path) if host else None
    if place is None or is_public_github(host) or (named and not is_same_server(named, url)):
        if not forced:
            return None
        message = f"origin is not a repository on {named or 'a Gitea'}, so it gets no token"
        raise HarnessError("bad-setting", message, "correct GITEA_SERVER_URL, or HARNESS_FORGE")
    server = named.rstrip("/") if named else "/".join(filter(None, (web_server(url), place[1])))
    # Without a token, a Gitea is a plain git remote like any other.
    if forced or (token and (named or _is_gitea(server))):
        return Gitea(server, place[2], token, has_login="@" in urlsplit(url).netloc)
    return None


def _is_gitea(server: str) -> bool:
    """Asked with no token. Silence is an error: a guess would leak the token, or drop the PRs."""
    for _ in attempts():
        try:
            return "version" in Api(f"{server}/api/v1", None).send("GET", "/version")
        except Refusal as error:
            if error.status < 500:
                return "Only signed in user" in str(error)
        except (ValueError, TypeError):
            return False
        except OSError:
            continue
    hint = "check the network; GITEA_SERVER_URL or HARNESS_FORGE settles it without asking"
    raise HarnessError(UNREACHABLE, f"{server} does not answer whether it is a Gitea", hint)


class Gitea:
    name = "Gitea"
    max_file_bytes = 2**63

    def __init__(self, server: str, repository: str, token: str | None, has_login: bool) -> None:
        self._home, self._server, self._token = f"{server}/{repository}", server, token
        self._api, self._has_login = Api(f"{server}/api/v1/repos/{repository}", token), has_login
        self._base = read_settings().base_branch

    def git_login(self) -> Config:
        return (
            token_header(self._server, self._token) if self._token and not self._has_login else ()
        )

    def credentials(self) -> dict[str, str]:
        return {"GITEA_TOKEN": self._token} if self._token else {}

    def check(self) -> None:
        found = self._api.call("read the repository", lambda: self._api.send("GET", ""))
        if found["archived"] or not found["has_pull_requests"]:
            raise HarnessError(
                "forge", f"{self._home} takes no pull requests", "change that in its settings"
            )
        if not found["permissions"]["push"]:
            raise HarnessError(
                "forge", f"the token's user may not write to {self._home}", "give it write access"
            )
        # Nothing tells a token's scopes. They are checked before a request's body, which is empty.
        for doing, path in (
            ("open pull requests", "/pulls"),
            ("write comments", "/issues/0/comments"),
        ):
            self._api.call(doing, functools.partial(self._unless, (404, 422), "POST", path))

    def open_pull_request(self, request: PullRequest) -> str:
        def find_or_open() -> Any:
            title = _DRAFT * request.draft + request.title
            fields = {
                "head": request.head,
                "base": request.base,
                "title": title,
                "body": request.body,
            }
            find = functools.partial(self._find, request.head, request.base)
            return find() or self._unless((409,), "POST", "/pulls", **fields) or find()

        return str(self._api.call("open the pull request", lambda: find_or_open()["html_url"]))

    def find_pull_request(self, head: str) -> PullState | None:
        found = self._api.call("find the pull request", lambda: self._find(head))
        return PullState(found["html_url"], found["state"] == "open") if found else None

    def close_pull_request(self, head: str, comment: str) -> None:
        def close() -> None:
            if (found := self._find(head)) and found["state"] == "open":
                self._api.send("PATCH", f"/pulls/{found['number']}", state="closed")
                self._api.send("POST", f"/issues/{found['number']}/comments", body=comment)

        self._api.call("close the pull request", close)

    def merge_pull_request(self, head: str, commit: str) -> None:
        def merge() -> None:
            if (found := self._find(head)) is None or found["merged"]:
                return
            path, settings = f"/pulls/{found['number']}", self._api.send("GET", "")
            if found["title"].startswith(_DRAFT):
                self._api.send("PATCH", path, title=found["title"].removeprefix(_DRAFT))
            allowed = {"merge": "allow_merge_commits", "squash": "allow_squash_merge"}
            method = next((name for name, key in allowed.items() if settings[key]), "rebase")
            self._api.send("POST", f"{path}/merge", Do=method, head_commit_id=commit)

        self._api.call("merge the pull request", merge)

    def keep_comment(self, head: str, body: str) -> str | None:
        def keep() -> str | None:
            if (found := self._find(head)) is None:
                return None
            path, text, trusted = (
                f"/issues/{found['number']}/comments",
                f"{COMMENT_MARK}\n{body}",
                self._writers(),
            )
            marked = (
                each
                for each in self._api.send("GET", path)
                if each["body"].startswith(COMMENT_MARK)
            )
            if (ours := next((each for each in marked if _author(each) in trusted), None)) is None:
                self._api.send("POST", path, body=text)
            elif ours["body"] != text:
                self._api.send("PATCH", f"/issues/comments/{ours['id']}", body=text)
            return str(found["html_url"])

        return self._api.call("comment on the pull request", keep)

    def review_comments(self, head: str) -> list[str]:
        def read() -> list[str]:
            if (found := self._find(head)) is None:
                return []
            path, trusted = f"/pulls/{found['number']}/reviews", self._writers()
            reviews = [each for each in self._api.pages(path) if each["state"] != "PENDING"]
            spoken = [*reviews, *self._api.send("GET", f"/issues/{found['number']}/comments")]
            for review in (each for each in reviews if each["comments_count"]):
                spoken += self._api.send("GET", f"{path}/{review['id']}/comments")
            return [
                _attributed(each)
                for each in spoken
                if each["body"]
                and _author(each) in trusted
                and not each["body"].startswith(COMMENT_MARK)
            ]

        return self._api.call("read the review comments", read)

    def post_status(self, commit: str, ok: bool, description: str) -> None:
        status = {"state": "success" if ok else "failure", "context": STATUS_CONTEXT}
        status["description"] = shorten(description, MAX_STATUS_CHARACTERS)
        self._api.call(
            "post the commit status",
            lambda: self._api.send("POST", f"/statuses/{commit}", **status),
        )

    def file_url(self, commit: str, path: str) -> str:
        return f"{self._home}/src/commit/{commit}/{path}"

    def pull_request_link(self, head: str) -> str:
        return f"{self._home}/pulls?state=all&q={quote(head.rpartition('/')[2])}"

    def _find(self, head: str, base: str | None = None) -> Any:
        """Directly, since listing them ignores a filter on the head."""
        self._base = base or self._base or self._api.send("GET", "")["default_branch"]
        return self._unless((404,), "GET", f"/pulls/{quote(self._base, safe='')}/{quote(head)}")

    def _writers(self) -> set[str]:
        return {user["login"] for user in self._api.send("GET", "/assignees")}

    def _unless(self, statuses: tuple[int, ...], method: str, path: str, **body: object) -> Any:
        try:
            return self._api.send(method, path, **body)
        except Refusal as error:
            if error.status not in statuses:
                raise
            return None


def _author(comment: Any) -> str:
    return str((comment["user"] or {}).get("login", ""))


def _attributed(comment: Any) -> str:
    place = f" on {comment['path']}" if comment.get("path") else ""
    return f"{_author(comment)}{place}: {comment['body']}"
