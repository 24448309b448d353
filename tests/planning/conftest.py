import pytest

from harness import api
from harness.repository.remote import Remote


@pytest.fixture
def plan(lab, monkeypatch):
    """Runs one of the API's verbs in this process, which is much cheaper than a command."""

    def plan(verb, *arguments, root=None, **options):
        for name, value in lab.environment.items():
            monkeypatch.setenv(name, value)
        with api.open_project(root or lab.root) as project:
            return getattr(api, verb)(project, *arguments, **options)

    return plan


@pytest.fixture
def before_the_push(monkeypatch):
    """Lets a rival act between a verb's decision and its next push to a ref of this kind."""

    def arrange(rival, ref="refs/"):
        push = Remote.push

        def overtaken(remote, *updates, **options):
            if any(update.ref.startswith(ref) for update in updates):
                monkeypatch.setattr(Remote, "push", push)
                rival()
            return push(remote, *updates, **options)

        monkeypatch.setattr(Remote, "push", overtaken)

    return arrange
