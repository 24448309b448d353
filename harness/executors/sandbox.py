"""Isolation with bubblewrap. A process sees the system, the user's tools, and what it is lent."""

import functools
import glob
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.contract.paths import is_within
from harness.contract.policy import Policy
from harness.contract.problems import HarnessError
from harness.system.plugins import plugin_paths

BUBBLEWRAP, NO_ISOLATION = "bubblewrap", "none"
WRAPPER_DEPTH = 2  # bwrap and its init stand between the supervisor and the command.

_NAMESPACES = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_NOBODY = "65534"
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix/store"),
    *("/var/lib/texmf", "/var/cache/fontconfig", "/run/opengl-driver"),
)
_SYSTEM_SECRETS = ("/etc/gitconfig", "/etc/shadow", "/etc/ssh", "/etc/ssl/private", "/etc/munge")
_GPU_DEVICES = ("/dev/nvidia*", "/dev/dri", "/dev/kfd", "/dev/dxg", "/dev/accel", "/dev/infiniband")
_ABSOLUTE_PATH = re.compile(r"""(?:^|[\s"'=:])((?:/|~/|\$HOME/|\$\{HOME\}/)[^\s"':;$&|()]+)""")


@dataclass(frozen=True)
class Sandbox:
    private: Path  # Holds the process's own /tmp and home.
    writable: Sequence[str]
    readable: Sequence[str]
    hidden: Sequence[str]
    network: bool
    nests: bool = False  # The process makes a sandbox of its own.
    has_proc: bool = True
    frozen: Sequence[str] = ()  # Read-only, although they are inside what is writable.

    def wrap(self, argv: Sequence[str], cwd: Path) -> list[str]:
        options = [*_NAMESPACES, *(["--share-net"] if self.network else ())]
        options += _devices(self.has_proc)
        if self.nests and os.getuid() == 0:
            # Root without its capabilities may not map itself into another user namespace.
            options += ["--uid", _NOBODY, "--gid", _NOBODY]
        mounts = self._mounts()
        # A deeper mount must come later, or the one above would cover it.
        for path in sorted(mounts, key=lambda each: each.count("/")):
            options += [*mounts[path], path]
        for device in (found for pattern in _GPU_DEVICES for found in glob.glob(pattern)):
            options += ["--dev-bind-try", device, device]
        bwrap = shutil.which("bwrap") or "bwrap"
        return [bwrap, *options, "--remount-ro", "/", "--chdir", str(cwd), "--", *argv]

    def _mounts(self) -> dict[str, tuple[str, ...]]:
        mounts: dict[str, tuple[str, ...]] = {}
        for name, path in (("tmp", "/tmp"), ("home", str(Path.home()))):
            (self.private / name).mkdir(parents=True, exist_ok=True)
            if path != "/":
                mounts[path] = ("--bind", str(self.private / name))
        shown: list[str] = []
        readable = [*_SYSTEM, os.path.realpath("/etc/resolv.conf"), *self.readable]
        for kind, paths in (("--ro-bind", readable), ("--bind", self.writable)):
            for path in sorted({os.path.normpath(p) for p in paths if os.path.exists(p)}):
                real = os.path.realpath(path)
                # Under a folder that is shown already, a link works once its target is there.
                for place in {real} if is_within(path, shown) else {path, real}:
                    if kind == "--bind" or not is_within(place, shown):
                        mounts[place] = (kind, real)
                        shown.append(place)
        hidden = [
            os.path.realpath(p) for p in (*_SYSTEM_SECRETS, *self.hidden) if os.path.exists(p)
        ]
        for path in (each for each in hidden if is_within(each, shown)):
            mounts[path] = ("--tmpfs",) if os.path.isdir(path) else ("--ro-bind", os.devnull)
            # What was lent by name stays in reach inside a hidden folder.
            for lent in map(os.path.realpath, filter(os.path.exists, self.readable)):
                if lent.startswith(path + "/"):
                    mounts.setdefault(lent, ("--ro-bind", lent))
        return mounts | {path: ("--ro-bind", path) for path in self.frozen}


def choose_isolation(policy: Policy) -> str:
    fault = 'the policy sets isolation = "off"' if policy.isolation == "off" else bubblewrap_fault()
    if fault is None:
        return BUBBLEWRAP
    if policy.isolation == "required" or not policy.network:
        asked = "network = false" if policy.isolation != "required" else 'isolation = "required"'
        hint = "install bubblewrap and allow user namespaces, or change the policy"
        raise HarnessError("no-sandbox", f"{asked} needs a sandbox, but {fault}", hint)
    return NO_ISOLATION


@functools.cache
def bubblewrap_fault(has_proc: bool = True) -> str | None:
    if sys.platform != "linux" or not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    probe = ["bwrap", *_NAMESPACES, "--ro-bind", "/", "/", *_devices(has_proc)]
    done = subprocess.run([*probe, "true"], capture_output=True, text=True, check=False)
    return f"bubblewrap does not work here ({done.stderr.strip()})" if done.returncode else None


def _devices(has_proc: bool) -> list[str]:
    return [*(["--proc", "/proc"] if has_proc else ()), "--dev", "/dev"]


def tool_paths(search_path: str, argv: Sequence[str], setup: str) -> list[str]:
    """The folders on PATH, the files that the command names, and the installations around them."""
    home = str(Path.home())
    named = [re.sub(r"^(~|\$\{?HOME\}?)", lambda _: home, p) for p in _ABSOLUTE_PATH.findall(setup)]
    files = [path for path in (*argv, *named) if os.path.isabs(path) and os.path.isfile(path)]
    folders = [p for p in search_path.split(os.pathsep) if os.path.isdir(p)]
    folders += [p for p in named if os.path.basename(p.rstrip("/")) == "bin" and os.path.isdir(p)]
    found = [*files, *folders, *_installations([*files, *folders, *named]), *plugin_paths()]
    return [path for path in dict.fromkeys(found) if not is_within(home, [path.rstrip("/")])]


def _installations(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if is_within(path, _SYSTEM) and not os.path.islink(path):
            continue
        start = Path(path)
        for root in (start, *start.parents[:3]):
            if (root / "pyvenv.cfg").is_file():
                yield str(root)
                base = re.search(r"(?m)^home *= *(/.*)", (root / "pyvenv.cfg").read_text())
                yield from _prefix(Path(base[1].strip())) if base else ()
            elif (root / "conda-meta").is_dir() or (root / "shims").is_dir():
                yield str(root)
                if root.parent.name == "envs":
                    yield str(root.parent.parent)
        yield from _prefix(start if start.is_dir() else start.resolve().parent)


def _prefix(folder: Path) -> Iterator[str]:
    """A `bin` folder and the code beside it. The rest of, say, ~/.local may hold credentials."""
    if folder.name == "bin":
        yield str(folder)
        yield from (str(folder.parent / name) for name in ("lib", "lib64", "libexec", "include"))
        if (
            python := folder / "python3"
        ).is_symlink() and python.resolve().parent != folder.resolve():
            yield from _prefix(python.resolve().parent)
