"""Which of a project's files are the harness's own, and what they held when it put them there."""

import hashlib
import json
from pathlib import Path

import harness
from harness.contract import paths
from harness.contract.documents import SCHEMA_VERSION, dump_json
from harness.contract.problems import HarnessError
from harness.contract.text import clean_text
from harness.system.disk import write_atomically
from harness.system.settings import PACKAGE_FOLDER, TEMPLATE_FOLDER

CODE = "harness"
MANIFEST = f"{CODE}/manifest.json"
VENDORED_TEMPLATE = f"{CODE}/{TEMPLATE_FOLDER.relative_to(PACKAGE_FOLDER).as_posix()}"
WORKFLOWS = ".github/workflows"

# The rest of the template becomes the researcher's the moment that it is copied.
_MANAGED = (".github", "docs", paths.AGENT_RULES, ".env.example")


def files_in(folder: Path) -> dict[str, bytes]:
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    names = ((path.relative_to(folder), path) for path in found)
    return {
        n.as_posix(): p.read_bytes()
        for n, p in names
        if "__pycache__" not in n.parts and n.name != ".DS_Store"
    }


def code_files(package: Path) -> dict[str, bytes]:
    files = {f"{CODE}/{name}": data for name, data in files_in(package).items()}
    files.pop(MANIFEST, None)
    return files


def managed_files(template: Path, branch: str) -> dict[str, bytes]:
    """Those outside `harness/`, as a project on that base branch gets them."""
    files = files_in(template).items()
    return {
        n: on_branch(n, clean_text(d), branch).encode()
        for n, d in files
        if paths.is_within(n, _MANAGED)
    }


def on_branch(name: str, text: str, branch: str) -> str:
    if name != paths.TRIGGER and not paths.is_within(name, [WORKFLOWS]):
        return text
    spelt = json.dumps(branch, ensure_ascii=False)
    text = text.replace('"base_branch": "main"', f'"base_branch": {spelt}')
    return text.replace('branches: ["main"]', f"branches: [{spelt}]")


def fingerprint(data: bytes) -> str:
    """Git's name for the content, so that history can give the content back. CRLF counts as LF."""
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def manifest_of(files: dict[str, bytes]) -> bytes:
    hashes = {name: fingerprint(files[name]) for name in sorted(files)}
    return dump_json(
        {"schema_version": SCHEMA_VERSION, "harness": harness.__version__, "files": hashes}
    )


def write_manifest(root: Path, files: dict[str, bytes]) -> None:
    write_atomically(root / MANIFEST, manifest_of(files))


def read_manifest(root: Path) -> dict[str, str] | None:
    if not (root / MANIFEST).exists():
        return None
    try:
        stored = json.loads(clean_text((root / MANIFEST).read_bytes()))
        is_newer = stored["schema_version"] > SCHEMA_VERSION or _order(stored["harness"]) > _order(
            harness.__version__
        )
        hashes = {str(name): str(value) for name, value in stored["files"].items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise HarnessError(
            "bad-manifest", f"{MANIFEST} is damaged: {error}", "restore it from git, or delete it"
        ) from None
    if is_newer:
        message = f"the project has harness {stored['harness']}, and this is {harness.__version__}"
        raise HarnessError("newer-version", message, "install the newer harness")
    # Whatever it lists, research state is never the harness's to replace or delete.
    return {
        n: h
        for n, h in hashes.items()
        if paths.normalize(n) == n and paths.is_within(n, (CODE, *_MANAGED))
    }


def _order(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]
