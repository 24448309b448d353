"""Exa's search, through its SDK."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from exa_py import Exa

from harness.toolkits import Document, Retrieved, Setup, Tool
from harness.toolkits.calls import timeout
from harness.toolkits.failures import HttpFailure

MAX_RESULTS = 25
MAX_URLS = 10


def tools(setup: Setup) -> list[Tool]:
    client = Exa(timeout=timeout())

    def retrieved(reply: Any, note: str = "") -> Retrieved:
        usd = reply.cost_dollars.total if reply.cost_dollars else None
        setup.meter.add("exa", usd)
        documents = []
        for result in reply.results:
            text = result.text or "\n".join(result.highlights or ())
            documents.append(Document(result.url, result.title or "", text))
        return Retrieved(documents, note)

    def exa_search(query: str, count: int = 8, domains: list[str] | None = None) -> Retrieved:
        """Search the web by meaning, and get the passages of each page that fit best.

        Write the query as a full description of the page that you hope exists, with the figures
        that it would hold. A list of keywords does worse. For a whole table, read the page after.

        Args:
            query: That description.
            count: How many results, from 1 to 25.
            domains: Search only these sites.
        """
        with _typed_failures():
            reply = client.search(
                query,
                num_results=max(1, min(count, MAX_RESULTS)),
                include_domains=domains or None,
                contents={"highlights": True},
            )
        return retrieved(reply)

    def exa_contents(urls: list[str]) -> Retrieved:
        """Get the whole text of pages whose addresses you know. Ask for several in one call.

        Args:
            urls: Up to 10, each starting with https:// or http://.
        """
        with _typed_failures():
            reply = client.get_contents(urls[:MAX_URLS], text=True)
        unread = [each.id for each in reply.statuses or () if each.status != "success"]
        unread += urls[MAX_URLS:]
        note = f"Not read: {', '.join(unread)}" if unread else ""
        return retrieved(reply, note)

    return [exa_search, exa_contents]


@contextmanager
def _typed_failures() -> Iterator[None]:
    """The SDK reports every HTTP status as a bare ValueError, with the number only in its text."""
    try:
        yield
    except ValueError as error:
        stated = re.match(r"Request failed with status code (\d{3})", str(error))
        if stated is None:
            raise
        raise HttpFailure(int(stated[1]), str(error)) from error
