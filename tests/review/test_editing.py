"""What `accept` and `reject` do to the text of the state files, with no repository."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.contract import text as text_module
from harness.contract.plain_data import revive
from harness.contract.problems import HarnessError
from harness.contract.project_files import ProjectFiles
from harness.contract.record import RunRecord
from harness.contract.trees import DiskTree, DraftTree
from harness.contract.validator import validate
from harness.review.failures import Objection, record_rejection
from harness.review.findings import Judgement, record_finding
from harness.state.merge import Sides, _combine_texts
from tests.support.files import TEMPLATE

STATE, LEDGER = "PROJECT_STATE.md", "CONTEXT_LEDGER.md"
H, D, F, U = "HYPOTHESES.md", "DECISIONS.md", "FAILURES.md", "UNRESOLVED.md"
BEGIN, END = "<!-- harness accept rewrites from here -->", "<!-- to here -->"
HYPOTHESIS = "# H\n\n## H1 — Café\n\n**Status:** OPEN\n\n### Evidence for\n\nNone yet.\n"


class Desk:
    """The template's files, with those that were written since."""

    def __init__(self, files=None):
        self.files = {}
        self.write({H: HYPOTHESIS} | (files or {}))

    def write(self, files):
        for path, content in files.items():
            self.files[path] = content.encode() if isinstance(content, str) else content

    @property
    def tree(self):
        return DraftTree(DiskTree(TEMPLATE), self.files)

    def text(self, path):
        return self.tree.read(path).decode()

    def entry(self, name):
        [found] = [each for each in ProjectFiles(self.tree).entries if each.id == name]
        return found

    def accept(self, task_id="T1", metrics=None, **words):
        changed = record_finding(self.tree, record(task_id, metrics), Judgement(**words), None)
        self.write(changed)
        return changed

    def reject(self, reason, task_id="T1", ruled_out=False):
        objection = Objection(reason, ruled_out)
        changed = record_rejection(self.tree, record(task_id), objection, [task_id]).files
        self.write(changed)
        return changed

    @property
    def known(self):
        return re.findall(r"(?m)^- .*", self.text(STATE))


def record(task_id, metrics=None):
    data = {"task_id": task_id, "title": f"Run {task_id}", "attempt_id": "a", "outcome": "PASS"}
    data |= {"ended_by": "exit", "engine": {"exit_code": 0}, "withheld": []}
    return revive(data | {"gate": {"passed": True, "metrics": metrics or {"n": 1}}}, RunRecord)


@pytest.mark.parametrize(
    ("line", "becomes"),
    [
        ("**Status:** OPEN (open to doubt)  ", "**Status:** SUPPORTED (open to doubt)  "),
        ("* status : `open`, since May", "* status : `SUPPORTED`, since May"),
        ("1. __STATUS: Weakened__", "1. __STATUS: SUPPORTED__"),
        ("**Status**:\xa0<!-- a: OPEN --> OPEN", "**Status**:\xa0<!-- a: OPEN --> SUPPORTED"),
        ("**Status:** supported — at last", "**Status:** supported — at last"),
        ("**Status:**", "**Status:** SUPPORTED"),
        ("**Status:** ask the team", "**Status:** SUPPORTED; ask the team"),
        ("Status: [OPEN / SUPPORTED / WEAKENED / REJECTED / SUPERSEDED]", "Status: SUPPORTED"),
    ],
)
def test_a_verdict_changes_one_word_of_the_status_line(line, becomes):
    desk = Desk({H: HYPOTHESIS.replace("**Status:** OPEN", line)})

    desk.accept(verdicts={"H1": "SUPPORTED"})

    expected = HYPOTHESIS.replace("**Status:** OPEN", becomes)
    assert desk.text(H) == expected.replace("None yet.", "- Evidence: E1")


