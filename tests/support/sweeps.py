"""Sweeps whose trials leave a trace of each start."""

COUNTED = 'echo "$HARNESS_TASK_ID ${k-} $seed" >> $OUTSIDE/trials'
SCORING = f'{COUNTED}; echo "{{\\"score\\": ${{k-0}}}}" > "$HARNESS_TRIAL_DIR/score.json"'
GATE = 'cp "$HARNESS_TRIAL_DIR/score.json" "$HARNESS_METRICS_PATH"'


def sweep(then="true", k=(1, 2), seeds=2, commands=None, gate=GATE, **labels):
    """The arguments of `lab.publish`. A trial's score is its `k`, and `then` runs after that."""
    labels = {name.replace("_", " "): value for name, value in labels.items()}
    return {
        "commands": commands,
        "gate": gate,
        "trial": f"{SCORING}\n{then}",
        "parameters": {"k": [str(value) for value in k]},
        "labels": {"Seeds": seeds, **labels},
    }


def started(lab):
    """Each start of a trial, as its task, its `k` and its seed."""
    path = lab.outside / "trials"
    return [tuple(line.split()) for line in path.read_text().splitlines()] if path.exists() else []


def outcomes(record):
    return [trial["outcome"] for trial in record["trials"]]
