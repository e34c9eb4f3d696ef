"""Turning the replies that a run's services were given into routes that give them again."""

import re
from collections import defaultdict
from urllib.parse import quote

from parity.base.secret_masking import SECRET_PLACEHOLDER
from parity.base.validation import to_plain_data
from parity.run.services.call_log import ReplySource, ServiceRequest
from parity.scenario.model import Scenario
from parity.scenario.services import Routes, ServiceReply
from parity.trace.volatile_values import DASHED_UUID

# The agent may make up a new UUID in each run, so a route has `*` in its place.
_UUID = re.compile(DASHED_UUID)


class RouteLearner:
    def __init__(self, source: ReplySource) -> None:
        self._source = source
        self._replies: defaultdict[str, Routes] = defaultdict(dict)

    async def ask(self, request: ServiceRequest) -> ServiceReply | None:
        """Return the source's reply, and remember it under the call's route."""
        reply = await self._source(request)
        if reply is None:
            return None
        sent = request.sent
        route = sent.get("tool")
        if not route:
            path = request.secrets.hide(sent["path"])
            route = f"{sent['method']} {_path_pattern(path)}"
        # The agent gets a real service's credentials, and the route that is stored does not.
        stored = ServiceReply.model_validate(request.secrets.hide_in(to_plain_data(reply)))
        self._replies[request.service].setdefault(route, []).append(stored)
        return reply

    @property
    def routes(self) -> dict[str, Routes]:
        """The routes that were learned, by service."""
        learned = {}
        for service, routes in self._replies.items():
            ordered = sorted(routes, key=_most_specific_first)
            learned[service] = {route: _without_final_repeats(routes[route]) for route in ordered}
        return learned


def _most_specific_first(route: str) -> tuple[int, int]:
    """The first route that matches answers, so exact routes go first, and then the longer ones with a `*`."""
    if "*" not in route:
        return 0, 0
    return 1, -len(route)


def _path_pattern(path: str) -> str:
    """Return the path with `*` in place of each hidden secret and each UUID."""
    between_secrets = SECRET_PLACEHOLDER.split(path)[::2]
    return "*".join(_UUID.sub("*", quote(part, "/%:@,=+")) for part in between_secrets)


def _without_final_repeats(replies: list[ServiceReply]) -> list[ServiceReply]:
    """Drop the repeats at the end, since a route's last reply repeats by itself."""
    end = len(replies)
    while end > 1 and replies[end - 1] == replies[end - 2]:
        end -= 1
    return replies[:end]


def with_routes(scenario: Scenario, routes: dict[str, Routes]) -> Scenario:
    """Return the scenario with these routes added after its own."""
    services = dict(scenario.services)
    for name, more in routes.items():
        own = services.get(name, {})
        if isinstance(own, dict):
            services[name] = own | {route: replies for route, replies in more.items() if route not in own}
    return scenario.model_copy(update={"services": services})
