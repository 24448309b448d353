import csv
import io
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.contract.problems import HarnessError
from harness.toolkits.local import index as indexing
from harness.toolkits.local.corpus import Corpus
from harness.toolkits.local.tables import read_table
from tests.support.files import write_files
from tests.support.research import lines_of

PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 300]/Contents 4 0 R
/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 47>> stream
BT /F1 12 Tf 9 99 Td (Glaciers retreat) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
startxref
0
%%EOF"""
FILES = {
    "docs/a.TXT": "Caf\u00e9s are closing.".encode("cp1252"),
    "docs/deep/b.md": "# Volcanoes\r\n\r\nThey erupt.".encode("utf-16"),
    "docs/c.pdf": PDF,
    "docs/d.csv": "\ufeffID;Title;Text\r\n7;Rivers;They meander\r\n",
    "docs/e.jsonl": '{"doc_id": 9, "title": "Deserts", "abstract": ["Dunes", "move."]}\nbroken\n',
    "docs/long.txt": "Filler sentence. " * 2000 + "A needle at last.",
    "docs/scan.pdf": b"not a PDF",
    "docs/.hidden/f.txt": "volcano",
}


@pytest.fixture
def search(alone):
    write_files(alone.folder, FILES)

    def search(*queries):
        lines = lines_of(alone("search", "--corpus", "docs", "--json", "--", *queries).stdout)
        assert [line["query"] for line in lines] == list(queries)
        return [[(hit["id"], hit["title"]) for hit in line["results"]] for line in lines]

    return search


def test_each_kind_of_file_is_found_and_a_broken_one_is_named(search, alone):
    assert search(
        "cafe closed", "volcano", "glacier", "meandering", "dune", "filler needle", "the"
    ) == [
        [("a.TXT", "a.TXT")],
        [("deep/b.md", "Volcanoes")],
        [("c.pdf", "c.pdf")],
        [("7", "Rivers")],
        [("9", "Deserts")],
        [("long.txt", "long.txt")],
        [],
    ]
    assert "e.jsonl:2: " in alone.stderr and "scan.pdf cannot be read" in alone.stderr


def test_the_cache_reads_only_what_changed(search, alone, monkeypatch):
    search("warm")
    read, original, file = [], indexing.read_passages, alone.folder / "docs/d.csv"
    monkeypatch.setattr(indexing, "read_passages", lambda *a: read.append(a[1]) or original(*a))
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"meander", b"deposit"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    write_files(alone.folder, {"docs/c.pdf": None, "docs/new.txt": "tundra"})

    assert list(map(len, search("meander", "deposit", "glacier", "tundra", "dune"))) == [
        0,
        1,
        0,
        1,
        1,
    ]
    assert read == ["d.csv", "new.txt"]
    assert "scan.pdf" in alone.stderr


def test_a_damaged_or_unusable_cache_costs_only_time(search, monkeypatch):
    search("warm")
    [cached] = Path.home().glob(".cache/research-harness/search/*")
    cached.write_bytes(b"x" * 5000)

    assert search("dune") == [[("9", "Deserts")]]
    monkeypatch.setenv("XDG_CACHE_HOME", str(cached))
    assert search("dune") == [[("9", "Deserts")]]


def test_any_text_is_a_safe_query(tmp_path):
    write_files(tmp_path, {"a.txt": "needle"})
    index = indexing.CorpusIndex(Corpus(tmp_path / "a.txt"), tmp_path, pytest.fail)
    syntax = st.sampled_from(
        [*'"*^:(){}+-;\0\ud800', "NEAR(", " AND ", " NOT ", "title:", "word " * 5000]
    )

    @given(st.lists(syntax | st.text()).map("".join))
    def check(noise):
        assert [hit.id for hit in index.search(f"needle {noise}", 5)] == ["a.txt"]
        index.search(noise, 5)

    check()


def clean(content):
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), {"t.csv": content})
        return read_table(Path(folder, "t.csv"), "t.csv").as_clean_csv()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffland,year,value\r\nC\u00f4te,2020,1234.5\r\nPeru,2021,-0.25\r\n\r\n",
        "land;year;value\nC\u00f4te;2020;1.234,5\nPeru;2021;-0,25\n".encode("cp1252"),
        "land\tyear\tvalue\nC\u00f4te\t2020\t1\u00a0234,5\nPeru\t2021\t\u22120,25\n".encode(
            "utf-16"
        ),
        'GDP, by land\n\n land , year , value \nC\u00f4te, 2020, "1,234.5"\n'
        "Peru,2021,-0.25\nSource: a bank\n",
        "sep=;\nGDP by land;;\n;;\nland;year;value;\nC\u00f4te;2020;1234,5;\nPeru;2021;-0,25;\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(saved):
    assert clean(saved)[0] == "land,year,value\nC\u00f4te,2020,1234.5\nPeru,2021,-0.25\n"


def test_a_number_with_two_readings_is_named_unless_its_table_settles_it():
    text, [remark] = clean("a;b\nx;1.234\n")

    assert "1.234" in text and "decimals or thousands" in remark
    assert clean("a;b\n0,5;1.234\n") == ("a,b\n0.5,1234\n", [])
    assert clean("code,date\n007,1.2.2020\n")[0] == "code,date\n007,1.2.2020\n"


@pytest.mark.parametrize(
    ("saved", "named"),
    [
        ("a,b\n1,2\n1,2,5\n3,4\n5,6\n", "t.csv:3: this row has 3 cells"),
        ('a,b\n1,"2\n3,4\n', "t.csv:2: a quote is never closed"),
        ("\n\n", "is empty"),
        (b"PK\x03\x04\0\0", "is not text"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(saved, named):
    with pytest.raises(HarnessError, match=named):
        clean(saved)


WORDS = st.text('abc ,;"\n', max_size=8).map(lambda text: f"x{text}x")


@given(
    st.lists(st.tuples(WORDS, st.integers(-(10**9), 10**9), WORDS), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_saves_is_read_back(rows, delimiter):
    rows, saved = [["name", "count", "note"], *([a, str(n), b] for a, n, b in rows)], io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows(rows)

    assert list(csv.reader(io.StringIO(clean(saved.getvalue())[0]))) == rows


@given(st.text('a1,;."\n\t- ') | st.binary())
def test_no_file_ends_in_anything_but_a_table_or_a_message(content):
    try:
        assert clean(content)[0].endswith("\n")
    except HarnessError as error:
        assert "t.csv" in error.message


def test_a_local_search_loads_nothing_from_an_extra(lab):
    write_files(lab.outside, {"a.txt": "needle"})

    done = lab.harness("search", "--corpus", lab.outside, "needle", PYTHONPROFILEIMPORTTIME="1")

    assert "a.txt" in done.stdout and "sqlite3" in done.stderr
    assert not [
        name for name in ("pydantic_ai", "httpx", "tenacity", "dotenv") if name in done.stderr
    ]


def test_a_query_may_start_with_a_dash_and_a_misspelt_option_is_no_query(search, alone):
    assert "Deserts" in alone("search", "--corpus", "docs", "-hot dunes").stdout
    assert "no option --limt" in alone("search", "--corpus", "docs", "--limt", 3, "x", code=2).said


def test_what_could_mislead_a_calculation_is_remarked_on():
    text, remarks = clean("land;value\n;(EUR)\nA;1,5\nB;\uff12,5\nC;(0,5)\nTotal;4\n")

    assert text == 'land,value\n,(EUR)\nA,1.5\nB,2.5\nC,"(0,5)"\nTotal,4\n'
    assert '"(EUR)" is no plain number' in remarks[0] and 'row "Total"' in remarks[1]


def test_a_linked_folder_is_searched_and_no_document_twice(tmp_path):
    write_files(tmp_path, {"docs/real/a.txt": "", "big-disk/b.txt": "", "beside.txt": ""})
    for name, target in {"alias": "real", "more": "../big-disk", "above": ".."}.items():
        (tmp_path / "docs" / name).symlink_to(target)

    assert list(Corpus(tmp_path / "docs").files) == ["real/a.txt", "more/b.txt"]
