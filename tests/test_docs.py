import re
import sys

import pytest
import typer

from harness.cli.app import build_app
from harness.contract.schema import load_schema
from tests.support.files import POLICY, write_files
from tests.support.lab import PACKAGE
from tests.support.needs import ROOT
from tests.support.research import NOTES, PRICES, adding_up

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
AS_INSTALLED = f'harness() {{ {sys.executable} {PACKAGE} "$@"; }}'


def blocks(name, language="sh"):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / name).read_text())


def run(lab, *scripts, **options):
    return lab.expect(["bash", "-ec", "\n".join([AS_INSTALLED, *scripts])], 0, **options).said


def source(*folders):
    return "".join(p.read_text() for folder in folders for p in (PACKAGE / folder).rglob("*.py"))


def test_the_readmes_first_project_works_as_written(lab):
    block = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "README.md").read_text())[1]
    script = block.replace(". .venv/bin/activate", AS_INSTALLED)

    said = lab.expect(["bash", "-ec", script], 0, cwd=lab.outside).stdout

    assert "Accepted TASK-001." in said


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w/.]+)(?:#([\w-]+))?\)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text(errors="replace"))
        assert not anchor or anchor in [each.lower().replace(" ", "-") for each in headings]


def test_every_policy_key_setting_and_validator_code_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    tables = load_schema("policy")["properties"].values()
    names = {key for table in tables for key in table["properties"]}
    names |= set(re.findall(r'"(HARNESS_[A-Z_]+)"', (PACKAGE / "settings.py").read_text()))
    names |= set(re.findall(r'findings\.(?:error|warning)\(\s*"([\w-]+)"', source("contract")))

    assert sorted(name for name in names if f"`{name}`" not in manual) == []


def test_the_command_reference_is_current(lab):
    written = lab.expect([sys.executable, ROOT / ".ci/reference.py"], 0).stdout

    assert written == (ROOT / "docs/COMMANDS.md").read_text(), "run `make reference`"


def test_every_command_and_option_that_the_manual_names_exists():
    manual = "".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    named = re.findall(r"(?m)^harness ([a-z].*)|`harness ([a-z][^`]*)`", manual)
    root = typer.main.get_command(build_app())
    assert len(named) > 100
    for line in map("".join, named):
        command, words = (
            root,
            re.sub(r"""'[^']*'?|"[^"]*"?|#.*""", "", line).split(),
        )
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, line


def test_each_message_under_troubleshooting_is_one_that_the_code_has():
    cells = re.findall(r"(?m)^\| (`.*?`) \|", (ROOT / "docs/TROUBLESHOOTING.md").read_text())
    parts = [
        part.strip() for cell in cells for each in cell.split("`")[1::2] for part in each.split("…")
    ]
    code = source(".")

    assert len(parts) > 20 and [part for part in parts if part not in code] == []


def test_the_page_on_clusters_works_as_written(lab, slurm):
    lab.push({POLICY: f"```toml\n{blocks('CLUSTERS.md', 'toml')[0]}```\n"})

    assert "TASK-001: PASS" in run(lab, *blocks("CLUSTERS.md"))


def test_the_page_on_gitea_works_as_written(lab, gitea):
    assert "Accepted TASK-001" in run(lab, *blocks("GITEA.md"))
    assert gitea.pulls[0]["merged"]


def test_adopting_and_upgrading_work_as_written(lab):
    lab.git("rm", "-rq", ".")
    lab.commit({"train.py": ""})
    lab.git("push", "--quiet")

    said = run(lab, *blocks("INSTALL.md")[1:])

    assert "Ready to run tasks" in said and "already" in said


def test_the_pages_on_the_research_engines_work_as_written(lab, model):
    write_files(
        lab.root,
        {
            "data/gdp.csv": PRICES["prices.csv"],
            "docs/examples/bundle.json": (ROOT / "docs/examples/bundle.json").read_text(),
        },
    )
    lab.push(NOTES)
    [_, search, publish, *_], [_, validate], [ask, _] = map(
        blocks, ("TOOLKITS.md", "BUNDLER.md", "ANALYST.md")
    )
    model.script(adding_up)

    said = run(lab, search, validate, ask.splitlines()[0], publish, "harness run", **model.openai)

    assert "Valid: 0 errors" in said and "11.75 [computed" in said and "TASK-001: PASS" in said
