"""The model for a run that is compared with a baseline of an earlier release, which served less."""

from dataclasses import replace
from functools import partial

from parity.model.player import Player
from parity.run.runner import Runner
from parity.run.stage import ModelContext, scripted_model
from parity.scenario.model import Scenario
from parity.trace.model import Trace

_FIRST_RULES_WITH_WEBSOCKETS = 3


def with_model_of(baseline: Trace, runner: Runner, scenario: Scenario) -> Runner:
    """Return the runner, with the model that the baseline met where today's would change the agent's course.

    An agent that was told to fall back to HTTP retries in another way on a WebSocket. Where nothing fails,
    the WebSocket is served, so that an agent which has moved to it can still be compared.
    """
    params = baseline.request_params or {}
    is_older = (baseline.normalized or _FIRST_RULES_WITH_WEBSOCKETS) < _FIRST_RULES_WITH_WEBSOCKETS
    if not is_older:
        return runner
    runner = replace(runner, answers_undeclared_hosts=False)
    if params.get("dialect") != "responses":
        return runner
    has_failures = any(step.status or step.cut or step.raw for step in scenario.steps)
    has_conversation = "conversation" in params
    if not (has_failures or has_conversation):
        return runner
    model = partial(_older_model, refuses_websockets=has_failures, ignores_conversations=has_conversation)
    return replace(runner, model=model)


def _older_model(setting: ModelContext, *, refuses_websockets: bool, ignores_conversations: bool) -> Player:
    player = scripted_model(setting)
    player.refuses_websockets = refuses_websockets
    if ignores_conversations:
        player.ignore_conversations()
    return player
