"""Holds replies against protocol/openapi.json."""

import json
import re
from typing import Any

from jsonschema import Draft202012Validator

from support.client import Reply

# Larger replies are columns, which the document describes only as lists.
LARGEST_CHECKED = 1 << 16


class Contract:
    def __init__(self, document: dict[str, Any]):
        self.document = document
        self.paths = [
            (re.compile(re.sub(r"\{\w+\}", "[^/]+", path)), item) for path, item in document["paths"].items()
        ]

    def __call__(self, method: str, target: str, reply: Reply) -> None:
        item = next((item for pattern, item in self.paths if pattern.fullmatch(target.split("?")[0])), {})
        operation = item.get("get" if method == "HEAD" else method.lower())
        if reply.status >= 400:
            described = self.document["components"]["responses"]["Problem"]
        elif method == "OPTIONS":
            return
        else:
            assert operation, f"{method} {target} is not documented"
            described = operation["responses"][str(reply.status)]
        if "$ref" in described:
            described = self.document["components"]["responses"][described["$ref"].split("/")[-1]]
        content = described.get("content")
        if content is None:
            assert not reply.body
        elif "*/*" not in content:
            schema = content[reply.headers.get_content_type()].get("schema")
            if schema and method != "HEAD" and len(reply.body) <= LARGEST_CHECKED:
                self.validate(json.loads(reply.body), schema)

    def validate(self, value: Any, schema: dict[str, Any]) -> None:
        Draft202012Validator({**schema, "components": self.document["components"]}).validate(value)
        if "$ref" in schema:
            named = self.document["components"]["schemas"][schema["$ref"].split("/")[-1]]
            undocumented = set(value) - set(named.get("properties", value))
            assert not undocumented, undocumented
