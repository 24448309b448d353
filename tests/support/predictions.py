"""Sweeps with predictions, whose verdicts do not depend on the seeds that are drawn."""

from tests.support.sweeps import COUNTED, GATE

HYPOTHESES = "HYPOTHESES.md"
# An arm's scores go round k, k + 0.01k and k + 0.02k. So with three seeds, k=2 leads k=1 by 1.01,
# give or take 0.025.
NOISY = f"""{COUNTED}
turn=$(grep -c "^$HARNESS_TASK_ID $k " $OUTSIDE/trials)
echo "{{\\"score\\": $k.0$((turn % 3 * k))}}" > "$HARNESS_TRIAL_DIR/score.json"
"""
HOLDS = "H1: score[k=2] > score[k=1] + 0.5"
FAILS = "H1: score[k=2] > score[k=1] + 2"
UNCLEAR = "H1: score[k=2] > score[k=1] + 1"


def hypotheses_text(count=3):
    entries = [
        f"## H{number} — More k scores more, part {number}\n\n**Status:** OPEN\n\n"
        "### Falsification condition\n\nA lead under 0.5.\n"
        for number in range(1, count + 1)
    ]
    return "\n".join(["# HYPOTHESES\n", *entries])


def with_hypotheses(lab):
    lab.push({HYPOTHESES: hypotheses_text()})


def predicting(*predictions, then="true", k=(1, 2), seeds=3, commands=None, gate=GATE, **labels):
    """The arguments of `lab.publish`."""
    return {
        "commands": commands,
        "gate": gate,
        "trial": NOISY + then,
        "parameters": {"k": [str(value) for value in k]},
        "labels": {"Seeds": seeds, **labels},
        "predictions": predictions,
    }


def exactly(*predictions, commands="true", score=1):
    """A task with no trials."""
    return {
        "commands": commands,
        "gate": f"""echo '{{"score": {score}}}' > "$HARNESS_METRICS_PATH" """,
        "labels": {"Exact": "yes"},
        "predictions": predictions,
    }


def verdicts(record):
    return [
        (each["hypothesis"], each["attempt"], each["verdict"]) for each in record["predictions"]
    ]


def edit(lab, path, old, new):
    lab.pull()
    text = (lab.root / path).read_text()
    assert old in text
    lab.push({path: text.replace(old, new, 1)})
