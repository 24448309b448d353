"""A trace finds a pull request by its number, on each forge."""

import pytest

from tests.support.lab import passing


@pytest.mark.parametrize("forge", ["github", "gitea"])
def test_an_accepted_pull_request_is_traced_by_its_number(lab, forge, request):
    request.getfixturevalue(forge)
    lab.run_task(**passing())
    lab.harness("accept", "TASK-1", "--finding", "It works.")

    said = lab.harness("trace", "#1").stdout

    assert said.startswith("harness/TASK-1 pull request [merged]") and "E1 evidence" in said
