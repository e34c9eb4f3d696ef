"""Sends each span to the collector, and with CONSOLE set also to that file."""

import os
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

# An error's event would hold the paths of this machine.
provider = TracerProvider(span_limits=SpanLimits(max_events=0))
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
if console := os.environ.get("CONSOLE"):
    provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=Path(console).open("a"))))  # noqa: SIM115
trace.set_tracer_provider(provider)
