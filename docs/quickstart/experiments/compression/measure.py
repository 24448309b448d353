"""Compresses the top-level modules of Python's standard library with zlib and with lzma."""

import csv
import lzma
import platform
import sysconfig
import zlib
from pathlib import Path
from typing import NamedTuple


class Sizes(NamedTuple):
    module: str
    raw: int
    zlib: int
    lzma: int


rows = []
for module in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
    data = module.read_bytes()
    sizes = Sizes(
        module=module.name,
        raw=len(data),
        zlib=len(zlib.compress(data, 9)),
        lzma=len(lzma.compress(data)),
    )
    rows.append(sizes)

with open("reports/sizes.csv", "w", newline="") as table:
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["module", "raw", "zlib", "lzma"])
    writer.writerows(rows)

with_zlib = sum(row.zlib for row in rows)
with_lzma = sum(row.lzma for row in rows)
saving = 100 * (1 - with_lzma / with_zlib)
verdict = "supported" if saving >= 10 else "refuted"
lzma_wins = [row for row in rows if row.lzma < row.zlib]
finding = (
    f"Over {len(rows)} modules of Python {platform.python_version()}, zlib gives {with_zlib:,} "
    f"bytes and lzma {with_lzma:,}.\nlzma saves {saving:.1f}%, so H1 (at least 10%) is "
    f"{verdict}. It is the smaller one for {len(lzma_wins)} of the modules."
)
Path("reports/compression.md").write_text(f"# lzma against zlib\n\n{finding}\n")
with open("HARNESS_OUTBOX.md", "a") as outbox:
    outbox.write(f"\n## Finding\n\n{finding}\n")
print(f"Compressed {len(rows)} modules.")
