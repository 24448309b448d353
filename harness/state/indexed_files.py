"""A commit's state files, with each run's folder read once and then taken from the index."""

import functools
from collections.abc import Mapping

from harness.contract import paths
from harness.contract.project_files import ProjectFiles, RunFolders
from harness.contract.run_summary import RunFolder
from harness.contract.trees import CommitTree, DraftTree
from harness.state.index import Index


def files_at(tree: CommitTree, index: Index, edits: Mapping[str, bytes] = {}) -> ProjectFiles:
    """With `edits`, as they would be once those files are rewritten. No run's may be among them."""
    runs = functools.partial(_run_folders, tree, index)
    return ProjectFiles(DraftTree(tree, edits) if edits else tree, indexed_runs=runs)


def _run_folders(tree: CommitTree, index: Index) -> RunFolders:
    def read(names: list[str]) -> dict[str, RunFolder]:
        from harness.contract.run_folder import read_run_folder

        return {name: read_run_folder(tree, name) for name in names}

    return index.remember_each("merged-runs", tree.folder_ids(paths.RUNS), read)
