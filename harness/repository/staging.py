"""A folder of our own, where git applies ignore rules and attributes to copies of files."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.repository.clone import Content, lfs_config
from harness.repository.commands import Git, c_quoted, joined, split
from harness.repository.mirror import Mirror
from harness.system.disk import remove_tree


class Staging:
    def __init__(self, mirror: Mirror, content: Content, folder: Path) -> None:
        self._mirror = mirror
        self._content = content
        self._folder = folder
        self._copies: dict[str, Path] = {}
        tree = mirror.tree(content.commit)
        # The starting commit's attributes, whatever the engine made of them.
        self._attributes = {path: tree.read(path) or b"" for path in content.attribute_files}

    def ignored(self, paths: Sequence[str], rules: Mapping[str, bytes]) -> set[str]:
        """The paths that these `.gitignore` files, given by path, tell git to ignore."""
        if not paths or not rules:
            return set()
        # "./" keeps a name that starts with a colon from being read as pathspec magic.
        stdin = joined([f"./{path}" for path in paths])
        git = self._git_among(rules)
        reply = git.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=stdin)
        return {path.removeprefix("./") for path in split(os.fsdecode(reply.stdout))}

    def in_lfs(self, paths: Sequence[str]) -> set[str]:
        if not paths or not self._content.uses_lfs:
            return set()
        git = self._git_among(self._attributes)
        # Three fields for each path: the path, the attribute's name, and its value.
        fields = split(git.output("check-attr", "-z", "--stdin", "filter", stdin=joined(paths)))
        filters = zip(fields[::3], fields[2::3], strict=True)
        return {path for path, value in filters if value == "lfs"}

    def new_copy(self, path: str) -> Path:
        """Where to write the copy of a path that `store` will take."""
        self._copies[path] = self._folder / f"copy-{len(self._copies)}"
        return self._copies[path]

    def store(self, files: Sequence[str], links: Sequence[str]) -> dict[str, str]:
        """Writes the copies of these paths to the mirror, and returns their object IDs."""
        converted = []  # Those that an attribute may convert, such as by their line endings.
        if self._attributes:
            converted = [path for path in files if not path.endswith(".gitattributes")]
        unconverted = [*links, *sorted(set(files) - set(converted))]
        copies = {path: str(self._copies[path]) for path in unconverted}
        stored = self._hash(self._mirror.git, copies, "--no-filters")
        if converted:
            git = self._git_among(self._attributes)
            for path in converted:
                _replace(git.folder, path, self._copies[path])
            stored |= self._hash(git, {path: path for path in converted})
        return stored

    def _hash(self, git: Git, files: Mapping[str, str], *options: str) -> dict[str, str]:
        if not files:
            return {}
        stdin = b"".join(c_quoted(file) + b"\n" for file in files.values())
        ids = git.output("hash-object", "-w", *options, "--stdin-paths", stdin=stdin).split()
        return dict(zip(files, ids, strict=True))

    def _git_among(self, files: Mapping[str, bytes]) -> Git:
        """Git on the mirror, with a new work tree that holds only these files."""
        work_tree = self._folder / f"tree-{os.urandom(4).hex()}"
        work_tree.mkdir()
        for path, data in files.items():
            (work_tree / path).parent.mkdir(parents=True, exist_ok=True)
            (work_tree / path).write_bytes(data)
        config = (("core.safecrlf", "false"), *lfs_config(self._mirror, self._content))
        variables = {"GIT_DIR": str(self._mirror.folder), "GIT_WORK_TREE": str(work_tree)}
        return Git(work_tree, config, variables)


def _replace(work_tree: Path, path: str, copy: Path) -> None:
    target = work_tree / path
    if target.is_dir():  # The engine put a file where a folder with attributes was.
        remove_tree(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    copy.rename(target)
