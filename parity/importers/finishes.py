"""Reads why a logged reply ended, where the provider stopped it early."""

from typing import Literal

from parity.base import Json
from parity.base.json_schema import object_at
from parity.base.value_extraction import parsed_if_json

Finish = Literal["length", "content_filter"]

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "content_filter": "content_filter",
    "content-filter": "content_filter",
    "safety": "content_filter",
}
# The keys under which providers, frameworks and conventions give the reason.
_REASON_KEYS = (
    "finish_reason",
    "finishReason",
    "stop_reason",
    "stopReason",
    "gen_ai.response.finish_reasons",
    "ai.response.finishReason",
    "llm.finish_reason",
)
# The keys that lead there. None leads into what the model wrote.
_OUTER_KEYS = (
    "choices",
    "candidates",
    "generations",
    "generation_info",
    "generationInfo",
    "message",
    "kwargs",
    "response_metadata",
    "gen_ai.output.messages",
    "output.value",
)


def early_finish(logged: Json) -> Finish | None:
    """Return the finish of a logged reply, or of a span's attributes. An ordinary end gives None."""
    logged = parsed_if_json(logged) if isinstance(logged, str) else logged
    if isinstance(logged, list):
        return early_finish(logged[0]) if logged else None
    if not isinstance(logged, dict):
        return None
    for reason in (*map(logged.get, _REASON_KEYS), object_at(logged, "incomplete_details").get("reason")):
        # Python may print an enum with its class.
        name = str(reason[0] if isinstance(reason, list) and reason else reason).rpartition(".")[2].lower()
        if name in _FINISHES:
            return _FINISHES[name]
    return next(filter(None, (early_finish(logged.get(key)) for key in _OUTER_KEYS)), None)
