"""Parallel's search and extraction, through its SDK."""

import uuid

from parallel import Parallel

from harness.toolkits import Document, Retrieved, Setup, Tool
from harness.toolkits.calls import timeout

MAX_QUERIES = 5
MAX_URLS = 20
MAX_QUERY_CHARACTERS = 200
MAX_OBJECTIVE_CHARACTERS = 5000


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
        queries = (search_queries or [objective])[:MAX_QUERIES]
        reply = client.search(
            objective=objective[:MAX_OBJECTIVE_CHARACTERS],
            search_queries=[query[:MAX_QUERY_CHARACTERS] for query in queries],
            session_id=session,
        )
        setup.meter.add("parallel", None)  # It reports units, not dollars.
        documents = []
        for result in reply.results:
            text = "\n".join(result.excerpts or ())
            documents.append(Document(result.url, result.title or "", text))
        unsent = (search_queries or [])[MAX_QUERIES:]
        return Retrieved(documents, f"Not searched for: {', '.join(unsent)}" if unsent else "")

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
        documents = []
        for result in reply.results:
            text = result.full_content or "\n".join(result.excerpts or ())
            documents.append(Document(result.url, result.title or "", text))
        unread = [f"{each.url} ({each.error_type})" for each in reply.errors or ()]
        unread += urls[MAX_URLS:]
        note = f"Not read: {', '.join(unread)}" if unread else ""
        return Retrieved(documents, note)

    return [parallel_search, parallel_extract]
