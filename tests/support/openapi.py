"""Holds the GitHub fake to GitHub's own OpenAPI description, where that file is at hand."""

import json
import re

from jsonschema import Draft4Validator

_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


class Spec:
    def __init__(self, path):
        self._spec = json.loads(path.read_text(), object_hook=_allow_null)

    def request_faults(self, method, path, query, body):
        if (operation := self._operation(method, path)) is None:
            return [f"{method} {path} is not in the spec"]
        known = {self._resolve(each)["name"] for each in operation.get("parameters", ())}
        faults = [f"{path} has no parameter {name}" for name in query if name not in known]
        if "requestBody" in operation:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            faults += self._faults(body, schema)
            faults += [f"{path} takes no {key}" for key in body if key not in schema["properties"]]
        return faults

    def complete_reply(self, method, path, status, reply):
        """The reply with every required member filled in, and its faults."""
        response = (self._operation(method, path) or {"responses": {}})["responses"].get(
            str(status)
        )
        if response is None:
            return reply, [f"{method} {path} never answers {status}"] if status < 300 else []
        schema = self._resolve(response)["content"]["application/json"]["schema"]
        whole = self._fill(reply, schema)
        return whole, self._faults(whole, schema)

    def _operation(self, method, path):
        for template, operations in self._spec["paths"].items():
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
                return operations.get(method.lower())
        return None

    def _resolve(self, node):
        while "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            node = self._spec["components"][kind][name]
        return node

    def _fill(self, value, schema):
        schema = self._resolve(schema)
        kind = schema.get("type", "object")
        if isinstance(value, list):
            return [self._fill(item, schema["items"]) for item in value]
        if value is None and (isinstance(kind, list) or kind != "object"):
            return None if isinstance(kind, list) else schema.get("enum", [_BLANKS[kind]])[0]
        if not isinstance(value, dict | None):
            return value
        value, members = value or {}, schema.get("properties", {})
        names = {*schema.get("required", ()), *value}
        return {name: self._fill(value.get(name), members.get(name, {})) for name in names}

    def _faults(self, value, schema):
        validator = Draft4Validator({"allOf": [schema], "components": self._spec["components"]})
        return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]


def _allow_null(node):
    """OpenAPI 3.0's `nullable`, in JSON Schema's own terms."""
    if node.get("nullable") is True and isinstance(node.get("type"), str):
        node["type"] = [node["type"], "null"]
        if "enum" in node:
            node["enum"] = [*node["enum"], None]
    return node
