import pytest

from tests.released.project import RELEASE, restore
from tests.support.needs import need_commit


@pytest.fixture
def released(tmp_path):
    need_commit(RELEASE)
    (tmp_path / "released").mkdir()
    return restore(tmp_path / "released")
