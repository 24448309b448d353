"""Turns whatever went wrong into the one error type, which has a next step."""

from harness.contract.problems import HarnessError
from harness.system.settings import PACKAGE_FOLDER

_PACKAGES = {
    "mcp": ("mcp",),
    "s3": ("fsspec",),
    "sdk": ("claude_agent_sdk",),
    "research": (
        *("pydantic_ai", "anthropic", "openai", "dotenv", "httpx", "tenacity", "pandas", "pypdf"),
        *("exa_py", "parallel", "tako"),
    ),
}
_EXTRAS = {package: extra for extra, packages in _PACKAGES.items() for package in packages}


def require_extra(extra: str) -> None:
    require_packages(*_PACKAGES[extra])


def require_packages(*names: str) -> None:
    """Without importing them, which for some takes seconds."""
    import importlib.util

    for name in names:
        if importlib.util.find_spec(name) is None:
            raise as_error(ModuleNotFoundError(name=name))


def as_error(error: Exception) -> HarnessError:
    if isinstance(error, HarnessError):
        return error
    if isinstance(error, ModuleNotFoundError):
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        install = f"python3 {PACKAGE_FOLDER / 'install.py'}{f' --extra {extra}' if extra else ''}"
        hint = f"run `{install}`, then use .venv/bin/harness"
        if extra and PACKAGE_FOLDER.parent.name.endswith("-packages"):
            hint = f'install the harness again with its extra: pip install ".[{extra}]" in a clone'
        return HarnessError("not-installed", f"the Python package {error.name} is missing", hint)
    if isinstance(error, OSError):
        return HarnessError(
            "disk", str(error), "check the path, its permissions and the free space"
        )
    message = f"unexpected {type(error).__name__}: {error}"
    return HarnessError("internal", message, "this is a fault in the harness; please report it")
