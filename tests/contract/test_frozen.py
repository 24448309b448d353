import pickle
from dataclasses import FrozenInstanceError, dataclass, field, replace

import pytest

from harness.contract.frozen import frozen


@frozen
class Ours:
    name: str
    size: int = 0
    note: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class Standard:
    name: str
    size: int = 0
    note: str = field(default="", compare=False, repr=False)


@pytest.mark.parametrize("kind", [Ours, Standard])
def test_it_behaves_as_a_frozen_dataclass(kind):
    value = kind("a", note="aside")

    assert value == kind("a") != replace(value, size=1)
    assert value != ("a", 0)
    assert {value, kind("a"), kind("b")} == {kind("a"), kind("b")}
    assert repr(value) == f"{kind.__name__}(name='a', size=0)"
    assert pickle.loads(pickle.dumps(value)) == value
    for name in ("name", "size", "other"):
        with pytest.raises(FrozenInstanceError):
            setattr(value, name, 1)
