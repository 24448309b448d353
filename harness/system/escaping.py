"""Keeps text from people and engines as text, wherever it is shown."""

import re

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_FORGE_TRIGGERS = (
    r"<(?=[a-z/!?])",  # A tag.
    r"@(?=\w)",  # A mention.
    r"&(?=#|\w+;)",  # An entity, which could spell any of the others.
    r"!(?=\[)",  # An image.
    r"#(?=\d)",  # An issue, in each of its three spellings.
    r"\bgh(?=-\d)",
    r"/(?:issues|pull)/(?=\d)",
)
_ZERO_WIDTH_SPACE = "\u200b"


def plain(text: str) -> str:
    """Without anything that a terminal would obey."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text))


def for_workflow_log(text: str) -> str:
    """Without anything that an Actions runner would take for a command."""
    text = re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", plain(text))  # A line that starts with "::".
    return text.replace("##[", "## [")


def one_line(text: str) -> str:
    if not text.isprintable():  # Most text is, and a table may have 100,000 cells.
        text = plain(text)
    return " ".join(text.split())


def for_forge(text: str) -> str:
    """Markdown that opens no tag, loads no image, mentions nobody and closes no issue."""
    trigger = "|".join(_FORGE_TRIGGERS)
    return re.sub(trigger, rf"\g<0>{_ZERO_WIDTH_SPACE}", plain(text), flags=re.IGNORECASE)


def code_span(text: str) -> str:
    text = one_line(text)
    if "`" not in text:
        return f"`{text}`"
    longest_run = max(len(run) for run in re.findall("`+", text))
    ticks = "`" * (longest_run + 1)
    return f"{ticks} {text} {ticks}"


def quoted(text: str) -> str:
    """A block quote. No heading, label, fence or conflict marker inside it acts outside it."""
    lines = plain(text).strip().split("\n")
    return "\n".join(f"> {line}".rstrip() for line in lines)


def as_markdown(text: str) -> str:
    """One line that Markdown shows as it is: no link, image, tag, emphasis or table cell."""
    return re.sub(r"[\\`*_\[\]<>|&#~]", r"\\\g<0>", one_line(text))


def slug(text: str, limit: int = 60) -> str:
    words = re.findall(r"[a-z0-9]+", text.lower())
    return "-".join(words)[:limit].strip("-")
