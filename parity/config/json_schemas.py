"""JSON Schemas of the file formats, derived from the models that load them."""

from typing import Literal

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from parity.base import Json
from parity.base.errors import require_known
from parity.base.userfile import EDITOR_KEY
from parity.config.descriptions import INHERITING, descriptions
from parity.config.profiles import profile_names
from parity.config.project import Config
from parity.scenario.model import Scenario
from parity.trace.model import CORE, Trace

Format = Literal["trace", "scenario", "config"]


def json_schema(name: Format) -> dict[str, Json]:
    """A JSON Schema 2020-12. Rules that join several keys are mostly left to the loader."""
    require_known("schema", [name], _BUILDERS)
    head = {"$schema": GenerateJsonSchema.schema_dialect}
    return head | _BUILDERS[name]() | {"title": f"parity {name}"}


class _SchemaGenerator(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        long = super().model_schema(schema)
        bare = long.get("properties", {})
        for name, text in descriptions(schema["cls"]).items():
            long["properties"] = long["properties"] | {name: bare[name] | {"description": text}}
        if not (key := getattr(schema["cls"], "short_form", None)):
            return long
        choices = bare[key].get("anyOf", [bare[key]])
        return {"anyOf": [*(choice for choice in choices if choice.get("type") != "null"), long]}

    def date_schema(self, schema: core_schema.DateSchema) -> JsonSchemaValue:
        # A TOML date has no JSON type. Some validators are handed it as text, and others as it is.
        others = ["number", "boolean", "array", "object"]
        return {"format": "date", "pattern": r"^\d{4}-\d{2}-\d{2}", "not": {"type": others}}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class _YamlGenerator(_SchemaGenerator):
    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        # We read `mode: 755` and `text: true` as text, where an editor sees a number and a boolean.
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}


def _trace() -> JsonSchemaValue:
    whole = Trace.model_json_schema(schema_generator=_SchemaGenerator)
    # A conversation is a trace too, but needs none of the core fields.
    schema = {"$defs": whole["$defs"]} | whole["$defs"]["Trace"]
    return _with_editor_key(schema) | {"required": list(CORE)}


def _scenario() -> JsonSchemaValue:
    schema = Scenario.model_json_schema(schema_generator=_YamlGenerator)
    schema["properties"] = {key: _or_null(value) for key, value in schema["properties"].items()}
    unscripted = {"required": ["tier"], "properties": {"tier": {"enum": ["cassette", "live"]}}}
    one_turn = _given("prompt") | {"anyOf": [_given("model"), unscripted]}
    return _with_editor_key(schema) | {
        "oneOf": [one_turn, _given("turns"), _given("terminal"), _given("browser")]
    }


def _config() -> JsonSchemaValue:
    schema = Config.model_json_schema(schema_generator=_SchemaGenerator)
    agent = schema["$defs"]["AgentConfig"]
    agent["properties"]["like"] = {"type": "string", "description": INHERITING["like"]}
    agent["properties"]["profile"] = {"enum": profile_names(), "description": INHERITING["profile"]}
    agent["anyOf"] = [{"required": keys} for keys in (agent.pop("required"), ["like"], ["profile"])]
    return schema


def _with_editor_key(schema: JsonSchemaValue) -> JsonSchemaValue:
    return schema | {"properties": {EDITOR_KEY: {"type": "string"}} | schema["properties"]}


def _or_null(schema: JsonSchemaValue) -> JsonSchemaValue:
    null = {"type": "null"}
    if null in schema.get("anyOf", []):
        return schema
    return {"anyOf": [schema, null], "description": schema["description"]}


def _given(*keys: str) -> JsonSchemaValue:
    return {"required": list(keys), "properties": {key: {"not": {"type": "null"}} for key in keys}}


_BUILDERS = {"trace": _trace, "scenario": _scenario, "config": _config}
