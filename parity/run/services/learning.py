"""Turning the replies that a run's services were given into routes that give them again."""

import re
from collections import defaultdict
from urllib.parse import quote

from parity.base.secrets import HIDDEN
from parity.base.userfile import plain
from parity.run.services.calls import Inquiry, ReplySource
from parity.scenario.model import Scenario
from parity.scenario.services import Routes, ServiceReply
from parity.trace.volatile import DASHED_UUID

# The agent may make it up anew in each run.
_UUID = re.compile(DASHED_UUID)


class RouteLearner:
    def __init__(self, source: ReplySource) -> None:
        self._source = source
        self._replies: defaultdict[str, Routes] = defaultdict(dict)

    async def ask(self, asked: Inquiry) -> ServiceReply | None:
        if (reply := await self._source(asked)) is not None:
            sent, secrets = asked.sent, asked.secrets
            route = sent.get("tool") or f"{sent['method']} {_pattern(secrets.hide(sent['path']))}"
            # The agent gets a real service's credentials, and the route that is stored does not.
            stored = ServiceReply.model_validate(secrets.hide_in(plain(reply)))
            self._replies[asked.service].setdefault(route, []).append(stored)
        return reply

    @property
    def routes(self) -> dict[str, Routes]:
        """By service. The first route that fits answers, so the longer ones with a `*` go ahead."""
        return {
            service: {
                route: _less_repeats(routes[route])
                for route in sorted(routes, key=lambda route: ("*" in route, "*" in route and -len(route)))
            }
            for service, routes in self._replies.items()
        }


def _pattern(path: str) -> str:
    return "*".join(_UUID.sub("*", quote(part, "/%:@,=+")) for part in HIDDEN.split(path)[::2])


def _less_repeats(replies: list[ServiceReply]) -> list[ServiceReply]:
    """The last one repeats by itself."""
    ends = (at for at in range(len(replies) - 1, 0, -1) if replies[at] != replies[at - 1])
    return replies[: next(ends, 0) + 1]


def with_routes(scenario: Scenario, routes: dict[str, Routes]) -> Scenario:
    """The scenario's own come first."""
    services = dict(scenario.services)
    for name, more in routes.items():
        if isinstance(own := services.get(name, {}), dict):
            services[name] = own | {route: replies for route, replies in more.items() if route not in own}
    return scenario.model_copy(update={"services": services})
