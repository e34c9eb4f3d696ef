"""The rules by which each real provider would refuse a request, with one file for each dialect.

A request is first checked against the schema from its provider's SDK. The hand-written rules say what a
schema cannot, and beside each is its source: a page, a report of the refusal, or a file of that SDK.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from parity.model.dialects.anthropic import Anthropic
from parity.model.dialects.base import Dialect
from parity.model.dialects.bedrock import Bedrock
from parity.model.dialects.chat import Chat
from parity.model.dialects.gemini import Gemini
from parity.model.dialects.interactions import Interactions
from parity.model.dialects.responses import Responses
from parity.model.rules import anthropic, bedrock, chat, gemini, interactions, responses
from parity.model.rules.checked_request import CheckedRequest, Objection

# https://github.com/JohnnyZ93/oai-compatible-copilot/issues/110
_DOUBLED_VERSION = re.compile(r"/v1\w*/+v1\w*/")


def objections(dialect: Dialect, request: CheckedRequest) -> dict[str, str]:
    """Return, for each rule that the request breaks, a sentence that names the first place where it does.

    A general rule has its place after a colon, as in `unknown_field:input[].parsed_arguments`. No sentence
    quotes a value that the agent wrote, so that two runs give the same sentences.
    """
    found: dict[str, str] = {}
    for rule, sentence in _all_objections(dialect, request):
        found.setdefault(rule, sentence)
    return found


def _all_objections(dialect: Dialect, request: CheckedRequest) -> Iterator[Objection]:
    match dialect:
        case Chat():
            yield from chat.check(request)
        case Responses():
            yield from responses.check(request, dialect.history, dialect.signatures)
        case Anthropic():
            yield from anthropic.check_schema(request)
            # The other rules apply to a thread as a whole, if the request could be read.
            body = dialect.threads.expand(request.body) if request.items else request.body
            yield from anthropic.check(replace(request, body=body), dialect.signatures)
        case Gemini():
            yield from gemini.check(request, dialect.signatures)
        case Interactions():
            yield from interactions.check(request)
        case Bedrock():
            yield from bedrock.check(request)
        case _:
            return
    if _DOUBLED_VERSION.search(request.path):
        yield "doubled_version", "The path has its version twice, as in /v1/v1."
