"""usage: exports.py langfuse|langsmith < what its SDK sent

Neither server can be installed. This puts what an SDK sent into that SDK's own model of an export.
"""

import json
import sys

from google.protobuf.json_format import MessageToDict
from langfuse.api import ObservationV2
from langsmith.schemas import Run
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

sent = sys.stdin.buffer.read()
if sys.argv[1] == "langsmith":
    runs = {}
    for batch in map(json.loads, sent.splitlines()):
        for run in batch.get("post", []) + batch.get("patch", []):
            runs.setdefault(run["id"], {}).update({key: value for key, value in run.items() if value})
    for run in runs.values():
        print(Run(**run).model_dump_json())
else:
    observations = []
    for resource in ExportTraceServiceRequest.FromString(sent).resource_spans:
        for span in (span for scope in resource.scope_spans for span in scope.spans):
            said = {each.key: next(iter(MessageToDict(each.value).values())) for each in span.attributes}
            observation = ObservationV2(
                id=span.span_id.hex(),
                trace_id=span.trace_id.hex(),
                parent_observation_id=span.parent_span_id.hex() or None,
                project_id="desk",
                name=span.name,
                type=said["langfuse.observation.type"].upper(),
                start_time=span.start_time_unix_nano / 1e9,
                end_time=span.end_time_unix_nano / 1e9,
                input=said.get("langfuse.observation.input"),
                output=said.get("langfuse.observation.output"),
            )
            observations.append(json.loads(observation.json()))
    print(json.dumps({"data": observations, "meta": {}}, indent=1))
