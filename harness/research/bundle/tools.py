"""The raw loop's tools as the model sees them, and the reading of its calls."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError
from pydantic_ai import ModelResponse, ToolCallPart, ToolDefinition

from harness.contract.problems import shorten
from harness.research.bundle import notebook


class BadCall(Exception):
    """Its message tells the model what to correct."""


class Search(BaseModel):
    """Find sources. Returns their IDs and titles; extract reads their text."""

    query: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Extract(BaseModel):
    """Have up to ten sources read, and the claims that they make on the topic noted down."""

    source_ids: list[int] | None = Field(None, description="Default: those not yet read.")


class WriteBundle(BaseModel):
    """Write the bundle from all that was gathered, and stop."""


class Quote(BaseModel):
    source_id: int
    text: str = Field(description="Copied exactly from that source's snippet.")


class Claim(BaseModel):
    text: str
    source_ids: list[int]
    confidence: Annotated[
        Literal["supported", "weak", "unsupported"],
        BeforeValidator(lambda label: str(label).strip().lower()),
    ]
    quotes: list[Quote] = []


class RecordClaims(BaseModel):
    """Record the claims that the sources make on the topic."""

    claims: list[Claim] = Field(max_length=notebook.MAX_CLAIMS)


_SHAPES: dict[str, type[BaseModel]] = {
    "search": Search,
    "extract": Extract,
    "write_bundle": WriteBundle,
    "record_claims": RecordClaims,
}


def _define(name: str) -> ToolDefinition:
    schema = _SHAPES[name].model_json_schema()
    return ToolDefinition(
        name=name, description=schema.pop("description"), parameters_json_schema=schema
    )


LOOP_TOOLS = [_define("search"), _define("extract"), _define("write_bundle")]
EXTRACT_TOOLS = [_define("record_claims")]


def parse_call(call: ToolCallPart, offered: list[ToolDefinition]) -> BaseModel:
    if call.tool_name not in (names := [tool.name for tool in offered]):
        raise BadCall(f'there is no tool "{shorten(call.tool_name)}"; use {", ".join(names)}')
    shape = _SHAPES[call.tool_name]
    try:
        if isinstance(call.args, str) and call.args.strip():
            return shape.model_validate_json(call.args)
        return shape.model_validate(call.args or {})
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, e['loc'])) or 'input'}: {e['msg']}" for e in error.errors()[:5]
        )
        raise BadCall(f"the call of {call.tool_name} is malformed: {'; '.join(faults)}") from None


def parse_claims(reply: ModelResponse) -> list[notebook.Claim]:
    # A small local model tends to write its call out as text.
    written = re.findall(r"(?s)\{.*\}", reply.text or "")
    calls = reply.tool_calls or [ToolCallPart("record_claims", text) for text in written]
    try:
        if not calls:
            raise BadCall("the reader offered no claims")
        parsed = [parse_call(call, EXTRACT_TOOLS) for call in calls]
    except BadCall as error:
        raise BadCall(f"{error}; call extract again, perhaps with fewer sources") from None
    return [
        notebook.Claim(
            c.text, c.source_ids, c.confidence, [notebook.Quote(**vars(q)) for q in c.quotes]
        )
        for each in parsed
        if isinstance(each, RecordClaims)
        for c in each.claims
    ]
