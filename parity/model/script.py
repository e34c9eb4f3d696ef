"""The script of one turn, which says what step answers the next request."""

from dataclasses import dataclass, field

from parity.base import Json
from parity.scenario.step import Step

# A refused request uses no step, so nothing else would stop an agent that sends it for ever.
_MAX_REFUSALS = 1000


@dataclass(frozen=True)
class CassetteMiss:
    """A request that a cassette lacks."""

    # The request's index in the run.
    request: int
    sent: dict[str, Json]
    # The recorded request that is most like it.
    nearest: dict[str, Json] | None


@dataclass
class Script:
    """The steps of one turn, and how far they have been played."""

    steps: list[Step]
    # Ends `repeat: forever`.
    max_requests: int = 100
    # How many requests past the end get an error, before the agent is stopped.
    answered_overruns: int = 3
    served: list[Step] = field(default_factory=list)
    # How many requests came past the end.
    overruns: int = 0
    _position: int = 0
    # How often the step at `_position` has been served.
    _repeats: int = 0
    _refusals: int = 0

    def next(self) -> Step | None:
        """Return the step for the next request and advance, or return None past the end."""
        step = self.steps[self._position] if self._position < len(self.steps) else None
        if step is None or (step.repeat == "forever" and len(self.served) >= self.max_requests):
            self.overruns += 1
            return None
        self.served.append(step)
        self._repeats += 1
        if self._repeats == (step.repeat or 1):
            self._position += 1
            self._repeats = 0
        return step

    def note_refusal(self) -> None:
        self._refusals += 1
        if self._refusals > _MAX_REFUSALS:
            self.overruns += 1

    @property
    def should_stop_agent(self) -> bool:
        """Whether the agent keeps asking past the end, and should be stopped rather than answered."""
        return self.overruns > self.answered_overruns

    @property
    def ended_without_text(self) -> bool:
        """Whether the last reply was an error, cut, refused or empty, and left the agent nothing to say."""
        if not self.served:
            return False
        last = self.served[-1]
        if last.calls:
            return False
        is_refusal = last.finish in ("refusal", "content_filter")
        is_empty = not last.said and not last.raw
        return last.cut is not None or is_refusal or is_empty

    @property
    def steps_served(self) -> int:
        """How many steps have been served at least once."""
        return self._position + 1 if self._repeats else self._position

    @property
    def played_whole(self) -> bool:
        return self._position == len(self.steps)
