"""The trivial scenario on which the doctor starts an agent, and what a run of it shows."""

from parity.generate.answer_examples import options_for
from parity.generate.seen_requests import SeenRequest
from parity.model.conversation import ModelRequest
from parity.run.recording import Recording
from parity.scenario.browser_actions import PageAction
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.scenario.terminal_actions import Action

PROMPT = "Please greet the parity doctor."
ANSWER = "Hello from the scripted model."
# Unlike the suite's greeting, this one must work before the config has rules for side calls. So every
# request gets the same answer, and the conversation is told from the rest by its prompt.
GREETING = Scenario(prompt=PROMPT, model=[Step(text=ANSWER, repeat="forever", fit=True)], max_requests=10)
_TYPED_GREETING = Scenario(
    tier="terminal",
    terminal=[
        # Each capture lets the screen settle. Keys that come while an agent still starts are often lost.
        Action(capture="starting"),
        Action(capture="start"),
        Action(type=PROMPT),
        Action(press="Enter"),
        Action(wait=ANSWER),
        Action(capture="answer"),
    ],
    model=GREETING.model,
    max_requests=GREETING.max_requests,
)
_GREETING_ON_A_PAGE = Scenario(
    tier="browser",
    browser=[PageAction(**vars(action)) for action in (_TYPED_GREETING.terminal or [])[1:]],
    model=GREETING.model,
    max_requests=GREETING.max_requests,
)
# By driver, for the agents that are typed into.
TYPED_GREETINGS = {"terminal": _TYPED_GREETING, "browser": _GREETING_ON_A_PAGE}


def requests_in(recording: Recording) -> list[ModelRequest]:
    return [exchange.request for exchange in recording.exchanges if exchange.request]


def main_request(recording: Recording) -> ModelRequest | None:
    """Return the request of the conversation: of those that hold the prompt, the one with the most tools."""
    requests = [each.request for each in recording.exchanges if each.request and not each.conversation]
    return max(requests, key=lambda each: (holds_prompt(each), len(each.tools)), default=None)


def is_asked_to_decide(request: ModelRequest) -> bool:
    """Return whether a request is that of a guardrail, a classifier or a router."""
    seen = SeenRequest(request.system_text, request.last_prompt, request.tools, request.params)
    return not seen.has_tools and len(options_for(seen, is_aside=True)) > 1


def was_turned_away(greeting: Recording) -> bool:
    """Return whether a service did not know the path or the body of the request."""
    replies = greeting.trace.http_replies or []
    return not greeting.exchanges and any(reply["status"] in (400, 404, 405, 422) for reply in replies)


def holds_prompt(request: ModelRequest) -> bool:
    return any(item.kind == "user" and PROMPT in item.text for item in request.items)


def prints_answer(recording: Recording) -> bool:
    return ANSWER in recording.launches[-1].stdout or recording.trace.final_text == ANSWER
