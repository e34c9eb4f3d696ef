"""What each route does. Work that reads the project or whole traces leaves the event loop to the models."""

from asyncio import to_thread
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from aiohttp import web

from parity.gate.inputs import decision_on
from parity.report.html import html_report
from parity.server import comparing
from parity.server.access import host_of, local_address
from parity.server.bodies import json_response
from parity.server.catalog import Catalog
from parity.server.messages import (
    BaselineComparison,
    ClosedRun,
    Compared,
    Health,
    NewRun,
    PairComparison,
    RunState,
    ScenarioInfo,
    ScenarioList,
    TurnEnding,
)
from parity.server.openapi import describe
from parity.server.operation import Operation
from parity.server.refusal import Code, refused_as
from parity.server.registry import Registry
from parity.server.run import Order, why_unplayable
from parity.suite.history import finished_runs
from parity.suite.shards import Stored

_VERSION = version("agent-parity")


@dataclass(frozen=True)
class RouteRequest:
    request: web.BaseRequest
    runs: Registry
    config: Path | None

    async def catalog(self) -> Catalog:
        return await to_thread(Catalog.load, self.config)


async def health(call: RouteRequest) -> web.Response:
    """Say that the service is up."""
    return json_response(Health(version=_VERSION, open_runs=len(call.runs)))


async def list_scenarios(call: RouteRequest) -> web.Response:
    """List the project's scenarios."""
    scenarios = await to_thread((await call.catalog()).scenarios)
    infos = [
        ScenarioInfo(name=name, description=each.description, tags=each.tags, unplayable=why_unplayable(each))
        for name, each in scenarios.items()
    ]
    return json_response(ScenarioList(scenarios=infos))


async def open_run(call: RouteRequest, body: NewRun) -> web.Response:
    """Open a run, and get the base URL of its scripted model."""
    order = await to_thread(Order.of, body, await call.catalog())
    run = call.runs.open(order, host_of(call.request), local_address(call.request)[1])
    return json_response(run.state(), 201, {"location": f"/v1/runs/{run.id}"})


async def get_run(call: RouteRequest, run_id: str) -> web.Response:
    """See an open run, and keep it from expiring."""
    return json_response(call.runs.with_id(run_id).state())


async def next_turn(call: RouteRequest, run_id: str, body: TurnEnding) -> web.Response:
    """End this turn and begin the next."""
    run = call.runs.with_id(run_id)
    run.next_turn(body)
    return json_response(run.state())


async def close_run(call: RouteRequest, run_id: str, body: TurnEnding) -> web.Response:
    """End the last turn, and get the normalized trace."""
    run = call.runs.with_id(run_id)
    run.end_last_turn(body)
    call.runs.withdraw(run)
    try:
        return await to_thread(lambda: json_response(run.outcome()))
    finally:
        run.discard()


async def abandon_run(call: RouteRequest, run_id: str) -> web.Response:
    """Give up a run, with no trace."""
    call.runs.abandon(call.runs.with_id(run_id))
    return web.Response(status=204)


async def compare(call: RouteRequest, body: PairComparison) -> web.Response:
    """Compare two closed runs or traces."""
    text = await to_thread(comparing.compare, body, await call.catalog())
    return web.Response(text=text, content_type="application/json")


async def compare_with_baseline(call: RouteRequest, body: BaselineComparison) -> web.Response:
    """Compare a closed run or a trace with its scenario's baseline."""
    text = await to_thread(comparing.compare_with_baseline, body, await call.catalog())
    return web.Response(text=text, content_type="application/json")


async def get_report(call: RouteRequest) -> web.Response:
    """See the HTML report of the project's last `parity run` or `parity gate`."""
    project = (await call.catalog()).project
    with refused_as("not_found"):
        last = finished_runs(project.root)[0]

    def render() -> str:
        run = Stored.of(last.results(), project.root, [last])
        return html_report(run.results, decision_on(project, run), run.trace, run.picture)

    with refused_as("project"):
        page = await to_thread(render)
    return web.Response(text=page, content_type="text/html")


async def get_description(call: RouteRequest) -> web.Response:
    """Get this description."""
    return json_response(describe(OPERATIONS, _VERSION))


_NAMED: list[Code] = ["not_found", "project"]
_OF_A_TURN: list[Code] = ["not_found", "wrong_turn"]
_RUN = "/v1/runs/{run_id}"
OPERATIONS = (
    Operation("GET", "/v1/health", health, gives=Health),
    Operation("GET", "/v1/scenarios", list_scenarios, gives=ScenarioList, refusals=["project"]),
    Operation("POST", "/v1/runs", open_run, NewRun, RunState, 201, [*_NAMED, "unplayable", "too_many_runs"]),
    Operation("GET", _RUN, get_run, gives=RunState, refusals=["not_found"]),
    Operation("DELETE", _RUN, abandon_run, status=204, refusals=["not_found"]),
    Operation("POST", f"{_RUN}/next", next_turn, TurnEnding, RunState, refusals=_OF_A_TURN),
    Operation("POST", f"{_RUN}/close", close_run, TurnEnding, ClosedRun, refusals=_OF_A_TURN),
    Operation("POST", "/v1/compare", compare, PairComparison, Compared, refusals=_NAMED),
    Operation(
        "POST", "/v1/compare/baseline", compare_with_baseline, BaselineComparison, Compared, refusals=_NAMED
    ),
    Operation("GET", "/v1/report", get_report, gives="text/html", refusals=_NAMED),
    Operation("GET", "/v1/openapi.json", get_description, gives="application/json"),
)
# Where tools look for it first.
ALIASES = {"/openapi.json": "/v1/openapi.json"}
