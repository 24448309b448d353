"""One trial: compresses a random sample of the standard library's modules, into sizes.json."""

import importlib
import json
import random
import sys
import sysconfig
from pathlib import Path

compressor = importlib.import_module(sys.argv[1])
seed = int(sys.argv[2])

modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
sizes = {}
for module in random.Random(seed).sample(modules, 30):
    sizes[module.name] = len(compressor.compress(module.read_bytes()))
Path("sizes.json").write_text(json.dumps(sizes, indent=1))