@pytest.mark.parametrize(
    "note",
    ["[see the notebook]", "None yet. <!-- ask -->", "Of the controls we ran\nnone.", "- [ ]"],
)
def test_a_note_that_resembles_a_placeholder_stays(note):
    desk = Desk({H: HYPOTHESIS.replace("None yet.", note)})

    desk.accept(verdicts={"H1": "SUPPORTED"})

    assert desk.text(H).endswith(f"### Evidence for\n\n{note}\n\n- Evidence: E1\n")


def test_a_next_step_replaces_only_the_one_that_the_harness_wrote():
    desk = Desk()
    desk.write({STATE: desk.text(STATE) + "Book the cluster.\n"})

    desk.accept("T1", next_step="Try A.")
    desk.accept("T2", next_step="<5% is too little")
    assert desk.text(STATE).endswith("## Next step\n\n\\<5% is too little\nBook the cluster.\n")

    desk.write({STATE: desk.text(STATE).replace("too little", "too little, I fear")})
    desk.accept("T3", next_step="Try C.")
    assert desk.text(STATE).endswith("Try C.\n\n\\<5% is too little, I fear\nBook the cluster.\n")


def test_between_the_markers_only_the_harnesss_own_lines_change():
    desk = Desk()
    desk.accept("T1", finding="One.", verdicts={"H1": "SUPPORTED"})
    desk.accept("T2", finding="Two.")
    desk.accept("T3", finding="Tree.")
    edited = desk.text(STATE).replace("One. (E1)", "One, roughly (E1)")
    edited = edited.replace("Two. (E2)", "Two. (E2)\n  - only in May\n- Mine.")
    desk.write({STATE: edited, LEDGER: desk.text(LEDGER).replace("Tree.", "Three.")})

    desk.accept("T4", verdicts={"H1": "REJECTED"})

    assert desk.known == [
        "- H1 is REJECTED: Café",
        "- Run T3: Three. (E3)",
        "- Run T1: One, roughly (E1)",
        "- Run T2: Two. (E2)",
        "- Mine.",
    ]
    assert "- Run T2: Two. (E2)\n  - only in May\n" in desk.text(STATE)


def test_the_lines_of_a_release_that_listed_no_checksums_are_still_its_own():
    desk = Desk()
    desk.accept("T1", finding="One.", verdicts={"H1": "SUPPORTED"})
    lines = f"{BEGIN}\n- H1 is SUPPORTED: Café\n- Run T1: One. (E1)\n{END}"
    desk.write({STATE: f"## What we know\n\n{lines}\n"})

    desk.accept("T2", finding="Two.", verdicts={"H1": "WEAKENED"})

    assert desk.known == ["- H1 is WEAKENED: Café", "- Run T1: One. (E1)", "- Run T2: Two. (E2)"]


def test_a_pinned_finding_outlasts_newer_ones_until_its_line_is_deleted():
    desk = Desk()
    desk.accept("T1", finding="Finding 1.", pin=True)
    for number in range(2, 13):
        desk.accept(f"T{number}", finding=f"Finding {number}.")
    desk.accept("T2", pin=True)

    lines = [f"- Run T{n}: Finding {n}. (E{n})" for n in (1, 2, *range(5, 13))]
    assert desk.known == [*lines, "- And 2 more, older, in CONTEXT_LEDGER.md"]
    assert desk.accept("T2", pin=True) == {}

    desk.write({STATE: desk.text(STATE).replace(lines[0] + "\n", "")})
    desk.accept("T13", finding="Finding 13.")
    assert lines[0] not in desk.known and lines[1] in desk.known


def test_a_pinned_finding_that_mentions_another_entry_does_not_hide_it():
    desk = Desk()
    desk.accept("T1", finding="One.")
    desk.accept("T2", finding="Unlike the first (E1), two.", pin=True)

    assert desk.known == ["- Run T2: Unlike the first (E1), two. (E2)", "- Run T1: One. (E1)"]


def test_a_run_with_no_finding_gets_no_line_in_the_snapshot():
    desk = Desk()

    assert list(desk.accept("T1")) == [LEDGER]
    desk.accept("T2", finding="PASS: at last")

    assert desk.known == ["- Run T2: PASS: at last (E2)"]
    with pytest.raises(HarnessError, match="T1 has no finding to pin"):
        desk.accept("T1", pin=True)


