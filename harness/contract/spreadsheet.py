"""Keeps text as text in a CSV file."""

import re

_HARMLESS_CELL = r" *[+-]?(?:[\d.,]+(?:[eE][+-]?\d+)?%?|inf|-*) *"


def for_spreadsheet(cell: str) -> str:
    """A cell that no spreadsheet takes for a formula. Numbers stay numbers."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    if is_formula and not re.fullmatch(_HARMLESS_CELL, cell):
        return f"'{cell}"
    return cell
