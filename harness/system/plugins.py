"""Tables of names that installed packages can add to, through entry points.

Listing the installed packages takes tens of milliseconds. So a built-in name always wins, and only
a name that is not built in starts a search.
"""

import functools
import importlib
import os
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from harness.contract.problems import HarnessError, shorten
from harness.system.escaping import one_line

BAD_PLUGIN = "bad-plugin"

_sandbox_paths: set[str] = set()


class Plugin(NamedTuple):
    """One entry point of an installed package."""

    kind: str
    name: str
    package: str
    target: str  # "module" or "module:member".
    folder: Path  # Holds the package's metadata.

    def error(self, fault: str, hint: str | None = None) -> HarnessError:
        message = f'the {self.kind} "{self.name}" of the package {self.package} {fault}'
        return HarnessError(BAD_PLUGIN, message, hint or f"mend or upgrade {self.package}")

    def require_members(self, loaded: object, protocol: type) -> None:
        if isinstance(loaded, type):
            raise self.error(f"is the class {loaded.__name__}, and must be an instance of it")
        missing = [name for name in _members(protocol) if not hasattr(loaded, name)]
        if missing:
            raise self.error(f"lacks {', '.join(missing)}")


class PluginTable:
    """The built-in names of one kind, and those in the entry point group `harness.<kind>s`."""

    def __init__(
        self,
        kind: str,
        built_in: Collection[str],
        protocol: type,
        *,
        runs_in_sandbox: bool = False,
        fold_name: Callable[[str], str] = str.lower,
    ) -> None:
        self._kind = kind
        self._built_in = built_in
        self._protocol = protocol
        self._runs_in_sandbox = runs_in_sandbox
        self._fold_name = fold_name

    def __contains__(self, name: str) -> bool:
        return name in self._built_in or name in self._installed

    def names(self) -> list[str]:
        added = sorted(name for name in self._installed if name not in self._built_in)
        return [*self._built_in, *added]

    def plugin(self, name: str) -> Plugin:
        """For a name that the table has, and that is not built in."""
        first, *rivals = self._installed[name]
        if rivals:
            fault = f"has the same name as one of {rivals[0].package}"
            raise first.error(fault, "uninstall one of the two")
        return first

    def load_plugin(self, name: str) -> object:
        """Raises unless it can be imported, and has every member of the table's protocol."""
        plugin = self.plugin(name)
        try:
            loaded = import_target(plugin.target)
        except (Exception, SystemExit) as error:  # Importing runs whatever the package wrote.
            cause = shorten(one_line(f"{type(error).__name__}: {error}"), 300)
            hint = f"mend {plugin.package}, or install it again with all that it needs"
            raise plugin.error(f"cannot be loaded: {cause}", hint) from error
        plugin.require_members(loaded, self._protocol)
        if self._runs_in_sandbox:
            _prepare_for_sandbox(plugin)
        return loaded

    @functools.cached_property
    def _installed(self) -> dict[str, list[Plugin]]:
        from importlib.metadata import entry_points

        installed: dict[str, list[Plugin]] = {}
        for entry in entry_points(group=f"harness.{self._kind}s"):
            assert entry.dist is not None
            plugin = Plugin(
                kind=self._kind,
                name=self._fold_name(entry.name),
                package=entry.dist.name,
                target=entry.value,
                folder=Path(str(entry.dist.locate_file(""))),
            )
            installed.setdefault(plugin.name, []).append(plugin)
        return installed


def import_target(target: str) -> object:
    """What "module" or "module:member" names."""
    module_name, _, member = target.partition(":")
    module = importlib.import_module(module_name.strip())
    if not member:
        return module
    return functools.reduce(getattr, member.strip().split("."), module)


def plugin_paths() -> list[str]:
    """What a sandbox must show for its process to load the plug-ins that this one has loaded."""
    return sorted(_sandbox_paths)


def _members(protocol: type) -> list[str]:
    names = {*protocol.__annotations__, *vars(protocol)}
    return sorted(name for name in names if not name.startswith("_"))


def _prepare_for_sandbox(plugin: Plugin) -> None:
    import site

    # An editable install keeps its code outside Python's own folders.
    top_name = plugin.target.partition(":")[0].partition(".")[0].strip()
    top_module = sys.modules[top_name]
    if hasattr(top_module, "__path__"):
        _sandbox_paths.update(top_module.__path__)
    elif top_module.__file__:
        _sandbox_paths.add(top_module.__file__)
    if _is_among(plugin.folder, site.getsitepackages()):
        return
    # An engine's process runs as `python -I`, which looks in none of these.
    ignored = [site.getusersitepackages(), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    if _is_among(plugin.folder, ignored):
        fault = f"is in {plugin.folder}, where an engine's process does not look"
        raise plugin.error(fault, f"install it for {sys.executable}, without --user or PYTHONPATH")
    _sandbox_paths.update(str(metadata) for metadata in plugin.folder.glob("*.*-info"))


def _is_among(folder: Path, others: list[str]) -> bool:
    return any(folder.resolve() == Path(other).resolve() for other in others)
