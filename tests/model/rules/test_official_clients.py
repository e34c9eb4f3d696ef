"""The providers' own clients, which send back what they were served, break no rule on the whole pack."""

import pytest

from parity.model.script import Script
from parity.scenario.loading import built_in_scenarios
from tests.model.clients import Anthropic, Chat, Gemini, Responses
from tests.model.served import serving

pytestmark = pytest.mark.slow


def play(kind, stream, scenario):
    with serving([]) as served:
        client = kind(served.url, stream)
        for index, turn in enumerate(scenario.all_turns):
            if index:
                said = {"parts": [{"text": turn.prompt}]} if kind is Gemini else {"content": turn.prompt}
                client.history.append({"role": "user", **said})
            # A step with no answer waits for a signal, which a client cannot be sent.
            served.player.begin_turn(script := Script([step for step in turn.model if step.has_answer], 5))
            while script.steps and not (script.played_whole or script.overruns):
                before, sent = len(client.history), len(served.player.exchanges)
                try:
                    heard = client.ask()
                except Exception:
                    heard = None
                # No agent keeps a reply that broke off or said nothing.
                if heard and heard.finish and (heard.text or heard.calls):
                    if heard.calls:
                        client.answer(*["ok"] * len(heard.calls))
                else:
                    del client.history[before:]
                # A client cannot send back half of a surrogate pair, however often it tries.
                if len(served.player.exchanges) == sent or served.player.exchanges[-1].request is None:
                    break
        return served.player.exchanges


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("kind", [Chat, Responses, Anthropic, Gemini], ids=lambda kind: kind.name)
def test_an_official_client_breaks_no_rule(kind, stream):
    played = {file.name: play(kind, stream, file.load()) for file in built_in_scenarios([])}
    assert sum(map(len, played.values())) > 2 * len(played)
    broken = {
        name: each.objections for name, exchanges in played.items() for each in exchanges if each.objections
    }
    assert broken == {}
