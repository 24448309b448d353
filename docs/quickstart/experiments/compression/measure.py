"""Compresses the top-level modules of Python's standard library with zlib and with lzma."""

import csv
import lzma
import platform
import sysconfig
import zlib
from pathlib import Path

rows = []
for module in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
    data = module.read_bytes()
    rows.append((module.name, len(data), len(zlib.compress(data, 9)), len(lzma.compress(data))))

with open("reports/sizes.csv", "w", newline="") as table:
    csv.writer(table, lineterminator="\n").writerows([("module", "raw", "zlib", "lzma"), *rows])

with_zlib, with_lzma = sum(row[2] for row in rows), sum(row[3] for row in rows)
saving = 100 * (1 - with_lzma / with_zlib)
finding = (
    f"Over {len(rows)} modules of Python {platform.python_version()}, zlib gives {with_zlib:,} "
    f"bytes and lzma {with_lzma:,}.\nlzma saves {saving:.1f}%, so H1 (at least 10%) is "
    f"{'supported' if saving >= 10 else 'refuted'}. It is the smaller one for "
    f"{sum(row[3] < row[2] for row in rows)} of the modules."
)
Path("reports/compression.md").write_text(f"# lzma against zlib\n\n{finding}\n")
with open("HARNESS_OUTBOX.md", "a") as outbox:
    outbox.write(f"\n## Finding\n\n{finding}\n")
print(f"Compressed {len(rows)} modules.")
