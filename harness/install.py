"""Makes a virtual environment with the harness's pinned packages and a `harness` command.

It does nothing when that environment is up to date. It never reads the project's own
`pyproject.toml`, which is the researcher's.
"""

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # This folder's modules must not hide the standard library's.

import argparse
import os
import shlex
import subprocess
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
SCRIPTS = "Scripts" if os.name == "nt" else "bin"


def install(environment: Path, lock: Path) -> None:
    python = environment / SCRIPTS / ("python.exe" if os.name == "nt" else "python")
    stamp = environment / f"installed-{lock.name}"
    if not (python.exists() and (python.parent / "activate").exists()):
        stamp.unlink(missing_ok=True)
        hint = "on Debian and Ubuntu, install python3-venv"
        _run(
            [sys.executable, "-I", "-m", "venv", str(environment)],
            f"cannot make {environment}",
            hint,
        )
    if not stamp.exists() or stamp.read_bytes() != lock.read_bytes():
        print(f"Installing the packages in {lock.name} ...", file=sys.stderr)
        pip = [str(python), "-I", "-m", "pip", "install", "--disable-pip-version-check"]
        options = ["--require-hashes", "--no-deps", "-r", str(lock)]
        # An engine sees its packages read-only, so it would compile them anew at each start.
        options += ["--no-compile"] if lock == PACKAGE / "requirements.txt" else []
        _run([*pip, *options], "cannot install the packages", "check the network, then try again")
        stamp.write_bytes(lock.read_bytes())
    _write_command(python)


def _write_command(python: Path) -> None:
    main = PACKAGE / "__main__.py"
    if os.name == "nt":
        (python.parent / "harness.cmd").write_text(f'@"{python}" "{main}" %*\n')
        return
    command = python.parent / "harness"
    command.write_text(f'#!/bin/sh\nexec {shlex.join([str(python), str(main)])} "$@"\n')
    command.chmod(0o755)


def _run(argv: list[str], failure: str, hint: str) -> None:
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    if done.returncode:
        said = "\n".join((done.stderr or done.stdout).splitlines()[-15:])
        sys.exit(f"{said}\nerror: {failure}\n  hint: {hint}")


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - the one check that old versions must reach
        sys.exit("error: Research Harness needs Python 3.11 or newer")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--venv", type=Path, default=PACKAGE.parent / ".venv")
    parser.add_argument("--lock", type=Path, default=PACKAGE / "requirements.txt")
    extras = sorted(path.stem.partition("-")[2] for path in PACKAGE.glob("requirements-*.txt"))
    parser.add_argument("--extra", choices=extras, action="append", default=[])
    options = parser.parse_args()
    for lock in [PACKAGE / f"requirements-{name}.txt" for name in options.extra] or [options.lock]:
        install(options.venv.resolve(), lock)


if __name__ == "__main__":
    main()
