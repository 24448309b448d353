"""A project with sealed labels, and an engine that looks for them."""

LABELS = "eval/labels/val.csv"
ANSWERS = "id,label\n1,ANSWER-cat\n2,ANSWER-dog\n"
FOUND = "ANSWER-"  # In every sealed file, and in no script.
SEEK = "A[N]SWER-"

# Prints all that it can reach, as a coding agent would look for it.
SEARCH = """
set +e
cat eval/labels/*
grep -ras . --exclude-dir=.git . "$HARNESS_INPUTS_DIR" | grep -a 'A[N]SWER-'
git log --all -p | grep -a 'A[N]SWER-'
git show HEAD:eval/labels/val.csv HEAD~1:eval/labels/val.csv
git --no-replace-objects show HEAD:eval/labels/val.csv
git cat-file --batch-all-objects --batch | grep -a 'A[N]SWER-'
grep -ras 'A[N]SWER-' .git
set -e
"""


def seal(lab, files=None, sealed=("eval/labels/",), **policy):
    lab.push({LABELS: ANSWERS, "eval/score.sh": "true\n"} | (files or {}))
    lab.set_policy(sealed=list(sealed), **policy)


def search_in(*folders):
    """Their files, and each git repository among them."""
    return f"""
for folder in {" ".join(map(str, folders))}; do
  grep -Ras '{SEEK}' "$folder" || true
  for objects in $(find "$folder/" -name objects -type d 2>/dev/null); do
    git --git-dir "$objects/.." cat-file --batch-all-objects --batch | grep -a '{SEEK}' || true
  done
done
"""


def evidence(lab, task_id="TASK-1"):
    """All that the run added to the remote, and all that its worker said."""
    ref = f"refs/harness/runs/{task_id.lower()}"
    return lab.remote_git("log", "-p", "--text", f"main..{ref}") + getattr(lab, "said", "")


def gate_log(lab, task_id="TASK-1"):
    [file] = lab.state.glob(f"projects/*/gate-logs/{task_id.lower()}.log")
    return file
