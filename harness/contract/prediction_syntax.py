"""Reads one line of the language of predictions.

prediction = hypothesis ":" comparison ["+-" number]
comparison = quantity ["-" quantity] relation number | quantity relation quantity [sign number]
quantity   = metric ["[" selector "]"]
"""

import math
import re

from harness.contract.ids import entry_id
from harness.contract.prediction import ArmMetric, Prediction, Relation
from harness.contract.problems import shorten

MAX_CHARACTERS = 1_000

_EXAMPLE = "H1: accuracy[kernel=rbf] > accuracy[kernel=linear] + 0.01"
_FORM = f"write it as {_EXAMPLE}"
_RELATIONS = {
    ">=": Relation.AT_LEAST,
    "\u2265": Relation.AT_LEAST,
    "<=": Relation.AT_MOST,
    "\u2264": Relation.AT_MOST,
    "==": Relation.EQUAL,
    "=": Relation.EQUAL,
    ">": Relation.ABOVE,
    "<": Relation.BELOW,
}
_MINUS_SIGNS = str.maketrans("\u2212\u2013", "--")  # As word processors write them.

_HYPOTHESIS = re.compile(r"[Hh]-?[0-9]{1,9}\b")
_COLON = re.compile(":")
_RELATION = re.compile("|".join(_RELATIONS))
_NAME_CHARACTER = r"""[^\s\[\]<>=!+*,;#%"'\u00b1\u2264\u2265\u2018-\u201e]"""
_DIGITS = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?+"
_NUMBER = re.compile(rf"[+-]?{_DIGITS}(?!{_NAME_CHARACTER})")
_METRIC = re.compile(rf""""([^"]++)"|'([^']++)'|(?!-)({_NAME_CHARACTER}++)""")
_OPENING = re.compile(r"\[")
_SELECTOR = re.compile(r"""((?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^\]])*+)\]""")
_PLUS_OR_MINUS = re.compile(r"\+-|\+/-|\u00b1")
_SIGN = re.compile(r"\+(?!/?-)|-")
_MINUS = re.compile("-")
_COMMENT = re.compile("#.*")
_GLUED_MARGIN = re.compile(r"-[0-9]*\.[0-9]+$")
_SPACES = re.compile(r"\s*")


class BadPrediction(Exception):
    def __init__(self, complaint: str, hint: str) -> None:
        super().__init__(complaint)
        self.complaint = complaint  # It follows the word "Predictions".
        self.hint = hint


def parse_prediction(text: str, line: int = 0) -> Prediction:
    if len(text) > MAX_CHARACTERS:
        raise BadPrediction(f"has a line of over {MAX_CHARACTERS:,} characters", _FORM)
    reader = _Scanner(text)
    hypothesis = reader.require(_HYPOTHESIS, "a hypothesis's ID, such as H1")[0]
    reader.require(_COLON, "a colon")
    if reader.sees(_NUMBER):
        raise reader.fault("a metric", "put the metric first, as in H1: loss < 0.3")
    left = reader.quantity()
    right = reader.quantity() if reader.take(_MINUS) else None
    hint = f"{_FORM}; put a metric's name that has spaces in quotes"
    relation = _RELATIONS[reader.require(_RELATION, ">, < or =", hint)[0]]
    if right or reader.sees(_NUMBER):
        bound = reader.number()
    else:
        right = reader.quantity(wanted="a number or a metric")
        bound = reader.margin()
    tolerance = reader.tolerance(relation)
    reader.require_end()
    return Prediction(
        text=text,
        hypothesis=entry_id(hypothesis) or hypothesis,
        left=left,
        relation=relation,
        right=right,
        bound=bound,
        tolerance=tolerance,
        line=line,
    )


class _Scanner:
    def __init__(self, text: str) -> None:
        self._text = text
        self._plain = text.translate(_MINUS_SIGNS)  # As long as the text, so places agree.
        self._place = 0
        self._move_to(0)

    def sees(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self._plain, self._place) is not None

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._plain, self._place)
        if found:
            self._move_to(found.end())
        return found

    def require(self, pattern: re.Pattern[str], wanted: str, hint: str = _FORM) -> re.Match[str]:
        found = self.take(pattern)
        if found is None:
            raise self.fault(wanted, hint)
        return found

    def quantity(self, wanted: str = "a metric") -> ArmMetric:
        start = self._place
        name = self.require(_METRIC, wanted)
        metric = self._as_typed(name, name.lastindex or 0)
        if name[3] and _GLUED_MARGIN.search(name[3]):
            self._place = start
            raise self.fault(wanted, "put spaces around the minus sign, or the name in quotes")
        if name[3] and name[3].count("(") > name[3].count(")"):
            self._place = start
            raise self.fault(wanted, "put the arm in square brackets, as in accuracy[kernel=rbf]")
        if not self.take(_OPENING):
            return ArmMetric(metric)
        selector = self.require(_SELECTOR, "a selector and its closing ]")
        return ArmMetric(metric, self._as_typed(selector, 1).strip())

    def number(self) -> float:
        start = self._place
        value = float(self.require(_NUMBER, "a number")[0])
        if math.isinf(value):
            self._place = start
            raise self.fault("a smaller number", "rescale the metric")
        return value

    def margin(self) -> float:
        sign = self.take(_SIGN)
        if sign is None:
            return 0
        return self.number() if sign[0] == "+" else -self.number()

    def tolerance(self, relation: Relation) -> float:
        if not self.sees(_PLUS_OR_MINUS):
            return 0
        if relation != Relation.EQUAL:
            raise self.fault("no +-", f"+- goes with =; after {relation}, write + or - alone")
        self.take(_PLUS_OR_MINUS)
        if self.sees(_SIGN):
            raise self.fault("a number without a sign", "write it as in +- 0.005")
        return self.number()

    def require_end(self) -> None:
        self.take(_COMMENT)
        rest = self._text[self._place :]
        if not rest:
            return
        hint = f"give each prediction a line, or a --predict, of its own; {_FORM}"
        if rest.startswith("%"):
            hint = "use the metric's own unit: one point of an accuracy from 0 to 1 is 0.01"
        elif re.match(",[0-9]", rest):
            hint = "write decimals with a point, and thousands with no comma"
        raise self.fault("its end", hint)

    def fault(self, wanted: str, hint: str) -> BadPrediction:
        rest = self._text[self._place :]
        where = f'character {self._place + 1}, "{shorten(rest, 30)}"' if rest else "its end"
        return BadPrediction(
            f'has "{shorten(self._text, 120)}": expected {wanted} at {where}', hint
        )

    def _as_typed(self, found: re.Match[str], group: int) -> str:
        return self._text[found.start(group) : found.end(group)]

    def _move_to(self, place: int) -> None:
        spaces = _SPACES.match(self._plain, place)
        self._place = spaces.end() if spaces else place
