"""Numbers in text, and when one of them is another after rounding and scaling."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

_SCALES = {
    **dict.fromkeys(("thousand", "k", "K"), 3),
    **dict.fromkeys(("million", "mn", "mln", "M"), 6),
    **dict.fromkeys(("billion", "bn", "bln", "B"), 9),
    **dict.fromkeys(("trillion", "tn", "trn", "T"), 12),
}
_SCALE_WORD = r"(?i:(?P<word>thousand|million|billion|trillion|mln|mn|bln|bn|trn|tn)s?)\b"
_NUMBER = re.compile(
    r"(?<![A-Za-z_\d.])(?P<sign>[-\u2212][$\u20ac\u00a3]?)?(?<![A-Za-z_\d.])"
    r"(?P<digits>(?:[1-9]\d{0,2}(?:,\d{3})++(?!\d)|\d{1,40}+)(?:\.\d{1,40}+)?|\.\d{1,40}+)"
    r"(?P<exponent>[eE][-+]?\d{1,3}(?!\d))?"
    rf"(?: ?{_SCALE_WORD}|(?P<letter>[kKMBT])\b)?",
    re.ASCII,
)
_PERCENT = re.compile(r"(?i)%|per ?cent")


@dataclass(frozen=True)
class Number:
    written: Decimal  # Without its scale.
    scale: int = 0

    @property
    def value(self) -> float:
        return float(self.written.scaleb(self.scale))


@dataclass(frozen=True)
class Window:
    low: float
    high: float
    is_rescaled: bool  # Then only a number with no scale word of its own may stand for it.


def numbers_in(text: str) -> Iterator[Number]:
    for match in _NUMBER.finditer(text):
        digits = match["digits"].replace(",", "") + (match["exponent"] or "")
        scale = _SCALES.get((match["word"] or "").lower() or match["letter"], 0)
        number = Number(Decimal(f"-{digits}" if match["sign"] else digits), scale)
        if math.isfinite(number.value):
            yield number


def windows(number: Number, unit: str) -> list[Window]:
    """The ranges of values that a finding could be a rounding of, the plainest reading first."""
    scale = _scale(number, unit)
    digits = len(number.written.normalize().as_tuple().digits)
    place = int(number.written.as_tuple().exponent)
    if place == 0 and abs(number.written) >= 10_000:
        # Zeros at the end of a large number are rounding. Those of 2000 or 2010 are not.
        place = number.written.adjusted() - max(digits, 2) + 1
    shifts = [scale, 0]  # A table's heading may hold the scale: "1.2" in a column of trillions.
    if digits >= 3:  # With fewer, nearly any table would have it at some scale.
        magnitude = number.written.adjusted() + scale
        shifts += [scale - step for step in (3, 6, 9, 12) if magnitude >= max(step, 6)]
    shifts += [-2] if _PERCENT.search(unit) else []
    half = Decimal("0.5000001").scaleb(place)
    return [
        Window(
            float((number.written - half).scaleb(s)),
            float((number.written + half).scaleb(s)),
            s != scale,
        )
        for s in dict.fromkeys(shifts)
    ]


def quantity(value: str, unit: str) -> tuple[float, str] | None:
    """A finding that is one number, with its scale applied; and its unit without that scale."""
    if len(found := list(numbers_in(value))) != 1:
        return None
    bare_unit = _PERCENT.sub("%", re.sub(rf"\b{_SCALE_WORD}", "", unit))
    return Number(found[0].written, _scale(found[0], unit)).value, "".join(
        bare_unit.casefold().split()
    )


def _scale(number: Number, unit: str) -> int:
    # "per million people" is not a scale.
    in_unit = re.search(rf"(?<!per )(?<!/)\b{_SCALE_WORD}", unit)
    return number.scale or (_SCALES[in_unit["word"].lower()] if in_unit else 0)
