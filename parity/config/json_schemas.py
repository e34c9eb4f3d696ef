"""JSON Schemas of the file formats, derived from the models that load them."""

from typing import Literal

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from parity.base import Json
from parity.base.errors import require_known
from parity.base.validation import EDITOR_KEY
from parity.config.key_descriptions import INHERITANCE_DESCRIPTIONS, describe_keys
from parity.config.profiles import profile_names
from parity.config.project import Config
from parity.scenario.model import Scenario
from parity.trace.model import CORE, Trace

Format = Literal["trace", "scenario", "config"]


def json_schema(name: Format) -> dict[str, Json]:
    """Return a format's JSON Schema 2020-12. Rules that join several keys are mostly left to the loader."""
    require_known("schema", [name], _BUILDERS)
    head = {"$schema": GenerateJsonSchema.schema_dialect}
    return head | _BUILDERS[name]() | {"title": f"parity {name}"}


class _SchemaGenerator(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        """Add the description of each key, and allow the model's short form."""
        model = schema["cls"]
        long_form = super().model_schema(schema)
        properties = long_form.get("properties", {})
        for name, text in describe_keys(model).items():
            described = properties[name] | {"description": text}
            long_form["properties"] = long_form["properties"] | {name: described}
        short_key = getattr(model, "short_form", None)
        if not short_key:
            return long_form
        choices = properties[short_key].get("anyOf", [properties[short_key]])
        short_forms = [choice for choice in choices if choice.get("type") != "null"]
        return {"anyOf": [*short_forms, long_form]}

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


def _trace_schema() -> JsonSchemaValue:
    whole = Trace.model_json_schema(schema_generator=_SchemaGenerator)
    # A conversation is a trace too, but needs none of the core fields.
    schema = {"$defs": whole["$defs"]} | whole["$defs"]["Trace"]
    return _with_editor_key(schema) | {"required": list(CORE)}


def _scenario_schema() -> JsonSchemaValue:
    schema = Scenario.model_json_schema(schema_generator=_YamlGenerator)
    schema["properties"] = {key: _or_null(value) for key, value in schema["properties"].items()}
    unscripted = {"required": ["tier"], "properties": {"tier": {"enum": ["cassette", "live"]}}}
    one_turn = _requires_value("prompt") | {"anyOf": [_requires_value("model"), unscripted]}
    forms = [one_turn, _requires_value("turns"), _requires_value("terminal"), _requires_value("browser")]
    return _with_editor_key(schema) | {"oneOf": forms}


def _config_schema() -> JsonSchemaValue:
    schema = Config.model_json_schema(schema_generator=_SchemaGenerator)
    agent = schema["$defs"]["AgentConfig"]
    agent["properties"]["like"] = {"type": "string", "description": INHERITANCE_DESCRIPTIONS["like"]}
    agent["properties"]["profile"] = {
        "enum": profile_names(),
        "description": INHERITANCE_DESCRIPTIONS["profile"],
    }
    # An agent that inherits may leave out the keys that are otherwise required.
    required = agent.pop("required")
    agent["anyOf"] = [{"required": required}, {"required": ["like"]}, {"required": ["profile"]}]
    return schema


def _with_editor_key(schema: JsonSchemaValue) -> JsonSchemaValue:
    return schema | {"properties": {EDITOR_KEY: {"type": "string"}} | schema["properties"]}


def _or_null(schema: JsonSchemaValue) -> JsonSchemaValue:
    null = {"type": "null"}
    if null in schema.get("anyOf", []):
        return schema
    return {"anyOf": [schema, null], "description": schema["description"]}


def _requires_value(key: str) -> JsonSchemaValue:
    """Return the schema of an object that has `key`, with a value other than null."""
    return {"required": [key], "properties": {key: {"not": {"type": "null"}}}}


_BUILDERS = {"trace": _trace_schema, "scenario": _scenario_schema, "config": _config_schema}
