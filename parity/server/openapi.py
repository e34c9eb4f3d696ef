"""Builds the OpenAPI document from the table of routes and the models of their bodies."""

from collections.abc import Sequence
from http import HTTPStatus

from pydantic.json_schema import models_json_schema

from parity.base import Json
from parity.base.validation import StrictModel
from parity.config.json_schemas import json_schema
from parity.server.messages import COMPONENT_REF, RunState
from parity.server.refusal import STATUSES, Code, Error
from parity.server.routing import Operation

_SCHEMAS_PATH = "#/components/schemas/"
_REFUSALS_OF_EVERY_ROUTE: list[Code] = ["malformed", "unauthorized", "forbidden"]
_REFUSALS_OF_A_BODY: list[Code] = ["timeout", "too_large", "not_json", "invalid"]
# Components whose published name is not that of their class. Generated clients depend on these.
_PUBLISHED_NAMES = {"PairComparison": "Comparison", "ErrorReason": "Reason"}
_RUN_ID = {"name": "run_id", "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}


def openapi_document(operations: Sequence[Operation], version: str) -> dict[str, Json]:
    paths: dict[str, dict[str, Json]] = {}
    for operation in operations:
        methods = paths.setdefault(operation.path, {})
        methods[operation.method.lower()] = _describe_operation(operation, operations)
    schemas = {
        **_body_schemas(operations),
        **_file_format_schemas("Trace", json_schema("trace")),
        **_file_format_schemas("Scenario", json_schema("scenario")),
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "parity",
            "version": version,
            "description": "Scripted models and comparisons of agents, for tests in any language.",
        },
        "paths": paths,
        # The empty alternative is there because a server on loopback may have no token.
        "security": [{"token": []}, {}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _describe_operation(operation: Operation, all_operations: Sequence[Operation]) -> dict[str, Json]:
    success: dict[str, Json] = {"description": HTTPStatus(operation.status).phrase}
    if operation.response_body:
        success["content"] = _content(operation.response_body)
    if operation.response_body is RunState:
        names = [other.handler.__name__ for other in all_operations if _takes_run_id(other)]
        success["links"] = {
            name: {"operationId": name, "parameters": {"run_id": "$response.body#/id"}} for name in names
        }
    document: dict[str, Json] = {
        "operationId": operation.handler.__name__,
        "summary": operation.handler.__doc__ or "",
        "parameters": [_RUN_ID] if _takes_run_id(operation) else [],
        "responses": {str(operation.status): success} | _error_responses(operation),
    }
    if operation.request_body:
        document["requestBody"] = {"required": True, "content": _content(operation.request_body)}
    return document


def _takes_run_id(operation: Operation) -> bool:
    return "{run_id}" in operation.path


def _error_responses(operation: Operation) -> dict[str, Json]:
    codes = list(_REFUSALS_OF_EVERY_ROUTE)
    if operation.request_body:
        codes += _REFUSALS_OF_A_BODY
    codes += operation.refusals
    responses = {}
    for status in sorted({STATUSES[code] for code in codes}):
        names = " or ".join(code for code in codes if STATUSES[code] == status)
        responses[str(status)] = {"description": f"The error {names}.", "content": _content(Error)}
    return responses


def _published_name(class_name: str) -> str:
    return _PUBLISHED_NAMES.get(class_name, class_name)


def _content(model_or_media_type: type[StrictModel] | str) -> dict[str, Json]:
    if isinstance(model_or_media_type, str):
        return {model_or_media_type: {}}
    reference = _SCHEMAS_PATH + _published_name(model_or_media_type.__name__)
    return {"application/json": {"schema": {"$ref": reference}}}


def _body_schemas(operations: Sequence[Operation]) -> dict[str, Json]:
    """Return the components for the models of all request and response bodies."""
    models: list[type[StrictModel]] = [Error]
    for operation in operations:
        for body in (operation.request_body, operation.response_body):
            if isinstance(body, type) and body not in models:
                models.append(body)
    _, document = models_json_schema([(model, "validation") for model in models])
    return {_published_name(name): _rewrite_refs(schema, "") for name, schema in document["$defs"].items()}


def _file_format_schemas(name: str, schema: dict[str, Json]) -> dict[str, Json]:
    """Return a file format's JSON Schema as components.

    Each definition gets the format's name as a prefix, since two formats may have definitions of one name.
    """
    components = {
        name: {key: value for key, value in schema.items() if key not in ("$defs", "$schema", "$id")}
    }
    for definition_name, definition in schema.get("$defs", {}).items():
        components[name + definition_name] = definition
    return {_published_name(key): _rewrite_refs(component, name) for key, component in components.items()}


def _rewrite_refs(node: Json, prefix: str) -> Json:
    """Return a copy of a schema in which every reference points at a component."""
    if isinstance(node, list):
        return [_rewrite_refs(item, prefix) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _rewrite_refs(value, prefix) for key, value in node.items()}
    if "$ref" in node:
        node["$ref"] = _SCHEMAS_PATH + _published_name(prefix + node["$ref"].removeprefix("#/$defs/"))
    if COMPONENT_REF in node:
        node["$ref"] = _SCHEMAS_PATH + node.pop(COMPONENT_REF)
    return node
