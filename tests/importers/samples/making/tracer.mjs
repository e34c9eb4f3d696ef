// Turns on the AI SDK's tracing, in the convention that SPANS names.
import * as conventions from "@ai-sdk/otel";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { registerTelemetry } from "ai";

// The default name would hold a path of this machine.
const resource = resourceFromAttributes({ "service.name": "support" });
new NodeTracerProvider({ resource, spanProcessors: [new SimpleSpanProcessor(new OTLPTraceExporter())] }).register();
registerTelemetry(new conventions[process.env.SPANS]());
