"""LangSmith's runs."""

from collections.abc import Iterator

from parity.base import Json
from parity.importers.formats.base import Importer
from parity.importers.formats.conventions import tool_outcome, with_advice
from parity.importers.messages import first, items_of
from parity.importers.spans import LoggedSpan, seconds_of

_KINDS: dict[Json, Json] = {"llm": "model", "tool": "tool"}
_ADVICE = "Unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS, and export the runs' inputs and outputs"


class LangSmith(Importer):
    name = "LangSmith"

    def claims(self, document: Json) -> bool:
        return isinstance(document, dict) and document.keys() >= {"run_type", "trace_id", "start_time"}

    def read(self, document: Json) -> Iterator[LoggedSpan]:
        metadata = (document.get("extra") or {}).get("metadata") or {}
        span = LoggedSpan(
            str(document["trace_id"]),
            str(document["id"]),
            str(document.get("parent_run_id") or ""),
            seconds_of(document["start_time"]),
            _KINDS.get(document["run_type"], "other"),
            name=str(document.get("name") or "") if document["run_type"] == "tool" else "",
            # A run's own `session_id` is its project.
            session=str(first(metadata, "thread_id", "session_id", "conversation_id") or ""),
            error=str(error) if (error := document.get("error")) else None,
        )
        outputs = document.get("outputs") or {}
        if span.kind == "tool":
            span.said = tool_outcome(
                None, outputs["output"] if outputs.keys() == {"output"} else outputs or None
            )
        elif span.kind == "model":
            span.heard, span.said = (*items_of(document.get("inputs")),), (*items_of(outputs, "assistant"),)
        yield with_advice(span, _ADVICE)
        for child in document.get("child_runs") or []:
            yield from self.read(child)
