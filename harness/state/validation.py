"""The validator's errors, for commits in the mirror."""

from harness.contract.problems import Problem
from harness.contract.trees import CommitTree, Tree
from harness.contract.validator import validate
from harness.contract.validator.changes import Change


def branch_errors(before: CommitTree, after: CommitTree, branch: str) -> list[Problem]:
    return _errors(after, Change(before, list(after.changed_since(before)), branch))


def new_errors(before: Tree, after: Tree) -> list[Problem]:
    return not_already_in(before, _errors(after))


def not_already_in(tree: Tree, errors: list[Problem]) -> list[Problem]:
    """A fault that the base branch has anyway must not block other work."""
    known = {(each.code, each.path, each.message) for each in _errors(tree)} if errors else set()
    return [each for each in errors if (each.code, each.path, each.message) not in known]


def _errors(tree: Tree, change: Change | None = None) -> list[Problem]:
    return [problem for problem in validate(tree, change) if problem.severity == "error"]
