"""The rules by which Google refuses a generateContent request."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby, pairwise
from typing import NamedTuple
from urllib.parse import parse_qs

from parity.base import Json
from parity.model.dialects.gemini_input import signs_reasoning
from parity.model.dialects.json_fields import snake_keys
from parity.model.dialects.signatures import Signatures
from parity.model.http_request import QUERY
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import Located, as_dict, as_str, locate, subschemas
from parity.model.rules.protobuf_json import ProtobufChecker
from parity.model.rules.schema_check import as_objections, general_place, rule_for
from parity.scenario.provider_schemas import Problem, table

_RULES_BY_PLACE = {
    "contents[].parts[].type": "content_type",
    "contents[].parts[].functionCall.args": "arguments_type",
    "contents[].parts[].functionResponse.response": "result_type",
    "tools[].functionDeclarations[].name": None,
}
# `Content` in google/genai/types.py
_ROLES = ("user", "model", "")
# Older clients send results under these.
_LEGACY_ROLES = ("function", "tool")
# Gemini 3.6 and later: https://github.com/blakeblackshear/frigate/pull/24013
_MODELS_WITHOUT_LEGACY_ROLES = re.compile(r"/gemini-(3\.([6-9]|\d\d)|[4-9])[^/]*$")
# `FunctionDeclaration` in google/genai/types.py
_TOOL_NAME = re.compile("[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}")
# The usual faults in a tool's parameters are one objection, and any other keyword is one of its own.
_USUAL_KEYWORDS = ("$schema", "additionalProperties", "const", "exclusiveMinimum", "propertyNames")
# Gemini 3 and later: https://ai.google.dev/gemini-api/docs/thought-signatures
_MODELS_THAT_CHECK_SIGNATURES = re.compile(r"/gemini-[3-9][^/]*$")
# These stand for the newest models.
_MODEL_ALIASES = re.compile(r"/gemini-(flash|flash-lite|pro)-latest:[^/]*$")


class _Turn(NamedTuple):
    """One user message, or all of the model's messages in a row, which are the chunks of one reply."""

    place: str
    is_model: bool
    parts: list[Located]

    def parts_with(self, key: str) -> list[Located]:
        return [(place, part) for place, part in self.parts if key in part]


def check_key(request: CheckedRequest) -> Iterator[Objection]:
    query = parse_qs(request.headers.get(QUERY, ""))
    # google/genai/_api_client.py has the header, and the token for Vertex AI. `?key=` serves as well.
    if not request.has_key("x-goog-api-key") and "key" not in query:
        yield "no_key", "The request has no x-goog-api-key header, no key in its query and no bearer token."


def check(request: CheckedRequest, signatures: Signatures) -> Iterator[Objection]:
    body = snake_keys(request.body)
    messages = _locate_repeated(body.get("contents"), "contents")
    yield from check_key(request)
    is_vertex = "/publishers/" in request.path or "/projects/" in request.path
    problems = ProtobufChecker().check(
        request.body, table("vertex" if is_vertex else "gemini").roots["request"]
    )
    yield from as_objections(request, problems, partial(_rule_for, request))
    # https://github.com/vercel/ai/issues/3775
    if not messages:
        yield "no_messages", "The request has no contents."
    roles = _ROLES if _MODELS_WITHOUT_LEGACY_ROLES.search(request.path) else _ROLES + _LEGACY_ROLES
    for place, message in messages:
        if as_str(message.get("role")).lower() not in roles:
            yield "unknown_role", f"The role of {place} is not user or model."
    turns = list(_turns(messages))
    for turn in turns:
        yield from _check_content(request, turn)
    yield from _check_pairing(turns)
    if _MODELS_THAT_CHECK_SIGNATURES.search(request.path):
        yield from _check_signatures(request, turns, signatures)
    elif _MODEL_ALIASES.search(request.path):
        for rule, sentence in _check_signatures(request, turns, signatures):
            yield rule, f"{sentence} The model's alias stands for Gemini 3 or later."
    for place, group in _locate_repeated(body.get("tools"), "tools"):
        declarations = _locate_repeated(group.get("function_declarations"), f"{place}.functionDeclarations")
        for where, tool in declarations:
            yield from _check_tool(where, tool)


def _rule_for(request: CheckedRequest, problem: Problem) -> str | None:
    if problem.holder_type and problem.holder_type.name == "Schema":
        return _schema_rule_for(problem)
    rule = rule_for(problem, _RULES_BY_PLACE)
    if rule == "arguments_type" and request.exemptions.allow_non_object_arguments():
        return None
    return rule


