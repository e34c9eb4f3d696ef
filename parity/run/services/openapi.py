"""Replies made from an OpenAPI file: its examples, or else the plainest values that fit its schemas."""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

from parity.base import Json, yamltext
from parity.base.errors import ParityError
from parity.base.json_schema import CIRCULAR, SchemaDocument, SchemaError
from parity.base.validation import parse_json
from parity.generate.schema_values import ReplyValues, parse_example
from parity.scenario.services import ServiceReply

_VARIABLE = re.compile(r"\{([^}]*)\}")


@dataclass(frozen=True)
class Api:
    document: dict[str, Json]
    source: str

    def reply(self, method: str, path: str) -> ServiceReply | None:
        """Return the reply to a request, or None if the file has no successful response for it."""
        document = SchemaDocument(self.document)
        try:
            operation = _find_operation(document, method.lower(), path)
            return _successful_reply(document, operation)
        except SchemaError as error:
            why = str(error)
        except RecursionError:
            why = CIRCULAR
        except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError) as error:
            why = f"that part is not valid OpenAPI ({str(error).splitlines()[0]})"
        raise ParityError(f"{self.source}: no reply can be made for {method} {path}: {why}. Give it a route.")


@lru_cache(maxsize=8)
def load_api(text: str, source: str) -> Api:
    if text.lstrip().startswith("{"):
        document = parse_json(text, source)
    else:
        document = yamltext.typed(yamltext.parse(text, source)[0])
    if not isinstance(document, dict) or not isinstance(document.get("paths"), dict):
        raise ParityError(f'{source}: an OpenAPI file has "paths", and this has none. Name another file.')
    return Api(document, source)


def _find_operation(document: SchemaDocument, method: str, path: str) -> Json:
    """Return the operation that answers a request, or an empty one."""
    root = document.root
    for template in sorted((each for each in root["paths"] if _ends_as(path, each)), key=_vagueness):
        item = document.resolve_strictly(root["paths"][template])
        operation = item.get(method)
        if not operation:
            continue
        servers = [server for each in (root, item, operation) for server in each.get("servers") or []]
        bases = ["", root.get("basePath", ""), *map(_base_path, servers)]
        if path.rsplit("/", template.count("/"))[0] in (base.rstrip("/") for base in bases):
            return operation
    return {}


def _ends_as(path: str, template: str) -> bool:
    """Return whether the last segments of a path fit the template."""
    wanted = template.split("/")[1:]
    segments = path.split("/")[1:]
    if not wanted or len(wanted) > len(segments):
        return False
    # A large file has more templates than `re` keeps compiled, so it gets only segments with a variable.
    return all(
        re.fullmatch(".+".join(map(re.escape, _VARIABLE.split(part)[::2])), segment)
        if "{" in part
        else part == segment
        for part, segment in zip(wanted, segments[-len(wanted) :], strict=True)
    )


def _base_path(server: dict[str, Json]) -> str:
    def default_of(variable: re.Match[str]) -> str:
        return str(server.get("variables", {}).get(variable[1], {}).get("default"))

    url: str = _VARIABLE.sub(default_of, server["url"])
    return urlsplit(url).path


def _vagueness(template: str) -> tuple[int, int]:
    """Sort a concrete path first, as the specification says, and `/{id}.json` ahead of `/{id}`."""
    variable_segments = sum("{" in segment for segment in template.split("/"))
    literal_length = len(_VARIABLE.sub("", template))
    return variable_segments, -literal_length


def _successful_reply(document: SchemaDocument, operation: dict[str, Json]) -> ServiceReply | None:
    responses = operation.get("responses", {})
    code = min((code for code in responses if code.startswith("2")), default="default")
    if code not in responses:
        return None
    response = document.resolve_strictly(responses[code])
    status = int(code) if code.isdigit() else 200
    content = response.get("content") or _swagger_content(response)
    if not content:
        return ServiceReply(status=status)

    json_types = [name for name in content if "json" in name or name == "*/*"]
    media_type = (json_types or list(content))[0]
    content_type = media_type.replace("*/*", "application/json")
    is_json = "json" in content_type
    body = _body(document, document.resolve_strictly(content[media_type]), is_json=is_json)
    body_key = "text" if isinstance(body, str) and not is_json else "json"
    return ServiceReply.model_validate(
        {"status": status, "headers": {"content-type": content_type}, body_key: body}
    )


def _body(document: SchemaDocument, media: dict[str, Json], *, is_json: bool) -> Json:
    example = _first_example(document, media)
    if example is None:
        return ReplyValues(document).make(media.get("schema"))
    if is_json:
        return parse_example(example, document.resolve_strictly(media.get("schema")))
    return example


def _first_example(document: SchemaDocument, media: dict[str, Json]) -> Json:
    for node in media.get("examples", {}).values():
        example = document.resolve_strictly(node)
        if "value" in example:
            return example["value"]
    return media.get("example")


def _swagger_content(response: dict[str, Json]) -> dict[str, Json]:
    """Return `content` for a response of Swagger 2, which holds its schema and its examples directly."""
    schema = response.get("schema")
    content = {}
    if "schema" in response:
        content["application/json"] = {"schema": schema}
    for media_type, example in response.get("examples", {}).items():
        content[media_type] = {"schema": schema, "example": example}
    return content
