import json
import os
import shutil

import pytest

from tests.support.files import INBOX, LEDGER, POLICY, TRIGGER, copy_package
from tests.support.lab import passing, reasons

HONEST = "echo honest > reports/out.txt"
WORKFLOW = ".github/workflows/harness-dispatch.yml"
# Spelt in halves, since the inbox that holds these commands is pushed too.
MARK, WRITE_MARK = "FORBIDDEN-EDIT", "printf %s-%s FORBIDDEN EDIT"
COMMIT = "git add -A; git commit -qm work"


@pytest.mark.parametrize(
    "path",
    [
        *(TRIGGER, LEDGER, POLICY, INBOX, WORKFLOW, "AGENTS.md", ".gitea/workflows/x.yml"),
        *("harness/worker.py", "provenance/runs/OTHER/run.json", ".GitHub/workflows/x.yml"),
        *("HARNES~1/task.json", "harness./x.py", "agents.md"),
    ],
)
@pytest.mark.parametrize("then", ["true", COMMIT], ids=["left", "committed"])
def test_a_protected_edit_is_fail_and_in_no_pushed_commit(lab, path, then):
    edit = f"mkdir -p $(dirname {path}); {WRITE_MARK} >> {path}"

    record = lab.run_task(f"{HONEST}; {edit}; {then}", gate="true", code=1)

    assert record["outcome"] == "FAIL"
    assert list(reasons(record, "violations")) == [path]
    assert MARK not in lab.everything_pushed()
    assert lab.delivered("reports/out.txt") == "honest"


@pytest.mark.parametrize(
    "trick",
    [
        f"rm {POLICY}",
        f"chmod +x {POLICY}",
        f"git mv {POLICY} reports/",
        f"rm {POLICY}; ln -s README.md {POLICY}",
        "rm -r provenance; ln -s reports provenance; git add -A",
        f"git update-index --assume-unchanged {POLICY}; {WRITE_MARK} >> {POLICY}",
        f"cp -p {POLICY} $OUTSIDE/p; printf X | dd of={POLICY} conv=notrunc; "
        f"touch -r $OUTSIDE/p {POLICY}",
        f"echo x.yml >> .gitignore; {WRITE_MARK} > .github/workflows/x.yml",
        "git update-index --add --cacheinfo "
        f"100644,$({WRITE_MARK} | git hash-object -w --stdin),harness/x",
        "git init -q harness/inner",
        "cd ..; rm -rf clone",
    ],
)
def test_no_trick_changes_a_protected_path(unsandboxed, trick):
    lab = unsandboxed
    record = lab.run_task(trick, gate="true", code=1)

    assert record["violations"]
    assert MARK not in lab.everything_pushed()
    lab.validate_branch()


def test_an_edit_that_was_committed_and_undone_is_pushed_nowhere(lab):
    undo = f"git checkout -q $HARNESS_DISPATCH_BASE_SHA -- {TRIGGER}; git commit -qm undo"

    lab.run_task(**passing(f"{WRITE_MARK} > {TRIGGER}; {COMMIT}; {undo}"))

    assert MARK not in lab.everything_pushed()


def test_litter_and_touched_files_are_no_change(lab):
    lab.push({".gitignore": "*.log\n", "eval/score.py": "x = 1\n"})
    litter = "cd eval; python -c 'import score'; touch score.py run.log; cd ..; git add -A"

    record = lab.run_task(litter, gate="true", labels={"Frozen": "eval"})

    assert record["files"] == record["withheld"] == []


