"""Which step answers which request."""

from dataclasses import dataclass, field

from parity.base import Json
from parity.scenario.step import Step

# A refused request uses no step, so nothing else would stop an agent that sends it for ever.
_MAX_REFUSALS = 1000


@dataclass(frozen=True)
class Miss:
    """A request that a cassette lacks: its place in the run, what it held, and the nearest recorded one."""

    request: int
    sent: dict[str, Json]
    nearest: dict[str, Json] | None


@dataclass
class Script:
    """The steps of one turn, and how far they have been played."""

    steps: list[Step]
    # Ends `repeat: forever`.
    max_requests: int = 100
    answered_overruns: int = 3
    served: list[Step] = field(default_factory=list)
    overruns: int = 0
    _position: int = 0
    _repeats: int = 0
    _refusals: int = 0

    def next(self) -> Step | None:
        """The step for the next request; None past the end."""
        step = self.steps[self._position] if self._position < len(self.steps) else None
        if step is None or (step.repeat == "forever" and len(self.served) >= self.max_requests):
            self.overruns += 1
            return None
        self.served.append(step)
        self._repeats += 1
        if self._repeats == (step.repeat or 1):
            self._position, self._repeats = self._position + 1, 0
        return step

    def note_refusal(self) -> None:
        self._refusals += 1
        if self._refusals > _MAX_REFUSALS:
            self.overruns += 1

    @property
    def is_hopeless(self) -> bool:
        """Whether the agent goes on asking past the end, so that it is better stopped than answered."""
        return self.overruns > self.answered_overruns

    @property
    def ended_without_text(self) -> bool:
        """Whether the last answer was an error, cut, refused or empty, and left nothing to pass on."""
        last = self.served[-1] if self.served else None
        if last is None or last.calls:
            return False
        return (
            last.cut is not None
            or last.finish in ("refusal", "content_filter")
            or not (last.said or last.raw)
        )

    @property
    def steps_served(self) -> int:
        return self._position + bool(self._repeats)

    @property
    def played_whole(self) -> bool:
        return self._position == len(self.steps)
