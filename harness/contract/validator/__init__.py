"""The validator: every rule of the contract, in one pass."""

from harness.contract.problems import Problem
from harness.contract.project_files import ProjectFiles
from harness.contract.trees import Tree
from harness.contract.validator.changes import Change, check_change
from harness.contract.validator.files import check_files, check_waiting_task
from harness.contract.validator.memory import check_memory
from harness.contract.validator.provenance import check_records, check_registries
from harness.contract.validator.reports import check_bundles


def validate(tree: Tree, change: Change | None = None) -> list[Problem]:
    return validate_files(ProjectFiles(tree), change)


def validate_files(project: ProjectFiles, change: Change | None = None) -> list[Problem]:
    tree = project.tree
    findings = project.findings
    project.read_all()
    check_files(project, findings)
    check_waiting_task(project, findings)
    merged = change.before if change else tree
    check_memory(project, findings, merged=merged)
    if project.runs:
        from harness.contract.validator.conclusions import check_conclusions

        check_conclusions(project, findings)
    check_registries(project, findings)
    check_records(project, findings)
    check_bundles(tree, findings)
    if change:
        check_change(project, change, findings)
    # Two rules may read one broken file, and both report it.
    distinct = dict.fromkeys(findings.problems)
    return sorted(distinct, key=lambda problem: (problem.path, problem.line))