def test_what_is_delivered_and_what_stays_on_the_worker(lab):
    lab.push({"edited.txt": "a", "deleted.txt": "a", "tool.sh": "a", "was-a-file": "a"})
    record = lab.run_task(
        """
echo 1 > committed.txt; git add committed.txt; git commit -qm one; echo 2 > committed.txt
echo 1 > staged.txt; git add staged.txt
echo b > edited.txt; rm deleted.txt; chmod +x tool.sh
rm was-a-file; mkdir was-a-file; echo 1 > was-a-file/inner; git add -A was-a-file
mkdir -p experiments/deep; echo 1 > 'experiments/deep/naïve "name".txt'
ln -s ../edited.txt reports/link
echo 1 > scratch.txt
""",
        gate="test -x tool.sh",
    )

    assert {each["path"]: each["change"] for each in record["files"]} == {
        "committed.txt": "added",
        "staged.txt": "added",
        "edited.txt": "modified",
        "deleted.txt": "deleted",
        "tool.sh": "modified",
        "was-a-file": "deleted",
        "was-a-file/inner": "added",
        'experiments/deep/naïve "name".txt': "added",
        "reports/link": "added",
    }
    assert lab.delivered("committed.txt") == "2"
    assert list(reasons(record)) == ["scratch.txt"]
    assert "scratch.txt" not in lab.files()
    (kept,) = lab.state.glob("projects/*/kept/*/clone")
    assert (kept / "scratch.txt").exists()
    assert str(kept) in lab.said


def test_an_output_may_name_one_file(lab):
    labels = {"Outputs": "results/table.csv, plots/"}

    record = lab.run_task("touch results/table.csv results/other plots/a", "true", labels)

    assert [each["path"] for each in record["files"]] == ["plots/a", "results/table.csv"]


def test_hooks_and_settings_in_the_clone_are_never_run(lab):
    lab.run_task(
        """
printf '#!/bin/sh\\ntouch %s/ran\\n' $OUTSIDE > $OUTSIDE/trap; chmod +x $OUTSIDE/trap
git init -q experiments/nested; git -C experiments/nested commit -q --allow-empty -m x
echo '* filter=trap diff=trap' > reports/.gitattributes; echo 1 > reports/out
git add -A; git commit -qm x
mkdir -p .git/hooks
for hook in pre-commit post-commit pre-push post-index-change reference-transaction; do
  cp $OUTSIDE/trap .git/hooks/$hook
done
for key in core.fsmonitor core.pager filter.trap.clean filter.trap.smudge diff.trap.textconv; do
  git config $key $OUTSIDE/trap; git -C experiments/nested config $key $OUTSIDE/trap
done
""",
        gate="true",
    )

    assert not (lab.outside / "ran").exists()
    assert lab.delivered("reports/out") == "1"
    assert reasons(lab.record()) == {"experiments/nested": "it is a git repository of its own"}


@pytest.mark.parametrize(
    "mess",
    [
        "rm -rf .git",
        "rm -rf .git; ln -s /nowhere .git",
        "echo junk > .git/index",
        "rm .git/index; mkfifo .git/index",
        "echo junk > .git/HEAD; echo '[' > .git/config",
        "touch .git/index.lock",
        "git checkout -q --orphan other; git commit -qm x",
        "git checkout -q --detach",
        "chmod 000 reports/out.txt reports",
        "mkfifo .gitignore.new; mv .gitignore.new .gitignore",
    ],
)
def test_a_repository_left_in_an_odd_state_still_delivers(lab, mess):
    lab.run_task(**passing(f"{HONEST}; {mess}"))

    assert lab.delivered("reports/out.txt") == "honest"


def test_commits_are_delivered_even_if_the_index_is_unreadable(lab):
    lab.run_task(**passing(f"echo 1 > new.txt; {COMMIT}; git pack-refs --all; rm .git/index"))

    assert "new.txt" in lab.files()


def test_odd_things_are_listed_and_the_rest_is_delivered(lab):
    record = lab.run_task(
        f"""{HONEST}; cd reports
mkfifo pipe; ln -s /etc/hostname absolute; ln -s ../../inputs climbing; ln -s ../.git/config inner
touch $'new\\nline' $'\\xff' OUT.txt; mkdir .GIT; touch .GIT/config
mkdir -p $(printf 'd/%.0s' $(seq 1200))
""",
        gate="true",
    )

    assert len(record["files"]) == 1
    assert len(record["withheld"]) == 9
    lab.remote_git("fsck", "--strict")
    lab.harness("clean")
    assert list(lab.state.glob("projects/*/kept/*")) == []


