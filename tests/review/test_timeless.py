import gzip
import io
import json
import tarfile
import zipfile
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.review import timeless
from harness.review.ignoring import matches
from harness.review.timeless import without_timestamps

# Each makes a file that shows `value`, as it is written on day `day`.


def notebook(day, value):
    printed = [f"a\n{value}\n"] if day < 10 else ["a\n", f"{value}\n"]
    outputs = [{"output_type": "stream", "name": "stdout", "text": [each]} for each in printed]
    shown = {"text/plain": [f"<Line2D at 0x7f00{day:08x}>"], "image/svg+xml": svg(day, 0).decode()}
    outputs.append({"output_type": "execute_result", "data": shown})
    metadata = {"execution": {"iopub.status.busy": f"2026-01-{day}"}}
    cell = {"id": f"{day:08x}", "metadata": metadata, "outputs": outputs, "source": ["run()"]}
    return json.dumps({"cells": [cell], "metadata": {"papermill": {"duration": day}}}).encode()


def stream(number, entries, content):
    return b"%d 0 obj\n<< %s /Length %d >>\nstream\n%s\nendstream\nendobj\n" % (
        number,
        entries,
        len(content),
        content,
    )


def pdf(day, value):
    body = b"%%PDF-1.4\n1 0 obj\n<< /CreationDate (D:202601%dZ) >>\nendobj\n" % day
    table = b"xref\n%010d 00000 n \ntrailer << /ID [<%d> <%d>] >>\n" % (len(body), day, day)
    body += stream(2, b"", b"(/CreationDate (D:%d)) Tj" % value)
    return body + table + b"startxref\n%d\n%%%%EOF" % len(body)


def packed_pdf(day, value):
    info = b"<< /ModDate (D:202601%dZ) >> " % day
    index = b"1 0 2 %d " % len(info)
    objects = zlib.compress(index + info + b"<< /MediaBox [0 0 9 %d] >>" % value)
    body = stream(3, b"/Type /ObjStm /First %d /Filter /FlateDecode" % len(index), objects)
    return b"%PDF-1.5\n" + body + stream(4, b"/Type /XRef", bytes([len(body)]))


def svg(day, value):
    text = f'<dc:date>2026-01-{day}</dc:date><path id="m{day:010x}"/>'
    return f'<svg>{text}<use xlink:href="#m{day:010x}" x="{value}"/></svg>'.encode()


def png(day, value):
    chunks = [
        (b"tIME", bytes([day])),
        (b"tEXt", b"date:create\0%d" % day),
        (b"IDAT", b"%d" % value),
    ]
    parts = [
        len(data).to_bytes(4) + kind + data + zlib.crc32(data).to_bytes(4) for kind, data in chunks
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


def eps(day, value):
    return b"%%!PS-Adobe-3.0\n%%%%CreationDate: Jan %d\n%d 0 moveto\n" % (day, value)


def mat(day, value):
    return b"MATLAB 5.0 MAT-file, Created on: Thu Jan %2d 10:00:00 2026\0%d" % (day, value)


def svgz(day, value):
    return gzip.compress(svg(day, value), mtime=day)


def workbook(day, value):
    buffer = io.BytesIO()
    core = f'<dcterms:created xsi:type="dcterms:W3CDTF">2026-01-{day}</dcterms:created>'
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in {"docProps/core.xml": core, "xl/sheet1.xml": str(value)}.items():
            archive.writestr(zipfile.ZipInfo(name, (2026, 1, day, 0, 0, 0)), text)
    return buffer.getvalue()


def tarball(day, value):
    buffer = io.BytesIO()
    member = tarfile.TarInfo("figure.pdf")
    member.mtime, member.size = day, len(pdf(day, value))
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(pdf(day, value)))
    return buffer.getvalue()


KINDS = {
    "a.ipynb": notebook,
    "a.pdf": pdf,
    "packed.pdf": packed_pdf,
    "a.SVG": svg,
    "a.png": png,
    "a.eps": eps,
    "a.mat": mat,
    "a.svgz": svgz,
    "a.xlsx": workbook,
    "a.tgz": tarball,
}


@pytest.mark.parametrize("name", KINDS)
def test_another_day_is_no_difference_and_another_value_is(name):
    first, later, other = (KINDS[name](*each) for each in [(9, 1), (10, 1), (9, 2)])

    assert first != later
    assert without_timestamps(name, first) == without_timestamps(name, later)
    assert without_timestamps(name, first) != without_timestamps(name, other)


def test_a_date_in_a_file_of_no_known_kind_is_content():
    assert without_timestamps("a.txt", svg(9, 1)) == svg(9, 1)


@given(st.sampled_from(list(KINDS)), st.floats(0, 1), st.binary(max_size=3), st.booleans())
def test_a_damaged_file_raises_nothing(name, share, damage, is_cut):
    data = KINDS[name](9, 1)
    place = int(share * len(data))
    rest = b"" if is_cut else data[place + len(damage) :]

    assert isinstance(without_timestamps(name, data[:place] + damage + rest), bytes)


def test_a_file_that_unpacks_to_too_much_is_compared_as_it_is(monkeypatch):
    monkeypatch.setattr(timeless, "MAX_BYTES", 1000)
    data = gzip.compress(bytes(1001))

    assert without_timestamps("a.gz", data) == data


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        *((each, True) for each in ["reports", "./reports/", "reports\\a[1]", "*.log", "rep*"]),
        *((each, True) for each in ["reports/a[1]/run.log", "reports/**/*.log", "**/reports"]),
        *((each, False) for each in ["report", "run.log", "*.txt", "", "Reports"]),
    ],
)
def test_what_a_pattern_matches(pattern, expected):
    assert matches(pattern, "reports/a[1]/run.log") == expected
