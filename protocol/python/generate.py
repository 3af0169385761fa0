"""Writes the client's method for each route: `generate.py openapi.json >routes.py`."""

import json
import keyword
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

WIDTH = 130
# The first two are for browsers, and the client makes its own segments.
LEFT_OUT = ("console", "get_render", "make_segment")
SCALARS = {"boolean": "bool", "integer": "int", "number": "float", "string": "str", "object": "Object"}
REFERENCES = {"ArrayValue": "Array", "Color": "str"}

HEAD = '''\
"""A method for each route. `make generate` writes this file from openapi.json: do not edit it."""

# fmt: off
# ruff: noqa
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar

from .results import Result

Array = Any  # an array, lists, a CUDA tensor, a stored array's record or id, a file's Path, or a Lazy job
Mesh = Any  # a stored mesh's record or id, whatever Client.upload takes, or a Lazy job
Object = Mapping[str, Any]
Outcome = TypeVar("Outcome")
'''
JOBS = """

class Jobs(Generic[Outcome]):
    def _job(self, route: str, format: str | None, arguments: Object) -> Outcome:
        raise NotImplementedError
"""
ROUTES = """

class Routes:
    def _route(self, method: str, path: str, format: str | None, arguments: Object) -> Result:
        raise NotImplementedError
"""


def wrap(text: str, indent: int, hanging: int = 4) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
        break_long_words=False,
        break_on_hyphens=False,
    )


class Generator:
    def __init__(self, document: Schema) -> None:
        self.paths: Schema = document["paths"]
        self.schemas: Schema = document["components"]["schemas"]
        # Most jobs share parameters with render. Their help is given there, and only their names elsewhere.
        self.shared: Schema = self.schemas["render_parameters"]["properties"]

    def resolve(self, schema: Schema) -> Schema:
        found: Schema = self.schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        return found

    def annotation(self, schema: Schema) -> str:
        if reference := REFERENCES.get(schema.get("$ref", "").rpartition("/")[2]):
            return reference
        schema = self.resolve(schema)
        if "enum" in schema:
            return f"Literal{schema['enum']}"
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            kinds = dict.fromkeys(map(self.annotation, choices))
            return next((kind for kind in ("Any", "Array") if kind in kinds), " | ".join(kinds))
        if schema.get("type") == "array":
            item = self.annotation(schema.get("items", {}))
            return f"Sequence[{item}]" if item in ("Object", "str") or "Literal" in item else "Array"
        return SCALARS.get(str(schema.get("type")), "Any")

    def describe(self, name: str, schema: Schema) -> str:
        members = self.resolve(self.resolve(schema).get("items", schema)).get("properties")
        return (
            f"{name}: {schema.get('description', '')}".rstrip()
            + (f" Keys: {', '.join(members)}." if members else "")
            + (f" Default {schema['default']!r}." if "default" in schema else "")
        )

    def help(self, operation: Schema, params: Schema) -> Iterator[str]:
        name = operation["operationId"]
        borrowed = [
            key for key, schema in params.items() if name != "render" and self.shared.get(key) == schema
        ]
        for key, schema in params.items():
            if key == "format" and "fields" in params and schema["default"] == "json":
                yield "format: Of the reply. By default, columns come as arrays."
            elif key not in borrowed:
                yield self.describe(key, schema)
        if borrowed:
            yield f"As for `render`: {', '.join(borrowed)}."
        if fields := self.schemas.get(f"{name}_result", {}).get("properties"):
            yield "Returns:"
            for key, schema in fields.items():
                dtype = f" ({schema['x-dtype']})" if "x-dtype" in schema else ""
                yield f"    {key}{dtype}: {schema.get('description', '')}"

    def method(self, operation: Schema, call: str, outcome: str) -> str:
        names = []
        params: Schema = {}
        for parameter in operation["parameters"]:
            if parameter.get("in") == "path":
                names.append(f"{parameter['name']}: Any")
            elif parameter.get("explode"):
                params |= self.resolve(parameter["schema"])["properties"]
            elif parameter.get("in") == "query":
                params[parameter["name"]] = parameter["schema"]
        declared = []
        for key, schema in params.items():
            kind = "Mesh" if key == "mesh" else self.annotation(schema)
            required = schema.get("description", "").startswith("Required.")
            rest = "" if required else " = None" if kind in ("Any", "Array", "Mesh") else " | None = None"
            declared.append(f"{key}{'_' * keyword.iskeyword(key)}: {kind}{rest}".replace(" ", "\0"))
        arguments = ", ".join(["self", *names, *["*"] * bool(declared), *declared])
        signature = wrap(f"def {operation['operationId']}({arguments})\0->\0{outcome}:", 4, 8).replace(
            "\0", " "
        )
        summary = wrap(f"{operation['summary']}. {operation.get('description', '')}", 8, 0).strip()
        details = "".join(f"{wrap(line, 8, 8)}\n" for line in self.help(operation, params))
        text = (summary + (f"\n\n{details}        " if details else "")).replace("\\", "\\\\")
        call = call.format(params.get("format", {}).get("default") if "fields" in params else None)
        return f'\n{signature}\n        """{text}"""\n        return self.{call}\n'

    def module(self) -> str:
        jobs, routes = JOBS, ROUTES
        for path, methods in sorted(self.paths.items()):
            for verb, operation in methods.items():
                if "202" in operation["responses"]:
                    jobs += self.method(
                        operation, f"_job({path[len('/v1/') :]!r}, {{!r}}, locals())", "Outcome"
                    )
                elif operation["operationId"] not in LEFT_OUT:
                    template = path.replace("{", "{{").replace("}", "}}")
                    call = f"_route({verb.upper()!r}, {template!r}, {{!r}}, locals())"
                    routes += self.method(operation, call, "Result")
        return HEAD + jobs + routes


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as file:
        sys.stdout.buffer.write(Generator(json.load(file)).module().encode())
