"""`queries.yaml`: named questions."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from harness.contract.markdown import fold_name
from harness.contract.problems import HarnessError, nearest, shorten
from harness.research.choices import clean_question
from harness.system.escaping import slug
from harness.system.settings import TEMPLATE_FOLDER
from harness.system.user_files import YamlFile

_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,79}")
_KEYS = {"id": "id", "prompt": "prompt", "question": "prompt", "findings": "findings"}
_SHAPE = "list each query as `- id: name`, with `prompt: text` under it"


@dataclass(frozen=True)
class Query:
    id: str
    question: str


def _find_queries_file() -> Path:
    own = (Path(folder, f"queries.{end}") for folder in (".", "queries") for end in ("yaml", "yml"))
    return next(filter(Path.is_file, own), TEMPLATE_FOLDER / "queries.yaml")


def choose_queries(question: str | None, names: list[str], path: Path | None) -> list[Query]:
    if (question is None) == (not names):
        raise HarnessError("usage", "give a question or --query, and not both", "try --query all")
    if question is not None:
        digest = hashlib.sha256((question := clean_question(question)).encode()).hexdigest()[:6]
        return [Query(f"{slug(question, 40) or 'question'}-{digest}", question)]
    known = read_queries(path := path or _find_queries_file())
    if "all" in names:
        return list(known.values())
    for name in (each for each in names if each not in known):
        message = f'{path.name} has no query "{shorten(name)}"'
        raise HarnessError("unknown-query", message, f"use all, or one of {', '.join(known)}")
    return [known[name] for name in dict.fromkeys(names)]


def read_queries(path: Path) -> dict[str, Query]:
    file, queries = YamlFile(path, "bad-queries", _SHAPE), dict[str, Query]()
    root = file.compose(max_nesting=4)
    if isinstance(root, yaml.MappingNode):
        root = next(
            (node for key, node in root.value if fold_name(str(key.value)) == "queries"), None
        )
    if not (isinstance(root, yaml.SequenceNode) and root.value):
        raise file.fault(None, "there is no list of queries", _SHAPE)
    for node in root.value:
        fields = dict(_fields(node, file))
        name, prompt = ("\n".join(fields.get(key, ())).strip() for key in ("id", "prompt"))
        if not (name and prompt):
            raise file.fault(node.start_mark, "this query lacks its id or its prompt", _SHAPE)
        if not _ID.fullmatch(name := name.lower()) or name in (*queries, "all"):
            hint = "give it an id of its own, of letters, digits, _ and -"
            raise file.fault(
                node.start_mark, f'the id "{shorten(name)}" is taken, or cannot name a folder', hint
            )
        if wanted := [each.strip() for each in fields.get("findings", ()) if each.strip()]:
            prompt += "\n\nGive these key findings, under exactly these names:\n- " + "\n- ".join(
                wanted
            )
        queries[name] = Query(name, clean_question(prompt))
    return queries


def _fields(node: Any, file: YamlFile) -> Iterator[tuple[str, list[str]]]:
    """Keys of the user's own, such as a topic or a licence, are passed over."""
    seen = set()
    for key_node, value in node.value if isinstance(node, yaml.MappingNode) else ():
        name = fold_name(str(key_node.value))
        if name not in _KEYS and (guess := nearest(name, _KEYS, cutoff=0.8)):
            raise file.fault(
                key_node.start_mark, f'"{shorten(name)}" is not a key', f"did you mean {guess}?"
            )
        if key := _KEYS.get(name):
            items = value.value if isinstance(value, yaml.SequenceNode) else [value]
            if key in seen or not all(isinstance(each, yaml.ScalarNode) for each in items):
                raise file.fault(
                    key_node.start_mark, f"{name} is given twice, or is not text", _SHAPE
                )
            seen.add(key)
            yield key, [each.value for each in items]
