"""Tako's data cards and web results, through its SDK."""

import csv
import io
import urllib.request
from urllib.parse import urlsplit

import tako

from harness.system.settings import variable
from harness.toolkits import Document, Retrieved, Setup, Tool
from harness.toolkits.calls import MaybeBilled, timeout
from harness.toolkits.local.tables import write_csv


def tools(setup: Setup) -> list[Tool]:
    keys = {"apiKey": variable("TAKO_API_KEY") or ""}
    settings = tako.Configuration(variable("TAKO_BASE_URL"), keys, retries=False)
    if not urllib.request.proxy_bypass(urlsplit(settings.host).netloc):  # The SDK does not look.
        settings.proxy = urllib.request.getproxies().get(urlsplit(settings.host).scheme)
    api = tako.TakoApi(tako.ApiClient(settings))  # Its `Tako` class cannot be given a timeout.

    def tako_search(query: str) -> Retrieved:
        """Search curated data sets, and the web. Data comes as cards, each with a summary.

        Ask in plain words for one measure, naming whom or where it is about, and the period. A card
        marked exportable has rows behind it: get those, and do not work from the summary.

        Args:
            query: What you would ask a data librarian.
        """
        reply = api.search(tako.SearchRequest(query=query), _request_timeout=float(timeout()))
        setup.meter.add("tako", reply.usage.total_cost_usd if reply.usage else None)
        cards = [Document(c.webpage_url or "", c.title or "", _card(c)) for c in reply.cards or ()]
        pages = [
            Document(page.url, page.title, page.snippet or "") for page in reply.web_results or ()
        ]
        return Retrieved([*cards, *pages])

    def tako_contents(url: str) -> Retrieved:
        """Get an exportable card's rows as CSV, or a web page's text. Each call is billed.

        Args:
            url: The address of a card or page that a search gave.
        """
        inline, as_csv = tako.ContentsDeliveryMode.INLINE, tako.ContentsFormat.CSV
        request = tako.ContentsRequest(url=url, mode=inline, content_format=as_csv)
        try:
            reply = api.contents(request, _request_timeout=float(timeout()))
        except Exception as error:
            raise MaybeBilled from error
        items = reply.contents or []
        billed = (
            reply.usage.total_cost_usd if reply.usage else sum(each.cost or 0 for each in items)
        )
        setup.meter.add("tako", billed)
        documents = []
        for item in items:
            text, is_csv = item.data or "", item.content_format == as_csv
            text = write_csv(csv.reader(io.StringIO(text))) if is_csv else text
            documents += (
                [Document(item.source_url, item.description or "", text, is_csv)] if text else []
            )
        cut = [f"This is only part of {each.total_rows} rows." for each in items if each.truncated]
        return Retrieved(documents, " ".join(cut))

    return [tako_search, tako_contents]


def _card(card: tako.TakoCard) -> str:
    sources = ", ".join(each.source_name or "" for each in card.sources or ())
    export = "exportable" if card.exportable else "not exportable"
    return f"{card.description or ''}\n(A data card, {export}{sources and f', from {sources}'}.)"
