import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.base.json_schema import SchemaDocument
from parity.generate.schema_values import ModelValues, ReplyValues


@st.composite
def numbers(draw):
    low, span = draw(st.integers(-1000, 1000)), draw(st.integers(2, 50))
    bounds = {
        draw(st.sampled_from(["minimum", "exclusiveMinimum", "title"])): low,
        draw(st.sampled_from(["maximum", "exclusiveMaximum", "description"])): low + span,
    }
    kind = draw(st.sampled_from(["integer", "number"]))
    return {"type": kind} | {key: value for key, value in bounds.items() if "mum" in key}


def objects(inner):
    return st.dictionaries(st.sampled_from("abcd"), inner, max_size=3).map(
        lambda own: {"type": "object", "properties": own, "required": [*own], "additionalProperties": False}
    )


LEAVES = numbers() | st.sampled_from(
    [
        {"type": "string"},
        {"type": "string", "minLength": 9, "maxLength": 9},
        {"type": "string", "maxLength": 2},
        {"type": ["null", "boolean"]},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "number", "minimum": 0, "maximum": 1},
        {"type": "integer", "minimum": 3, "maximum": 3},
        {"type": "integer", "multipleOf": 5, "minimum": 7},
        {"enum": ["a", 1]},
        {"const": "only"},
    ]
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: (
        objects(inner)
        | inner.map(lambda each: {"type": "array", "items": each, "minItems": 2})
        | inner.map(lambda each: {"anyOf": [{"type": "null"}, each]})
    ),
    max_leaves=6,
)


@st.composite
def documents(draw):
    """An object with some of its properties moved into `$defs`."""
    schema = draw(objects(SCHEMAS))
    moved = {name: each for name, each in schema["properties"].items() if draw(st.booleans())}
    references = {name: {"$ref": f"#/$defs/{name}"} for name in moved}
    return schema | {"properties": schema["properties"] | references, "$defs": moved}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(documents(), st.integers(0, 30))
def test_a_made_value_fits_its_schema(schema, variant):
    jsonschema.validate(ModelValues(schema, "alpha", variant).make(schema), schema)
    jsonschema.validate(ModelValues(schema, "alpha", variant, "a.txt").make(schema), schema)
    jsonschema.validate(ReplyValues(SchemaDocument(schema)).make(schema), schema)


@pytest.mark.parametrize(
    ("schema", "from_the_model", "from_a_service"),
    [
        ({"type": "string"}, "alpha", "text"),
        ({"type": "string", "minLength": 7}, "alphaaa", "textxxx"),
        ({"type": "string", "format": "date"}, "2020-01-02", "2020-01-01"),
        ({"type": "string", "default": "given"}, "alpha", "given"),
        ({"type": "integer", "minimum": 5}, 6, 5),
        ({"type": "boolean"}, False, True),
        ({"type": "array", "items": {"enum": ["a", "b"]}}, ["a"], ["a"]),
        ({"properties": {"a": {"properties": {"b": {"type": "integer"}}}}}, {"a": {}}, {"a": {"b": 1}}),
        ({}, "alpha", {}),
    ],
)
def test_the_values_that_recorded_baselines_hold_stay(schema, from_the_model, from_a_service):
    assert ModelValues(schema, "alpha").make(schema) == from_the_model
    assert ReplyValues(SchemaDocument(schema)).make(schema) == from_a_service


def test_a_schema_that_refers_to_itself_ends():
    parts = {
        "next": {"anyOf": [{"$ref": "#"}, {"type": "null"}]},
        "all": {"type": "array", "items": {"$ref": "#"}},
    }
    schema = {"type": "object", "properties": parts, "required": [*parts]}
    jsonschema.validate(ModelValues(schema, "alpha").make(schema), schema)


def test_a_tool_gets_no_address_command_or_path_from_its_schema():
    own = {
        "url": {"type": "string", "format": "uri", "default": "https://tides.example/"},
        "command": {"type": "string"},
        "path": {"type": "string"},
        "target": {"enum": ["/etc", "here"]},
    }
    schema = {"type": "object", "properties": own}
    expected = {"url": "alpha", "command": "true", "path": "notes.txt", "target": "here"}
    assert ModelValues(schema, "any text", path="notes.txt").make(schema) == expected
