"""Replies made from an OpenAPI file: its examples, or else the plainest values that fit its schemas."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from re import _parser  # The only parser of patterns that Python has.
from typing import Any
from urllib.parse import unquote, urlsplit

from parity.base import Json, yamltext
from parity.base.documents import parsed_if_json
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
    "ipv6": "2001:db8::1",
    "duration": "PT1S",
    "int64": "1",
    "decimal": "1",
    "uuid": "00000000-0000-0000-0000-000000000000",
    "byte": "dGV4dA==",
}
# Past these only what is required is made, since the schemas of large APIs all refer to one another.
_OPTIONAL_DEPTH = 4
_OPTIONAL_VALUES = 2000
_MAX_DEPTH = 20
_MAX_VALUES = 20_000
_MAX_LENGTH = 1000
_VARIABLE = re.compile(r"\{([^}]*)\}")


class _BadSchema(Exception):
    """What is wrong with a part of the file, in words for its user."""


@dataclass(frozen=True)
class Api:
    document: dict[str, Json]
    source: str

    def reply(self, method: str, path: str) -> ServiceReply | None:
        """None where the file has no such operation, or no successful response for it."""
        try:
            return self._reply(self._operation(method.lower(), path))
        except _BadSchema as error:
            why = str(error)
        except RecursionError:
            why = "its references go round in a circle"
        except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError) as error:
            why = f"that part is not valid OpenAPI ({str(error).splitlines()[0]})"
        raise ParityError(f"{self.source}: no reply can be made for {method} {path}: {why}. Give it a route.")

    def _operation(self, method: str, path: str) -> Json:
        bases = ["", self.document.get("basePath", ""), *map(_base, self.document.get("servers") or [])]
        paths = {path.removeprefix(base.rstrip("/")) for base in bases}
        # A large file has more templates than `re` keeps compiled, so most are ruled out first.
        depths = {each.count("/") for each in paths}
        for template in sorted(
            (each for each in self.document["paths"] if each.count("/") in depths), key=_rank
        ):
            pattern = "[^/]+".join(map(re.escape, _VARIABLE.split(template)[::2]))
            fits = any(re.fullmatch(pattern, each) for each in paths)
            if fits and (operation := self._resolved(self.document["paths"][template]).get(method)):
                return operation
        return {}

    def _reply(self, operation: dict[str, Json]) -> ServiceReply | None:
        responses = operation.get("responses", {})
        code = min((code for code in responses if code.startswith("2")), default="default")
        if code not in responses:
            return None
        response, status = self._resolved(responses[code]), int(code) if code.isdigit() else 200
        if not (content := response.get("content") or _content_in_version_2(response)):
            return ServiceReply(status=status)
        kind = next((kind for kind in content if "json" in kind or kind == "*/*"), next(iter(content)))
        media, kind = self._resolved(content[kind]), kind.replace("*/*", "application/json")
        examples = map(self._resolved, media.get("examples", {}).values())
        given = next((each["value"] for each in examples if "value" in each), media.get("example"))
        if given is None:
            value = self._value(media.get("schema"), 0, count())
        else:
            value = _as_meant(given, self._resolved(media.get("schema"))) if "json" in kind else given
        body = {"text": value} if "json" not in kind and isinstance(value, str) else {"json": value}
        return ServiceReply.model_validate({"status": status, "headers": {"content-type": kind}} | body)

    def _resolved(self, node: Json) -> Json:
        if not isinstance(node, dict) or "$ref" not in node:
            return node if isinstance(node, dict) else {}
        if not node["$ref"].startswith("#/"):
            raise _BadSchema(f'"{node["$ref"]}" is no path within this file')
        target: Json = self.document
        try:
            for step in unquote(node["$ref"]).split("/")[1:]:
                target = target[
                    int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")
                ]
        except LookupError:
            raise _BadSchema(f'there is nothing at "{node["$ref"]}"') from None
        return self._resolved(target) | {key: value for key, value in node.items() if key != "$ref"}

    def _flat(self, schema: Json, within: tuple[Json, ...] = ()) -> Json:
        """With all of `allOf`, and the first choice that is not null."""
        if isinstance(schema, dict) and "$ref" in schema:
            # A parent often lists its kinds, each of which includes the parent.
            if schema["$ref"] in within:
                return {}
            within = (*within, schema["$ref"])
        schema = dict(self._resolved(schema))
        choices = [*schema.pop("oneOf", []), *schema.pop("anyOf", [])]
        chosen = [each for each in choices if self._resolved(each).get("type") != "null"]
        if len(chosen) < len(choices):
            schema["nullable"] = True
        # A kind that includes its parent has made the parent's choice.
        if any(isinstance(each, dict) and each.get("$ref") in within for each in chosen):
            chosen = []
        for each in [*schema.pop("allOf", []), *chosen[:1]]:
            part = self._flat(each, within)
            ours, theirs = schema.get("properties", {}), part.get("properties", {})
            both = {name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
            joined = {
                "properties": theirs | ours | both,
                "required": [*_listed(part, "required"), *_listed(schema, "required")],
                "enum": [each for each in _listed(schema, "enum") if each in _listed(part, "enum")],
            }
            schema = part | schema | {key: value for key, value in joined.items() if value}
        return schema

    def _value(self, schema: Json, depth: int, made: Iterator[int]) -> Json:
        schema, number = self._flat(schema), next(made)
        allowed = _listed(schema, "enum")
        given = [
            schema.get("const"),
            schema.get("example"),
            *_listed(schema, "examples"),
            schema.get("default"),
        ]
        for each in [*given, *allowed]:
            if each is not None and (each in allowed or not allowed):
                return _as_meant(each, schema)
        is_rich = depth < _OPTIONAL_DEPTH and number < _OPTIONAL_VALUES
        kinds = schema.get("type", "array" if "items" in schema else "object")
        # Null is what ends a chain of required objects.
        may_end = "object" in kinds and (schema.get("nullable") or "null" in kinds)
        if depth > _MAX_DEPTH or number > _MAX_VALUES or (may_end and not is_rich):
            return None
        match kinds if isinstance(kinds, str) else next((each for each in kinds if each != "null"), "null"):
            case "object":
                required, properties = _listed(schema, "required"), schema.get("properties", {})
                others = {
                    name: schema.get("additionalProperties") for name in required if name not in properties
                }
                return {
                    name: self._value(each, depth + 1, made)
                    for name, each in (properties | others).items()
                    if (is_rich or name in required) and not self._resolved(each).get("writeOnly")
                }
            case "array":
                length = min(
                    max(schema.get("minItems", 0), is_rich), schema.get("maxItems", _MAX_LENGTH), _MAX_LENGTH
                )
                items = _listed(schema, "prefixItems")
                items = items + [schema.get("items")] * (length - len(items))
                return [self._value(each, depth + 1, made) for each in items]
            case "string":
                return _text(schema)
            case "integer" | "number":
                return _number(schema)
            case "boolean":
                return True
        return None


def _base(server: dict[str, Json]) -> str:
    url = _VARIABLE.sub(
        lambda name: str(server.get("variables", {}).get(name[1], {}).get("default")), server["url"]
    )
    return urlsplit(url).path


def _rank(template: str) -> tuple[int, int]:
    """A concrete path comes first, as the specification says, and `/{id}.json` ahead of `/{id}`."""
    return sum("{" in step for step in template.split("/")), -len(_VARIABLE.sub("", template))


def _content_in_version_2(response: dict[str, Json]) -> dict[str, Json]:
    """There the schema and the examples are in the response itself."""
    content = {"application/json": {}} if "schema" in response else dict[str, Json]()
    content |= {kind: {"example": each} for kind, each in response.get("examples", {}).items()}
    return {kind: each | {"schema": response.get("schema")} for kind, each in content.items()}


def _listed(schema: dict[str, Json], key: str) -> list[Json]:
    """Files that are in use have `required: true` on a property, and a table under `examples`."""
    return found if isinstance(found := schema.get(key), list) else []


def _as_meant(example: Json, schema: dict[str, Json]) -> Json:
    """The example of an object is often written as JSON in a string."""
    is_plain = not isinstance(example, str) or "string" in schema.get("type", "")
    return example if is_plain else parsed_if_json(example)


def _text(schema: dict[str, Json]) -> str:
    if known := _TEXTS.get(schema.get("format", "")):
        return known
    least, most = min(schema.get("minLength", 0), _MAX_LENGTH), schema.get("maxLength", _MAX_LENGTH)
    # Patterns are in JavaScript's syntax, of which Python lacks a little.
    with suppress(re.error):
        for repeats in (1, least, 0) if schema.get("pattern") else ():
            if least <= len(text := _fitting(_parser.parse(schema["pattern"]), repeats)) <= most:
                return text
    return "text".ljust(least, "x")[:most]


def _fitting(pattern: Any, repeats: int) -> str:
    """A text for a parsed pattern, by the first of each choice. What only looks around is passed over."""
    text = ""
    for kind, value in pattern:
        match str(kind):
            case "LITERAL":
                text += chr(value)
            case "ANY" | "NOT_LITERAL":
                text += "b" if value == ord("a") else "a"
            case "IN":
                text += _member(value)
            case "BRANCH":
                text += _fitting(value[1][0], repeats)
            case "SUBPATTERN":
                text += _fitting(value[-1], repeats)
            case "MAX_REPEAT" | "MIN_REPEAT":
                text += _fitting(value[2], repeats) * min(max(value[0], repeats), value[1], _MAX_LENGTH)
    return text[: _MAX_LENGTH + 1]


def _member(members: Any) -> str:
    kind, value = members[0]
    if str(kind) in ("LITERAL", "RANGE"):
        return chr(value if isinstance(value, int) else value[0])
    return {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " "}.get(str(value), "a")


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
        raise ParityError(f'{source}: an OpenAPI file has "paths", and this has none. Name another file.')
    return Api(document, source)
