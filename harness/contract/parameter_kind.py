"""The kind of value that `parameters` takes. Its parser is loaded only for a task that has some."""

from collections.abc import Sequence

from harness.contract.sweep import Parameter
from harness.contract.values import BadValue, ValueKind


class Parameters(ValueKind[tuple[Parameter, ...]]):
    empty = ()
    repeatable = True

    def text_from(self, typed: Sequence[str]) -> str:
        from harness.contract.parameter_text import read_flag

        return self.format(tuple(read_flag(each) for each in typed))

    def parse(self, text: str, faults: list[BadValue]) -> tuple[Parameter, ...]:
        from harness.contract.parameter_rules import parse_parameters

        return parse_parameters(text, faults)

    def format(self, value: tuple[Parameter, ...]) -> str:
        from harness.contract.parameter_text import write_block

        return write_block(value)
