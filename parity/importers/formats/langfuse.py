"""Reads Langfuse's observations: each by itself, as a page of its API, or inside their trace."""

from collections.abc import Iterator

from parity.base import Json
from parity.importers.finishes import early_finish
from parity.importers.formats.base import Importer
from parity.importers.message_parser import decode_json_text, first_value, parse_items
from parity.importers.spans import LoggedSpan, parse_timestamp
from parity.model.conversation import Item

_KIND_BY_TYPE: dict[Json, Json] = {"GENERATION": "model", "TOOL": "tool", "AGENT": "agent"}
_CAMEL_CASE = {
    "trace_id": "traceId",
    "parent_observation_id": "parentObservationId",
    "start_time": "startTime",
    "session_id": "sessionId",
    "status_message": "statusMessage",
}
_ADVICE = 'Export the observations with their input and output, which Langfuse\'s API calls the fields "io"'


class Langfuse(Importer):
    name = "Langfuse"

    def accepts(self, document: Json) -> bool:
        return isinstance(document, dict) and any(map(_is_observation, _observations_in(document)))

    def read(self, document: Json) -> Iterator[LoggedSpan]:
        for observation in _observations_in(document):
            span = LoggedSpan(
                trace_id=str(observation["traceId"]),
                id=str(observation["id"]),
                parent_id=str(observation.get("parentObservationId") or ""),
                start=parse_timestamp(observation["startTime"]),
                kind=_KIND_BY_TYPE.get(observation["type"], "other"),
                session_id=str(observation.get("sessionId") or document.get("sessionId") or ""),
            )
            if observation.get("level") == "ERROR":
                span.error = str(observation.get("statusMessage") or "")
            if span.kind == "model":
                span.inputs = tuple(parse_items(decode_json_text(observation.get("input"))))
                span.outputs = _parse_reply(observation.get("output"))
                span.finish = early_finish(observation.get("output"))
            else:
                span.name = str(observation.get("name") or "")
            if span.kind == "tool":
                span.set_tool_result(None, observation.get("output"))
            span.advise_if_content_is_missing(_ADVICE)
            yield span


def _observations_in(document: dict[str, Json]) -> list[Json]:
    listed = first_value(document, "data", "observations")
    return list(map(_in_camel_case, listed if isinstance(listed, list) else [document]))


def _in_camel_case(observation: Json) -> Json:
    """Return an observation with the keys of the API. The export to blob storage has them in snake case."""
    if not isinstance(observation, dict):
        return observation
    return {_CAMEL_CASE.get(key, key): value for key, value in observation.items()}


def _is_observation(value: Json) -> bool:
    return isinstance(value, dict) and value.keys() >= {"traceId", "startTime", "type"}


def _parse_reply(output: Json) -> tuple[Item, ...]:
    """Return a generation's output as items. JSON text that holds no message is a structured answer."""
    items = tuple(parse_items(decode_json_text(output), "assistant"))
    return items or tuple(parse_items(output, "assistant"))
