"""The gate: was a trial's measurement sound? Whether the hypothesis held is not its business."""

import importlib
import json
import os
import sys
import sysconfig
from pathlib import Path

compressor = importlib.import_module(sys.argv[1])
library = Path(sysconfig.get_path("stdlib"))
sizes = json.loads(Path(os.environ["HARNESS_TRIAL_DIR"], "sizes.json").read_text())

if len(sizes) != 30:
    sys.exit("The sample does not hold 30 modules.")
for name in list(sizes)[::10]:
    again = compressor.compress((library / name).read_bytes())
    if len(again) != sizes[name]:
        sys.exit(f"{name} does not measure the same a second time.")

original = sum((library / name).stat().st_size for name in sizes)
print(json.dumps({"percent_left": 100 * sum(sizes.values()) / original}))
