"""A prediction: a claim about a run's metrics, published before they exist."""

from dataclasses import field
from enum import StrEnum

from harness.contract.frozen import frozen

MIN_SEEDS = 3


class Relation(StrEnum):
    ABOVE = ">"
    AT_LEAST = ">="
    BELOW = "<"
    AT_MOST = "<="
    EQUAL = "="


@frozen
class ArmMetric:
    """One metric of one arm, as in `accuracy[kernel=rbf]`."""

    metric: str
    selector: str = ""  # What stands between the brackets.

    def __str__(self) -> str:
        return f"{self.metric}[{self.selector}]" if self.selector else self.metric


@frozen
class Prediction:
    """It says that `left`, minus `right` if there is one, stands in this relation to `bound`."""

    text: str
    hypothesis: str
    left: ArmMetric
    relation: Relation
    right: ArmMetric | None
    bound: float
    tolerance: float = 0  # How far from the bound still counts as equal.
    line: int = field(default=0, compare=False)  # In its block, from 1.

    @property
    def quantities(self) -> tuple[ArmMetric, ...]:
        return (self.left, self.right) if self.right else (self.left,)
