"""Langfuse's observations: by themselves, as a page of its API, or inside their trace."""

from collections.abc import Iterator

from parity.base import Json
from parity.importers.formats.base import Importer
from parity.importers.formats.conventions import tool_outcome, with_advice
from parity.importers.messages import decoded, first, items_of
from parity.importers.spans import LoggedSpan, seconds_of

_KINDS: dict[Json, Json] = {"GENERATION": "model", "TOOL": "tool", "AGENT": "agent"}
_ADVICE = 'Export the observations with their input and output, which Langfuse\'s API calls the fields "io"'


class Langfuse(Importer):
    name = "Langfuse"

    def claims(self, document: Json) -> bool:
        listed = _observations(document) if isinstance(document, dict) else []
        return any(
            isinstance(each, dict) and each.keys() >= {"traceId", "startTime", "type"} for each in listed
        )

    def read(self, document: Json) -> Iterator[LoggedSpan]:
        for each in _observations(document):
            span = LoggedSpan(
                str(each["traceId"]),
                str(each["id"]),
                str(each.get("parentObservationId") or ""),
                seconds_of(each["startTime"]),
                _KINDS.get(each["type"], "other"),
                name=str(each.get("name") or "") if each["type"] != "GENERATION" else "",
                session=str(each.get("sessionId") or document.get("sessionId") or ""),
                error=str(each.get("statusMessage") or "") if each.get("level") == "ERROR" else None,
            )
            if span.kind == "tool":
                span.said = tool_outcome(None, each.get("output"))
            elif span.kind == "model":
                span.heard = (*items_of(decoded(each.get("input"))),)
                span.said = (*items_of(_reply(each.get("output")), "assistant"),)
            yield with_advice(span, _ADVICE)


def _observations(document: dict[str, Json]) -> Json:
    listed = first(document, "data", "observations")
    return listed if isinstance(listed, list) else [document]


def _reply(output: Json) -> Json:
    """Text that is JSON may be a message, or the model's own structured answer."""
    return message if any(items_of(message := decoded(output), "assistant")) else output
