"""Finding the request that carries a prompt in the OpenAPI document of an agent that is a service."""

import re
from contextlib import suppress
from dataclasses import replace

from parity.base import Json, jsontext
from parity.base.json_schema import Schema, SchemaDocument, SchemaError, list_at, object_at, properties
from parity.base.value_extraction import parsed_if_json
from parity.config.http_request import FORMS, TurnRequest
from parity.generate.argument_purposes import split_name
from parity.generate.schema_values import ReplyValues
from parity.run.runner import Run, Runner
from parity.scenario.model import Scenario, Turn

# Where FastAPI, Express, Fastify, Nest, Spring and ASP.NET put it.
_DOCUMENT_PATHS = (
    "/openapi.json",
    "/swagger.json",
    "/docs/json",
    "/api-json",
    "/v3/api-docs",
    "/swagger/v1/swagger.json",
)
_PROMPT_FIELDS = "message prompt input query question text content messages"
_SESSION_WORDS = {"session", "thread", "conversation", "chat"}
_CHAT_WORDS = {"chat", "invoke", "run", "runs", "ask", "message", "messages", "agent", "generate", "query"}


async def request_from_openapi(runner: Runner, run: Run) -> dict[str, Json] | None:
    """Start the agent, ask it for its document, and return the `request` for its config."""
    requests = {
        f"document{index}": TurnRequest(method="GET", path=path) for index, path in enumerate(_DOCUMENT_PATHS)
    }
    changes = {"request": requests["document0"], "requests": requests, "keep": {}, "final_text": None}
    asking = replace(runner, agent=runner.agent.model_copy(update=changes))
    recording = await run(asking, Scenario(turns=[Turn(prompt="", model=[], send=name) for name in requests]))
    for launch in recording.launches:
        document = parsed_if_json(launch.stdout)
        if object_at(document, "paths"):
            return guess_request(document)
    return None


def guess_request(document: Json) -> dict[str, Json] | None:
    posts = {path: object_at(item, "post") for path, item in object_at(document, "paths").items()}
    posts = {path: operation for path, operation in posts.items() if operation and path.startswith("/")}
    for name in ("chatkit", "openai"):
        for path in posts:
            if path.endswith(FORMS[name].path):
                return {"form": name} | ({} if path == FORMS[name].path else {"path": path})
    for path in sorted(posts, key=_unlike_a_chat):
        # The document is the agent's, and may hold anything.
        with suppress(SchemaError, TypeError, AttributeError, ValueError):
            body = _body_of(posts[path], SchemaDocument(document))
            if body:
                return {"path": _filled_path(path, posts[path], SchemaDocument(document)), "json": body}
    return None


def _unlike_a_chat(path: str) -> tuple[object, ...]:
    words = split_name(path)
    return _CHAT_WORDS.isdisjoint(words[-1:]), path.count("{"), len(path)


def _body_of(operation: Schema, document: SchemaDocument) -> dict[str, Json] | None:
    content = object_at(document.resolve(operation.get("requestBody")), "content")
    schema = document.flatten(object_at(content, "application/json").get("schema"))
    fields = properties(schema)
    by_last_word = {
        split_name(name)[-1]: name for name in sorted(fields, key=len, reverse=True) if split_name(name)
    }
    prompt_field = next((by_last_word[word] for word in _PROMPT_FIELDS.split() if word in by_last_word), None)
    if prompt_field is None:
        return None
    is_list = document.flatten(fields[prompt_field]).get("type") == "array"
    body: dict[str, Json] = {prompt_field: "{messages}" if is_list else "{prompt}"}
    for name, field in fields.items():
        if _names_a_session(name):
            body[name] = "{session}"
        elif name not in body and name in list_at(schema, "required"):
            body[name] = ReplyValues(document).make(field, name)
    return body


def _filled_path(path: str, operation: Schema, document: SchemaDocument) -> str:
    parameters = {each.get("name"): each for each in map(document.resolve, list_at(operation, "parameters"))}

    def value(found: re.Match[str]) -> str:
        if _names_a_session(found[1]):
            return "{session}"
        made = ReplyValues(document).make(parameters.get(found[1], {}).get("schema", {"type": "string"}))
        return made if isinstance(made, str) else jsontext.dumps(made)

    return re.sub(r"\{([^{}]+)\}", value, path)


def _names_a_session(name: str) -> bool:
    words = [word for word in split_name(name) if word != "id"]
    return len(words) == 1 and words[0] in _SESSION_WORDS
