"""Guesses what an HTTP service replied in a logged session.

Logs hold what a tool returned, and not what the API behind it said. Most tools pass the reply on as it is.
"""

import re
from urllib.parse import unquote

from parity.base import Json, jsontext
from parity.base.value_extraction import parsed_if_json
from parity.importers.scenario_builder import ScenarioDraft
from parity.importers.session import LoggedCall, http_status_in
from parity.model.player import Player
from parity.run.services.call_log import ServiceRequest
from parity.run.stage import ModelContext, scripted_model
from parity.scenario.services import ServiceReply
from parity.trace.masking import scalars


class ApiReplyGuesser:
    """Answers an agent's HTTP requests during one replay, from the result of the call that is under way."""

    def __init__(self, draft: ScenarioDraft) -> None:
        self._logged_replies = draft.replies

    def make_player(self, setting: ModelContext) -> Player:
        """Make the run's scripted model, and keep it to see which step it has reached."""
        self._player = scripted_model(setting)
        return self._player

    async def reply(self, inquiry: ServiceRequest) -> ServiceReply | None:
        calls = self._calls_under_way()
        if not calls:
            return None
        without_headers = {key: value for key, value in inquiry.sent.items() if key != "headers"}
        request_text = unquote(jsontext.dumps(without_headers))
        call = max(calls, key=lambda call: _overlap(call, request_text))
        if call.failed:
            return ServiceReply(status=http_status_in(call.tool_output or ""), text=call.tool_output)
        if call.tool_output is None:
            return None
        body = _part_of_result(parsed_if_json(call.tool_output), inquiry.sent, call)
        key = "text" if isinstance(body, str) else "json"
        return ServiceReply.model_validate({key: body})

    def _calls_under_way(self) -> list[LoggedCall]:
        """Return the logged calls of the latest step in each conversation, those of the main agent last."""
        player = self._player
        steps_served: dict[int | str, int] = {}
        for name, script in player.conversations.scripts.items():
            steps_served[name] = script.steps_served
        if player.scripts:
            steps_served[player.turn] = player.script.steps_served
        calls = []
        for key, count in steps_served.items():
            if count and count <= len(self._logged_replies[key]):
                calls += self._logged_replies[key][count - 1].calls
        return calls


def _scalar_texts(values: Json) -> set[str]:
    """Return the text of each scalar in `values`, after its last colon."""
    return {scalar.rpartition(":")[2] for scalar in scalars(values, "")}


def _overlap(call: LoggedCall, request_text: str) -> int:
    """Return how many characters of the call's arguments and name are found in the request."""
    words = _scalar_texts(list(call.arguments.values()))
    words.update(re.findall("[a-z]{3,}", call.name))
    return sum(len(word) for word in words if word in request_text)


def _part_of_result(result: Json, request: dict[str, Json], call: LoggedCall) -> Json:
    """Return the part of a tool's result that answers this request, or else the whole result.

    A tool that was given several ids may ask for each by itself, and put the answers together.
    """
    requested = set(unquote(request["path"]).split("/"))
    requested |= _scalar_texts(list(request["query"].values()))
    for ids in call.arguments.values():
        if not isinstance(ids, list):
            continue
        indexes = [index for index, id_ in enumerate(ids) if str(id_) in requested]
        if len(indexes) != 1:
            continue
        index = indexes[0]
        if isinstance(result, dict) and str(ids[index]) in result:
            return result[str(ids[index])]
        if isinstance(result, list) and len(result) == len(ids):
            return result[index]
    return result
