import re
import sys

import pytest

from harness.contract.schema import load_schema
from tests.support.lab import PACKAGE
from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def source(*folders):
    return "".join(p.read_text() for folder in folders for p in (PACKAGE / folder).rglob("*.py"))


def test_the_readmes_first_project_works_as_written(lab):
    block = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "README.md").read_text())[1]
    script = block.replace(
        ". .venv/bin/activate", f'harness() {{ {sys.executable} {PACKAGE} "$@"; }}'
    )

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
