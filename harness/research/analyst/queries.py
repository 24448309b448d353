"""`queries.yaml`: named questions."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness.contract.markdown import fold_name
from harness.contract.problems import HarnessError, nearest, shorten
from harness.research.choices import clean_question
from harness.system.escaping import slug
from harness.system.settings import TEMPLATE_FOLDER
from harness.system.user_files import YamlFile

_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,79}")
_KEYS = {"id": "id", "prompt": "prompt", "question": "prompt", "findings": "findings"}
_USUAL_PLACES = ("queries.yaml", "queries.yml", "queries/queries.yaml", "queries/queries.yml")
_SHAPE = "list each query as `- id: name`, with `prompt: text` under it"


@dataclass(frozen=True)
class Query:
    id: str
    question: str


def choose_queries(question: str | None, ids: Sequence[str], path: Path | None) -> list[Query]:
    """The question as a query of its own, or the queries of the file that have these IDs."""
    has_question = question is not None
    if has_question == bool(ids):
        raise HarnessError("usage", "give a question or --query, and not both", "try --query all")
    if question is not None:
        return [_query_of(question)]

    path = path or _find_queries_file()
    known = read_queries(path)
    if "all" in ids:
        return list(known.values())
    for query_id in ids:
        if query_id not in known:
            message = f'{path.name} has no query "{shorten(query_id)}"'
            raise HarnessError("unknown-query", message, f"use all, or one of {', '.join(known)}")
    return [known[query_id] for query_id in dict.fromkeys(ids)]


def read_queries(path: Path) -> dict[str, Query]:
    file = YamlFile(path, "bad-queries", _SHAPE)
    queries: dict[str, Query] = {}
    for node in _query_nodes(file):
        fields = _fields(node, file)
        query_id = "\n".join(fields.get("id", ())).strip().lower()
        prompt = "\n".join(fields.get("prompt", ())).strip()
        if not query_id or not prompt:
            raise file.fault(node.start_mark, "this query lacks its id or its prompt", _SHAPE)
        if not _ID.fullmatch(query_id) or query_id in queries or query_id == "all":
            message = f'the id "{shorten(query_id)}" is taken, or cannot name a folder'
            hint = "give it an id of its own, of letters, digits, _ and -"
            raise file.fault(node.start_mark, message, hint)
        wanted = [name.strip() for name in fields.get("findings", ()) if name.strip()]
        if wanted:
            prompt += "\n\nGive these key findings, under exactly these names:"
            prompt += "".join(f"\n- {name}" for name in wanted)
        queries[query_id] = Query(query_id, clean_question(prompt))
    return queries


def _query_of(question: str) -> Query:
    question = clean_question(question)
    words = slug(question, 40) or "question"
    digest = hashlib.sha256(question.encode()).hexdigest()[:6]
    return Query(f"{words}-{digest}", question)


def _find_queries_file() -> Path:
    for place in _USUAL_PLACES:
        if Path(place).is_file():
            return Path(place)
    return TEMPLATE_FOLDER / "queries.yaml"


def _query_nodes(file: YamlFile) -> list[yaml.Node]:
    """The file is a list of queries, or has one under the key `queries`."""
    root = file.compose(max_nesting=4)
    listing = root
    if isinstance(root, yaml.MappingNode):
        for key, value in root.value:
            if fold_name(str(key.value)) == "queries":
                listing = value
                break
    if not isinstance(listing, yaml.SequenceNode) or not listing.value:
        raise file.fault(None, "there is no list of queries", _SHAPE)
    return list(listing.value)


def _fields(node: yaml.Node, file: YamlFile) -> dict[str, list[str]]:
    """The texts under each key. The user's own keys, such as a licence, are passed over."""
    fields: dict[str, list[str]] = {}
    if not isinstance(node, yaml.MappingNode):
        return fields
    for key_node, value in node.value:
        name = fold_name(str(key_node.value))
        if name not in _KEYS:
            guess = nearest(name, _KEYS, cutoff=0.8)
            if guess:
                message = f'"{shorten(name)}" is not a key'
                raise file.fault(key_node.start_mark, message, f"did you mean {guess}?")
            continue
        key = _KEYS[name]
        items = value.value if isinstance(value, yaml.SequenceNode) else [value]
        if key in fields or not all(isinstance(item, yaml.ScalarNode) for item in items):
            raise file.fault(key_node.start_mark, f"{name} is given twice, or is not text", _SHAPE)
        fields[key] = [item.value for item in items]
    return fields
