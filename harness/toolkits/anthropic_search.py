"""Anthropic's hosted web search, which stands in for Brave.

The pages come back encrypted. The only text of theirs that the API shows is what the answer cites,
so a source's snippet is those passages, and never the model's own words.
"""

import anthropic
from anthropic.types import Message, Usage

from harness.models import ANTHROPIC_DEFAULT
from harness.models.meter import Meter, Tokens
from harness.system.settings import request_seconds
from harness.toolkits import Document, Retrieved

_PROMPT = (
    "Search the web once for the query below. Then state the most relevant facts in each useful "
    "result, and cite the passage for every one.\n\nQuery: "
)


def search(query: str, meter: Meter) -> Retrieved:
    model = ANTHROPIC_DEFAULT.partition(":")[2]
    with anthropic.Anthropic(max_retries=0, timeout=request_seconds(180)) as client:
        reply = client.messages.create(
            model=model,
            max_tokens=4096,
            messages=[{"role": "user", "content": _PROMPT + query}],
            tools=[{"type": "web_search_20250305", "name": "web_search", "max_uses": 1}],
        )
    _count(reply.usage, model, meter)
    titles = _titles(reply)
    passages = _cited_passages(reply)
    cited_urls = [url for url in titles if url in passages]
    return Retrieved([Document(url, titles[url], "\n".join(passages[url])) for url in cited_urls])


def _count(usage: Usage, model: str, meter: Meter) -> None:
    searches = usage.server_tool_use.web_search_requests if usage.server_tool_use else 0
    tokens = Tokens(input=usage.input_tokens, output=usage.output_tokens)
    meter.add_at_list_price("anthropic", model, tokens, searches)


def _titles(reply: Message) -> dict[str, str]:
    """Of the pages that were found, by URL. Raises if there is none because a search failed."""
    titles: dict[str, str] = {}
    failure = None
    for block in reply.content:
        if block.type != "web_search_tool_result":
            continue
        if isinstance(block.content, list):
            titles |= {result.url: result.title for result in block.content}
        else:
            failure = block.content.error_code
    if failure and not titles:
        raise RuntimeError(f"the hosted search failed: {failure}")
    return titles


def _cited_passages(reply: Message) -> dict[str, list[str]]:
    """By URL, each passage once."""
    passages: dict[str, list[str]] = {}
    for block in reply.content:
        if block.type != "text":
            continue
        for citation in block.citations or ():
            if citation.type == "web_search_result_location":
                cited = passages.setdefault(citation.url, [])
                if citation.cited_text not in cited:
                    cited.append(citation.cited_text)
    return passages
