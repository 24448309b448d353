"""Parallel's search and extraction, through its SDK."""

import uuid

from parallel import Parallel

from harness.toolkits import Document, Retrieved, Setup, Tool
from harness.toolkits.calls import timeout

MAX_QUERIES, MAX_URLS = 5, 20


def tools(setup: Setup) -> list[Tool]:
    client = Parallel(timeout=timeout(), max_retries=0)  # Every toolkit gets the same retries.
    session = f"session_{uuid.uuid4().hex}"  # Tells Parallel which calls serve one task.

    def parallel_search(objective: str, search_queries: list[str] | None = None) -> Retrieved:
        """Search the web for a goal, and get the excerpts of each page that serve it.

        Give both arguments: the goal decides what is excerpted, and the keywords where to look.

        Args:
            objective: What you need and why, in sentences that make sense alone.
            search_queries: Two or three different queries, of three to six keywords each.
        """
        queries = [query[:200] for query in search_queries or [objective]][:MAX_QUERIES]
        reply = client.search(
            objective=objective[:5000], search_queries=queries, session_id=session
        )
        setup.meter.add("parallel", None)  # It reports units, not dollars.
        return Retrieved(
            [Document(r.url, r.title or "", "\n".join(r.excerpts or ())) for r in reply.results]
        )

    def parallel_extract(
        urls: list[str], objective: str | None = None, whole: bool = False
    ) -> Retrieved:
        """Read pages whose addresses you know, when a search's excerpts are not enough.

        Args:
            urls: Up to 20.
            objective: What you need from them, which decides what is excerpted.
            whole: Get each page's whole text instead, as for a long table.
        """
        reply = client.extract(
            urls=urls[:MAX_URLS],
            objective=objective,
            session_id=session,
            advanced_settings={"full_content": whole},
        )
        setup.meter.add("parallel", None)
        texts = ((r, r.full_content or "\n".join(r.excerpts or ())) for r in reply.results)
        unread = [f"{each.url} ({each.error_type})" for each in reply.errors or ()] + urls[
            MAX_URLS:
        ]
        note = f"Not read: {', '.join(unread)}" if unread else ""
        return Retrieved([Document(r.url, r.title or "", text) for r, text in texts], note)

    return [parallel_search, parallel_extract]
