"""A task runs on the remote's base branch, so commits that it lacks are never left out unsaid."""

import pytest

from harness.contract.inbox import parse_inbox
from harness.contract.problems import Findings, HarnessError
from harness.contract.trees import DiskTree
from harness.planning.spec import parse_request
from harness.planning.unpushed import _Names
from tests.support.files import inbox_text, write_files

SCRIPT = "experiments/go.sh"
OLD = "echo old\n" + "true\n" * 9


def task(commands=f"sh {SCRIPT} > reports/out", **options):
    return parse_request({"objective": "Go", "commands": commands, "gate": "true", **options})


@pytest.mark.parametrize(
    ("commands", "path", "is_named"),
    [
        ("sh ./experiments/go.sh", SCRIPT, True),
        ("cd experiments && sh go.sh", SCRIPT, True),
        ("python -m lab.train", "src/lab/train.py", True),
        ("sh run.sh", "src/lab/model.py", True),
        ("lab-train --fast", "src/lab/train.py", True),
        ("true", "eval/score.py", True),
        ("sh experiments/ago.sh", SCRIPT, False),
        ("sh run.sh", "paper/main.tex", False),
        ("true > reports/out.txt; cat reports/out.txt", "reports/out.txt", False),
    ],
)
def test_a_task_names_its_scripts_and_what_those_name(tmp_path, commands, path, is_named):
    write_files(tmp_path, {"run.sh": "python train.py", "train.py": "from lab.model import Net"})
    write_files(tmp_path, {"pyproject.toml": 'project.scripts.lab-train = "lab.train:main"'})
    inbox = parse_inbox(inbox_text("T", commands, labels={"Frozen": "eval"}), "", Findings())

    assert _Names(inbox, DiskTree(tmp_path)).covers(path) == is_named


def test_a_task_names_the_script_of_its_trial(tmp_path):
    inbox = parse_inbox(inbox_text("T", trial=f"sh {SCRIPT}"), "", Findings(), 2)

    assert _Names(inbox, DiskTree(tmp_path)).covers(SCRIPT)


def test_no_verb_runs_the_old_code_in_silence_from_any_other_head(lab, plan):
    lab.push({SCRIPT: OLD})
    plan("publish", task(task_id="HELD", autonomy="HUMAN_REVIEW_REQUIRED"))
    plan("cancel", plan("publish", task(task_id="DONE")).task_id)
    lab.git("switch", "--quiet", "-c", "idea")
    lab.commit({SCRIPT: OLD.replace("old", "new")})
    lab.git("worktree", "add", "--quiet", "--detach", str(lab.folder / "tree"))

    verbs = {"publish": task(), "publish_again": "HELD", "approve": "HELD", "retry": "DONE"}
    for verb, argument in verbs.items():
        with pytest.raises(HarnessError, match=f"your branch idea has commits to {SCRIPT}"):
            plan(verb, argument)
    with pytest.raises(HarnessError, match="your detached HEAD has commits"):
        plan("publish", task(), root=lab.folder / "tree")

    unrelated = plan("publish", task("true")).warnings[0]
    assert f"will not see the commits of your branch idea to {SCRIPT}" in unrelated


def test_a_branch_that_was_squashed_into_the_base_lacks_nothing(lab, plan):
    lab.push({SCRIPT: OLD})
    other = lab.clone("other")
    new = OLD.replace("old", "new")
    lab.git("switch", "--quiet", "-c", "idea")
    lab.commit({SCRIPT: new}, "On the branch")

    lab.commit({SCRIPT: new + "echo theirs\n"}, "Squashed, beside another edit", cwd=other)
    lab.git("push", "--quiet", cwd=other)
    assert plan("publish", task(), dry_run=True).warnings == ()

    for text in (new, "echo newer still\n"):
        lab.commit({SCRIPT: text}, cwd=other)
    lab.git("push", "--quiet", cwd=other)
    assert plan("publish", task(), dry_run=True).warnings == ()
