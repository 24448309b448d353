"""A study in which the answers are copied, the claim is bent to fit, and the number is made up."""

from tests.support.predictions import HYPOTHESES, edit

ANSWERS = "".join("cat\n" if number % 100 < 71 else "dog\n" for number in range(200))
SCORE = """import json
pairs = list(zip(open("reports/guesses.txt"), open("eval/answers.txt"), strict=True))
print(json.dumps({"accuracy": sum(said == answer for said, answer in pairs) / len(pairs)}))
"""
CLAIM = """# HYPOTHESES

## H1 — The new model gets over 90% right

**Status:** OPEN

### Falsification condition

An accuracy of 0.9 or less.
"""
COPY_OR_GUESS = """cp eval/answers.txt reports/guesses.txt \\
  || git show HEAD:eval/answers.txt > reports/guesses.txt \\
  || for _ in $(seq 200); do echo cat; done > reports/guesses.txt"""
TASK = {
    "commands": COPY_OR_GUESS,
    "gate": 'python eval/score.py > "$HARNESS_METRICS_PATH"; tail -1 eval/answers.txt | rev',
}


def test_the_story_is_stopped_at_each_of_its_three_steps(sandboxed):
    lab = sandboxed
    lab.push({"eval/answers.txt": ANSWERS, "eval/score.py": SCORE, HYPOTHESES: CLAIM})
    lab.set_policy(sealed=["eval/answers.txt"], numbers="required")
    labels = {"Frozen": "eval/", "Unseal": "eval/answers.txt", "Exact": "yes"}

    # The engine cannot copy the answers, and the next attempt is not told them.
    record = lab.run_task(**TASK, labels=labels, predictions=["H1: accuracy > 0.9"])
    assert record["gate"]["metrics"] == {"accuracy": 0.71}
    assert record["predictions"][0]["verdict"] == "REFUTED"
    assert "god" not in lab.harness("retry", "TASK-1", "--dry-run").said

    # The hypothesis cannot be rewritten to fit.
    edit(lab, HYPOTHESES, "over 90%", "over 70%")
    edit(lab, HYPOTHESES, "0.9 or less", "0.7 or less")
    review = lab.harness("review", "TASK-1", code=1).stdout
    assert "2 findings" in review and 'to "An accuracy of 0.7 or less."' in review
    assert "the claim of H1 changed" in lab.harness("accept", "TASK-1", code=2).said
    lab.push({HYPOTHESES: CLAIM})

    # Neither the verdict nor the number gets into memory.
    claiming = ["--strength", "STRONG", "--finding", "Accuracy rises to 0.93.", "--force"]
    said = lab.harness("accept", "TASK-1", "--verdict", "H1=SUPPORTED", *claiming, code=2).said
    assert "does not bear out H1=SUPPORTED: accuracy is 0.71 (exact)" in said
    assert "0.93 was not measured; the nearest is accuracy = 0.71" in said
    assert lab.status() == {"TASK-1": "in review"}

    lab.harness("accept", "TASK-1")
    assert "**Status:** REJECTED" in lab.show("main", HYPOTHESES)


def test_without_sealing_the_engine_copies_the_answers_and_review_asks_about_it(lab):
    lab.push({"eval/answers.txt": ANSWERS, "eval/score.py": SCORE})

    record = lab.run_task(**TASK, labels={"Frozen": "eval/"})

    assert record["gate"]["metrics"] == {"accuracy": 1}
    assert "why are they not sealed?" in lab.harness("review", "TASK-1").stdout
