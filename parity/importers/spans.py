"""A logged span, in the one form that OpenTelemetry, Langfuse and LangSmith are read into."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from parity.base import Json
from parity.importers.finishes import Finish
from parity.importers.message_parser import as_text
from parity.model.conversation import Item

# What OpenInference logs in place of content that it was told to hide.
_HIDDEN = "__REDACTED__"


@dataclass(slots=True)
class LoggedSpan:
    trace_id: str
    id: str
    parent_id: str
    # In seconds since the epoch.
    start: float
    kind: Literal["model", "tool", "agent", "other"] = "other"
    # The name of the tool, or of the agent that asks the model.
    name: str = ""
    session_id: str = ""
    # What the model was sent.
    inputs: tuple[Item, ...] = ()
    # What the model or the tool returned.
    outputs: tuple[Item, ...] = ()
    finish: Finish | None = None
    error: str | None = None
    # Set on a model's span that lacks its messages. It tells the user how to have them logged.
    missing_content_advice: str | None = None
    source: str = ""

    @property
    def system(self) -> str:
        return "\n".join(item.text for item in self.inputs if item.kind == "system")

    @property
    def prompts(self) -> list[str]:
        return [item.text for item in self.inputs if item.kind == "user"]

    @property
    def lacks_content(self) -> bool:
        return bool(self.missing_content_advice)

    def set_tool_result(self, call_id: Json, result: Json) -> None:
        text = "" if result == _HIDDEN else as_text(result)
        self.outputs = (Item("result", text, call_id=str(call_id or "")),)

    def advise_if_content_is_missing(self, advice: str) -> None:
        """Set `missing_content_advice` if this is a model's span without its input or its output.

        With content switched off, some libraries still log each message's role and each call's name.
        """
        if self.kind != "model":
            return
        input_texts = [item.text for item in self.inputs if item.kind in ("user", "result")]
        has_input = any(text not in ("", _HIDDEN) for text in input_texts)
        has_output = (
            self.error is not None or self.finish or any(item.text != _HIDDEN for item in self.outputs)
        )
        if not (has_input and has_output):
            self.missing_content_advice = advice


def parse_timestamp(time: str | float) -> float:
    """Return a time in ISO 8601, or in JavaScript's milliseconds, as seconds since the epoch."""
    return datetime.fromisoformat(time).timestamp() if isinstance(time, str) else float(time) / 1000
