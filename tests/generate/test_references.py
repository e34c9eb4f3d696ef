"""`$ref` in every use of a schema: made values, the fuzzer's arguments, and the comparison."""

import json
import subprocess
import sys
from contextlib import suppress

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings

from parity import ParityError
from parity.base.json_schema import SchemaDocument, SchemaError
from parity.compare.facets.shared import ABSENT
from parity.compare.facets.shared.schemas import schema_changes
from parity.config.agent import Tool
from parity.generate import dictionary
from parity.generate.arguments import arguments
from parity.generate.offered_tools import OfferedTools
from parity.generate.schema_values import ModelValues, ReplyValues
from parity.run.services.openapi import load_api

pytestmark = pytest.mark.slow

NUMBER = {"type": "integer", "minimum": 5}
# Each reference, and the keywords with which it leads to a leaf.
SPELLINGS = {
    "#/$defs/n": lambda leaf: {"$defs": {"n": leaf}},
    "#/definitions/n": lambda leaf: {"definitions": {"n": leaf}},
    "#/$defs/a~1b~0c": lambda leaf: {"$defs": {"a/b~c": leaf}},
    "#/$defs/Page%3CT%3E": lambda leaf: {"$defs": {"Page<T>": leaf}},
    "#/$defs/n/anyOf/1": lambda leaf: {"$defs": {"n": {"anyOf": [{"type": "null"}, leaf]}}},
    "#named": lambda leaf: {"$defs": {"n": leaf | {"$anchor": "named"}}},
    "#/$defs/chain": lambda leaf: {"$defs": {"chain": {"$ref": "#named"}, "n": leaf | {"$anchor": "named"}}},
}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def referring(reference, leaf=NUMBER):
    return record(n={"$ref": reference}) | SPELLINGS[reference](leaf)


def levels(count, make_level):
    table = {f"n{n}": make_level({"$ref": f"#/$defs/n{n + 1}"}) for n in range(count)}
    return record(a={"$ref": "#/$defs/n0"}) | {"$defs": table | {f"n{count}": NUMBER}}


def differences(old, new):
    changes = schema_changes((), old, new)
    return [
        (each.location[-1], each.reference, each.candidate)
        for each in changes
        if each.reference != each.candidate
    ]


def fuzzed_arguments(schema):
    drawn = []

    @settings(
        max_examples=3,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(arguments(schema, dictionary.words))
    def collect(args):
        drawn.append(args)

    collect()
    return drawn


@pytest.mark.parametrize("reference", SPELLINGS)
def test_replies_and_fuzzed_arguments_follow_every_local_reference(reference):
    schema = referring(reference)
    assert ReplyValues(SchemaDocument(schema)).make(schema) == {"n": 5}
    for args in fuzzed_arguments(schema):
        jsonschema.validate(args, schema)


def test_an_anchor_of_draft_7_is_found():
    leaf = NUMBER | {"$id": "#named"}
    assert SchemaDocument({"definitions": {"n": leaf}}).lookup("#named") == leaf


@pytest.mark.parametrize("reference", SPELLINGS)
def test_a_change_behind_any_local_reference_is_found(reference):
    old = referring(reference)
    assert differences(old, referring(reference, NUMBER | {"minimum": 6})) == [("minimum", 5, 6)]
    assert differences(old, old | {"title": "Other"}) == []


@pytest.mark.parametrize(
    "use", [{"items": [{"$ref": "#/$defs/n"}]}, {"unevaluatedItems": {"$ref": "#/$defs/n"}}]
)
def test_a_change_in_a_definition_that_only_a_rare_keyword_uses_is_found(use):
    old, new = (record(a=use) | {"$defs": {"n": NUMBER | {"minimum": n}}} for n in (5, 6))
    assert differences(old, new) == [("minimum", 5, 6)]


def test_a_change_that_shows_in_place_is_not_repeated_where_it_is_referred_to():
    old, new = (
        record(
            a={"anyOf": [NUMBER | {"minimum": n}, {"type": "string"}]}, b={"$ref": "#/properties/a/anyOf/0"}
        )
        for n in (5, 6)
    )
    assert differences(old, new) == [("minimum", 5, 6)]


@pytest.mark.parametrize(
    ("reference", "value"),
    [("#/$defs/n", 6), ("#/definitions/n", 6), ("#/$defs/a~1b~0c", "a"), ("#/$defs/n/anyOf/1", "a")],
)
def test_adaptation_follows_only_what_recorded_baselines_did(reference, value):
    schema = referring(reference)
    assert ModelValues(schema, "a").make(schema) == {"n": value}


def test_a_reference_to_a_file_is_not_read(tmp_path):
    file = tmp_path / "other.json"
    file.write_text(json.dumps(NUMBER))
    document = SchemaDocument({"$id": (tmp_path / "own.json").as_uri()})
    for reference in (file.as_uri(), str(file), "other.json"):
        with pytest.raises(SchemaError, match="no path within this file"):
            document.lookup(reference)


ROOT = {"$ref": "#"}
DIFFICULT = {
    "dangling": record(a={"$ref": "#/lost"}, b={"$ref": "#lost"}, c={"$ref": "#/required/x"}, d={"$ref": 1}),
    "a circle": record(a={"$ref": "#/properties/b"}, b={"$ref": "#/properties/a"}),
    "wide and recursive": record(**dict.fromkeys(map(str, range(60)), ROOT)),
    "arrays of itself": record(**{key: {"type": "array", "minItems": 99, "items": ROOT} for key in "abcd"}),
    "many alternatives": record(a={"anyOf": [ROOT] * 300}, b=ROOT, c=ROOT, d=ROOT),
    "doubling": levels(60, lambda below: {"allOf": [below, below]}),
    "a long chain": levels(3000, lambda below: below),
    "deep": levels(3000, lambda below: record(a=below)),
    "less deep": levels(140, lambda below: record(a=below)),
    "long texts": record(a={"minLength": 10**9, "type": "string"}, **dict.fromkeys("bcde", ROOT)),
    "odd numbers": record(
        a={"type": "number", "minimum": 10**400},
        b={"type": "number", "minimum": 1, "multipleOf": 1e-320},
        c={"type": "number", "maximum": -6, "multipleOf": -2},
        d={"type": "array", "minItems": -1},
    ),
    "wrong types": {
        "properties": {"$schema": {}, "$id": 1, "a": {"$ref": "#a", "type": {}}},
        "required": True,
    },
}


@pytest.mark.parametrize("schema", DIFFICULT.values(), ids=DIFFICULT)
def test_a_difficult_schema_gives_small_values_and_is_compared(schema):
    values = [ModelValues(schema, "a").make(schema), ModelValues(schema, "a", path="a.txt").make(schema)]
    values += fuzzed_arguments(schema)
    api = load_api(
        json.dumps(schema | {"paths": {"/a": {"get": {"responses": {"200": {"schema": schema}}}}}}), "api"
    )
    with suppress(ParityError):
        values.append(api.reply("GET", "/a").json_)
    assert len(json.dumps(values, allow_nan=False)) < 20_000_000
    assert ("minProperties", ABSENT, 1) in differences(schema, schema | {"minProperties": 1})
    assert OfferedTools({"t": {"parameters": schema}}, {"t": Tool(args={"x": "{y}"})}).callable("t")


def test_the_resolver_is_not_imported_until_a_reference_is_met():
    code = "import sys, parity.generate.schema_values, parity.compare.diff; sys.exit('referencing' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
