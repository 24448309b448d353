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


@pytest.mark.parametrize("kind", [Ours, Standard])
@pytest.mark.parametrize(
    ("positional", "named"),
    [((), {}), (("a", 1, "", "more"), {}), (("a",), {"name": "b"}), (("a",), {"sise": 1})],
)
def test_wrong_arguments_are_refused_alike(kind, positional, named):
    with pytest.raises(TypeError):
        kind(*positional, **named)


def test_each_value_gets_its_own_default_and_keeps_its_fields_in_order():
    @frozen
    class Listing:
        first: int = field(default=0, kw_only=True)
        items: list = field(default_factory=list)

    assert Listing().items is not Listing().items
    assert list(vars(Listing([1], first=2)).items()) == [("first", 2), ("items", [1])]
