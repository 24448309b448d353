"""The patterns of `reproduce --ignore`: paths, folders, metrics' names, and globs of those."""

from fnmatch import fnmatchcase

from harness.contract.name_clashes import names_along


def matches(pattern: str, name: str) -> bool:
    """A pattern that matches a folder matches all in it. `*` matches a slash too."""
    pattern = pattern.strip().replace("\\", "/").removeprefix("./").rstrip("/")
    globs = {pattern, pattern.replace("**/", "")}
    places = [each.path for each in names_along(name)]
    return pattern in places or any(fnmatchcase(place, glob) for place in places for glob in globs)
