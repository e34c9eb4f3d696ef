"""The rules of the Claude models themselves, which hold at Anthropic and on Bedrock alike."""

import re
from collections.abc import Iterator

from parity.base import Json
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import as_dict

# In `claude-opus-4-20250514` the digits after the 4 are a date. Names before 4 have their version first.
_VERSION = re.compile(r"claude-[a-z]+-(\d{1,2})(?:[-.](\d{1,2}))?(?!\d)")
_FIRST_WITHOUT_PREFILL = (4, 6)


def check_prefill(request: CheckedRequest, model: str, place: str) -> Iterator[Objection]:
    """Object to the assistant's message at `place`, which ends the conversation, if the model takes none.

    https://platform.claude.com/docs/en/api/errors#prefill-not-supported
    https://github.com/XiaomiMiMo/MiMo-Code/pull/1703 has the refusal from Bedrock.
    """
    match = _VERSION.search(model)
    if match is None or request.exemptions.allow_continuing_reply():
        return
    version = (int(match[1]), int(match[2] or 0))
    if version >= _FIRST_WITHOUT_PREFILL:
        yield "prefill", f"The conversation ends with the assistant's {place}, which this model refuses."


def check_tool_schema(schema: Json, place: str) -> Iterator[Objection]:
    # https://github.com/anthropics/claude-code/issues/5319
    for keyword in ("anyOf", "oneOf", "allOf"):
        if keyword in as_dict(schema):
            yield "schema_top_level", f"The schema of {place} has {keyword} at its top level."
