import itertools
import re
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from harness.cli.options import Json
from harness.cli.research import Corpus, load_env_file, note
from harness.cli.terminal import say, say_json
from harness.contract.problems import HarnessError, shorten
from harness.research.choices import choose_toolkit
from harness.system.escaping import one_line
from harness.toolkits import LOCAL

Find = Callable[[str], list[dict[str, object]]]
# So that a query may start with a dash.
PARSING = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def search(
    queries: Annotated[list[str], typer.Argument(metavar="QUERY...", help="Each is one search.")],
    corpus: Corpus = None,
    toolkit: Annotated[
        str | None, typer.Option(help="Default: local with a corpus, else brave.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="Results for each query.")] = 10,
    as_json: Json = False,
) -> None:
    """Search your own files, with no key, or the web."""
    for word in itertools.takewhile(lambda each: each != "--", sys.argv):
        if word in queries and re.fullmatch("--[a-z][a-z-]*", word):
            raise HarnessError(
                "usage", f"there is no option {word}", "to search for it, put -- first"
            )
    name = choose_toolkit(toolkit, corpus, "brave")
    find = _local(corpus, limit) if name == LOCAL else _web(name, limit)
    for query in queries:
        results = find(query)
        if as_json:
            say_json({"query": query, "results": results}, indent=None)
            continue
        say(f"{one_line(query)}: {'' if results else 'nothing found'}".rstrip())
        for rank, result in enumerate(results, 1):
            title, url, snippet = (one_line(str(result[k])) for k in ("title", "url", "snippet"))
            say(f"{rank:>3}. {shorten(title, 100)}  {url}\n     {_excerpt(snippet, query)}")


def _excerpt(text: str, query: str) -> str:
    """The sentence that has the most of the query's words, or their beginnings."""
    stems = {word[:5] for word in re.findall(r"\w{3,}", query.lower())}
    sentences = re.split(r"(?<=[.!?|]) ", text)
    return shorten(max(sentences, key=lambda each: sum(s in each.lower() for s in stems)), 200)


def _warn(text: str) -> None:
    note(f"warning: {text}")


def _local(path: Corpus, limit: int) -> Find:
    from harness.toolkits.local import corpus
    from harness.toolkits.local.index import Index

    assert path is not None
    index = Index(corpus.Corpus(path), None, _warn)
    return lambda query: [
        _result(hit.id, hit.title, hit.score, hit.url, hit.text, LOCAL)
        for hit in index.search(query, limit)
    ]


def _web(toolkit: str, limit: int) -> Find:
    from harness.models.meter import Meter
    from harness.toolkits import Setup
    from harness.toolkits.calls import RetrievalError
    from harness.toolkits.search import Search

    load_env_file()
    searcher = Search(toolkit, Setup(Meter(0), warn=_warn))

    def find(query: str) -> list[dict[str, object]]:
        try:
            provider, documents = searcher(query)
        except RetrievalError as error:
            raise HarnessError("search", str(error), "check the key and the network") from None
        ranked = enumerate(documents[:limit], 1)
        return [_result(d.url, d.title, 1 / rank, d.url, d.text, provider) for rank, d in ranked]

    return find


def _result(*values: object) -> dict[str, object]:
    return dict(
        zip(("id", "title", "score", "url", "snippet", "search_provider"), values, strict=True)
    )