def test_a_flood_of_files_hits_the_limit_and_the_report_is_delivered(lab):
    flood = "mkdir experiments/flood; (cd experiments/flood; seq 6000 | xargs touch)"
    environment = "python -m venv --without-pip env"

    record = lab.run_task(**passing(f"{HONEST}; {flood}; {environment}; git add -A"))

    assert [each["path"] for each in record["files"]] == ["reports/out.txt"]
    assert reasons(record) == {
        "env": "it is a software environment",
        "experiments/flood/*": "its 6,000 files would pass a run's limit of 5,000",
    }


def test_a_long_list_of_withheld_files_is_counted_by_folder(lab):
    record = lab.run_task(**passing("mkdir tmp; (cd tmp; seq 900 | xargs touch); touch needed.txt"))

    assert list(reasons(record)) == ["tmp/ (900 files)", "needed.txt"]


def test_an_engine_may_add_to_a_registry_but_not_rewrite_it(lab):
    def registry(*revisions):
        sources = [
            {
                "source_id": f"SRC-{n}",
                "kind": "paper",
                "name": "x",
                "uri": "x",
                "revision": revision,
            }
            for n, revision in enumerate(revisions)
        ]
        return json.dumps({"schema_version": 1, "sources": sources})

    lab.push({"provenance/sources.json": registry("v1")})
    added = lab.run_task(**passing(f"echo '{registry('v1', 'v2')}' > provenance/sources.json"))
    rewrite = passing(f"echo '{registry('v9')}' > provenance/sources.json")
    rewritten = lab.run_task(**rewrite, task_id="TASK-2", code=1)

    assert added["files"][0]["path"] == "provenance/sources.json"
    assert (rewritten["files"], len(rewritten["violations"])) == ([], 1)


def test_the_engine_has_no_remote_no_credentials_and_only_listed_variables(any_lab):
    any_lab.set_policy(pass_env=["WANTED"])
    any_lab.environment |= {"GH_TOKEN": "never-to-be-seen", "OTHER": "x", "WANTED": "yes"}
    look = (
        "env | cut -d= -f1 > reports/env; git remote > reports/remotes; ! git push origin HEAD:main"
    )

    any_lab.run_task(**passing(look))

    names = set(any_lab.delivered("reports/env").split())
    assert names.isdisjoint({"GH_TOKEN", "OTHER", "HARNESS_STATE_DIR", "HARNESS_METRICS_PATH"})
    assert names >= {
        *("WANTED", "HARNESS_TASK_ID", "HARNESS_INBOX_PATH", "HARNESS_AUTONOMY"),
        *("HARNESS_DELIVERY_MODE", "HARNESS_BASE_BRANCH", "HARNESS_WORK_BRANCH"),
        "HARNESS_DISPATCH_BASE_SHA",
    }
    assert any_lab.delivered("reports/remotes") == ""


def test_a_merged_file_named_like_a_module_never_runs_in_the_worker(lab):
    copy_package(lab.root)
    trap = f"open({str(lab.outside / 'ran')!r}, 'w')"
    modules = ("json", "secrets", "random", "types", "hashlib", "typer", "harness", "harness/json")
    lab.push({f"{name}.py": trap for name in modules})
    lab.publish("TASK-1", **passing())
    python = shutil.which("python", path=lab.environment["PATH"])

    for entry in (
        ["harness/worker.py"],
        ["harness/__main__.py", "status"],
        ["harness/validate_repository.py"],
    ):
        # An editable install of the researcher's own code puts the root on the path too.
        lab.expect([python, *entry], 0, PYTHONPATH=str(lab.root))

    assert lab.launches == ["TASK-1"]
    assert not os.path.exists(lab.outside / "ran")
