"""Packages that add an engine, a toolkit, a forge or an executor, each in a throwaway venv."""

import re
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from tests.support.files import write_files
from tests.support.lab import PACKAGE, passing
from tests.support.loopback import Reply
from tests.support.needs import ROOT
from tests.support.research import adding_up
from tests.support.sealed import LABELS, seal

EXECUTOR = """
from harness.executors import local
from harness.executors.local import OUTLIVES_WORKER, attach, check

def run_job(job, watch):
    watch.note("sent to the annex")
    return local.run_job(job, watch)
"""
FORGE = """
from pathlib import Path
from harness.forges import Forge

class Noticeboard(Forge):
    name = "Noticeboard"
    max_file_bytes = 1_000_000

    def __init__(self, url):
        self.notice = Path(url, "notice")

    def git_login(self):
        return ()

    def credentials(self):
        return {}

    def open_pull_request(self, request):
        self.notice.write_text(request.head)
        return "https://noticeboard.example/1"

def detect(url, forced):
    return Noticeboard(url)
"""


def example(page, language):
    return re.search(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text())[1]


def entry_points_on(page):
    return tomllib.loads(example(page, "toml"))["project"]["entry-points"]


ENGINE = example("EXTENDING.md", "python")


class Python:
    """A venv that also sees the packages of the Python that runs the tests."""

    def __init__(self, lab):
        self.lab = lab
        folder = lab.folder / "venv"
        venv.create(folder, symlinks=True)
        self.program = str(folder / "bin/python")
        [self.site] = folder.glob("lib/*/site-packages")
        (self.site / "tests.pth").write_text(sysconfig.get_path("purelib"))

    def install(self, entry_points, module, source, package="lab-extras", site=None):
        groups = [
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
            for group, entries in entry_points.items()
        ]
        metadata = f"{package.replace('-', '_')}-1.0.dist-info"
        files = {
            f"{module}.py": source,
            f"{metadata}/METADATA": f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n",
            f"{metadata}/entry_points.txt": "".join(groups),
        }
        write_files(site or self.site, files)

    def install_engine(self, source=ENGINE, **options):
        self.install(entry_points_on("EXTENDING.md"), "word_count", source, **options)

    def make_editable(self, module):
        """As `pip install -e` leaves it: the code is outside the venv."""
        source = self.lab.folder / "source"
        source.mkdir()
        (self.site / f"{module}.py").rename(source / f"{module}.py")
        (self.site / "editable.pth").write_text(str(source))

    def harness(self, *arguments, code=0, **variables):
        return self.lab.expect([self.program, PACKAGE, *arguments], code, **variables)

    def refusal(self, **variables):
        said = self.harness("run", code=2, **variables).stderr
        self.lab.assert_unspent()
        return said


@pytest.fixture
def python(lab):
    return Python(lab)


@pytest.mark.parametrize("place", ["venv", "editable", "another site folder"])
def test_the_manuals_engine_runs_in_the_sandbox(python, sandboxed, place):
    if place == "another site folder":
        python.install_engine(site=sandboxed.folder / "site")
        (python.site / "site.pth").write_text(str(sandboxed.folder / "site"))
    else:
        python.install_engine()
    if place == "editable":
        python.make_editable("word_count")
    script = f'harness() {{ {python.program} {PACKAGE} "$@"; }}\n' + example("EXTENDING.md", "sh")

    sandboxed.expect(["bash", "-ec", script], 0)

    assert sandboxed.delivered("reports/TASK-001/words.txt", "TASK-001") == "4"
    assert sandboxed.record("TASK-001")["outcome"] == "PASS"


def test_the_manuals_toolkit_serves_the_analyst_in_the_sandbox(python, sandboxed, model, serve):
    python.install(entry_points_on("TOOLKITS.md"), "catalogue", example("TOOLKITS.md", "python"))
    python.make_editable("catalogue")
    row = {"url": "https://lab.example/1", "title": "Tea", "text": "It is 11.75."}
    catalogue = serve(Reply([row]))
    model.script(adding_up)
    variables = model.openai | {"CATALOGUE_BASE_URL": catalogue.url}
    sandboxed.publish_for("analyst", Toolkit="catalogue")

    assert "needs CATALOGUE_API_KEY" in python.refusal(**variables)
    python.harness("run", CATALOGUE_API_KEY="lab-credential", **variables)

    assert [each.headers["x-key"] for each in catalogue.requests] == ["lab-credential"]
    assert "https://lab.example/1" in sandboxed.delivered("provenance/sources.json")


