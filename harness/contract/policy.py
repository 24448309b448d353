"""`AUTONOMY_POLICY.md`: the limits that the code enforces, from its one `toml` block."""

import re
import tomllib
from dataclasses import dataclass, replace
from typing import Any

from harness.contract.markdown import CodeBlock, parse_sections
from harness.contract.paths import POLICY
from harness.contract.problems import Findings
from harness.contract.schema import Pointer, find_faults, load_schema
from harness.contract.text import is_placeholder, read_text
from harness.contract.trees import Tree

MAX_POLICY_BYTES = 1_000_000
REQUIRED_LIMITS = ("wall_seconds", "cost_usd")
REPOSITORY_CREDENTIALS = (
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "HARNESS_TOKEN",
    "SSH_AUTH_SOCK",
    "GITEA_TOKEN",
    "GH_ENTERPRISE_TOKEN",
)

_ISOLATION_ORDER = ("off", "auto", "required")
_NUMBER_LIMITS = (
    *REQUIRED_LIMITS,
    *("total_cost_usd", "gpu_hours", "repair_attempts", "file_bytes", "task_age_days"),
    *("cpus", "memory_gb", "gpus", "queue_seconds"),
)


@dataclass(frozen=True)
class Policy:
    wall_seconds: float = 0
    cost_usd: float = 0
    total_cost_usd: float | None = None
    gpu_hours: float | None = None
    repair_attempts: int | None = None
    file_bytes: int = 10_000_000
    task_age_days: float = 7
    cpus: int | None = None
    memory_gb: float | None = None
    gpus: int | None = None
    queue_seconds: float = 7 * 86_400
    claim: str = "ledger"
    allow_direct: bool = False
    paused: bool = False
    default: str | None = None
    allowed: tuple[str, ...] | None = None
    pass_env: tuple[str, ...] = ()
    setup: str = ""
    read_paths: tuple[str, ...] = ()
    write_paths: tuple[str, ...] = ()
    isolation: str = "auto"
    network: bool = True
    executor: str = "local"
    partitions: tuple[str, ...] | None = None
    unset: tuple[tuple[str, int], ...] = ()  # Required limits left as placeholders, with lines.

    def tightened_by(self, tip: "Policy") -> "Policy":
        """The stricter of a task's own policy and today's. Two switches are today's alone."""
        limits: dict[str, Any] = {
            name: tightest(getattr(self, name), getattr(tip, name)) for name in _NUMBER_LIMITS
        }
        return replace(
            self,
            **limits,
            claim=tip.claim,
            paused=tip.paused,
            allow_direct=self.allow_direct and tip.allow_direct,
            network=self.network and tip.network,
            isolation=max(self.isolation, tip.isolation, key=_ISOLATION_ORDER.index),
            allowed=_allowed_by_both(self.allowed, tip.allowed),
            partitions=_allowed_by_both(self.partitions, tip.partitions),
            pass_env=_both(self.pass_env, tip.pass_env),
            write_paths=_both(self.write_paths, tip.write_paths),
            read_paths=_both(self.read_paths + self.write_paths, tip.read_paths + tip.write_paths),
        )

    def require_limits(self, findings: Findings) -> None:
        for name, line in self.unset:
            hint = f"replace the placeholder of {name} with a number, then commit and push"
            findings.error("unset-limit", POLICY, line, f"the limit {name} is not set", hint)


def tightest(*limits: float | None) -> float | None:
    return min((limit for limit in limits if limit is not None), default=None)


def read_policy(tree: Tree, findings: Findings) -> Policy | None:
    text = read_text(tree, POLICY, findings, MAX_POLICY_BYTES)
    return None if text is None else parse_policy(text, findings)


def parse_policy(text: str, findings: Findings) -> Policy | None:
    errors_before = findings.error_count
    block = _only_block(text, findings)
    if block is None or (tables := _parse_toml(block, findings)) is None:
        return None
    unset = _take_placeholders(tables)
    _tidy(tables)
    for fault in find_faults(tables, load_schema("policy")):
        findings.error("policy", POLICY, _line_of(block, fault.pointer), fault.message, fault.hint)
    if findings.error_count > errors_before:
        return None
    values: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value
        for table in tables.values()
        for key, value in table.items()
    }
    if isinstance(values.get("setup"), tuple):
        values["setup"] = "\n".join(values["setup"])
    for name in set(values.get("pass_env", ())) & set(REPOSITORY_CREDENTIALS):
        message = f"pass_env names {name}, which would let an engine push to the repository"
        hint = "remove it; give the engine a token of its own under another name"
        findings.error("policy", POLICY, _line_of(block, ("pass_env",)), message, hint)
        return None
    return Policy(**values, unset=tuple((name, _line_of(block, (name,))) for name in unset))


def _only_block(text: str, findings: Findings) -> CodeBlock | None:
    blocks = [b for section in parse_sections(text) for b in section.blocks if b.language == "toml"]
    if len(blocks) == 1:
        return blocks[0]
    message = f"the policy needs exactly one closed ```toml block, and has {len(blocks)}"
    hint = "keep one block, with a [limits] table that sets wall_seconds and cost_usd"
    findings.error("policy", POLICY, blocks[1].line if blocks else 1, message, hint)
    return None


def _parse_toml(block: CodeBlock, findings: Findings) -> dict[str, Any] | None:
    try:
        return tomllib.loads(block.text)
    except (ValueError, RecursionError) as error:
        cause, _, place = str(error).partition(" (at ")
        offset = int(match[1]) if (match := re.match(r"line (\d+)", place)) else 1
        hint = 'write numbers bare (3600, 0.5), text in "straight quotes", and true or false'
        findings.error("policy", POLICY, block.line + offset, f"broken TOML: {cause}", hint)
        return None


def _take_placeholders(tables: dict[str, Any]) -> list[str]:
    limits = tables.get("limits")
    if not isinstance(limits, dict):
        return []
    unset = [name for name in REQUIRED_LIMITS if is_placeholder(str(limits.get(name)))]
    limits.update(dict.fromkeys(unset, 1))  # So that the rest of the block is still checked.
    return unset


def _tidy(tables: dict[str, Any]) -> None:
    for table in filter(lambda each: isinstance(each, dict), tables.values()):
        for key, value in table.items():
            if key in ("claim", "isolation", "executor", "default") and isinstance(value, str):
                table[key] = value.strip().lower()
            elif key == "allowed" and isinstance(value, list):
                table[key] = [v.strip().lower() if isinstance(v, str) else v for v in value]
            elif key in _NUMBER_LIMITS and re.fullmatch(r" *\d{1,12}(\.\d+)? *", str(value)):
                # Typing over "[SET_ME]" tends to leave its quotes behind.
                table[key] = float(value) if "." in str(value) else int(value)


def _line_of(block: CodeBlock, pointer: Pointer) -> int:
    for key in reversed([step for step in pointer if isinstance(step, str)]):
        pattern = rf"^[ \t]*\[?[ \t]*(\w+\.)?\"?{re.escape(key)}\"?[ \t]*[=\]]"
        if match := re.search(pattern, block.text, re.MULTILINE):
            return block.line + 1 + block.text.count("\n", 0, match.start())
    return block.line


def _allowed_by_both(
    first: tuple[str, ...] | None, second: tuple[str, ...] | None
) -> tuple[str, ...] | None:
    """None allows all."""
    return second if first is None else _both(first, first if second is None else second)


def _both(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(each for each in first if each in second)
