"""The bundler: from a topic to candidate sources and claims, by a raw loop or the Agent SDK."""

from dataclasses import dataclass

from harness.contract.problems import HarnessError
from harness.models import ANTHROPIC_DEFAULT, check_model, choose_model, vendor_of
from harness.system.errors import require_extra
from harness.toolkits.search import check_search

DEFAULT_TOOLKIT = "brave"
WRITTEN = "written"
UNAUDITED = "unaudited"
MAX_ITERATIONS = 15
# The SDK path spends turns on its Skill, its auditor and its corrections.
MAX_SDK_TURNS = 40


@dataclass(frozen=True)
class BundleEnding:
    status: str  # WRITTEN, or the label of the `Stop` that cut it short.
    detail: str


def choose_bundle_model(given: str | None, sdk: bool) -> str:
    model = choose_model(given, ANTHROPIC_DEFAULT)
    if not sdk or vendor_of(model) == "anthropic":
        return model
    if given:
        hint = "name a Claude model, or use the raw loop"
        raise HarnessError("unknown-model", f"the Agent SDK cannot use {model}", hint)
    return ANTHROPIC_DEFAULT  # AGENT_MODEL was meant for the other engines.


def check_ready(model: str, toolkit: str, sdk: bool) -> None:
    require_extra("sdk" if sdk else "research")
    check_model(model)
    check_search(toolkit)
