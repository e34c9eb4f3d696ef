"""The record of one request for a reply, and of what was served to it."""

import re
import time
from dataclasses import dataclass, field

from parity.model.conversation import ModelRequest
from parity.scenario.step import Step
from parity.trace.reply_labels import CUT, INTERRUPT, RAW, REPLY, ReplyLabel

# In seconds. Whether an agent kept a shorter Retry-After tells only how busy the machine was.
_SHORTEST_RETRY_AFTER = 0.1
# Timers fire a little early, and the agent's clock is not ours.
_RETRY_AFTER_TOLERANCE = 0.9


@dataclass(frozen=True)
class Exchange:
    """One request for a reply, with tool calls in the scenario's terms, and what was served to it."""

    turn: int
    dialect: str
    # None where the request could not be read.
    request: ModelRequest | None
    served: ReplyLabel
    step: Step | None = None
    # Whether the agent waited as long as the previous response's Retry-After asked. None without that header.
    waited: bool | None = None
    # By rule: why the real provider would have refused the request.
    objections: dict[str, str] = field(default_factory=dict)
    # Empty for the turn's main conversation.
    conversation: str = ""
    # When the request came, by the monotonic clock.
    time: float = field(default_factory=time.monotonic, compare=False)


def kind_served(step: Step) -> ReplyLabel:
    if step.status is not None:
        return ReplyLabel.status(step.status)
    if not step.has_answer:
        return INTERRUPT
    if step.cut:
        return CUT
    return REPLY if step.raw is None else RAW


def earliest_retry_time(step: Step) -> float | None:
    """Return the monotonic time before which a retry ignores the step's Retry-After, if there is one."""
    if not step.status:
        return None
    for header, seconds_per_unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = step.headers.get(header, "").strip()
        if re.fullmatch(r"\d+(\.\d+)?", value):
            seconds = float(value) * seconds_per_unit
            if seconds < _SHORTEST_RETRY_AFTER:
                return None
            return time.monotonic() + seconds * _RETRY_AFTER_TOLERANCE
    return None
