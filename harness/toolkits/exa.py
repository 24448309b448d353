"""Exa's search, through its SDK."""

from typing import Any

from exa_py import Exa

from harness.toolkits import Document, Retrieved, Setup, Tool
from harness.toolkits.calls import timeout

MAX_RESULTS, MAX_URLS = 25, 10


def tools(setup: Setup) -> list[Tool]:
    client = Exa(timeout=timeout())

    def retrieved(reply: Any, note: str = "") -> Retrieved:
        setup.meter.add("exa", reply.cost_dollars and reply.cost_dollars.total)
        texts = ((r, r.text or "\n".join(r.highlights or ())) for r in reply.results)
        return Retrieved([Document(r.url, r.title or "", text) for r, text in texts], note)

    def exa_search(query: str, count: int = 8, domains: list[str] | None = None) -> Retrieved:
        """Search the web by meaning, and get the passages of each page that fit best.

        Write the query as a full description of the page that you hope exists, with the figures
        that it would hold. A list of keywords does worse. For a whole table, read the page after.

        Args:
            query: That description.
            count: How many results, from 1 to 25.
            domains: Search only these sites.
        """
        count = max(1, min(count, MAX_RESULTS))
        return retrieved(
            client.search(
                query,
                num_results=count,
                include_domains=domains or None,
                contents={"highlights": True},
            )
        )

    def exa_contents(urls: list[str]) -> Retrieved:
        """Get the whole text of pages whose addresses you know. Ask for several in one call.

        Args:
            urls: Up to 10, each starting with https:// or http://.
        """
        reply = client.get_contents(urls[:MAX_URLS], text=True)
        unread = [each.id for each in reply.statuses or () if each.status != "success"] + urls[
            MAX_URLS:
        ]
        return retrieved(reply, f"Not read: {', '.join(unread)}" if unread else "")

    return [exa_search, exa_contents]
