import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.executors.log import (
    HEAD_BYTES,
    TAIL_BYTES,
    BoundedLog,
    LogFollower,
    TerminalLog,
    read_log,
)
from harness.system.redaction import Secrets, StreamRedactor
from harness.system.screen import COLUMNS, ROWS, Screen, last_state
from tests.support.files import OUTBOX

VALUE = "correct-horse-battery"
SECRETS = Secrets.known({"A_KEY": VALUE})
UP, ERASE_LINE, RED = "\x1b[A", "\x1b[2K", "\x1b[31m"


def streamed(data, size):
    redactor, screen = StreamRedactor(SECRETS), Screen(SECRETS)
    chunks = [redactor.feed(data[n : n + size]) for n in range(0, len(data), size)]
    return b"".join(map(screen.feed, [*chunks, redactor.finish()])) + screen.showing()


@pytest.mark.parametrize(
    ("printed", "left"),
    [
        ("\r 0%\r50%\r100%\ndone\n", "100%\ndone\n"),
        ("10%\r99%\r", "99%"),
        ("one\r\ntwo\r\r\n", "one\ntwo\n"),
        ("loading\rok\n", "okading\n"),
        ("loading\rok\x1b[K\n", "ok\n"),
        ("1/9\b\b\b9/9\n\b\bx", "9/9\nx"),
        (f"{RED}█▌ \x1b[0m\r{RED}███\x1b[0m", "███"),
        (f"\ra 0\n\rb 0{UP}\n\rb 9{UP}\ra 1\n\rb 5{UP}\n\n", "a 1\nb 5\n"),
        (f"a 0\nb 0\r{ERASE_LINE}\x1b[1A{ERASE_LINE}a 1\nb 1\n", "a 1\nb 1\n"),
        ("kept\nx\ny\n\x1b[2F\x1b[Jz\n", "kept\nz\n"),
        ("kept\n\x1b[2J\x1b[Hnext", "kept\nnext"),
        ("\x1b]8;;http://a\x1b\\link\x1b]8;;\x07\x1b[3Gs\x1b[2C!", "lisk !"),
    ],
)
def test_what_is_left_is_what_a_terminal_shows(printed, left):
    assert last_state(printed.encode(), SECRETS).decode() == left


PIECES = ["ab", "é█", "\n", "\r", "\r\n", "\b\b", UP, "\x1b[70A", "\x1b[2B", ERASE_LINE, RED]
PIECES += ["\x1b[K", "\x1b[J", "\x1b]0;t\x07", "\x1b", "x" * (COLUMNS - 1), "y\n" * (ROWS + 1)]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.lists(st.floats(0, 1), max_size=30))
def test_it_does_not_matter_where_the_output_is_cut(pieces, shares):
    data = "".join(pieces).encode()
    ends = [len("".join(pieces[:n]).encode()) for n in range(1, len(pieces) + 1)]
    cuts = sorted({int(share * len(data)) for share in shares} | {end - 1 for end in ends})
    screen = Screen(SECRETS)

    fed = [screen.feed(data[a:b]) for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True)]

    assert b"".join(fed) + screen.showing() == last_state(data, SECRETS)


@given(st.lists(st.sampled_from([b"a", b"\n" * 40, b"\xff", b"\xe2\x96", b"\t\0", b"x" * 5000])))
def test_output_that_redraws_nothing_is_kept_to_the_byte(pieces):
    assert streamed(b"".join(pieces), 999) == b"".join(pieces)


@pytest.mark.parametrize("size", [1, 7, 999])
@pytest.mark.parametrize(
    "printed",
    [
        f"{VALUE}\rab\n",
        f"{VALUE}\b\b\b   \n",
        f"{VALUE[:9]}{RED}{VALUE[9:]}\rab\n",
        f"{VALUE[:9]}{RED}{VALUE[9:]}\b\b\x1b[K\n",
        f"{VALUE[:9]}{RED}{VALUE[9:]}\n{UP}ab\n",
        f"{VALUE[:9]}?\b{VALUE[9:]}\n",
        f"{'.' * 9}{VALUE[9:]}\r{VALUE[:9]}" + "\n" * 99,
        f"{'.' * (COLUMNS - 9)}{VALUE[:9]}{RED}{VALUE[9:]}",
    ],
    ids=range(8),
)
def test_a_secret_is_neither_put_together_nor_left_in_part(printed, size):
    left = streamed(printed.encode(), size).decode()

    assert "DACT" in left and "horse" not in left and "correct" not in left


def test_memory_stays_flat_however_long_a_bar_or_a_line_goes_on():
    screen = Screen(Secrets())
    tracemalloc.start()
    for chunk in [b"\r" + b"#" * 999] * 3000 + [b"." * 10_000] * 300:
        screen.feed(chunk)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak < 500_000


def test_a_log_that_is_still_being_written_ends_with_the_bar_as_it_stands(tmp_path):
    lines = b"".join(b"line %d\n" % n for n in range(100))
    log = TerminalLog(tmp_path, SECRETS)

    log.write(lines + b"\r10%\r20%")

    assert read_log(tmp_path) == lines + b"20%"
    log.close()
    assert read_log(tmp_path) == lines + b"20%"


def test_a_follower_gets_each_byte_once_as_the_log_rotates(tmp_path):
    log, follower = BoundedLog(tmp_path), LogFollower(tmp_path)
    for number, size in enumerate([5, HEAD_BYTES, TAIL_BYTES - 5, 0, 9, TAIL_BYTES, 3]):
        log.write(bytes([number]) * size)

        assert follower.read_new() == bytes([number]) * size


def test_a_run_keeps_the_last_state_of_each_bar(lab):
    bar = "printf '\\r%s%%' $(seq 100); echo"
    lab.run_task(f"{bar}; echo result; ({bar}) > {OUTBOX}", gate=f"{bar}; echo checked")

    log = lab.delivered("provenance/runs/TASK-1/run.log")
    assert log == "=== engine ===\n100%\nresult\n=== gate ===\n100%\nchecked"
    outbox = lab.delivered(OUTBOX)
    assert "> 100%" in outbox and "99%" not in outbox


def test_a_cluster_shows_a_bar_moving_and_keeps_its_last_state(lab, slurm):
    lab.run_task("printf '\\r%s%%' 1 2; sleep 1; printf '\\r100%%\\n'", gate="true")

    assert "  | 1%" in lab.said
    assert lab.delivered("provenance/runs/TASK-1/run.log").startswith("=== engine ===\n100%\n=")
