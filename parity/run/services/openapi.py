"""Replies made from an OpenAPI file: its examples, or else the plainest values that fit its schemas."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from urllib.parse import unquote, urlsplit

from parity.base import Json, yamltext
from parity.base.errors import ParityError
from parity.base.userfile import parse_json
from parity.scenario.services import ServiceReply

_TEXTS = {
    "date": "2020-01-01",
    "date-time": "2020-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "email": "user@example.com",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "uuid": "00000000-0000-0000-0000-000000000000",
    "byte": "dGV4dA==",
}
# Past these only what is required is made, since the schemas of large APIs all refer to one another.
_OPTIONAL_DEPTH = 4
_OPTIONAL_VALUES = 2000
_MAX_DEPTH = 20
_MAX_VALUES = 20_000
_MAX_LENGTH = 1000


@dataclass(frozen=True)
class Api:
    document: dict[str, Json]
    source: str

    def reply(self, method: str, path: str) -> ServiceReply | None:
        """None where the file has no such operation."""
        try:
            operation = self._operation(method.lower(), path)
            return None if operation is None else self._reply(operation)
        except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
            why = f"{self.source}: no reply can be made for {method} {path} ({error!r}). Give it a route."
            raise ParityError(why) from None

    def _operation(self, method: str, path: str) -> Json:
        bases = [urlsplit(each["url"]).path for each in self.document.get("servers", [])]
        paths = {
            path.removeprefix(base.rstrip("/")) for base in ["", self.document.get("basePath", ""), *bases]
        }
        # A concrete path comes ahead of one with a template, as the specification says.
        for template in sorted(self.document["paths"], key=lambda each: each.count("{")):
            pattern = "[^/]+".join(map(re.escape, re.split(r"\{[^}]*\}", template)))
            fits = any(re.fullmatch(pattern, each) for each in paths)
            if fits and (operation := self._resolved(self.document["paths"][template]).get(method)):
                return operation
        return None

    def _reply(self, operation: dict[str, Json]) -> ServiceReply:
        responses = {str(code): each for code, each in operation["responses"].items()}
        code = min((code for code in responses if code[0] == "2"), default="default")
        response, status = self._resolved(responses[code]), int(code) if code.isdigit() else 200
        # Version 2 has the schema in the response itself.
        content = response.get("content") or ({"application/json": response} if "schema" in response else {})
        if not content:
            return ServiceReply(status=status)
        kind = next((kind for kind in content if "json" in kind or kind == "*/*"), next(iter(content)))
        examples = [self._resolved(each) for each in content[kind].get("examples", {}).values()]
        given = [*(each["value"] for each in examples if "value" in each), content[kind].get("example")][0]
        value = self._value(content[kind].get("schema", {}), 0, count()) if given is None else given
        kind = kind.replace("*/*", "application/json")
        body = {"text": value} if "json" not in kind and isinstance(value, str) else {"json": value}
        return ServiceReply.model_validate({"status": status, "headers": {"content-type": kind}} | body)

    def _resolved(self, node: Json) -> Json:
        if not isinstance(node, dict) or "$ref" not in node:
            return node if isinstance(node, dict) else {}
        if not node["$ref"].startswith("#/"):
            raise ValueError(f"{node['$ref']} is in another file")
        target: Json = self.document
        for step in unquote(node["$ref"]).split("/")[1:]:
            target = target[
                int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")
            ]
        return self._resolved(target) | {key: value for key, value in node.items() if key != "$ref"}

    def _flat(self, schema: Json) -> Json:
        """With all of `allOf`, and the first choice that is not null."""
        schema = dict(self._resolved(schema))
        choices = [*schema.pop("oneOf", []), *schema.pop("anyOf", [])]
        chosen = [each for each in choices if self._resolved(each).get("type") != "null"][:1]
        for part in map(self._flat, [*schema.pop("allOf", []), *chosen]):
            joined = {
                "properties": part.get("properties", {}) | schema.get("properties", {}),
                "required": [*part.get("required", []), *schema.get("required", [])],
            }
            schema = part | schema | {key: value for key, value in joined.items() if value}
        return schema

    def _value(self, schema: Json, depth: int, made: Iterator[int]) -> Json:
        schema, number = self._flat(schema), next(made)
        given = [
            schema.get("const"),
            schema.get("example"),
            *schema.get("examples", []),
            schema.get("default"),
        ]
        if known := [each for each in [*given, *schema.get("enum", [])] if each is not None]:
            return known[0]
        if depth > _MAX_DEPTH or number > _MAX_VALUES:
            return None
        is_rich = depth < _OPTIONAL_DEPTH and number < _OPTIONAL_VALUES
        kinds = schema.get("type", "array" if "items" in schema else "object")
        match kinds if isinstance(kinds, str) else next((each for each in kinds if each != "null"), "null"):
            case "object":
                return {
                    name: self._value(each, depth + 1, made)
                    for name, each in schema.get("properties", {}).items()
                    if (is_rich or name in schema.get("required", []))
                    and not self._resolved(each).get("writeOnly")
                }
            case "array":
                length = min(
                    max(schema.get("minItems", 0), is_rich), schema.get("maxItems", _MAX_LENGTH), _MAX_LENGTH
                )
                return [self._value(schema.get("items", {}), depth + 1, made) for _ in range(length)]
            case "string":
                text = "text".ljust(min(schema.get("minLength", 0), _MAX_LENGTH), "x")
                return _TEXTS.get(schema.get("format", ""), text[: schema.get("maxLength")])
            case "integer" | "number":
                return _number(schema)
            case "boolean":
                return True
        return None


def _number(schema: dict[str, Json]) -> Json:
    """The one nearest to 1."""
    step = schema.get("multipleOf", 1)
    low, high = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
    # In version 3.0 these are flags, and in 3.1 they are bounds.
    above, below = schema.get("exclusiveMinimum", False), schema.get("exclusiveMaximum", False)
    low, high = low if isinstance(above, bool) else above, high if isinstance(below, bool) else below
    near = math.floor(min(max(1, low), high) / step)
    for value in (step * near, step * (near + 1), step * (near - 1)):
        if (low <= value if above is False else low < value) and (
            value <= high if below is False else value < high
        ):
            return value
    return (low + high) / 2


@lru_cache(maxsize=8)
def load_api(text: str, source: str) -> Api:
    is_json = text.lstrip().startswith("{")
    document = parse_json(text, source) if is_json else yamltext.typed(yamltext.parse(text, source)[0])
    if not isinstance(document, dict) or not isinstance(document.get("paths"), dict):
        raise ParityError(f'{source}: an OpenAPI file has "paths", and this has none.')
    return Api(document, source)
