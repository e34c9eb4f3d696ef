"""The rules by which Google refuses a generateContent request."""

import re
from collections.abc import Iterator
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

# `Content` in google/genai/types.py
_ROLES = ("user", "model", "")
# Older clients send results under these.
_LEGACY_ROLES = ("function", "tool")
# Gemini 3.6 and later: https://github.com/blakeblackshear/frigate/pull/24013
_MODELS_WITHOUT_LEGACY_ROLES = re.compile(r"/gemini-(3\.([6-9]|\d\d)|[4-9])[^/]*$")
# `FunctionDeclaration` in google/genai/types.py
_TOOL_NAME = re.compile("[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}")
# https://github.com/openswarm-ai/openswarm/issues/24
_UNKNOWN_KEYWORDS = ("$schema", "const", "exclusiveMinimum", "propertyNames")
# Gemini 3 and later: https://ai.google.dev/gemini-api/docs/thought-signatures
_MODELS_THAT_CHECK_SIGNATURES = re.compile(r"/gemini-[3-9][^/]*$")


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
    for place, group in _locate_repeated(body.get("tools"), "tools"):
        declarations = _locate_repeated(group.get("function_declarations"), f"{place}.functionDeclarations")
        for where, tool in declarations:
            yield from _check_tool(where, tool, is_vertex="/publishers/" in request.path)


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
        # The rules below: `Part`, `FunctionCall` and `FunctionResponse` in google/genai/types.py
        if "type" in part:
            yield "content_type", f"There is a type in {place}, which a Gemini part does not have."
        args = as_dict(part.get("function_call")).get("args")
        if not isinstance(args, dict | None) and not request.exemptions.allow_non_object_arguments():
            yield "arguments_type", f"The args of {place} are not an object."
    for place, part in turn.parts_with("function_response"):
        result = as_dict(part["function_response"])
        if not isinstance(result.get("response"), dict | None):
            yield "result_type", f"The response of {place} is not an object."
        if not result.get("name"):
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


def _check_tool(place: str, tool: dict[str, Json], *, is_vertex: bool) -> Iterator[Objection]:
    if not _TOOL_NAME.fullmatch(as_str(tool.get("name"))):
        yield "tool_name", f"The name of {place} is too long, or has a character that Gemini does not allow."
    # `FunctionDeclaration` in google/genai/types.py
    if "parameters" in tool and "parameters_json_schema" in tool:
        yield "tool_shape", f"The definition in {place} has both parameters and parametersJsonSchema."
    # Only Vertex AI has `additionalProperties`: google/genai/_transformers.py
    unknown = _UNKNOWN_KEYWORDS if is_vertex else (*_UNKNOWN_KEYWORDS, "additionalProperties")
    for schema in subschemas(tool.get("parameters")):
        used = [keyword for keyword in unknown if keyword in schema]
        if used:
            yield "schema_keyword", f"The parameters of {place} use {used[0]}, which Gemini does not know."
        # https://github.com/zed-industries/zed/issues/53919
        if isinstance(schema.get("type"), list):
            yield "schema_keyword", f"The parameters of {place} have a list as a type."
        # https://github.com/cline/cline/issues/7339
        if as_str(schema.get("type")).lower() == "array" and "items" not in schema:
            yield "array_without_items", f"The schema of {place} has an array with no items."
