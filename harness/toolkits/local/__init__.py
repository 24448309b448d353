"""The toolkit `local`: a keyless search over your own files."""

from harness.contract.problems import HarnessError, choice_hint, shorten
from harness.toolkits import Document, Retrieved, Setup, Tool
from harness.toolkits.local.corpus import SCHEME, TABLE_SUFFIXES, Corpus, read_whole
from harness.toolkits.local.index import Index
from harness.toolkits.local.tables import read_table

MAX_RESULTS, MAX_TABLES, MAX_LISTED = 20, 3, 50


def tools(setup: Setup) -> list[Tool]:
    assert setup.corpus is not None
    corpus = Corpus(setup.corpus)
    index = Index(corpus, setup.cache, setup.warn)

    def whole(name: str) -> Retrieved:
        path = corpus.files[name]
        if path.suffix.lower() not in TABLE_SUFFIXES:
            return Retrieved([Document(SCHEME + name, name, read_whole(path, name))])
        table = read_table(path, name)
        text, remarks = table.as_clean_csv()
        for remark in remarks:
            setup.warn(remark)
        return Retrieved(
            [Document(SCHEME + name, table.title or name, text, True)], "\n".join(remarks)
        )

    def local_search(query: str, count: int = 8) -> Retrieved:
        """Search a collection of files by keywords. A table that matches is handed over whole.

        Results are ranked by how well they match any of the words, so use those that the files
        would use: names, column headings and technical terms.

        Args:
            query: A few keywords.
            count: How many results, from 1 to 20.
        """
        hits = index.search(query, max(1, min(count, MAX_RESULTS)), setup.whole_tables)
        if not hits:
            names = list(corpus.files)
            more = f", and {len(names) - MAX_LISTED:,} more" if names[MAX_LISTED:] else ""
            return Retrieved([], f"The files are: {', '.join(names[:MAX_LISTED])}{more}")
        tables = [hit.file for hit in hits if setup.whole_tables and hit.is_row]
        handed = [whole(name) for name in tables[:MAX_TABLES]]
        passages = [Document(h.url, h.title, h.text) for h in hits if h.file not in tables]
        notes = [each.note for each in handed if each.note]
        notes += [f"The table {name} matches too; read it by name." for name in tables[MAX_TABLES:]]
        return Retrieved([*(each.documents[0] for each in handed), *passages], "\n".join(notes))

    def local_read(name: str) -> Retrieved:
        """Get one whole file of the collection. A table comes as clean CSV.

        Args:
            name: Its name, or an address that a search gave.
        """
        name = name.strip().removeprefix(SCHEME)
        if (
            name := name if name in corpus.files else name.rpartition("#")[0] or name
        ) in corpus.files:
            return whole(name)
        hint = choice_hint(name, list(corpus.files)[:MAX_LISTED])
        raise HarnessError("no-file", f'the collection has no file "{shorten(name)}"', hint)

    return [local_search, local_read]
