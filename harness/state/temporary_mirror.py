"""A project whose new commits go to a mirror that is thrown away."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from harness.repository.mirror import Mirror
from harness.repository.remote import Remote
from harness.state.project import Project


@contextmanager
def with_temporary_mirror(project: Project, folder: Path) -> Iterator[Project]:
    """That mirror reads all that the lasting one holds. Deleting `folder` is left to the caller."""
    login = project.forge.git_login() if project.forge else ()
    silence = project.settings.network_timeout_seconds
    with closing(Mirror(folder, project.mirror.object_format, lender=project.mirror)) as mirror:
        remote = Remote(project.checkout, mirror, login, silence, interactive=False)
        yield replace(project, mirror=mirror, remote=remote)
