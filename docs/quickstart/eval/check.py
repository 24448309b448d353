"""The gate: was the measurement sound? Whether the hypothesis held is not its business."""

import csv
import json
import lzma
import sys
import sysconfig
import zlib
from pathlib import Path

library = Path(sysconfig.get_path("stdlib"))
with open("reports/sizes.csv", newline="") as table:
    rows = list(csv.DictReader(table))

if {row["module"] for row in rows} != {module.name for module in library.glob("*.py")}:
    sys.exit("The table does not cover every module.")
for row in rows[::10]:
    data = (library / row["module"]).read_bytes()
    again = [len(data), len(zlib.compress(data, 9)), len(lzma.compress(data))]
    if again != [int(row[column]) for column in ("raw", "zlib", "lzma")]:
        sys.exit(f"{row['module']} does not measure the same a second time.")

ratio = sum(int(row["lzma"]) for row in rows) / sum(int(row["zlib"]) for row in rows)
print(json.dumps({"modules": len(rows), "lzma_saving_percent": round(100 * (1 - ratio), 1)}))
