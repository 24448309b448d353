"""A remote that is itself a shallow clone. Its queue cannot be read, since its history is cut."""

from harness.contract.problems import HarnessError
from harness.repository.mirror import Mirror
from harness.repository.remote import Remote


def fetch_whole_history(tip: str, remote: Remote) -> None:
    """The remote may have been made whole since its tip was fetched."""
    missing = _missing_ancestors(tip, remote.mirror)
    try:
        remote.fetch(missing)
    except HarnessError:
        message = "origin is a shallow copy, so it cannot tell which tasks wait and which have run"
        hint = (
            "move the project again with `git clone --mirror`, "
            "or run `git fetch --unshallow OLD_URL 'refs/*:refs/*'` in origin's own folder"
        )
        raise HarnessError("shallow-remote", message, hint) from None


def _missing_ancestors(tip: str, mirror: Mirror) -> list[str]:
    missing = []
    seen = {tip}
    waiting = [tip]
    while waiting:
        commit = waiting.pop()
        data = mirror.objects.read(commit, 100_000)
        if data is None:
            missing.append(commit)
            continue
        header = data.partition(b"\n\n")[0].decode(errors="replace").split("\n")
        parents = {line.removeprefix("parent ") for line in header if line.startswith("parent ")}
        waiting += parents - seen
        seen |= parents
    return missing
