import json
import subprocess

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.contract import paths
from harness.contract.documents import JsonDocument, parse_json
from harness.contract.ids import next_task_id, task_id_fault
from harness.contract.inbox import parse_inbox
from harness.contract.markdown import fenced, parse_sections
from harness.contract.paths import normalize
from harness.contract.policy import parse_policy
from harness.contract.problems import Findings
from harness.contract.schema import SCHEMA_FOLDER, find_faults, load_schema
from harness.contract.trees import DiskTree, DraftTree
from harness.contract.validator import validate
from harness.planning.drafts import draft_new
from harness.planning.spec import parse_request
from harness.planning.task_files import write_inbox
from harness.run.engine_report import read_engine_report
from tests.support.files import TEMPLATE, policy_text

SCHEMAS = sorted(path.name.partition(".")[0] for path in SCHEMA_FOLDER.iterdir())
PIECES = [
    *("## H1 — a", "### E1: b", "# ", "## Gate", "## Commands", "**Status:** ", "SUPPORTED", "- "),
    *(
        "**Task ID:** ",
        "**Frozen:**",
        "Evidence: ",
        "H1, ",
        "ART-",
        "```",
        "```sh",
        "```toml",
        "~~~",
    ),
    *("<!--", "-->", "`", "\n", "\n", "\n\n", "    ", "[limits]", "cost_usd = ", "1", "\x00", "é"),
    *("{", "}", "[", "]", '"', ":", ",", '"schema_version"', "experiments/", "**Cost USD:** "),
]
fragments = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
scalars = st.none() | st.booleans() | st.integers(-2, 3) | st.sampled_from([1.0, 0.5, "", " ", "x"])
values = st.recursive(
    scalars | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=12,
)


def nearly_valid(schema):
    if "properties" in schema:
        members = {name: nearly_valid(each) for name, each in schema["properties"].items()}
        required = {name: members.pop(name) for name in schema.get("required", ())}
        return st.fixed_dictionaries(required, optional=members | {"other": scalars}) | scalars
    if "items" in schema:
        return st.lists(nearly_valid(schema["items"]), max_size=2) | scalars
    return st.sampled_from(schema.get("enum", ["SRC-1", "ART-1", "a" * 64, "/x", 1])) | scalars


def inbox(text):
    findings = Findings()
    parsed = parse_inbox(text, "inbox", findings)
    findings.raise_errors()
    return parsed


@pytest.mark.slow
@pytest.mark.parametrize("name", SCHEMAS)
@given(data=st.data())
def test_our_schema_check_agrees_with_jsonschema(name, data):
    schema = load_schema(name)
    value = data.draw(nearly_valid(schema))

    theirs = {
        tuple(error.path) for error in jsonschema.Draft202012Validator(schema).iter_errors(value)
    }
    ours = {
        f.pointer[:-1] if "known key" in f.message else f.pointer
        for f in find_faults(value, schema)
    }
    assert ours == theirs


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_schemas_are_valid_and_use_only_keywords_that_we_read(name):
    def keywords(schema):
        inner = [
            *schema.get("properties", {}).values(),
            schema.get("items"),
            schema.get("additionalProperties"),
        ]
        return set(schema).union(*(keywords(each) for each in inner if isinstance(each, dict)))

    jsonschema.Draft202012Validator.check_schema(load_schema(name))
    assert keywords(load_schema(name)) <= {
        *("$schema", "title", "description", "type", "enum", "pattern", "minimum", "maximum"),
        *("required", "properties", "additionalProperties", "items"),
    }


@settings(max_examples=300)
@given(
    st.sampled_from(paths.CORE_FILES),
    fragments.map(str.encode) | values.map(lambda v: json.dumps(v).encode()) | st.binary(),
)
def test_no_file_content_crashes_the_validator(path, content):
    for problem in validate(DraftTree(DiskTree(TEMPLATE), {path: content})):
        assert problem.line >= 1 and problem.hint


@settings(max_examples=300)
@given(fragments)
def test_no_text_crashes_a_parser(text):
    findings = Findings()
    parse_inbox(text, "inbox", findings)
    parse_policy(f"```toml\n{text}\n```", findings)

    assert all(1 <= problem.line <= text.count("\n") + 3 for problem in findings.problems)
    assert read_engine_report(text.encode(), "T", b"").verdict is None


@given(values)
def test_json_reads_back_and_each_member_has_its_line(value):
    text = json.dumps({"before": value, "marker": [value, "here"]}, indent=1)
    document = JsonDocument("file", text, parse_json(text))

    assert document.data["before"] == value
    assert text.split("\n")[document.line_of("marker", 1) - 1].strip() == '"here"'


