"""What Google refuses in generateContent."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple
from urllib.parse import parse_qs

from parity.base import Json
from parity.model.dialects.gemini_input import seals_reasoning, snake_keys
from parity.model.dialects.signatures import Signatures
from parity.model.rules.case import QUERY, Case, Objection, Placed, fields, placed, subschemas, word

# `Content` in google/genai/types.py has the first three. Older clients send results under the others.
_ROLES = ("user", "model", "", "function", "tool")
# Gemini 3.6 and later take only the first three: https://github.com/blakeblackshear/frigate/pull/24013
_KNOWS_FEWER_ROLES = re.compile(r"/gemini-(3\.([6-9]|\d\d)|[4-9])[^/]*$")
# `FunctionDeclaration` in google/genai/types.py
_TOOL_NAME = re.compile("[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}")
# https://github.com/openswarm-ai/openswarm/issues/24
_UNKNOWN_KEYWORDS = ("$schema", "const", "exclusiveMinimum", "propertyNames")
# Gemini 3 and later: https://ai.google.dev/gemini-api/docs/thought-signatures
_CHECKS_SIGNATURES = re.compile(r"/gemini-[3-9][^/]*$")


class _Run(NamedTuple):
    """One message of the user's, or all the model's in a row, which a stream gave as chunks of one reply."""

    place: str
    by_model: bool
    parts: list[Placed]

    def having(self, key: str) -> list[Placed]:
        return [(place, part) for place, part in self.parts if key in part]


def key(case: Case) -> Iterator[Objection]:
    # google/genai/_api_client.py has the header, and the token for Vertex AI. `?key=` serves as well.
    if not case.has_key("x-goog-api-key") and "key" not in parse_qs(case.headers.get(QUERY, "")):
        yield "no_key", "The request has no x-goog-api-key header, no key in its query and no bearer token."


def check(case: Case, signatures: Signatures) -> Iterator[Objection]:
    body = snake_keys(case.body)
    messages = _repeated(body.get("contents"), "contents")
    yield from key(case)
    # https://github.com/vercel/ai/issues/3775
    if not messages:
        yield "no_messages", "The request has no contents."
    roles = _ROLES[:3] if _KNOWS_FEWER_ROLES.search(case.path) else _ROLES
    for place, message in messages:
        if word(message.get("role")).lower() not in roles:
            yield "unknown_role", f"The role of {place} is not user or model."
    runs = list(_runs(messages))
    for run in runs:
        yield from _content(case, run)
    yield from _pairing(runs)
    if _CHECKS_SIGNATURES.search(case.path):
        yield from _signed(case, runs, signatures)
    for place, group in _repeated(body.get("tools"), "tools"):
        for where, tool in _repeated(group.get("function_declarations"), f"{place}.functionDeclarations"):
            yield from _tool(where, tool, is_vertex="/publishers/" in case.path)


def _repeated(value: Json, place: str) -> list[Placed]:
    values = placed([value] if isinstance(value, dict) else value, place)
    return [(where, snake_keys(each)) for where, each in values]


def _runs(messages: list[Placed]) -> Iterator[_Run]:
    for by_model, group in groupby(messages, lambda each: each[1].get("role") == "model"):
        runs = [_Run(at, by_model, _repeated(each.get("parts"), f"{at}.parts")) for at, each in group]
        if by_model:
            yield _Run(runs[0].place, by_model, [part for run in runs for part in run.parts])
        else:
            yield from runs


def _content(case: Case, run: _Run) -> Iterator[Objection]:
    is_echo = run.by_model and case.excuses.blank()
    # https://github.com/egoist/chatwise-releases/issues/250
    if not run.parts and not is_echo:
        yield "empty_content", f"There are no parts in {run.place}."
    for place, part in run.parts:
        # https://github.com/boldsoftware/sketch/issues/68
        if not part and not is_echo:
            yield "empty_content", f"There is no data in {place}."
        # The rest: `Part`, `FunctionCall` and `FunctionResponse` in google/genai/types.py
        if "type" in part:
            yield "content_type", f"There is a type in {place}, which a Gemini part does not have."
        args = fields(part.get("function_call")).get("args")
        if not isinstance(args, dict | None) and not case.excuses.arguments():
            yield "arguments_type", f"The args of {place} are not an object."
    for place, part in run.having("function_response"):
        result = fields(part["function_response"])
        if not isinstance(result.get("response"), dict | None):
            yield "result_type", f"The response of {place} is not an object."
        if not result.get("name"):
            yield "missing_field", f"The result in {place} has no name."


def _pairing(runs: list[_Run]) -> Iterator[Objection]:
    """The one message after a reply holds as many results as the reply had calls.

    https://github.com/google-gemini/gemini-cli/issues/16415
    https://github.com/GoogleCloudPlatform/generative-ai/pull/368
    """
    nothing = _Run("", False, [])
    for before, run in zip([nothing, *runs], [*runs, nothing], strict=True):
        calls, results = len(before.having("function_call")), len(run.having("function_response"))
        if results < calls:
            yield "call_without_result", f"A call in {before.place} has no result in the next message."
        if results > calls:
            yield "result_without_call", f"A result in {run.place} does not follow the call that it answers."
        # https://github.com/google-gemini/gemini-cli/issues/26486
        if before is nothing and run.having("function_call"):
            yield "call_before_user", f"The call in {run.place} does not follow a message of the user's."


def _signed(case: Case, runs: list[_Run], signatures: Signatures) -> Iterator[Objection]:
    """Only each reply's first call since the user last spoke is checked.

    https://docs.apiyi.com/en/faq/gemini-thought-signature-missing has both refusals.
    """
    prompts = [at for at, run in enumerate(runs) if not run.by_model and run.having("text")]
    for run in runs[max(prompts, default=0) :]:
        if not (calls := run.having("function_call")):
            continue
        place, part = calls[0]
        signature = word(part.get("thought_signature"))
        if not signature and not case.excuses.raw:
            yield "signature_missing", f"The call in {place} has no thoughtSignature."
        if seals_reasoning(signature) and not signatures.knows(signature):
            yield "signature_altered", f"The thoughtSignature of {place} is not one that was served."


def _tool(place: str, tool: dict[str, Json], *, is_vertex: bool) -> Iterator[Objection]:
    if not _TOOL_NAME.fullmatch(word(tool.get("name"))):
        yield "tool_name", f"The name of {place} is too long, or has a character that Gemini does not allow."
    # `FunctionDeclaration` in google/genai/types.py
    if "parameters" in tool and "parameters_json_schema" in tool:
        yield "tool_shape", f"The definition in {place} has both parameters and parametersJsonSchema."
    # Only Vertex AI has `additionalProperties`: google/genai/_transformers.py
    unknown = _UNKNOWN_KEYWORDS if is_vertex else (*_UNKNOWN_KEYWORDS, "additionalProperties")
    for schema in subschemas(tool.get("parameters")):
        if keyword := next((keyword for keyword in unknown if keyword in schema), None):
            yield "schema_keyword", f"The parameters of {place} use {keyword}, which Gemini does not know."
        # https://github.com/zed-industries/zed/issues/53919
        if isinstance(schema.get("type"), list):
            yield "schema_keyword", f"The parameters of {place} have a list as a type."
        # https://github.com/cline/cline/issues/7339
        if word(schema.get("type")).lower() == "array" and "items" not in schema:
            yield "array_without_items", f"The schema of {place} has an array with no items."
