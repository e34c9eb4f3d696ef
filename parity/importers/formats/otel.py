"""OpenTelemetry spans: OTLP as JSON or protobuf, and what the Python console exporter prints."""

from collections.abc import Iterator
from typing import Any

from parity.base import Json
from parity.base.errors import ParityError
from parity.importers.formats.base import Importer
from parity.importers.formats.conventions import described
from parity.importers.spans import LoggedSpan, seconds_of

_ERROR = (2, "STATUS_CODE_ERROR", "ERROR")


class OpenTelemetry(Importer):
    name = "OpenTelemetry"

    def claims(self, document: Json) -> bool:
        if not isinstance(document, dict):
            return isinstance(document, bytes)
        return "resourceSpans" in document or document.keys() >= {"context", "attributes", "start_time"}

    def read(self, document: Json) -> Iterator[LoggedSpan]:
        if isinstance(document, bytes):
            return _from_protobuf(document)
        return _from_json(document) if "resourceSpans" in document else _from_console(document)


def _from_json(request: dict[str, Json]) -> Iterator[LoggedSpan]:
    for scope in (scope for each in request["resourceSpans"] for scope in each.get("scopeSpans", [])):
        for span in scope.get("spans", []):
            status = span.get("status") or {}
            bare = LoggedSpan(
                span["traceId"].lower(),
                span["spanId"].lower(),
                (span.get("parentSpanId") or "").lower(),
                int(span["startTimeUnixNano"]) / 1e9,
                error=str(status.get("message", "")) if status.get("code") in _ERROR else None,
            )
            yield described(
                bare, _json_pairs(span.get("attributes", [])), scope.get("scope", {}).get("name", "")
            )


def _json_pairs(pairs: list[Json]) -> dict[str, Json]:
    return {pair["key"]: _json_value(pair.get("value", {})) for pair in pairs}


def _json_value(value: dict[str, Json]) -> Json:
    for kind, held in value.items():
        if kind == "arrayValue":
            return [*map(_json_value, held.get("values", []))]
        if kind == "kvlistValue":
            return _json_pairs(held.get("values", []))
        return int(held) if kind == "intValue" else held
    return None


def _from_console(span: dict[str, Json]) -> Iterator[LoggedSpan]:
    ids = span["context"]["trace_id"], span["context"]["span_id"], span.get("parent_id") or ""
    trace, own, parent = (each.removeprefix("0x") for each in ids)
    status = span.get("status") or {}
    error = str(status.get("description", "")) if status.get("status_code") in _ERROR else None
    bare = LoggedSpan(trace, own, parent, seconds_of(span["start_time"]), error=error)
    yield described(bare, span["attributes"] or {}, "")


def _from_protobuf(data: bytes) -> Iterator[LoggedSpan]:
    try:
        from google.protobuf.message import DecodeError
        from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans
    except ImportError:
        raise ParityError("OTLP's protobuf needs an extra: pip install 'agent-parity[otlp]'.") from None
    try:
        resource = ResourceSpans.FromString(data)
    except DecodeError as error:
        raise ValueError(error) from None
    for scope in resource.scope_spans:
        for span in scope.spans:
            bare = LoggedSpan(
                span.trace_id.hex(),
                span.span_id.hex(),
                span.parent_span_id.hex(),
                span.start_time_unix_nano / 1e9,
                error=span.status.message if span.status.code in _ERROR else None,
            )
            yield described(bare, _proto_pairs(span.attributes), scope.scope.name)


def _proto_pairs(pairs: Any) -> dict[str, Json]:
    return {pair.key: _proto_value(pair.value) for pair in pairs}


def _proto_value(value: Any) -> Json:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [*map(_proto_value, value.array_value.values)]
    if kind == "kvlist_value":
        return _proto_pairs(value.kvlist_value.values)
    return None if kind in (None, "bytes_value") else getattr(value, kind)
