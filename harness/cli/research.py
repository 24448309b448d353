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
    _strip_keys_and_addresses()
    path = Path(".env")
    if path.is_file():
        for name, value in _parse_env_file(path).items():
            if value and not os.environ.get(name):
                os.environ[name] = value
    keep_out(Secrets.known(os.environ))


def _strip_keys_and_addresses() -> None:
    """The vendors' clients would take an empty value, or a stray space, at its word."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL")):
            value = os.environ.pop(name).strip()
            if value:
                os.environ[name] = value


def _parse_env_file(path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    values = {}
    for binding in parse_stream(io.StringIO(read_user_file(path))):
        if binding.error:
            # The parser counts the blank lines before a binding as its start.
            text = binding.original.string
            leading_space = text.removesuffix(text.lstrip())
            line = binding.original.line + leading_space.count("\n")
            message = f".env:{line}: this line is not NAME=value"
            raise HarnessError("bad-setting", message, "close its quote, or start it with #")
        if binding.key:
            values[binding.key.upper()] = (binding.value or "").strip()
    return values
