"""Brave's web search. It has no Python client of its own."""

import html
import re

import httpx

from harness.system.settings import variable
from harness.toolkits import Document, Retrieved, Setup, Tool
from harness.toolkits.calls import timeout

MAX_QUERY_CHARACTERS = 400
MAX_QUERY_WORDS = 50
MAX_COUNT = 20


def tools(setup: Setup) -> list[Tool]:
    def brave_search(query: str, count: int = 8) -> Retrieved:
        """Search the web by keywords, and get each page's title, address and short excerpts.

        Whole pages cannot be fetched, so word the query like the sentence that you hope to find.
        "Exact phrases", -excluded words, site: and filetype: all work.

        Args:
            query: At most 50 words.
            count: How many results, from 1 to 20.
        """
        server = variable("BRAVE_BASE_URL") or "https://api.search.brave.com"
        words = query.split()[:MAX_QUERY_WORDS]
        reply = httpx.get(
            f"{server}/res/v1/web/search",
            params={
                "q": " ".join(words)[:MAX_QUERY_CHARACTERS],
                "count": max(1, min(count, MAX_COUNT)),
                "text_decorations": "false",
            },
            headers={
                "Accept": "application/json",
                "X-Subscription-Token": variable("BRAVE_SEARCH_API_KEY") or "",
            },
            timeout=timeout(),
        )
        web = reply.raise_for_status().json().get("web") or {}
        results = web.get("results") or ()
        setup.meter.add("brave", None)  # The price depends on the plan.
        documents = []
        for result in results:
            excerpts = [result.get("description") or ""]
            excerpts += result.get("extra_snippets") or ()
            title = _undecorated(result.get("title") or "")
            documents.append(Document(result["url"], title, _undecorated("\n".join(excerpts))))
        return Retrieved(documents)

    return [brave_search]


def _undecorated(text: str) -> str:
    return html.unescape(re.sub("</?strong>", "", text))
