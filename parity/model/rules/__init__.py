"""What each real provider would refuse, one file a dialect.

Beside each rule is its source: a page, a report of the refusal, or a file of the provider's Python SDK.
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
from parity.model.rules.case import Case, Objection

# https://github.com/JohnnyZ93/oai-compatible-copilot/issues/110
_DOUBLED_VERSION = re.compile(r"/v1\w*/+v1\w*/")


def objections(dialect: Dialect, case: Case) -> dict[str, str]:
    """By rule, the first place that breaks it. Nothing that the agent wrote is quoted, so runs agree."""
    found: dict[str, str] = {}
    for rule, sentence in _broken(dialect, case):
        found.setdefault(rule, sentence)
    return found


def _broken(dialect: Dialect, case: Case) -> Iterator[Objection]:
    match dialect:
        case Chat():
            yield from chat.check(case)
        case Responses():
            yield from responses.check(case, dialect.history, dialect.signatures)
        case Anthropic():
            # The rules apply to a thread as a whole, if the request could be read.
            body = dialect.threads.whole(case.body) if case.items else case.body
            yield from anthropic.check(replace(case, body=body), dialect.signatures)
        case Gemini():
            yield from gemini.check(case, dialect.signatures)
        case Interactions():
            yield from interactions.check(case)
        case Bedrock():
            yield from bedrock.check(case)
        case _:
            return
    if _DOUBLED_VERSION.search(case.path):
        yield "doubled_version", "The path has its version twice, as in /v1/v1."
