"""How sealed paths are spelt. One may be in the repository, or elsewhere on a worker's machine."""

import posixpath
import re

from harness.contract import paths
from harness.contract.problems import shorten
from harness.contract.values import BadValue, Items

SEALED_PATH_HINT = "name a file or a folder, as in eval/labels/ or /data/test"


def sealed_path(typed: str) -> str | None:
    """Its one spelling, or None if it is no path that can be sealed."""
    text = re.sub(r"/\*{1,2}$", "", typed.strip())
    if re.search("[*?]", text) or not text.isprintable():
        return None
    if not is_outside(text):
        return paths.normalize(text) or None
    path = posixpath.normpath(re.sub("/+", "/", text))
    return path if is_outside(path) and path != "/" else None


def is_outside(path: str) -> bool:
    """Of the repository."""
    return path.startswith(("/", "~/"))


def overlap(first: str, second: str) -> bool:
    return paths.is_within(first, [second]) or paths.is_within(second, [first])


class SealedPaths(Items):
    def parse(self, text: str, faults: list[BadValue]) -> tuple[str, ...]:
        found = []
        for item in filter(str.strip, re.split("[,;]", text)):
            path = sealed_path(item)
            if path is None:
                complaint = f'lists "{shorten(item.strip())}", which is no path'
                faults.append(BadValue(complaint, SEALED_PATH_HINT))
            else:
                found.append(path)
        return tuple(dict.fromkeys(found))
