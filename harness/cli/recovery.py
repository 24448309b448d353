"""`record_state.py`, and `harness recover`."""

import argparse

from harness import api
from harness.cli.worker import work


def main() -> int:
    parser = argparse.ArgumentParser(description="Deliver interrupted runs. Starts no engine.")
    parser.add_argument("--json", action="store_true", help="print JSON")
    return run_recovery(parser.parse_args().json)


def run_recovery(as_json: bool) -> int:
    return work(api.recover, "Nothing to recover.", as_json).exit_code
