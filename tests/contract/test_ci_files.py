"""An engine may not change what a CI service would run on its branch."""

import hashlib
import json

import pytest

from harness.contract.paths import Protection
from tests.support.lab import passing, reasons


@pytest.mark.parametrize(
    "path",
    [
        *(".gitlab-ci.yml", ".GitLab-CI.yml", "GITLAB~1.YML", ".gitlab/ci/test.yml"),
        *(".forgejo/workflows/x.yml", ".woodpecker/x.yaml", ".woodpecker.yml", ".drone.yml"),
        *("bitbucket-pipelines.yml", ".circleci/config.yml", "azure-pipelines.yml", "Jenkinsfile"),
        *(".build.yml", ".builds/x.yml", ".travis.yml", ".buildkite/pipeline.yml"),
    ],
)
def test_a_ci_file_is_protected_only_where_its_service_reads_it(path):
    assert Protection().covers(path)
    assert not Protection().covers(f"reports/{path}")
    assert Protection([""]).covers(f"reports/{path}")


def test_a_ci_file_is_withheld_and_only_a_recorded_one_stays_valid(lab):
    record = lab.run_task(**passing("echo run > .gitlab-ci.yml; git add -A"), code=1)
    assert list(reasons(record, "violations")) == [".gitlab-ci.yml"]
    assert ".gitlab-ci.yml" not in lab.files()
    lab.pull()
    lab.git("switch", "--quiet", "harness/TASK-1")

    def severities():
        said = lab.harness("validate", "--base", "origin/main", "--json", code=None).stdout
        found = json.loads(said)["problems"]
        return [each["severity"] for each in found if each["code"] == "protected-path"]

    # As version 0.2.0 delivered it.
    checksum = hashlib.sha256(b"run\n").hexdigest()
    record["files"].append({"path": ".gitlab-ci.yml", "change": "added", "sha256": checksum})
    lab.commit({".gitlab-ci.yml": "run\n", "provenance/runs/TASK-1/run.json": json.dumps(record)})
    assert severities() == ["warning"]

    lab.commit({".gitlab-ci.yml": "changed afterwards\n"})
    assert severities() == ["error"]