def test_a_repeat_adds_nothing_and_different_words_are_kept():
    desk = Desk()
    words = {"finding": "`a` wins.", "verdicts": {"H1": "SUPPORTED"}, "next_step": "Go on."}
    desk.accept(**words)
    desk.reject("It leaks.\n\nBadly. <!--", "T2")

    assert desk.accept(**words) == desk.accept() == {}
    assert desk.reject("It leaks.\n\nBadly. <!--", "T2") == {}

    desk.accept(strength="strong")
    desk.accept(finding="`b` loses.")
    desk.reject("It leaks.", "T2")
    desk.reject("It leaks.", "T2", ruled_out=True)
    assert desk.entry("E1").value("strength") == "STRONG"
    assert desk.entry("E2").value("finding") == "b loses."
    assert [desk.entry(name).status for name in ("F1", "F2")] == ["FAILED", "RULED_OUT"]
    assert desk.reject("It leaks.", "T2") == {}


def test_an_entry_that_only_mentions_a_run_is_not_its_evidence():
    desk = Desk({LEDGER: "# L\n\n## E1 — Mine\n\n**Finding:** T1 should tell.\n\n## Later\n"})

    desk.accept(verdicts={"H1": "SUPPORTED"})

    assert "- Evidence: E2" in desk.text(H)
    assert re.findall("(?m)^#+ .*", desk.text(LEDGER))[2:] == ["## E2 — Run T1", "## Later"]


@pytest.mark.parametrize(("count", "ending"), [(12, "m11 = 11."), (23, "m19 = 19 and 3 more.")])
def test_no_metric_is_left_out_in_silence(count, ending):
    desk = Desk()

    desk.accept(metrics={f"m{n}": n for n in range(count)})

    assert desk.entry("E1").value("finding").endswith(ending)


POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n".encode()
UNREADABLE = {
    "Windows-1252": (b"# A\n\n5 \xb5m\n", ":3: this line is not UTF-8"),
    "UTF-16 with no mark": ("# A\n".encode("utf-16-le"), ":1: this line has NUL bytes"),
    "UTF-32": ("# A\n".encode("utf-32"), ":1: this line has NUL bytes"),
    "appended to by PowerShell": (b"# A\n" + "b\r\n".encode("utf-16-le"), ":2: this line has NUL"),
    "in LFS": (POINTER, ":1: this is a Git LFS pointer"),
}
UNEDITABLE = {
    "open fence": (b"# A\n\n```\ncode\n", ":3: this code block or comment is never closed"),
    "open comment": (b"# A <!-- b\n", ":1: this code block or comment is never closed"),
    "conflict": (b"# A\n<<<<<<< a\nb\n=======\n>>>>>>> c\n", ":2: a merge conflict"),
}


def edit(desk, path):
    if path == F:
        return desk.reject("No.")
    return desk.accept(finding="Yes.", verdicts={"H1": "SUPPORTED"})


@pytest.mark.parametrize("path", [STATE, LEDGER, H, F])
@pytest.mark.parametrize("fault", UNREADABLE | UNEDITABLE)
def test_a_file_that_cannot_be_edited_safely_is_refused_by_name(path, fault):
    data, cause = (UNREADABLE | UNEDITABLE)[fault]

    with pytest.raises(HarnessError, match=path + cause):
        edit(Desk({path: data}), path)


