"""Where a task's own lines lead back to the checkout's code, past that of its clone.

In a sandbox such a task fails. Outside one, it runs uncommitted edits.
"""

import re
from pathlib import Path

from harness.contract.trees import CommitTree
from harness.run.own_code import OwnCode
from harness.run.sources import scripts_named_in

_REPLACES_PYTHONPATH = r"\bPYTHONPATH=(?!\S*\$\{?PYTHONPATH)"


def ways_into_checkout(
    blocks: list[str | None], root: Path, start: CommitTree, own_code: OwnCode
) -> list[str]:
    """`blocks` are the shell lines of the setup, the commands, the trial and the gate."""
    text = _shell_text("\n".join(filter(None, blocks)), start)
    ways = []
    if str(root) in text:
        for path in re.findall(rf"{re.escape(str(root))}(?![\w.-])/?([\w./-]*)", text):
            if start.entry(path):
                ways.append(f"{root / path} is your checkout, not the task's clone; write ./{path}")
    if own_code.checkouts and re.search(_REPLACES_PYTHONPATH, text):
        ways.append(
            "your package is installed from your checkout, and the task replaces the PYTHONPATH "
            "that leads to its own copy; write PYTHONPATH=FOLDER:$PYTHONPATH"
        )
    return list(dict.fromkeys(ways))


def _shell_text(commands: str, start: CommitTree) -> str:
    """The commands and the shell scripts that they name, without comments."""
    lines = commands.splitlines()
    for path, script in scripts_named_in(commands, start).items():
        if path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", script):
            lines += script.splitlines()
    return "\n".join(line for line in lines if not line.lstrip().startswith("#"))
