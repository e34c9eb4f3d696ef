import jsonschema
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.generate.schema_values import Sampler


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


@settings(max_examples=150, derandomize=True, deadline=None)
@given(objects(SCHEMAS), st.integers(0, 30))
def test_a_sample_fits_its_schema(schema, number):
    jsonschema.validate(Sampler(schema, "alpha", number).sample(schema), schema)


def test_a_schema_that_refers_to_itself_ends():
    parts = {
        "next": {"anyOf": [{"$ref": "#"}, {"type": "null"}]},
        "all": {"type": "array", "items": {"$ref": "#"}},
    }
    schema = {"type": "object", "properties": parts, "required": [*parts]}
    jsonschema.validate(Sampler(schema, "alpha").sample(schema), schema)


def test_a_tool_gets_no_address_command_or_path_from_its_schema():
    own = {
        "url": {"type": "string", "format": "uri", "default": "https://tides.example/"},
        "command": {"type": "string"},
        "path": {"type": "string"},
        "target": {"enum": ["/etc", "here"]},
    }
    schema = {"type": "object", "properties": own}
    expected = {"url": "alpha", "command": "true", "path": "notes.txt", "target": "here"}
    assert Sampler(schema, "any text", path="notes.txt").sample(schema) == expected
