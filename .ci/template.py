"""Writes the files that are generated from others. With --check, only says which are stale."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEMPLATE = ROOT / "harness/scaffold/template"
PRODUCT_ONLY = (
    *("README.md", "CONTRIBUTING.md", "Makefile", "pyproject.toml"),
    *(".ci", "tests", "docs/quickstart", "docs/report.png"),
)


def generated() -> dict[Path, bytes]:
    files = {
        ROOT / p.relative_to(TEMPLATE): p.read_bytes() for p in TEMPLATE.rglob("*") if p.is_file()
    }
    del files[ROOT / "README.md"]  # The template's is a project's; the root's is the product's.
    files[ROOT / "harness/LICENSE"] = (ROOT / "LICENSE").read_bytes()  # It travels with the code.
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *PRODUCT_ONLY]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    present = sorted(name for name in names if (ROOT / name).exists())
    files[ROOT / "harness/scaffold/product-files.txt"] = "".join(f"{n}\n" for n in present).encode()
    return files


def main() -> int:
    stale = {p: data for p, data in generated().items() if not p.exists() or p.read_bytes() != data}
    for path, data in stale.items():
        if "--check" in sys.argv:
            print(f"{path.relative_to(ROOT)} is stale: edit its source, then run `make template`")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    return int(bool(stale) and "--check" in sys.argv)


if __name__ == "__main__":
    sys.exit(main())
