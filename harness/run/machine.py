"""What an engine inherits from this machine, and how the record describes it."""

import glob
import os
import shutil
import sys
from pathlib import Path

import harness
from harness.run.plan import Plan
from harness.system.settings import variable

_PASSED = (
    *("HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "TMPDIR"),
    *("LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "CONDA_EXE"),
    *("PYENV_ROOT", "PYENV_VERSION", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)


def search_path() -> str:
    """A relative entry would let the repository's own files stand in for programs."""
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))


def passed_variables(plan: Plan) -> dict[str, str]:
    allowed = {*_PASSED, *plan.policy.pass_env}
    return {k: v for k, v in os.environ.items() if k in allowed or k.startswith("LC_")}


def describe_machine(plan: Plan) -> dict[str, object]:
    system = os.uname()
    return {
        "system": f"{system.sysname} {system.release} {system.machine}",
        "cpus": os.cpu_count(),
        "gpus": plan.gpus,
        "worker_python": sys.version.split()[0],
        "harness": harness.__version__,
        "variables": sorted(
            {*passed_variables(plan), *filter(variable, plan.access.variables)}
        ),  # Names only.
        "python_packages": _python_packages(plan.search_path),
    }


def _python_packages(path: str) -> str:
    """Of the first python3 on the engine's PATH, read from folder names so that nothing runs."""
    if (python := shutil.which("python3", path=path)) is None:
        return ""
    pattern = glob.escape(str(Path(python).parent.parent)) + "/lib/python3*/*-packages/*.dist-info"
    found = {name for each in map(Path, glob.glob(pattern)) for name in (each.stem, each.parts[-3])}
    return " ".join(sorted(found))
