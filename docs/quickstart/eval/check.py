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

measured = {row["module"] for row in rows}
expected = {module.name for module in library.glob("*.py")}
if measured != expected:
    sys.exit("The table does not cover every module.")
for row in rows[::10]:
    data = (library / row["module"]).read_bytes()
    again = [len(data), len(zlib.compress(data, 9)), len(lzma.compress(data))]
    reported = [int(row["raw"]), int(row["zlib"]), int(row["lzma"])]
    if again != reported:
        sys.exit(f"{row['module']} does not measure the same a second time.")

with_zlib = sum(int(row["zlib"]) for row in rows)
with_lzma = sum(int(row["lzma"]) for row in rows)
saving = 100 * (1 - with_lzma / with_zlib)
print(json.dumps({"modules": len(rows), "lzma_saving_percent": round(saving, 1)}))
