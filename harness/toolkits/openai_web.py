"""OpenAI's own web search, which runs inside a request to its Responses API.

Nothing passes through a tool of ours. What the API tells of a search is kept, but that need not be
all that the model read, so a number that is not found there is not checkable rather than untraced.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_ai import ModelResponse, NativeToolCallPart, NativeToolReturnPart
from pydantic_ai.capabilities import WebSearch
from pydantic_ai.models.openai import OpenAIResponsesModelSettings

from harness.toolkits import Document, Retrieved, Setup, Tool

CAPABILITY = WebSearch[None]()
SETTINGS = OpenAIResponsesModelSettings(
    openai_include_web_search_sources=True, openai_include_web_search_results=True
)


def tools(setup: Setup) -> list[Tool]:
    return []


def searches_in(reply: ModelResponse) -> Iterator[tuple[dict[str, object], Retrieved]]:
    """Each search's arguments, and what is told of its results."""
    calls = {p.tool_call_id: p for p in reply.parts if isinstance(p, NativeToolCallPart)}
    for part in reply.parts:
        if isinstance(part, NativeToolReturnPart) and isinstance(part.content, dict):
            action = calls[part.tool_call_id].args_as_dict()
            content: Mapping[str, Any] = part.content
            told = [*content.get("results", ()), *content.get("sources", ()), action]
            pages: dict[str, Document] = {}
            for each in told:
                if isinstance(each, dict) and isinstance(url := each.get("url"), str):
                    text = "\n".join(
                        str(each[k]) for k in ("snippet", "text", "content") if each.get(k)
                    )
                    pages.setdefault(url, Document(url, str(each.get("title") or ""), text))
            yield action, Retrieved(list(pages.values()))
