"""How an operation, which prints nothing, tells its caller what it is doing."""

from collections.abc import Callable

Note = Callable[[str], None]  # Takes one line of progress, or a warning.
# Puts keys in the environment. It is called before the first is needed, or else never.
LoadKeys = Callable[[], None]


def ignore(*_: object) -> None:
    """The default of every callback."""
