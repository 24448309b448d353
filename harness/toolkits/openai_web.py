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

_TEXT_KEYS = ("snippet", "text", "content")


def tools(setup: Setup) -> list[Tool]:
    return []


def searches_in(reply: ModelResponse) -> Iterator[tuple[dict[str, object], Retrieved]]:
    """Each search's arguments, and what is told of its results."""
    calls = {
        part.tool_call_id: part for part in reply.parts if isinstance(part, NativeToolCallPart)
    }
    for part in reply.parts:
        if isinstance(part, NativeToolReturnPart) and isinstance(part.content, dict):
            action = calls[part.tool_call_id].args_as_dict()
            content: Mapping[str, Any] = part.content
            mentions = [*content.get("results", ()), *content.get("sources", ()), action]
            yield action, Retrieved(_pages(mentions))


def _pages(mentions: list[Any]) -> list[Document]:
    """One for each URL, from its first mention."""
    pages: dict[str, Document] = {}
    for mention in mentions:
        if isinstance(mention, dict) and isinstance(mention.get("url"), str):
            url = mention["url"]
            title = str(mention.get("title") or "")
            texts = [str(mention[key]) for key in _TEXT_KEYS if mention.get(key)]
            pages.setdefault(url, Document(url, title, "\n".join(texts)))
    return list(pages.values())
