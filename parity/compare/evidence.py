"""One run as the judge is given it, and what its trace shows: the tools offered, and how far it came."""

from dataclasses import dataclass

from parity.base.printable_text import counted
from parity.compare.text_call_limits import acted_to_the_end
from parity.model.script import CassetteMiss, Script
from parity.scenario.model import Scenario
from parity.trace.model import Ending, Request, Trace


@dataclass(frozen=True)
class Evidence:
    """One run, as the judge is given it."""

    trace: Trace
    # The first request that its cassette lacked.
    miss: CassetteMiss | None = None
    # Why a live run does not count.
    void: str | None = None
    # The end of its stderr, which tells two failures apart.
    stderr: str = ""

    def has_ids_of(self, other: "Evidence") -> bool:
        """Whether the two runs show the very same ids, so that none can be told to be random."""
        return set(self.trace.aside.ids.values()) == set(other.trace.aside.ids.values())

    def repeats(self, other: "Evidence") -> bool:
        """Return whether two runs are the same, even in the metadata that `==` on traces ignores."""
        return self.trace.aside == other.trace.aside and self == other


def offered_tools(trace: Trace) -> set[str]:
    """Return the tools that the agent offered the model in any request."""
    later = {setting.name for setting in trace.later_settings if setting.facet == "tool_schemas"}
    return set(trace.tool_schemas or {}) | later


def tools_not_offered(scenario: Scenario, trace: Trace) -> list[str]:
    """Return the tools that the script calls as if they were offered, and that the agent never offered."""
    called = {call.tool for call in scenario.calls if call.offered}
    return sorted(called - offered_tools(trace))


def all_requests(trace: Trace) -> list[Request]:
    """Return the requests of the main conversation, and then those of the others."""
    return [request for conversation in trace.with_conversations for request in conversation.requests or []]


def reached_model(trace: Trace) -> bool:
    """Return whether the agent sent a request that was not refused."""
    return any(not request.served.is_refusal for request in all_requests(trace))


def replay_scripts(scenario: Scenario, trace: Trace) -> list[Script]:
    """Return each turn's script, played as far as the run took it."""
    scripts = [Script(turn.model, scenario.max_requests) for turn in scenario.all_turns]
    for request in trace.requests or []:
        if 0 <= request.turn < len(scripts) and not request.served.is_refusal:
            scripts[request.turn].next()
    return scripts


def steps_served(scenario: Scenario, trace: Trace) -> list[int]:
    """Return how far into each turn's script the run came."""
    return [script.steps_served for script in replay_scripts(scenario, trace)]


def why_incomplete(scenario: Scenario, trace: Trace) -> str | None:
    """Return where the run fell short of the script with no fault to excuse it, or None if it did not."""
    for capture in trace.captures.values():
        if capture.stopped_at:
            return f"stopped at {capture.stopped_at}"
    if scenario.may_fail:
        return None
    return _why_conversation_incomplete(scenario, trace) or _why_turn_incomplete(scenario, trace)


def _why_conversation_incomplete(scenario: Scenario, trace: Trace) -> str | None:
    if trace.conversations is None:
        return None
    for name, conversation in scenario.conversations.items():
        script = Script(conversation.model, scenario.max_requests)
        if name in trace.conversations:
            for _ in trace.conversations[name].requests or []:
                script.next()
        # A steady answer is there for any number of requests, none included.
        is_steady = not conversation.model or conversation.model[-1].fit
        if not (is_steady or script.played_whole or _ended_on_fault(script)):
            return f'played {_progress(script)} of the conversation "{name}"'
    return None


def _why_turn_incomplete(scenario: Scenario, trace: Trace) -> str | None:
    turns = zip(scenario.all_turns, replay_scripts(scenario, trace), trace.endings, strict=False)
    for number, (turn, script, ending) in enumerate(turns, 1):
        is_completed = ending.settle_phase == "completed"
        if script.played_whole and is_completed:
            continue
        # An agent may end its turn when it is denied or cancelled.
        was_denied = any(not answer.startswith("allow") for answer in turn.permissions)
        if was_denied or _fault_excuses(script, ending) or acted_to_the_end(script, trace):
            continue
        of_turn = f" of turn {number}" if len(scenario.all_turns) > 1 else ""
        if script.overruns:
            return f"asked for more than the {counted(len(script.served), 'step')}{of_turn}"
        how = "ended" if is_completed else ending.settle_phase
        return f"{how} after {_progress(script)}{of_turn}"
    return None


def _progress(script: Script) -> str:
    return f"{script.steps_served} of {counted(len(script.steps), 'step')}"


def _ended_on_fault(script: Script) -> bool:
    return bool(script.served) and script.served[-1].is_fault


def _fault_excuses(script: Script, ending: Ending) -> bool:
    """Return whether the last step served is a fault that explains why the turn ended there."""
    if not _ended_on_fault(script):
        return False
    if ending.settle_phase == "completed":
        return True
    # A step whose only fault is that it repeats is like any other until it has come twice.
    last = script.served[-1]
    has_other_fault = last.model_copy(update={"repeat": None}).is_fault
    times_served = sum(step is last for step in script.served)
    return has_other_fault or times_served > 1