def test_an_executor_runs_the_engine_and_the_gate(python, lab):
    python.install({"harness.executors": {"annex": "annex"}}, "annex", EXECUTOR)
    lab.set_policy(executor="annex")
    lab.publish("TASK-1", **passing())

    said = python.harness("run").said

    assert said.count("sent to the annex") == 2
    assert lab.record()["executor"] == "annex"


def test_an_executor_is_given_no_gate_that_unseals(python, sandboxed):
    python.install({"harness.executors": {"annex": "annex"}}, "annex", EXECUTOR)
    seal(sandboxed, executor="annex")
    sandboxed.publish("TASK-1", **passing(), labels={"Unseal": LABELS})

    assert "may not keep a gate's log to itself" in python.refusal()


@pytest.mark.parametrize(("typed", "meant"), [("slrum", "slurm"), ("anex", "annex")])
def test_a_misspelt_executor_spends_no_id(python, lab, typed, meant):
    python.install({"harness.executors": {"annex": "annex"}}, "annex", EXECUTOR)
    lab.set_policy(executor=typed)
    lab.publish("TASK-1")

    assert f"did you mean {meant}?" in python.refusal()


def test_a_forge_opens_the_pull_request(python, lab):
    python.install({"harness.forges": {"noticeboard": "noticeboard"}}, "noticeboard", FORGE)
    lab.publish("TASK-1", **passing())

    assert "did you mean noticeboard?" in python.refusal(HARNESS_FORGE="noticebord")
    said = python.harness("run", HARNESS_FORGE="noticeboard").said

    assert (lab.remote / "notice").read_text() == "harness/TASK-1"
    assert "https://noticeboard.example/1" in said


BROKEN = {
    "no import": ("engine", "import absent_library", "No module named 'absent_library'"),
    "exits": ("engine", "raise SystemExit(0)", "cannot be loaded: SystemExit"),
    "no launch": ("engine", ENGINE.replace("def launch", "def lunch"), "launch"),
    "no run": ("engine", ENGINE.replace("def run", "def walk"), "lacks run"),
    "a class": ("engine", ENGINE.replace("WordCount()", "WordCount"), "must be an instance"),
    "no tools": ("toolkit", "", "lacks tools"),
    "no attach": ("executor", EXECUTOR.replace("attach, ", ""), "lacks attach"),
    "no detect": ("forge", "", "lacks detect"),
    "half a forge": ("forge", FORGE.replace("(Forge)", ""), "lacks check, close_pull_request"),
    "another remote": ("forge", "def detect(url, forced): pass", "does not know origin's URL"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_plugin_is_named_and_spends_no_id(python, lab, case):
    kind, source, fault = BROKEN[case]
    variables = {}
    if kind == "engine":
        python.install_engine(source)
        lab.publish_for("word-count")
    else:
        python.install({f"harness.{kind}s": {"ours": "ours"}}, "ours", source)
    if kind == "toolkit":
        lab.publish_for("analyst", Toolkit="ours")
    if kind == "executor":
        lab.set_policy(executor="ours")
        lab.publish("TASK-1")
    if kind == "forge":
        variables["HARNESS_FORGE"] = "ours"
        lab.publish("TASK-1")

    said = python.refusal(**variables)

    assert "of the package lab-extras" in said and fault in said


def test_an_engine_that_its_own_process_would_not_find_spends_no_id(python, lab):
    python.install_engine(site=lab.outside)
    lab.publish_for("word-count")

    assert "without --user or PYTHONPATH" in python.refusal(PYTHONPATH=str(lab.outside))


def test_the_projects_own_folder_adds_no_plugin(python, lab):
    python.install_engine(site=lab.root)
    lab.publish_for("word-count")

    assert 'no engine named "word-count"' in python.refusal(PYTHONPATH=str(lab.root))


def test_two_packages_may_not_share_a_name(python, lab):
    python.install_engine(package="first")
    python.install_engine(package="second")
    lab.publish_for("word-count")

    said = python.refusal()

    assert "first" in said and "second" in said and "uninstall one" in said


def test_built_in_names_win_and_start_no_search(python, lab):
    rivals = {"harness.engines": {"script": "rival"}, "harness.executors": {"local": "rival"}}
    python.install(rivals, "rival", "raise SystemExit")
    lab.publish("TASK-1", **passing())

    done = lab.expect([python.program, "-v", Path(PACKAGE, "worker.py")], 0)

    imported = set(re.findall(r"(?m)^import '([\w.]+)'", done.stderr))
    assert {"harness.engines.script", "harness.executors.local"} <= imported
    assert not imported & {"importlib.metadata", "harness.forges.github", "harness.forges.gitea"}
