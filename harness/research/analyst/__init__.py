"""The analyst: a data question answered by computation, with each finding traced."""

import sys

from harness.contract.problems import HarnessError
from harness.models import check_model
from harness.system.errors import require_extra
from harness.toolkits import HOSTED, check_key

DEFAULT_TOOLKIT = HOSTED  # It needs no key but the default model's.
COMPLETE = "complete"
COMPUTED, RETRIEVED, UNTRACED, NOT_CHECKABLE = "computed", "retrieved", "untraced", "not checkable"
TRACE, REPORT, FINDINGS, META, WORKSPACE = (
    "trace.json",
    "report.md",
    "findings.json",
    "meta.json",
    "workspace",
)
DIFFERS = "differs: "  # How a replay's lines start.
CAVEAT = "A mark says where a value can be found. It does not say that the answer is right."


def check_machine() -> None:
    if sys.platform == "win32":
        raise HarnessError("unsupported", "the analyst cannot run on Windows", "start it under WSL")
    require_extra("research")


def check_toolkit(toolkit: str, model: str) -> None:
    check_key(toolkit)
    if toolkit == HOSTED and model.partition(":")[0] not in ("openai", "openai-responses"):
        message = f"the toolkit {toolkit} works only with OpenAI's own models, not {model}"
        raise HarnessError("unknown-model", message, "choose another toolkit, or an openai: model")


def check_ready(model: str, toolkit: str) -> None:
    check_machine()
    check_model(model)
    check_toolkit(toolkit, model)
