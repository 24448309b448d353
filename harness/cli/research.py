"""What `search`, `bundle` and `analyze` share."""

import io
import os
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.terminal import keep_out, say
from harness.contract.problems import HarnessError
from harness.system.escaping import one_line
from harness.system.redaction import Secrets
from harness.system.user_files import read_user_file

Corpus = Annotated[
    Path | None, typer.Option(metavar="PATH", help="The file or folder that `local` searches.")
]
Model = Annotated[str | None, typer.Option(help="As provider:model. Default: AGENT_MODEL.")]
MaxCost = Annotated[
    float,
    typer.Option("--max-cost", "--cost-usd", min=0, max=1e6, metavar="USD", help="For one run."),
]


def note(text: str) -> None:
    say(one_line(text), aside=True)


def load_env_file() -> None:
    """Reads `.env` in the current folder. What the environment already has stays."""
    for name in [each for each in os.environ if each.endswith(("_API_KEY", "_BASE_URL"))]:
        # The vendors' clients would take an empty value, or a stray space, at its word.
        if value := os.environ.pop(name).strip():
            os.environ[name] = value
    if (path := Path(".env")).is_file():
        from dotenv.parser import parse_stream

        bindings = list(parse_stream(io.StringIO(read_user_file(path))))
        for original in (each.original for each in bindings if each.error):
            blank = original.string[: -len(original.string.lstrip())]
            message = f".env:{original.line + blank.count(chr(10))}: this line is not NAME=value"
            raise HarnessError("bad-setting", message, "close its quote, or start it with #")
        values = {each.key.upper(): (each.value or "").strip() for each in bindings if each.key}
        os.environ.update({k: v for k, v in values.items() if v and not os.environ.get(k)})
    keep_out(Secrets.known(os.environ))


def require_budget_for(what: str, max_cost: float) -> None:
    if not max_cost > 0:
        raise HarnessError("paid-engine", f"{what} is paid for, and --max-cost is 0", "raise it")
