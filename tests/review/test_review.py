import json

import pytest

from harness.provenance.content import local_file
from tests.support.lab import passing

HYPOTHESIS = "## H1 — It works\n\n**Status:** OPEN\n\n### Falsification condition\n\nUnder 0.9.\n"
PROPOSE = "sed -i s/OPEN/WEAKENED/ HYPOTHESES.md"


def review(lab, code):
    return json.loads(lab.harness("review", "TASK-1", "--json", code=code).stdout)


def push_to_branch(lab, files):
    clone = lab.clone("tamperer", "--branch", "harness/TASK-1")
    lab.commit(files, cwd=clone)
    lab.git("push", "--quiet", cwd=clone)


def test_a_sound_run_has_no_finding_and_validity_stays_a_question(lab):
    lab.push({"HYPOTHESES.md": HYPOTHESIS})
    commands = f"echo 1 > reports/a; ln -s a reports/link; rm README.md; {PROPOSE}"
    lab.run_task(**passing(commands), labels={"Hypotheses": "H1"})

    checks = review(lab, 0)["checks"]

    assert len(checks) == 6 and all(check["questions"] for check in checks)
    assert checks[2]["settled"] == [] and "Under 0.9." in checks[2]["questions"][0]
    assert "moves H1 from OPEN to WEAKENED, and its gate passed" in checks[5]["questions"][0]
    lab.merge("TASK-1")
    assert review(lab, 0)["findings"] == []


@pytest.mark.parametrize(
    ("task", "finding"),
    [
        ({"commands": "true", "gate": "false"}, "the gate failed"),
        (passing("echo >> AGENTS.md"), "violation in AGENTS.md"),
        ({"commands": f"{PROPOSE}; echo Status: PASS > HARNESS_OUTBOX.md"}, "PASS (unverified)"),
        (passing("sed -i s/OPEN/PROVEN/ HYPOTHESES.md"), '"PROVEN" is not a status'),
    ],
)
def test_what_a_machine_can_see_is_a_finding(lab, task, finding):
    lab.push({"HYPOTHESES.md": HYPOTHESIS})
    lab.run_task(**task, code=None)

    assert any(finding in each for each in review(lab, 1)["findings"])


def test_a_push_after_the_run_shows_which_files_differ_and_none_of_them_runs(lab):
    lab.run_task(**passing("echo 1 > reports/a; echo 1 > reports/b"))
    record = json.dumps(lab.record() | {"files": []})
    trap = f"open({str(lab.outside / 'ran')!r}, 'w')"
    files = {"reports/a": "2", "harness/validate_repository.py": trap}
    push_to_branch(lab, files | {"provenance/runs/TASK-1/run.json": record})

    differing = [each.split()[0] for each in review(lab, 1)["findings"] if "differs" in each]

    assert differing == sorted([*files, "provenance/runs/TASK-1/run.json"])
    assert not (lab.outside / "ran").exists()
    assert "add --force" in lab.harness("accept", "TASK-1", code=2).said
    assert lab.status() == {"TASK-1": "in review"}


def test_a_record_without_its_claim_is_a_finding(lab):
    lab.run_task(**passing())
    lab.remote_git("update-ref", "refs/harness/claims/task-1", "main~")

    assert "not from the attempt" in review(lab, 1)["findings"][0]


def test_an_artifact_that_changed_fails_verify_and_review(lab):
    lab.set_policy(file_bytes=10)
    (artifact,) = lab.run_task(**passing("seq 100 > reports/big"))["artifacts"]
    assert "intact" in lab.harness("artifact", "verify").stdout
    review(lab, 0)

    stored = local_file(artifact["location"])
    stored.chmod(0o644)
    stored.write_text("other")

    assert "changed" in lab.harness("artifact", "verify", code=1).stdout
    assert review(lab, 1)["findings"][0].startswith(f"{artifact['artifact_id']} is changed")
    stored.unlink()
    assert "missing" in lab.harness("artifact", "verify", code=1).stdout
    assert (
        "check it there" in lab.harness("artifact", "verify", HARNESS_WORKER_NAME="laptop").stdout
    )


def test_the_review_is_one_comment_that_is_updated_in_place(lab, github):
    lab.run_task(**passing())
    github.comment(1, "<!-- harness: review -->\nA stranger's copy.", association="NONE")
    review(lab, 0)
    push_to_branch(lab, {"reports/@all": "x"})

    review(lab, 1)

    stranger, ours = (each["body"] for each in github.comments)
    assert stranger.endswith("copy.")
    assert "FINDING: reports/@\u200ball differs" in ours


def test_an_unknown_id_gets_the_nearest(lab):
    lab.run_task(**passing())

    for verb in ("review", "reproduce", "accept", "refresh", "trace"):
        assert "did you mean TASK-1" in lab.harness(verb, "TASK-I", code=2).said