@given(st.text("aZ0._-/ ~@", max_size=4), st.sampled_from(["", ".lock", ".LOCK", "."]))
def test_every_accepted_id_is_a_valid_ref(stem, ending):
    task_id = stem + ending
    if task_id_fault(task_id) is None:
        for ref in (f"refs/heads/harness/{task_id}", f"refs/harness/claims/{task_id.lower()}"):
            assert subprocess.run(["git", "check-ref-format", ref], check=False).returncode == 0


@given(fragments)
def test_nothing_escapes_a_fence(text):
    (section,) = parse_sections(fenced(text, "text"))

    assert (section.prose, [block.text for block in section.blocks]) == ([], [text.rstrip()])


@settings(max_examples=300)
@given(
    fragments.filter(lambda text: "\0" not in text),
    fragments.filter(lambda t: "\0" not in t and t.strip()),
)
def test_an_objective_sets_no_label_and_adds_no_command(objective, commands):
    request = parse_request({"task_id": "T", "objective": objective, "commands": commands})
    text = write_inbox(draft_new(request).request)

    parsed = inbox(text)
    assert (set(parsed.labels), parsed.gate) == ({"Task ID", "Engine"}, None)
    assert parsed.commands == commands.rstrip()


@pytest.mark.parametrize(
    "line",
    [
        "**Frozen:** eval/, data/x.csv",
        "**frozen**:  `eval/` , `./data/x.csv`  ",
        "- Frozen: eval/**; data\\x.csv",
        "**Frozen: eval, data/x.csv**",
        "**Frozen:**\n\n- eval/\n- `data/x.csv`",
        "## Gate\n\nSome prose.\n\n**Frozen:** eval, data/x.csv",
    ],
)
def test_a_label_reads_however_it_is_typed(line):
    assert inbox(f"# Inbox\n\n**Task ID:** T\n{line}\n").frozen == ("eval", "data/x.csv")


def test_prose_sets_no_label_and_only_shell_blocks_run():
    parsed = inbox(
        "**Task ID:** T\n## Objective\nDo it.\n- Outputs: a table\n"
        "## Gate\nA reviewer reads it.\n```python\nno\n```\n### Step\n  ```Bash\n  yes\n  ```\n"
    )

    assert (parsed.title, parsed.outputs, parsed.gate) == (
        "Do it.",
        ("reports", "experiments"),
        "yes",
    )


def test_the_strictest_of_each_setting_wins():
    loose = policy_text(
        gpu_hours=8, allow_direct=True, pass_env=["A", "B"], isolation="off", paused=True
    )
    strict = policy_text(
        wall_seconds="60", allowed=["Script"], pass_env=["B"], network=False, claim="REF"
    )

    policy = parse_policy(loose, Findings()).tightened_by(parse_policy(strict, Findings()))

    assert (policy.wall_seconds, policy.gpu_hours, policy.allowed) == (60, 8, ("script",))
    assert (policy.pass_env, policy.isolation, policy.network) == (("B",), "auto", False)
    assert (policy.allow_direct, policy.paused, policy.claim) == (False, False, "ref")


@pytest.mark.parametrize(
    ("path", "protected"),
    [
        *(
            (p, True)
            for p in (".GITHUB/x", "GITHUB~1/x", "harness /x", "har\u200cness/x", "harness\\x")
        ),
        *((p, True) for p in ("AGENTS.md::$DATA", "AUTONO~1.MD", "provenance", "E\u0301val/x")),
        *(
            (p, False)
            for p in ("harnessed/x", "reports/harness/x", "provenance/sources.json", "a~1")
        ),
    ],
)
def test_protection_holds_under_every_spelling(path, protected):
    assert paths.Protection(["\u00e9val"]).covers(path) == protected


def test_the_next_id_follows_the_highest():
    assert next_task_id([]) == "TASK-001"
    assert next_task_id(["task-9", "TASK-012-R1", "other-99"]) == "TASK-013"


@pytest.mark.parametrize(("name", "hints"), [("slrum", ["did you mean slurm?"]), ("pbs", [])])
def test_an_executor_that_looks_misspelt_gets_a_warning(name, hints):
    findings = Findings()

    assert parse_policy(policy_text(executor=name), findings).executor == name
    assert [problem.hint for problem in findings.problems] == hints


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("./runs/03:04:05/", "runs/03:04:05"),
        ("lr:0.1/last.ckpt", "lr:0.1/last.ckpt"),
        ("C:\\data", None),
        ("s3://bucket/data", None),
        ("ada@cluster:/data", None),
    ],
)
def test_a_colon_is_part_of_a_name_unless_it_names_another_place(typed, path):
    assert normalize(typed) == path
