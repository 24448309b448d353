import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.run.shell import sure_commands

READINGS = {
    "a x > out 2>&1; b | c &&\n  d": "a b c d",
    "time SEED=1 N='2 3' a # b\nc": "a c",
    "a \\\n  b": "a",
    """echo "; b" '| c' d\\;e ${F} "$G"; h""": "h",
    "set -eu; cd x; export N=1; test -s x; a": "a",
    "> empty\n\na": "a",
    "a; b || true; c": "a",
    "a; which b && b": "a",
    "a -L && b\nc": "c",
    "a && b\n# Done.\n": "a b",
    "a; if b; then c; fi": "a",
    "a; b() { c; }; b": "a",
    "a; source env; b": "a",
    "a; export PATH=x:$PATH; b": "a",
    "a; PATH=x b": "a",
    "a; set +e; b": "a",
    "a; exit 0; b": "a",
    "a; b & c": "a",
    "a; $PYTHON x; b": "a",
    "a; cat <<END\nb\nEND": "a",
    'a; echo "$(b)"; c': "a",
    "pip install b; b": "pip",
    "a; echo 'open": "a",
}


@pytest.mark.parametrize(("script", "programs"), READINGS.items())
def test_only_what_is_sure_to_be_tried_is_read(script, programs):
    assert [command.program for command in sure_commands(script)] == programs.split()


def test_a_command_is_first_only_if_nothing_could_have_made_a_file():
    def is_first(script):
        return sure_commands(script)[-1].is_first

    assert is_first("set -x; export N=1; python a.py")
    assert not is_first("echo pass > a.py; python a.py")
    assert not is_first("> a.py; python a.py")
    assert not is_first("cd src; python a.py")


PIECES = [
    *("p", "q", "r", "echo", "true", "X=1", "time", "exit", "$X", "'", '"', "\\", "#", "`"),
    *(" ", " ", " ", " ", "\n", "\n", ";", "&&", "||", "|", "(", ")", "{", "}", "if", "then", "fi"),
    *(">/dev/null", "2>&1", "<<E", "E", "$(", "!", "test"),
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_bash_looks_for_every_program_that_is_read(script):
    read = {command.program for command in sure_commands(script)}
    if not read:
        return
    tell = 'exec 9>&1 >/dev/null; command_not_found_handle() { echo "$1" >&9; }; PATH=/none\n'
    done = subprocess.run(
        ["bash", "-c", tell + script], capture_output=True, text=True, check=False
    )
    if not done.stderr:  # A script with a syntax error is refused for that.
        assert read <= set(done.stdout.split("\n"))
