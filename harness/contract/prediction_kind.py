"""The option `predictions`, as flags, a spec and the inbox give it."""

from harness.contract.prediction import Prediction
from harness.contract.values import BadValue, ValueKind

MAX_PREDICTIONS = 50


class Predictions(ValueKind[tuple[Prediction, ...]]):
    """One a line. A line that starts with # is a comment."""

    empty = ()
    repeatable = True
    separator = "\n"

    def parse(self, text: str, faults: list[BadValue]) -> tuple[Prediction, ...]:
        from harness.contract.prediction_syntax import BadPrediction, parse_prediction

        lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
        lines = [(number, line) for number, line in lines if line and not line.startswith("#")]
        if len(lines) > MAX_PREDICTIONS:
            complaint = f"has {len(lines):,} lines; the limit is {MAX_PREDICTIONS}"
            faults.append(BadValue(complaint, "predict only what would change your mind"))
            return ()
        predictions = []
        for number, line in lines:
            try:
                predictions.append(parse_prediction(line, number))
            except BadPrediction as fault:
                faults.append(BadValue(fault.complaint, fault.hint, number))
        return tuple(predictions)

    def format(self, value: tuple[Prediction, ...]) -> str:
        return self.separator.join(prediction.text for prediction in value)
