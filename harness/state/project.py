"""A project as one machine sees it: the clone, the remote, the forge and the state folder."""

import functools
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.forges import Forge, detect_forge
from harness.repository.checkout import Checkout, host_and_path
from harness.repository.mirror import Mirror
from harness.repository.remote import Remote, Snapshot
from harness.state.index import Index
from harness.system.redaction import Secrets
from harness.system.settings import Settings, read_settings


@dataclass(frozen=True)
class Project:
    settings: Settings
    checkout: Checkout
    state_folder: Path
    mirror: Mirror
    remote: Remote
    forge: Forge | None

    def snapshot(self) -> Snapshot:
        return self.remote.snapshot(self.settings.base_branch)

    @functools.cached_property
    def index(self) -> Index:
        return Index(self.state_folder / "index")

    @functools.cached_property
    def secrets(self) -> Secrets:
        connection = [text for pair in self.checkout.connection for text in pair]
        if self.forge:
            connection += [value for _, value in self.forge.git_login()]
        named = {**os.environ, **(self.forge.credentials() if self.forge else {})}
        return Secrets.known(named, [self.remote.url, self.checkout.push_url or "", *connection])


@contextmanager
def open_project(start: Path, interactive: bool = False) -> Iterator[Project]:
    settings, checkout = read_settings(), Checkout.find(start)
    state = _state_folder(settings, checkout)
    urls = dict.fromkeys((checkout.origin, checkout.expanded_origin))
    forge = next(filter(None, map(detect_forge, urls)), None)
    login = forge.git_login() if forge else ()
    with closing(
        Mirror(state / "mirror.git", checkout.setting("extensions.objectformat"))
    ) as mirror:
        remote = Remote(checkout, mirror, login, settings.network_timeout_seconds, interactive)
        yield Project(settings, checkout, state, mirror, remote, forge)


def _state_folder(settings: Settings, checkout: Checkout) -> Path:
    """One for each remote, however its URL is spelt, so any clone finds this machine's runs."""
    host, path = host_and_path(checkout.origin)
    name = re.sub(r"[^\w-]", "-", path.rpartition("/")[2])[:40]
    digest = hashlib.sha256(os.fsencode(f"{host}/{path}")).hexdigest()[:12]
    state = settings.state_dir / "projects" / f"{name}-{digest}"
    hint = "set HARNESS_STATE_DIR to a writable folder outside the checkout"
    if state.is_relative_to(checkout.root) or Path(settings.artifact_store).is_relative_to(
        checkout.root
    ):
        message = (
            f"the state folder {settings.state_dir} is in the checkout, where git may clean it"
        )
        raise HarnessError("bad-setting", message, hint)
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise HarnessError("bad-setting", f"cannot make {state}: {error.strerror}", hint) from None
    return state
