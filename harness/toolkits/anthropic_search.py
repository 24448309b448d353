"""Anthropic's hosted web search, which stands in for Brave.

The pages come back encrypted. The only text of theirs that the API shows is what the answer cites,
so a source's snippet is those passages, and never the model's own words.
"""

import anthropic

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
    usage = reply.usage
    searches = usage.server_tool_use.web_search_requests if usage.server_tool_use else 0
    tokens = Tokens(usage.input_tokens, usage.output_tokens)
    meter.add_at_list_price("anthropic", model, tokens, searches)
    titles: dict[str, str] = {}
    passages: dict[str, dict[str, None]] = {}
    failure = None
    for block in reply.content:
        if block.type == "web_search_tool_result":
            if isinstance(block.content, list):
                titles |= {result.url: result.title for result in block.content}
            else:
                failure = block.content.error_code
        for citation in block.citations or () if block.type == "text" else ():
            if citation.type == "web_search_result_location":
                passages.setdefault(citation.url, {})[citation.cited_text] = None
    if failure and not titles:
        raise RuntimeError(f"the hosted search failed: {failure}")
    cited = (url for url in titles if url in passages)
    return Retrieved([Document(url, titles[url], "\n".join(passages[url])) for url in cited])
