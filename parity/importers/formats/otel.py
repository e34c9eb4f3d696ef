"""Reads OpenTelemetry spans: OTLP as JSON or protobuf, and what the Python console exporter prints."""

from collections.abc import Iterator
from typing import Any

from parity.base import Json
from parity.base.errors import ParityError
from parity.importers.formats.base import Importer
from parity.importers.formats.otel_attributes import apply_attributes
from parity.importers.spans import LoggedSpan, parse_timestamp

_ERROR_STATUSES = (2, "STATUS_CODE_ERROR", "ERROR")


class OpenTelemetry(Importer):
    name = "OpenTelemetry"

    def accepts(self, document: Json) -> bool:
        if not isinstance(document, dict):
            return isinstance(document, bytes)
        return "resourceSpans" in document or document.keys() >= {"context", "attributes", "start_time"}

    def read(self, document: Json) -> Iterator[LoggedSpan]:
        if isinstance(document, bytes):
            yield from _read_protobuf(document)
        elif "resourceSpans" in document:
            yield from _read_json(document)
        else:
            yield _read_console_span(document)


def _read_json(request: dict[str, Json]) -> Iterator[LoggedSpan]:
    for resource in request["resourceSpans"]:
        for scope_spans in resource.get("scopeSpans", []):
            for logged in scope_spans.get("spans", []):
                scope_name = scope_spans.get("scope", {}).get("name", "")
                yield _read_json_span(logged, scope_name)


def _read_json_span(logged: dict[str, Json], scope_name: str) -> LoggedSpan:
    span = LoggedSpan(
        trace_id=logged["traceId"].lower(),
        id=logged["spanId"].lower(),
        parent_id=(logged.get("parentSpanId") or "").lower(),
        start=int(logged["startTimeUnixNano"]) / 1e9,
    )
    status = logged.get("status") or {}
    if status.get("code") in _ERROR_STATUSES:
        span.error = str(status.get("message", ""))
    apply_attributes(span, _json_key_values(logged.get("attributes", [])), scope_name)
    return span


def _json_key_values(pairs: list[Json]) -> dict[str, Json]:
    return {pair["key"]: _json_any_value(pair.get("value", {})) for pair in pairs}


def _json_any_value(any_value: dict[str, Json]) -> Json:
    """Return the plain value of an OTLP `AnyValue`, whose only key names the value's type."""
    if any_value == {}:
        return None
    kind, value = next(iter(any_value.items()))
    if kind == "arrayValue":
        return [_json_any_value(element) for element in value.get("values", [])]
    if kind == "kvlistValue":
        return _json_key_values(value.get("values", []))
    if kind == "intValue":
        return int(value)
    return value


def _read_console_span(logged: dict[str, Json]) -> LoggedSpan:
    span = LoggedSpan(
        trace_id=logged["context"]["trace_id"].removeprefix("0x"),
        id=logged["context"]["span_id"].removeprefix("0x"),
        parent_id=(logged.get("parent_id") or "").removeprefix("0x"),
        start=parse_timestamp(logged["start_time"]),
    )
    status = logged.get("status") or {}
    if status.get("status_code") in _ERROR_STATUSES:
        span.error = str(status.get("description", ""))
    apply_attributes(span, logged["attributes"] or {}, scope_name="")
    return span


def _read_protobuf(data: bytes) -> Iterator[LoggedSpan]:
    try:
        from google.protobuf.message import DecodeError
        from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans
    except ImportError:
        raise ParityError("OTLP's protobuf needs an extra: pip install 'agent-parity[otlp]'.") from None
    try:
        resource = ResourceSpans.FromString(data)
    except DecodeError as error:
        raise ValueError(error) from None
    for scope_spans in resource.scope_spans:
        for logged in scope_spans.spans:
            span = LoggedSpan(
                trace_id=logged.trace_id.hex(),
                id=logged.span_id.hex(),
                parent_id=logged.parent_span_id.hex(),
                start=logged.start_time_unix_nano / 1e9,
            )
            if logged.status.code in _ERROR_STATUSES:
                span.error = logged.status.message
            apply_attributes(span, _protobuf_key_values(logged.attributes), scope_spans.scope.name)
            yield span


def _protobuf_key_values(pairs: Any) -> dict[str, Json]:
    return {pair.key: _protobuf_any_value(pair.value) for pair in pairs}


def _protobuf_any_value(any_value: Any) -> Json:
    kind = any_value.WhichOneof("value")
    if kind == "array_value":
        return [_protobuf_any_value(element) for element in any_value.array_value.values]
    if kind == "kvlist_value":
        return _protobuf_key_values(any_value.kvlist_value.values)
    if kind in (None, "bytes_value"):
        return None
    return getattr(any_value, kind)
