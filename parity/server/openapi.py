"""The OpenAPI description, made from the table of routes and the models of their bodies."""

from collections.abc import Sequence
from http import HTTPStatus

from pydantic.json_schema import models_json_schema

from parity.base import Json
from parity.base.userfile import Strict
from parity.config.json_schemas import json_schema
from parity.server.messages import COMPONENT, RunState
from parity.server.operation import Operation
from parity.server.refusal import STATUSES, Code, Error

_SCHEMAS = "#/components/schemas/"
_OF_EVERY_ROUTE: list[Code] = ["malformed", "unauthorized", "forbidden"]
_OF_A_BODY: list[Code] = ["timeout", "too_large", "not_json", "invalid"]
# Generated clients name their classes after these.
_RELEASED_NAMES = {"PairComparison": "Comparison", "ErrorReason": "Reason", "Used": "Usage"}
_RUN_ID = {"name": "run_id", "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}


def describe(operations: Sequence[Operation], version: str) -> dict[str, Json]:
    paths: dict[str, dict[str, Json]] = {}
    for each in operations:
        paths.setdefault(each.path, {})[each.method.lower()] = _operation(each, operations)
    schemas = _own_schemas(operations) | _published("Trace", json_schema("trace"))
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "parity",
            "version": version,
            "description": "Scripted models and comparisons of agents, for tests in any language.",
        },
        "paths": paths,
        # The empty choice: on loopback the service may have no token.
        "security": [{"token": []}, {}],
        "components": {
            "schemas": schemas | _published("Scenario", json_schema("scenario")),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(operation: Operation, every: Sequence[Operation]) -> dict[str, Json]:
    success: dict[str, Json] = {"description": HTTPStatus(operation.status).phrase}
    if operation.gives:
        success["content"] = _content(operation.gives)
    if operation.gives is RunState:
        names = [each.handler.__name__ for each in every if _is_on_a_run(each)]
        success["links"] = {
            name: {"operationId": name, "parameters": {"run_id": "$response.body#/id"}} for name in names
        }
    document: dict[str, Json] = {
        "operationId": operation.handler.__name__,
        "summary": operation.handler.__doc__ or "",
        "parameters": [_RUN_ID] if _is_on_a_run(operation) else [],
        "responses": {str(operation.status): success} | _refusals(operation),
    }
    if operation.takes:
        document["requestBody"] = {"required": True, "content": _content(operation.takes)}
    return document


def _is_on_a_run(operation: Operation) -> bool:
    return "{run_id}" in operation.path


def _refusals(operation: Operation) -> dict[str, Json]:
    codes: dict[int, list[str]] = {}
    for code in [*_OF_EVERY_ROUTE, *(_OF_A_BODY if operation.takes else []), *operation.refusals]:
        codes.setdefault(STATUSES[code], []).append(code)
    return {
        str(status): {"description": f"The error {' or '.join(codes[status])}.", "content": _content(Error)}
        for status in sorted(codes)
    }


def _name(model: str) -> str:
    return _RELEASED_NAMES.get(model, model)


def _content(kind: type[Strict] | str) -> dict[str, Json]:
    if isinstance(kind, str):
        return {kind: {}}
    return {"application/json": {"schema": {"$ref": _SCHEMAS + _name(kind.__name__)}}}


def _own_schemas(operations: Sequence[Operation]) -> dict[str, Json]:
    kinds = [Error, *(kind for each in operations for kind in (each.takes, each.gives))]
    models = dict.fromkeys(kind for kind in kinds if isinstance(kind, type))
    _, document = models_json_schema([(model, "validation") for model in models])
    return {_name(name): _relinked(schema, "") for name, schema in document["$defs"].items()}


def _published(name: str, schema: dict[str, Json]) -> dict[str, Json]:
    """A file format's schema as components. Its parts take its name, since two formats may share one."""
    parts = {name + part: each for part, each in schema.get("$defs", {}).items()}
    whole = {key: value for key, value in schema.items() if key not in ("$defs", "$schema", "$id")}
    return {_name(key): _relinked(each, name) for key, each in ({name: whole} | parts).items()}


def _relinked(node: Json, prefix: str) -> Json:
    if isinstance(node, list):
        return [_relinked(item, prefix) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _relinked(value, prefix) for key, value in node.items()}
    if "$ref" in node:
        node["$ref"] = _SCHEMAS + _name(prefix + node["$ref"].removeprefix("#/$defs/"))
    if COMPONENT in node:
        node["$ref"] = _SCHEMAS + node.pop(COMPONENT)
    return node
