"""Checks the numbers in a finding against what its runs measured."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.contract.arms import Arm, arm_names, arms_in, metrics_in
from harness.contract.comparison import gap_between
from harness.contract.digits import written
from harness.contract.estimates import mean_of
from harness.contract.outcome import Verdict
from harness.contract.prediction_syntax import BadPrediction, parse_prediction
from harness.contract.prediction_words import sentence_of
from harness.contract.record import RunRecord
from harness.contract.run_summary import RunSummary
from harness.contract.sweep import as_number
from harness.contract.written_numbers import StatedNumber, measurements_in, words_of

_ARMS_COMPARED_IN_PAIRS = 20  # Of more, each is compared with the first alone.
_METRICS_IN_PAIRS = 20
_METRICS_WITH_DIFFERENCES = 6
# Among many trials, some value is near almost any number. So a finding must say that it means one.
_OF_ONE_SEED = re.compile(
    r"(?i)\b(?:(?:one|single|best|worst|each|first|last) (?:seed|trial|run)"
    r"|(?:seed|trial) \d+|rang(?:e|ed|es|ing)|min|max|minimum|maximum|at best|at worst)\b"
)
_AS_A_THRESHOLD = re.compile(r"(?i)(?:predict|threshold|margin|target|falsif|requir)[^.;]*$")
_AS_A_BOUND = re.compile(r"(?i)(?:than|above|below|over|under|least|most|within|exceeds|[<>]=?) *$")
_SETTING_IN_A_COMMAND = re.compile(r"(?:--?[A-Za-z][\w-]*[ =]|\b[A-Za-z_][\w.]*=)([-+.0-9eE]+)")


class Unmatched(NamedTuple):
    text: str
    nearest: str | None  # As in "accuracy = 0.71". None if nothing was measured.

    @property
    def complaint(self) -> str:
        return f"{self.text} was not measured"

    def describe(self) -> str:
        if self.nearest is None:
            return f"{self.complaint}: the run has no metrics"
        return f"{self.complaint}; the nearest is {self.nearest}"


class _Measured(NamedTuple):
    name: str
    value: float
    is_difference: bool = False  # It may be told from either side, so its sign is free.


def unmatched_numbers(
    finding: str, runs: Sequence[RunSummary], read_record: Callable[[str], RunRecord | None]
) -> list[Unmatched]:
    """Records are read only if the summaries leave a number open."""
    for run in runs:
        for prediction in run.predictions:
            finding = finding.replace(sentence_of(prediction), "")
    metrics = {name for run in runs for name in run.means}
    numbers = [each for each in measurements_in(finding, metrics) if not _is_threshold(each, runs)]
    numbers = _not_among(numbers, _in_summaries(runs))
    if not numbers:
        return []
    records = list(filter(None, (read_record(run.task_id) for run in runs)))
    numbers = _not_among(numbers, _settings(records))
    of_one_seed = [each for each in numbers if _OF_ONE_SEED.search(each.before)]
    found = set(of_one_seed) - set(_not_among(of_one_seed, _of_single_trials(records)))
    numbers = [each for each in numbers if each not in found]
    if not numbers:
        return []
    measured = [each for record in records for each in _in_record(record, finding)]
    numbers = _not_among(numbers, measured)
    return list(dict.fromkeys(Unmatched(each.text, _nearest(each, measured)) for each in numbers))


def _not_among(numbers: list[StatedNumber], known: Iterable[_Measured]) -> list[StatedNumber]:
    for each in known:
        if not numbers:
            break
        numbers = [number for number in numbers if not _matches(number, each)]
    return numbers


def _matches(number: StatedNumber, measured: _Measured) -> bool:
    return _distance(number, measured) <= number.step / 2 * (1 + 1e-9)


def _distance(number: StatedNumber, measured: _Measured) -> float:
    """A share may be written as a percentage, with the sign or without."""
    values = [measured.value]
    if number.is_percent or (abs(number.value) > 1 and abs(measured.value) <= 1):
        values.append(measured.value * 100)
    if measured.is_difference:
        values += [-value for value in values]
    return min(abs(value - number.value) for value in values)


def _nearest(number: StatedNumber, measured: list[_Measured]) -> str | None:
    if not measured:
        return None
    nearest = min(measured, key=lambda each: _distance(number, each))
    return f"{nearest.name} = {written(nearest.value)}"


def _is_threshold(number: StatedNumber, runs: Sequence[RunSummary]) -> bool:
    """What was predicted may be quoted as that, and must not pass for what was measured."""
    for decided in (each for run in runs for each in run.predictions):
        is_true_bound = decided.verdict == Verdict.HELD and _AS_A_BOUND.search(number.before)
        if is_true_bound or _AS_A_THRESHOLD.search(number.before):
            with suppress(BadPrediction):
                prediction = parse_prediction(decided.text)
                for value in (prediction.bound, prediction.tolerance):
                    if _matches(number, _Measured("", value, is_difference=True)):
                        return True
    return False


def _in_summaries(runs: Sequence[RunSummary]) -> Iterator[_Measured]:
    for run in runs:
        for name, means in run.means.items():
            yield from (_Measured(name, mean) for mean in means)
        for each in run.predictions:
            known = [value for value in (each.estimate, each.low, each.high) if value is not None]
            yield from (_Measured(each.text, value, is_difference=True) for value in known)


def _settings(records: Sequence[RunRecord]) -> Iterator[_Measured]:
    for record in records:
        commands = [*record.engine.argv, record.sweep.script if record.sweep else ""]
        texts = set(_SETTING_IN_A_COMMAND.findall(" ".join(commands)))
        for trial in record.trials or ():
            texts.update(trial.parameters.values())
        yield from (_Measured("", float(text)) for text in texts if as_number(text) is not None)


def _of_single_trials(records: Sequence[RunRecord]) -> Iterator[_Measured]:
    for record in records:
        for trial in record.trials or ():
            yield from (_Measured(name, value) for name, value in trial.metrics.items())


def _in_record(record: RunRecord, finding: str) -> Iterator[_Measured]:
    return _in_sweep(record, finding) if record.trials else _in_metrics(record.metrics)


def _in_metrics(metrics: dict[str, float]) -> Iterator[_Measured]:
    yield from (_Measured(name, value) for name, value in metrics.items())
    for first, second in itertools.combinations(list(metrics)[:_METRICS_IN_PAIRS], 2):
        if set(words_of(first)) & set(words_of(second)):  # As accuracy and baseline_accuracy.
            difference = metrics[second] - metrics[first]
            yield _Measured(f"{second} minus {first}", difference, is_difference=True)


def _in_sweep(record: RunRecord, finding: str) -> Iterator[_Measured]:
    arms = arms_in(record)
    named = list(zip(arm_names(arms), arms, strict=True))
    pairs = [(named[0], other) for other in named[1:]]
    if len(arms) <= _ARMS_COMPARED_IN_PAIRS:
        pairs = list(itertools.combinations(named, 2))
    said = set(words_of(finding))
    likeliest_first = sorted(metrics_in(arms), key=lambda name: said.isdisjoint(words_of(name)))
    for place, metric in enumerate(likeliest_first):
        for name, arm in named:
            yield from _of_arm(f"{metric} of {name}" if pairs else metric, arm.values_of(metric))
        if place >= _METRICS_WITH_DIFFERENCES:
            continue
        for (first_name, first), (second_name, second) in pairs:
            yield from _of_pair(
                f"{metric} of {second_name} minus {first_name}", second, first, metric
            )


def _of_arm(name: str, values: list[float]) -> Iterator[_Measured]:
    mean = mean_of(values)
    parts = {
        "the mean": mean.mean,
        "the standard deviation of": mean.sd,
        "the interval's low end for": mean.low,
        "the interval's high end for": mean.high,
        "the interval's margin for": _margin(mean.low, mean.high),
    }
    for part, value in parts.items():
        if value is not None:
            yield _Measured(f"{part} {name}", value)


def _of_pair(name: str, arm: Arm, baseline: Arm, metric: str) -> Iterator[_Measured]:
    gap = gap_between(arm, baseline, metric)
    parts = {
        "the": gap.estimate,
        "the interval's low end for": gap.low,
        "the interval's high end for": gap.high,
        "the interval's margin for": _margin(gap.low, gap.high),
    }
    for part, value in parts.items():
        if value is not None:
            yield _Measured(f"{part} {name}", value, is_difference=True)


def _margin(low: float | None, high: float | None) -> float | None:
    if low is None or high is None:
        return None
    return high / 2 - low / 2
