"""What a sweep's parameters may be."""

import re
from decimal import Decimal

from harness.contract.parameter_text import Unreadable, read_block
from harness.contract.problems import shorten
from harness.contract.sweep import SEED, SEED_LIMIT, Parameter, meaning_of
from harness.contract.values import BadValue

MAX_PARAMETERS = 50
MAX_NAME_CHARACTERS = 64
MAX_VALUE_CHARACTERS = 500

_NAME = re.compile(r"[a-z][a-z0-9_]*")
# Most tools read only upper-case variables. These are the lower-case ones that some obey.
_READ_BY_TOOLS = re.compile(
    r"""
    (https?|s?ftps?|all|no|socks[45]?|rsync|wss?|(no_)?grpc)_proxy
    | (npm|pnpm)_config_.* | npm_(package|lifecycle)_.* | npm_(node_)?execpath | yarn_.*
    | (ac|am|lt|gl)_cv_.*  # The cached answers of a `configure` script.
    | histchars  # bash
    """,
    re.VERBOSE,
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_SHAPE = 'write a line such as kernel = ["linear", "rbf"], or give --param kernel=linear,rbf'


def parse_parameters(text: str, faults: list[BadValue]) -> tuple[Parameter, ...]:
    """A parameter with a fault is left out."""
    parameters = []
    names: set[str] = set()
    try:
        for count, (parameter, line) in enumerate(read_block(text), 1):
            if count > MAX_PARAMETERS:
                hint = "move those that do not vary into the trial's script"
                faults.append(BadValue(f"has over {MAX_PARAMETERS} names", hint, line))
                break
            fault = _name_fault(parameter.name, names) or _values_fault(parameter)
            names.add(parameter.name)
            if fault:
                faults.append(fault._replace(line=line))
            else:
                parameters.append(parameter)
    except Unreadable as error:
        faults.append(BadValue(error.complaint, _SHAPE, error.line))
    return tuple(parameters)


def _name_fault(name: str, earlier: set[str]) -> BadValue | None:
    named = f'names "{shorten(name)}"'
    if not _NAME.fullmatch(name):
        hint = "start with a to z, and go on with those, digits and _, as in learning_rate"
        return BadValue(f"{named}, which is no lower-case variable", hint)
    if len(name) > MAX_NAME_CHARACTERS:
        return BadValue(f"{named}, which is over {MAX_NAME_CHARACTERS} characters", "shorten it")
    if _READ_BY_TOOLS.fullmatch(name):
        return BadValue(f"{named}, a variable that changes how tools behave", "rename it")
    if name in earlier:
        return BadValue(f"{named} twice", "give all of its values in one list")
    return None


def _values_fault(parameter: Parameter) -> BadValue | None:
    name = parameter.name
    if not parameter.values:
        return BadValue(f"gives {name} no value", _SHAPE)
    earlier: dict[str | Decimal, str] = {}
    for value in parameter.values:
        fault = _value_fault(name, value)
        if fault:
            return fault
        meaning = meaning_of(value)
        if earlier.get(meaning) == value:
            hint = "remove one; to repeat a trial, ask for more seeds"
            return BadValue(f'gives {name} the value "{shorten(value)}" twice', hint)
        if meaning in earlier:
            both = f"{shorten(earlier[meaning])} and {shorten(value)}"
            hint = "remove one; if they are labels, add a letter, as in v1.10"
            return BadValue(f"gives {name} {both}, which are the same number", hint)
        earlier[meaning] = value
    return None


def _value_fault(name: str, value: str) -> BadValue | None:
    in_a_file = "commit the text as a file, and give its path"
    if not value.strip():
        hint = "remove the stray comma, or use a word such as none"
        return BadValue(f"gives {name} an empty value", hint)
    if len(value) > MAX_VALUE_CHARACTERS:
        complaint = f"gives {name} a value of over {MAX_VALUE_CHARACTERS} characters"
        return BadValue(complaint, in_a_file)
    if _CONTROL.search(value):
        return BadValue(f"gives {name} a value with a line break or control character", in_a_file)
    if name == SEED and not (re.fullmatch("[0-9]+", value) and int(value) < SEED_LIMIT):
        hint = f"a seed is a whole number from 0 to {SEED_LIMIT - 1}"
        return BadValue(f'gives {SEED} the value "{shorten(value)}", which is no seed', hint)
    return None