def _schema_rule_for(problem: Problem) -> str:
    """Return the rule for a fault in a `Schema`, which is the same at whatever depth the fault is."""
    keyword = general_place(problem).removesuffix("[]").rpartition(".")[2]
    is_usual = keyword in _USUAL_KEYWORDS and keyword in as_dict(problem.holder)
    is_list_of_types = keyword == "type" and isinstance(problem.value, list)
    if "parameters" in problem.path[:5] and (is_usual or is_list_of_types):
        return "schema_keyword"
    return f"schema_keyword:{keyword}"


def _locate_repeated(value: Json, place: str) -> list[Located]:
    """Return the objects of a repeated field, with snake_case keys. A list of one may be the bare value."""
    values = [value] if isinstance(value, dict) else value
    return [(where, snake_keys(each)) for where, each in locate(values, place)]


def _turns(messages: list[Located]) -> Iterator[_Turn]:
    for is_model, group in groupby(messages, lambda located: located[1].get("role") == "model"):
        turns = []
        for place, message in group:
            turns.append(_Turn(place, is_model, _locate_repeated(message.get("parts"), f"{place}.parts")))
        if is_model:
            all_parts = list(chain.from_iterable(turn.parts for turn in turns))
            yield _Turn(turns[0].place, is_model, all_parts)
        else:
            yield from turns


def _check_content(request: CheckedRequest, turn: _Turn) -> Iterator[Objection]:
    is_exempt = turn.is_model and request.exemptions.allow_blank_text()
    # https://github.com/egoist/chatwise-releases/issues/250
    if not turn.parts and not is_exempt:
        yield "empty_content", f"There are no parts in {turn.place}."
    for place, part in turn.parts:
        # https://github.com/boldsoftware/sketch/issues/68
        if not part and not is_exempt:
            yield "empty_content", f"There is no data in {place}."
    for place, part in turn.parts_with("function_response"):
        # `FunctionResponse` in google/genai/types.py
        if not as_dict(part["function_response"]).get("name"):
            yield "missing_field", f"The result in {place} has no name."


def _check_pairing(turns: list[_Turn]) -> Iterator[Objection]:
    """Check that the one message after a reply holds as many results as the reply had calls.

    https://github.com/google-gemini/gemini-cli/issues/16415
    https://github.com/GoogleCloudPlatform/generative-ai/pull/368
    """
    boundary = _Turn("", False, [])
    for before, turn in pairwise([boundary, *turns, boundary]):
        calls = len(before.parts_with("function_call"))
        results = len(turn.parts_with("function_response"))
        if results < calls:
            yield "call_without_result", f"A call in {before.place} has no result in the next message."
        if results > calls:
            yield "result_without_call", f"A result in {turn.place} does not follow the call that it answers."
        # https://github.com/google-gemini/gemini-cli/issues/26486
        if before is boundary and turn.parts_with("function_call"):
            yield "call_before_user", f"The call in {turn.place} does not follow a message of the user's."


def _check_signatures(
    request: CheckedRequest, turns: list[_Turn], signatures: Signatures
) -> Iterator[Objection]:
    """Check the signature on the first call of each reply since the last prompt. Google checks no other.

    https://docs.apiyi.com/en/faq/gemini-thought-signature-missing has both refusals.
    """
    prompts = [index for index, turn in enumerate(turns) if not turn.is_model and turn.parts_with("text")]
    last_prompt = max(prompts, default=0)
    for turn in turns[last_prompt:]:
        calls = turn.parts_with("function_call")
        if not calls:
            continue
        place, part = calls[0]
        signature = as_str(part.get("thought_signature"))
        if not signature and not request.exemptions.raw_was_served:
            yield "signature_missing", f"The call in {place} has no thoughtSignature."
        if signs_reasoning(signature) and not signatures.was_served(signature):
            yield "signature_altered", f"The thoughtSignature of {place} is not one that was served."


def _check_tool(place: str, tool: dict[str, Json]) -> Iterator[Objection]:
    if not _TOOL_NAME.fullmatch(as_str(tool.get("name"))):
        yield "tool_name", f"The name of {place} is too long, or has a character that Gemini does not allow."
    # `FunctionDeclaration` in google/genai/types.py
    if "parameters" in tool and "parameters_json_schema" in tool:
        yield "tool_shape", f"The definition in {place} has both parameters and parametersJsonSchema."
    for schema in subschemas(tool.get("parameters")):
        # https://github.com/cline/cline/issues/7339
        if as_str(schema.get("type")).lower() == "array" and "items" not in schema:
            yield "array_without_items", f"The schema of {place} has an array with no items."