@pytest.mark.parametrize("path", [STATE, LEDGER, H, D, F, U])
@pytest.mark.parametrize("fault", UNREADABLE)
def test_the_readers_refuse_what_the_editor_cannot_read(path, fault):
    data, cause = UNREADABLE[fault]
    tree = Desk({path: data}).tree

    [error] = [each for each in validate(tree) if each.severity == "error"]
    assert str(error).startswith(path + cause)
    with pytest.raises(HarnessError, match=path + cause):
        ProjectFiles(tree).require_state()


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        (LEDGER, "### E1 — a\n### E01 — b\n", ":2: E1 is already defined on line 1"),
        (H, "## H1 — a <!--\n-->\n", ":1: cannot be edited safely: what is added here"),
        (H, "###### H1 — a\n", ":1: cannot be edited safely: H1 would not read as citing"),
        (
            H,
            "## H1\n### Evidence for\nNone.\n\n    code\n",
            ":5: cannot be edited safely: the edit",
        ),
        (H, "## H1\nStatus: OP<!-- -->EN\n", ":1: cannot be edited safely: the status of H1"),
        (LEDGER, b" " * (text_module.MAX_FILE_BYTES + 1), ":1: the file is over the limit"),
    ],
    ids=range(6),
)
def test_an_edit_that_would_not_read_back_is_refused(path, content, cause):
    with pytest.raises(HarnessError, match=path + cause):
        edit(Desk({path: content}), path)


def test_a_fault_in_a_file_that_needs_no_edit_stops_nothing():
    desk = Desk({H: HYPOTHESIS + "## H1 — Again\n```\n", D: b"\xb5"})

    assert list(desk.accept(finding="Yes.")) == [LEDGER, STATE]


def mixed_endings(text):
    return re.sub(r"\n(.*)\n", "\r\n\\1\n", text).encode()


SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "mixed endings": mixed_endings,
    "BOM": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "joined files": lambda text: text.replace("\n## ", "\n\ufeff## ").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "trailing blanks": lambda text: (text.replace("\n", " \n") + "\n \t\n").encode(),
    "no-break spaces": lambda text: text.replace("** ", "**\xa0").replace(" — ", "\xa0— ").encode(),
}
WRITTEN = {
    STATE: f"# S\n\n**Status:** ACTIVE\n\n## What we know\n\n{BEGIN}\n{END}\n\n## Next step\n\nµ\n",
    H: "## H1 — Café\n\n**Status:** OPEN (so far)\n\n### Evidence for\n\nA hunch.\n",
    LEDGER: "# L\n\n## Evidence\n\n### E1 — Seen\n\n**Finding:** 5 µm\n",
    F: "# F\n\n## F1 — Tried\n\n**Status:** BLOCKED\n",
    D: "# D\n\n## D1 — Chosen\n\n**Status:** ACTIVE\n",
    U: "# U\n\n## U1 — Asked\n\n**Status:** OPEN\n",
}


def is_kept_in(old, new):
    """Whether `new` is `old` with only insertions."""
    rest = iter(new)
    return all(each in rest for each in old)


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them_read_alike_and_lose_no_byte(way):
    desk = Desk({path: SAVED[way](text) for path, text in WRITTEN.items()})
    meant = {
        path: SAVED[way](text.replace("OPEN (", "SUPPORTED (")) for path, text in WRITTEN.items()
    }

    desk.accept(finding="Größer.", verdicts={"H1": "SUPPORTED"}, next_step="Go on.")
    desk.reject("No.", "T2")

    files = ProjectFiles(desk.tree)
    assert {
        each.id: (each.title, each.status, each.value("finding")) for each in files.entries
    } == {
        "H1": ("Café", "SUPPORTED", ""),
        "D1": ("Chosen", "ACTIVE", ""),
        "F1": ("Tried", "BLOCKED", ""),
        "F2": ("Rejected: Run T2", "FAILED", ""),
        "U1": ("Asked", "OPEN", ""),
        "E1": ("Seen", "", "5 µm"),
        "E2": ("Run T1", "", "Größer."),
    }
    assert files.texts[STATE].count(BEGIN) == 1 and "Größer. (E2)" in files.texts[STATE]
    for path, data in meant.items():
        assert is_kept_in(data, desk.files[path]), path
        assert (data[:3], data[-1:] == b"\n") == (
            desk.files[path][:3],
            desk.files[path][-1:] == b"\n",
        )
        if way in ("CRLF", "CR", "BOM"):
            assert b"\n" not in desk.files[path].replace(b"\r\n", b"")


