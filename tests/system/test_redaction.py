import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.system.redaction import MAX_SECRET_BYTES, Secrets, StreamRedactor
from tests.support.files import OUTBOX
from tests.support.lab import passing, reasons

VALUE = "correct-horse-battery"
# Built here, so that this file holds nothing that a secret scanner would report.
SHAPES = [
    *(
        prefix + "a1B2" * 10
        for prefix in ("ghp_", "github_pat_", "sk-ant-", "sk-", "hf_", "glpat-")
    ),
    "AKIA" + "A1B2" * 4,
    "AIza" + "a1B2c" * 7,
    "xoxb-" + "123456" * 4,
    "-----BEGIN {0}-----\n{1}\n{1}\n-----END {0}-----".format("RSA PRIVATE KEY", "a1B2" * 16),
]


@pytest.fixture
def keyed(lab):
    lab.set_policy(pass_env=["LAB_API_KEY"])
    lab.environment["LAB_API_KEY"] = VALUE
    return lab


@pytest.mark.parametrize("key", SHAPES)
def test_well_known_shapes_are_redacted(key):
    assert Secrets().redact_text(f'key="{key}"\n') == 'key="[REDACTED]"\n'


@pytest.mark.parametrize(
    "text",
    ["task-" + "a1" * 20, "AKIA" + "LVGK" * 4, "sk-learn", "9f" * 32, "ASIAN2024POPULATIONDATA1"],
)
def test_ordinary_text_is_left_alone(text):
    assert Secrets().redact_text(text) == text


def test_which_values_count_as_secret():
    environment = {
        "HF_TOKEN": "one-secret-value",
        "PGPASSWORD": "two-secret-value",
        "HTTPS_PROXY": "http://user:three-secret@proxy:8080",
        "SSH_KEY_PATH": "/home/someone/key",
        "TOKENIZERS_PARALLELISM": "not-secret-at-all",
        "SHORT_KEY": "1",
        "DB_PASSWORD": "postgres",
    }
    secrets = Secrets.known(environment, ["AUTHORIZATION: basic four-secret"])

    kept = [value for value in environment.values() if secrets.redact_text(value) == value]
    assert kept == ["/home/someone/key", "not-secret-at-all", "1", "postgres"]
    assert secrets.redact(b"four-secret") == b"[REDACTED]"
    assert secrets.found_in(base64.b64encode(b"one-secret-value"))


@settings(max_examples=200)
@given(
    st.lists(
        st.sampled_from([VALUE, *SHAPES, "\n", "\r", "." * (MAX_SECRET_BYTES - 9)]), max_size=6
    ),
    st.sampled_from([7, 61, 4096, MAX_SECRET_BYTES + 1]),
)
def test_a_stream_is_redacted_wherever_it_is_cut(pieces, size):
    secrets, data = Secrets.known({"A_KEY": VALUE}), " ".join(pieces).encode()
    size = max(size, len(data) // 300)
    redactor = StreamRedactor(secrets)

    streamed = b"".join(redactor.feed(data[n : n + size]) for n in range(0, len(data), size))

    assert streamed + redactor.finish() == secrets.redact(data)


def test_a_printed_or_deleted_key_is_nowhere_and_is_no_violation(keyed, github):
    summary = keyed.folder / "summary.md"
    keyed.environment["GITHUB_STEP_SUMMARY"] = str(summary)
    commands = """
echo "$LAB_API_KEY"; printf %s "${LAB_API_KEY:0:9}"; sleep 0.2; echo "${LAB_API_KEY:9}"
printf '%s\\033[0m%s\\n' "${LAB_API_KEY:0:9}" "${LAB_API_KEY:9}"
echo "$LAB_API_KEY" > key; git add key; git commit -qm "Use $LAB_API_KEY"; git rm -q key
touch stray
"""
    gate = """echo "{\\"$LAB_API_KEY\\": 1}" | tee "$HARNESS_METRICS_PATH" """

    record = keyed.run_task(commands, gate)

    journal = b"".join(path.read_bytes() for path in keyed.state.glob("projects/*/kept/*/*.json"))
    logs = b"".join(path.read_bytes() for path in keyed.state.glob("projects/*/kept/*/*/log.*"))
    assert record["engine"]["commit_subjects"] == ["Use [REDACTED]"]
    assert journal and logs and VALUE.encode() not in journal + logs
    for text in (
        keyed.everything_pushed(),
        keyed.said,
        json.dumps(github.pulls),
        summary.read_text(),
    ):
        assert VALUE not in text and "[REDACTED]" in text


@pytest.mark.parametrize(
    "leak",
    [
        'echo "$LAB_API_KEY" > reports/leak',
        "(head -c 1048570 /dev/zero; echo $LAB_API_KEY) > reports/leak",
        'touch "reports/$LAB_API_KEY"',
        'ln -s "$LAB_API_KEY" reports/leak',
        f'echo "$LAB_API_KEY" >> {OUTBOX}',
        "printf 'ghp_%036d' 1 >> README.md",
    ],
)
def test_a_secret_in_a_file_is_fail_and_the_rest_is_delivered(keyed, leak):
    record = keyed.run_task(**passing(f"echo honest > reports/out; {leak}"), code=1)

    what = "text shaped like a key" if "ghp_" in leak else "the value of LAB_API_KEY"
    assert list(reasons(record, "violations").values()) == [f"it holds a secret ({what})"]
    assert [each["path"] for each in record["files"]] == ["reports/out"]
    assert VALUE not in keyed.everything_pushed() + keyed.said


def test_a_key_that_was_already_in_a_file_is_not_the_engines_doing(lab):
    lab.push({"fixture.txt": f"{SHAPES[0]}\n"})

    assert lab.run_task(**passing("echo more >> fixture.txt"))["violations"] == []


def test_recovery_keeps_a_secret_out_without_being_given_it(keyed):
    keyed.publish("TASK-1", 'echo "$LAB_API_KEY" > reports/leak; touch $OUTSIDE/ready; sleep 900')
    keyed.start_engine().kill()
    del keyed.environment["LAB_API_KEY"]

    keyed.recover()

    assert keyed.record()["outcome"] == "FAIL"
    assert VALUE not in keyed.everything_pushed()


def test_a_key_in_the_command_is_not_recorded(keyed):
    keyed.publish("TASK-1", gate="true")

    keyed.run_worker(HARNESS_COMMAND_JSON=json.dumps(["true", f"--key={VALUE}"]))

    assert keyed.record()["engine"]["argv"] == ["true", "--key=[REDACTED]"]
