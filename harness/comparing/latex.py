"""A comparison as booktabs tables, one for each metric."""

import re
import string
import unicodedata
from collections.abc import Sequence

from harness.comparing.notes import method, shared_settings
from harness.comparing.table import ArmRow, Bounds, MetricTable, metric_tables
from harness.contract.comparison import Comparison, MetricComparison
from harness.system.escaping import one_line, slug

_ROWS_A_PAGE = 36  # A float cannot break across pages.
_SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "…": r"\dots{}",
    # At the start of a row, these would be read as part of the line break before it.
    "[": "{[}",
    "*": "{*}",
}
_GREEK = re.compile(r"GREEK SMALL LETTER (?!OMICRON)(\w+)")


def as_latex(comparison: Comparison) -> str:
    parts = [r"% Needs \usepackage{booktabs}."]
    if not comparison.metrics:
        parts.append("% There are no metrics to compare.")
    labels = _labels(comparison)
    for metric, table in zip(comparison.metrics, metric_tables(comparison), strict=True):
        for start in range(0, len(table.rows), _ROWS_A_PAGE):
            heading = rf"\caption{{{escaped(table.metric)}, continued.}}"
            if start == 0:
                heading = rf"\caption{{{_caption(comparison, metric, table)}}}"
                heading += f"\n  \\label{{tab:{labels[metric.name]}}}"
            parts.append(_float(table, table.rows[start : start + _ROWS_A_PAGE], heading))
            if len(table.rows) > _ROWS_A_PAGE:
                parts.append(r"\clearpage")
    return "\n".join(parts)


def escaped(text: str) -> str:
    text = "".join(map(_character, one_line(text)))
    return re.sub("-(?=-)", "-{}", text)  # Two hyphens would become a dash.


def _character(character: str) -> str:
    greek = _GREEK.fullmatch(unicodedata.name(character, ""))
    if greek:  # pdfLaTeX has these only in mathematics. Unicode spells one of them "lamda".
        return "$\\" + greek[1].lower().replace("lamda", "lambda") + "$"
    return _SPECIAL.get(character, character)


def _labels(comparison: Comparison) -> dict[str, str]:
    """By metric. Two names may have one slug, as acc@1 and acc_1 do."""
    labels: dict[str, str] = {}
    for number, metric in enumerate(comparison.metrics, 1):
        label = slug(f"{comparison.arms[0].task_id} {metric.name}", limit=100)
        if label in labels.values():
            label += f":{number}"
        labels[metric.name] = label
    return labels


def _caption(comparison: Comparison, metric: MetricComparison, table: MetricTable) -> str:
    title = table.metric
    if metric.direction and len(table.rows) > 1:
        title += f" ({metric.direction} is better)"
    sentences = [escaped(f"{title}. {shared_settings(comparison)} {method(comparison)}")]
    if any(row.is_clear for row in table.rows):
        sentences.append(r"$^{*}$A clear difference from the baseline.")
    if metric.best is not None:
        sentences.append("Bold: clearly the best.")
    sentences += [escaped(f"Warning: {warning}.") for warning in comparison.warnings]
    return " ".join(sentences)


def _float(table: MetricTable, rows: Sequence[ArmRow], heading: str) -> str:
    headings = [*map(escaped, table.name_columns), "$n$", "Mean", "SD", r"95\% CI"]
    headings += ["Difference", r"95\% CI"]
    alignments = "l" * len(table.name_columns) + "rrrcrc"
    has_stars = any(row.is_clear for row in rows)
    remarks = dict.fromkeys(row.remarks for row in rows if row.remarks)
    marks = {each: _footnote_mark(number) for number, each in enumerate(remarks)}
    body = [_cells(row, has_stars, marks.get(row.remarks, "")) for row in rows]
    footnotes = [mark + escaped(", ".join(each)) + "." for each, mark in marks.items()]
    used = [index for index in range(len(headings)) if any(cells[index] for cells in body)]

    def line(cells: list[str]) -> str:
        return "    " + " & ".join(cells[index] for index in used) + r" \\"

    lines = [
        r"\begin{table}[tbp]",
        r"  \centering\small\setlength{\tabcolsep}{4pt}",
        f"  {heading}",
        r"  \smallskip",
        rf"  \begin{{tabular}}{{@{{}}{''.join(alignments[index] for index in used)}@{{}}}}",
        r"    \toprule",
        line(headings),
        r"    \midrule",
        *map(line, body),
        r"    \bottomrule",
        r"  \end{tabular}",
    ]
    if footnotes:
        lines.append(rf"  \par\smallskip{{\footnotesize {' '.join(footnotes)}\par}}")
    return "\n".join([*lines, r"\end{table}"])


def _footnote_mark(number: int) -> str:
    repeats, letter = divmod(number, len(string.ascii_lowercase))
    return rf"\textsuperscript{{{string.ascii_lowercase[letter] * (repeats + 1)}}}"


def _cells(row: ArmRow, has_stars: bool, footnote_mark: str) -> list[str]:
    # booktabs reads a bracket after a rule as an argument too.
    names = [re.sub(r"^\(", "{(}", escaped(name)) for name in row.names]
    names[-1] += footnote_mark
    mean = _math(_number(row.mean))
    if row.is_best:
        mean = rf"{{\boldmath{mean}}}"
    difference = _math(_number(row.difference))
    if row.is_baseline:
        difference = "baseline"
    if row.is_clear:
        difference += "$^{*}$"
    elif difference and has_stars:
        difference += r"\phantom{$^{*}$}"
    return [
        *names,
        str(row.n),
        mean,
        _math(_number(row.sd)),
        _interval(row.interval),
        difference,
        _interval(row.difference_interval),
    ]


def _interval(bounds: Bounds) -> str:
    return _math(f"[{', '.join(map(_number, bounds))}]") if bounds else ""


def _number(text: str) -> str:
    digits, _, exponent = text.partition("e")
    return rf"{digits}{{\times}}10^{{{int(exponent)}}}" if exponent else digits


def _math(text: str) -> str:
    return f"${text}$" if text else ""
