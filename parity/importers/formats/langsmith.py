"""Reads LangSmith's runs."""

from collections.abc import Iterator

from parity.base import Json
from parity.importers.finishes import early_finish
from parity.importers.formats.base import Importer
from parity.importers.message_parser import first_value, parse_items
from parity.importers.spans import LoggedSpan, parse_timestamp

_KIND_BY_RUN_TYPE: dict[Json, Json] = {"llm": "model", "tool": "tool"}
_ADVICE = "Unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS, and export the runs' inputs and outputs"


class LangSmith(Importer):
    name = "LangSmith"

    def accepts(self, document: Json) -> bool:
        return isinstance(document, dict) and document.keys() >= {"run_type", "trace_id", "start_time"}

    def read(self, document: Json) -> Iterator[LoggedSpan]:
        extra = document.get("extra") or {}
        metadata = extra.get("metadata") or {}
        span = LoggedSpan(
            trace_id=str(document["trace_id"]),
            id=str(document["id"]),
            parent_id=str(document.get("parent_run_id") or ""),
            start=parse_timestamp(document["start_time"]),
            kind=_KIND_BY_RUN_TYPE.get(document["run_type"], "other"),
            # The run's own `session_id` names its project, so only the metadata is used.
            session_id=str(first_value(metadata, "thread_id", "session_id", "conversation_id") or ""),
        )
        if document.get("error"):
            span.error = str(document["error"])
        outputs = document.get("outputs") or {}
        if span.kind == "tool":
            span.name = str(document.get("name") or "")
            span.set_tool_result(None, _tool_result(outputs))
        elif span.kind == "model":
            span.inputs = tuple(parse_items(document.get("inputs")))
            span.outputs = tuple(parse_items(outputs, "assistant"))
            span.finish = early_finish(outputs)
        span.advise_if_content_is_missing(_ADVICE)
        yield span
        for child in document.get("child_runs") or []:
            yield from self.read(child)


def _tool_result(outputs: dict[str, Json]) -> Json:
    if outputs.keys() == {"output"}:
        return outputs["output"]
    return outputs or None
