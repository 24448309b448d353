"""Files that a person names on the command line."""

from pathlib import Path
from typing import Any

from harness.contract.frozen import frozen
from harness.contract.inbox import MAX_INBOX_BYTES
from harness.contract.problems import Findings, HarnessError
from harness.contract.text import decode


def read_user_file(path: Path, limit: int = MAX_INBOX_BYTES) -> str:
    findings = Findings()
    data = read_user_bytes(path, limit)
    text = decode(data, str(path), findings, limit)
    findings.raise_errors()
    return text or ""


def read_user_bytes(path: Path, limit: int) -> bytes:
    """One byte more than the limit, if it has that many."""
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        message = f"cannot read {path}: {error.strerror}"
        raise HarnessError("no-file", message, "check the path") from None


@frozen
class YamlFile:
    path: Path
    code: str  # Of the errors that it raises.
    shape: str  # A hint at what it should look like.

    def fault(self, mark: Any, message: str, hint: str) -> HarnessError:
        """`mark` is PyYAML's position in the file, or None."""
        line = mark.line + 1 if mark else 1
        return HarnessError(self.code, f"{self.path}:{line}: {message}", hint)

    def compose(self, max_nesting: int) -> Any:
        """Its nodes. Every value is text, so that `no` stays "no" and `1.10` stays "1.10"."""
        import yaml

        text = read_user_file(self.path)
        depth = 0
        try:
            for event in yaml.parse(text, yaml.BaseLoader):
                if isinstance(event, yaml.CollectionStartEvent):
                    depth += 1
                elif isinstance(event, yaml.CollectionEndEvent):
                    depth -= 1
                if depth > max_nesting or isinstance(event, yaml.AliasEvent):
                    hint = f'{self.shape}; put a line that holds ": " or starts with * in quotes'
                    raise self.fault(event.start_mark, "this is nested, or an alias", hint)
            return yaml.compose(text, yaml.BaseLoader)
        except yaml.YAMLError as error:
            cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
            hint = 'indent with spaces; put text that holds ": " in quotes, or under a |'
            mark = getattr(error, "problem_mark", None)
            raise self.fault(mark, f"broken YAML: {cause}", hint) from None
