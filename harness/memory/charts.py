"""The geometry of the report's charts. The page's template draws them."""

from collections.abc import Sequence

from harness.contract.frozen import frozen

WIDTH = 340
HEIGHT = 150
# The margins.
LEFT = 58
RIGHT = 14
TOP = 12
BOTTOM = 26


@frozen
class Point:
    task_id: str
    value: float
    tone: str
    x: float = 0
    y: float = 0


@frozen
class Chart:
    name: str
    points: list[Point]
    ticks: list[tuple[float, str]]
    limit_y: float | None

    @property
    def line(self) -> str:
        return " ".join(f"{point.x},{point.y}" for point in self.points)


def share_of(value: float, low: float, high: float) -> float:
    """How far along from `low` to `high` it lies."""
    # Halved first, so that the span of two huge numbers stays finite.
    span = high / 2 - low / 2
    return (value / 2 - low / 2) / span if span > 0 else 0.5


def chart(
    name: str, points: Sequence[Point], limit: float | None = None, from_zero: bool = False
) -> Chart:
    values = [point.value for point in points]
    if from_zero:
        values.append(0.0)
    if limit is not None:
        values.append(limit)
    low = min(values)
    high = max(values)

    def y(value: float) -> float:
        share = share_of(value, low, high)
        return round(HEIGHT - BOTTOM - share * (HEIGHT - TOP - BOTTOM), 1)

    def x(index: int) -> float:
        share = index / (len(points) - 1) if points[1:] else 0.5
        return round(LEFT + 10 + share * (WIDTH - LEFT - RIGHT - 20), 1)

    placed = [
        Point(p.task_id, p.value, p.tone, x(index), y(p.value)) for index, p in enumerate(points)
    ]
    ticks = [(y(value), f"{value:.4g}") for value in sorted({low, low / 2 + high / 2, high})]
    return Chart(name, placed, ticks, None if limit is None else y(limit))
