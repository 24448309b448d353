"""Runs docs/WALKTHROUGH.md as it is written, on the real table."""

import hashlib
import json
import shutil

from tests.support import manual
from tests.support.lab import HARNESS
from tests.support.needs import need_data

# After each command of the harness, the base branch as it is on the remote must be valid.
HARNESS_THEN_VALIDATE = """
harness() {{
  local code=0 copy
  {harness} "$@" || code=$?
  if git -C {remote} rev-parse --quiet --verify main >/dev/null 2>&1; then
    copy=$(mktemp -d {outside}/base.XXXXXX) && git -C {remote} archive main | tar -x -C "$copy"
    {harness} validate --root "$copy" >/dev/null || echo "$*" >> {outside}/invalid
  fi
  return $code
}}
"""


def test_the_study_ends_in_a_decision_that_traces_to_the_data(lab):
    data = shutil.copy(need_data("gdp.csv"), lab.outside)
    steps = manual.steps("docs/WALKTHROUGH.md", with_scripts=True)
    places = {
        "harness": " ".join(HARNESS),
        "remote": lab.outside / "study.git",
        "outside": lab.outside,
    }
    harness = HARNESS_THEN_VALIDATE.format(**places)

    manual.follow(lab, steps, harness=harness, cwd=lab.outside)

    study = {"cwd": lab.outside / "study"}
    assert not (lab.outside / "invalid").exists() and len(list(lab.outside.glob("base.*"))) > 15
    assert lab.harness("validate", **study).stdout == "Valid: 0 errors, 0 warnings.\n"
    runs = json.loads(lab.harness("status", "--json", **study).stdout)["tasks"]
    assert [
        (each["outcome"], each["state"], each["metrics"].get("years_ahead")) for each in runs
    ] == [
        ("PASS", "merged", 14),
        ("PASS", "merged", 1),
        ("FAIL", "merged", None),
        ("PASS", "merged", 14),
        ("PASS", "rejected", 0),
    ]
    assert (lab.outside / "study/reports/lead.txt").read_text() == "2010\n"
    with open(data, "rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    why = lab.harness("trace", "D1", **study).stdout
    assert f"sha256: {checksum}" in why and "H2 hypothesis [REJECTED]" in why and "FLAG" not in why
    [preview] = manual.blocks("docs/WALKTHROUGH.md", "text")
    assert manual.is_shown(manual.Step("harness trace D1", preview), why)
    assert (
        "D1"
        in json.loads(lab.harness("trace", checksum, "--json", **study).stdout)["falls_with_it"]
    )
