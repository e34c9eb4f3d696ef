"""Replies that are made from an OpenAPI file."""

import json

import jsonschema
import pytest

from parity import ParityError
from parity.run.services.openapi import load_api
from tests.run.services.shops import ONE_CALL, project_with, tool

TEXT = {"type": "string"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def answering(**media):
    return {"get": {"responses": {"200": {"content": {"application/json": media}}}}}


def api(paths, **keys):
    return load_api(json.dumps({"paths": paths} | keys), "api.json")


def made(schema, **schemas):
    return api({"/a": answering(schema=schema)}, components={"schemas": schemas}).reply("GET", "/a").json_


@pytest.mark.parametrize(
    "schema",
    [
        TEXT | {"minLength": 9},
        TEXT | {"maxLength": 2},
        TEXT | {"pattern": "^(0|[1-9][0-9]*)$"},
        TEXT | {"pattern": "^OR[0-9a-f]{8}$", "minLength": 10},
        TEXT | {"pattern": r"^\+\d+\s[^/]\w?-.+?$"},
        TEXT | {"pattern": "^[A-Z]+$", "minLength": 5},
        {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": ["null", "integer"], "maximum": -3},
        {"anyOf": [{"type": "null"}, {"type": "boolean"}]},
        {"enum": [10, 11], "allOf": [{"oneOf": [{"const": 1}, {"const": 10}]}]},
        {"allOf": [record(a={"enum": ["x", "y"]}), record(a={"enum": ["y"]}, b=TEXT)]},
        {"type": "object", "required": ["a"], "additionalProperties": TEXT},
        {"type": "object", "example": '{"a": 1}'},
        {"type": "array", "prefixItems": [TEXT, {"type": "integer"}], "minItems": 2},
        {"type": "array", "items": TEXT, "minItems": 3},
    ],
    ids=json.dumps,
)
def test_a_made_value_fits_its_schema(schema):
    value = made(schema)
    assert value is not None
    jsonschema.validate(value, schema)


def test_a_pattern_that_python_cannot_read_is_passed_over():
    assert made(TEXT | {"pattern": r"^\p{L}+$"}) == "text"


@pytest.mark.parametrize(
    "node",
    [
        {"type": "object", "properties": {"next": ref("Node")}},
        record(children={"type": "array", "items": ref("Node")}),
        record(**dict.fromkeys("abcd", {"anyOf": [ref("Node"), {"type": "null"}]})),  # noqa: RUF024
    ],
)
def test_a_recursive_schema_ends_in_a_value_that_fits(node):
    jsonschema.validate(
        made(ref("Node"), Node=node), ref("Node") | {"components": {"schemas": {"Node": node}}}
    )


@pytest.mark.parametrize(("name", "own"), [("Payment", "card"), ("Card", "card"), ("Cash", "cash")])
def test_a_parent_may_list_the_kinds_that_include_it(name, own):
    schemas = {
        "Payment": record(id=TEXT) | {"oneOf": [ref("Card"), ref("Cash")]},
        "Card": {"allOf": [ref("Payment"), record(card=TEXT)]},
        "Cash": {"allOf": [ref("Payment"), record(cash=TEXT)]},
    }
    assert made(ref(name), **schemas) == {"id": "text", own: "text"}


def test_the_most_concrete_path_answers_under_any_servers_base():
    templates = ["/orders/{id}", "/orders/{id}.json", "/orders/latest"]
    server = {
        "url": "https://{host}/{version}/",
        "variables": {"host": {"default": "orders.example"}, "version": {"default": "v2"}},
    }
    orders = api({each: answering(example=each) for each in templates}, servers=[server])
    assert [orders.reply("GET", f"/v2/orders/{end}").json_ for end in ("1", "1.json", "latest")] == templates
    assert [orders.reply("GET", "/orders/1/2"), orders.reply("POST", "/orders/1")] == [None, None]


@pytest.mark.parametrize("operation", [{"summary": "Old."}, {"responses": {"302": {}, "404": {}}}])
def test_an_operation_with_no_successful_response_is_not_answered(operation):
    assert api({"/a": {"get": operation}}).reply("GET", "/a") is None


@pytest.mark.parametrize(
    ("response", "body"),
    [
        ({"schema": {"$ref": "#/definitions/Order"}}, {"id": "text"}),
        (
            {"schema": {"$ref": "#/definitions/Order"}, "examples": {"application/json": {"value": 5}}},
            {"value": 5},
        ),
        ({"examples": {"application/json": "[1]"}}, [1]),
    ],
)
def test_swagger_2_is_read(response, body):
    paths = {"/a": {"get": {"responses": {"201": response}}}}
    reply = api(paths, basePath="/v1", definitions={"Order": record(id=TEXT)}).reply("GET", "/v1/a")
    assert (reply.status, reply.json_) == (201, body)


def test_yaml_keeps_unquoted_dates_and_words_as_text():
    text = "paths: {/a: {get: {responses: {default: {}, 202: {content: {'*/*': {example: [2026-01-01, no, 12:30, 1.5]}}}}}}}"
    reply = load_api(text, "api.yaml").reply("GET", "/a")
    assert (reply.status, reply.json_) == (202, ["2026-01-01", "no", "12:30", 1.5])


@pytest.mark.parametrize(
    "text", ["", "<html>", "[1]", "{", "a: [", "paths: 5", "paths: {}\npaths: {}", "\0", "[" * 999]
)
def test_a_file_that_is_no_openapi_is_refused_by_name(text):
    with pytest.raises(ParityError, match=r"^api\.yaml"):
        load_api(text, "api.yaml")


@pytest.mark.parametrize(
    ("item", "why"),
    [
        (answering(schema=ref("Lost")), 'there is nothing at "#/components/schemas/Lost"'),
        ({"$ref": "other.yaml#/a"}, '"other.yaml#/a" is no path within this file'),
        ({"$ref": "#/paths/~1a"}, "its references go round in a circle"),
        ({"get": "orders"}, "not valid OpenAPI"),
        ({"get": {"responses": [200]}}, "not valid OpenAPI"),
        ({"get": {"responses": {"2000": {}}}}, "not valid OpenAPI"),
        (answering(schema={"type": "integer", "multipleOf": 0}), "not valid OpenAPI"),
        (answering(schema={"properties": ["a"]}), "not valid OpenAPI"),
    ],
)
def test_a_part_that_cannot_be_used_is_explained(item, why):
    with pytest.raises(ParityError, match=rf"^api\.json: no reply can be made for GET /a: .*{why}"):
        api({"/a": item}).reply("GET", "/a")


def test_the_command_reads_json_with_a_bom_and_crlf_and_names_a_broken_part(project):
    text = json.dumps({"paths": {"/a": answering(schema=ref("Lost"))}}, indent=1)
    (project.root / "api.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    services = '[services]\norders = { kind = "http", openapi = "api.json" }\ndb = { kind = "sqlite" }'
    code = tool("return orders('/a')")
    done = project_with(project, code, code, {"one": ONE_CALL}, services)("run")
    assert (done.returncode, "there is nothing at" in done.stdout + done.stderr) == (2, True)


@pytest.mark.parametrize(
    "items",
    [
        TEXT,
        TEXT | {"format": "date", "pattern": r"^\d{4}-\d\d-\d\d$"},
        TEXT | {"pattern": "^[A-Z]{3}$"},
        TEXT | {"example": "zoo", "maxLength": 3},
        {"enum": ["a", "b", "c"], "default": "b"},
        {"type": "integer", "maximum": 1},
        record(kind={"const": "x"}, id={"type": "integer"}),
    ],
    ids=json.dumps,
)
def test_unique_items_differ(items):
    schema = {"type": "array", "items": items, "minItems": 3, "uniqueItems": True}
    jsonschema.validate(made(schema), schema)


@pytest.mark.parametrize(
    ("mapping", "kind"), [({}, "Cat"), ({"dog": "Dog", "cat": ref("Cat")["$ref"]}, "cat")]
)
def test_a_discriminator_names_the_subtype_that_is_made(mapping, kind):
    discriminator = {"discriminator": {"propertyName": "kind", "mapping": mapping}}
    cat = record(kind=TEXT, purrs={"type": "boolean"})
    assert made({"oneOf": [ref("Cat")]} | discriminator, Cat=cat) == {"kind": kind, "purrs": True}
    family = {"Pet": record(kind=TEXT) | discriminator, "Cat": {"allOf": [ref("Pet"), cat]}}
    assert made(ref("Cat"), **family) == {"kind": kind, "purrs": True}


def test_a_path_or_an_operation_may_have_servers_of_its_own():
    files = answering(example="a") | {"servers": [{"url": "https://files.example/v2"}]}
    jobs = {"get": answering(example="b")["get"] | {"servers": [{"url": "/batch/v1"}]}}
    service = api({"/files/{id}": files, "/jobs": jobs}, servers=[{"url": "/v1"}])
    replies = [service.reply("GET", path) for path in ("/v2/files/7", "/batch/v1/jobs", "/v2/jobs")]
    assert [reply and reply.json_ for reply in replies] == ["a", "b", None]