# Each holds "@", which becomes a mark of its own.
PROSE = [
    *("@", "- @", "  - @  ", "\t@", "    @", "> @", "| a | @ |", "@ (E1)", "[@]", "1. @\x0c\u2028"),
    *("- H1 is SUPPORTED: @", "- Run T1: @ (E1)", "None yet. <!-- @ -->", "Note: @", "## @"),
    *("### @", "<!-- @\n## H7 — x\n-->", f"```\n{BEGIN}\n@\n{END}\n```", f"@\n{END}", "@\n\n"),
]
words = st.text(min_size=1, max_size=12)
tasks = st.sampled_from(["T1", "T2", "T3"])
steps = st.one_of(
    st.tuples(
        st.just("write"),
        st.sampled_from([STATE, STATE, H, LEDGER, F]),
        st.integers(0, 60),
        st.sampled_from(PROSE),
        st.sampled_from(["\n", "\r\n"]),
    ),
    st.tuples(
        st.just("accept"),
        tasks,
        st.fixed_dictionaries(
            {"finding": words.map("It is {}.".format)},
            optional={
                "verdicts": st.sampled_from([{"H1": "SUPPORTED"}, {"H1": "REJECTED"}]),
                "next_step": words.map("{} next".format),
                "pin": st.booleans(),
            },
        ),
    ),
    st.tuples(st.just("reject"), tasks, words.map("No {}".format), st.booleans()),
)


@pytest.mark.slow
@settings(max_examples=150)
@given(st.lists(steps, min_size=6, max_size=14))
def test_any_prose_survives_any_sequence_of_verdicts(sequence):
    desk = Desk({path: WRITTEN[path] for path in (STATE, H, LEDGER, F)})
    marked = re.compile(rb"[^\n]*mark\d+[^\n]*\n")
    for number, (verb, *arguments) in enumerate(sequence):
        if verb == "write":
            path, place, prose, ending = arguments
            lines = desk.files[path].splitlines(keepends=True)
            new = (prose.replace("@", f"mark{number}") + "\n").replace("\n", ending)
            lines.insert(place % (len(lines) + 1), new.encode())
            desk.write({path: b"".join(lines)})
            continue
        before = dict(desk.files)
        try:
            give(desk, verb, arguments)
        except HarnessError as error:
            # A new list or blank line can turn indented text from prose to code, or back.
            path, line, why = error.message.split(":", 2)
            assert "the edit would change how this line is read" in why
            assert before[path].splitlines()[int(line) - 1].startswith((b" ", b"\t"))
            continue
        for path, data in before.items():
            assert marked.findall(desk.files[path]) == marked.findall(data)
        assert is_kept_in(before[LEDGER], desk.files[LEDGER])
        if verb == "accept":
            for name, status in arguments[1].get("verdicts", {}).items():
                assert desk.entry(name).status == status
        assert give(desk, verb, arguments) == {}


def give(desk, verb, arguments):
    if verb == "accept":
        task_id, judgement = arguments
        return desk.accept(task_id, **judgement)
    task_id, reason, ruled_out = arguments
    return desk.reject(reason, task_id, ruled_out)


class OneFile:
    def __init__(self, data):
        self.read = lambda path: data


@pytest.mark.parametrize(
    ("old", "ours", "theirs", "combined"),
    [
        (b"# U\r\n", b"a\r\n", b"b\r\n", b"# U\r\na\r\n\r\nb\r\n"),
        (b"# U", b"\na", b"\nb", b"# U\na\nb"),
        (b"It works", b"\na", b" rarely", None),
        ("# U\n".encode("utf-16"), b"a\0\n\0", b"b\0\n\0", None),
    ],
)
def test_what_two_sides_append_is_joined_only_as_whole_lines(old, ours, theirs, combined):
    sides = Sides(OneFile(old), OneFile(old + ours), OneFile(old + theirs))

    assert _combine_texts(U, sides) == combined
