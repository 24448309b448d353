"""The `harness` command."""

import sys


def main() -> int:
    words = sys.argv[1:]
    # Loading Typer takes longer than all of `status`, so what is typed most does without it.
    if words in (["status"], ["status", "--json"]):
        from harness.cli.status_text import show_status

        show_status(task_id=None, everything=False, as_json="--json" in words)
        return 0
    if words in (["run"], ["run", "--json"]):
        from harness.cli.worker import run_worker

        return run_worker(dry_run=False, as_json="--json" in words)
    from harness.cli.verbs import build_app

    build_app(only=words[0] if words else None)(prog_name="harness")
    return 0
