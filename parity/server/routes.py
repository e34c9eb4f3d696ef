"""The handler of each route, and the table of routes.

A handler's docstring is its summary in the OpenAPI document. Work that reads the project or whole traces runs
on a thread, so that the event loop stays free for the scripted models.
"""

from asyncio import to_thread
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from aiohttp import web

from parity.gate.inputs import decision_on
from parity.report.html import html_report
from parity.server import trace_comparison
from parity.server.access import host_of, local_address
from parity.server.http_bodies import json_response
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
from parity.server.openapi import openapi_document
from parity.server.project_lookup import ProjectLookup
from parity.server.refusal import refused_as
from parity.server.routing import Operation
from parity.server.run_registry import RunRegistry
from parity.server.run_spec import RunSpec, why_unplayable
from parity.suite.history import finished_runs
from parity.suite.stored_results import StoredResults

_VERSION = version("agent-parity")


@dataclass(frozen=True)
class RequestContext:
    """What every handler is given."""

    request: web.BaseRequest
    runs: RunRegistry
    config_path: Path | None

    async def load_project(self) -> ProjectLookup:
        return await to_thread(ProjectLookup.load, self.config_path)


async def health(context: RequestContext) -> web.Response:
    """Say that the service is up."""
    return json_response(Health(version=_VERSION, open_runs=len(context.runs)))


async def list_scenarios(context: RequestContext) -> web.Response:
    """List the project's scenarios."""
    lookup = await context.load_project()
    scenarios = await to_thread(lookup.scenarios)
    infos = [
        ScenarioInfo(
            name=name,
            description=scenario.description,
            tags=scenario.tags,
            unplayable=why_unplayable(scenario),
        )
        for name, scenario in scenarios.items()
    ]
    return json_response(ScenarioList(scenarios=infos))


async def open_run(context: RequestContext, body: NewRun) -> web.Response:
    """Open a run, and get the base URL of its scripted model."""
    lookup = await context.load_project()
    spec = await to_thread(RunSpec.from_request, body, lookup)
    _, port = local_address(context.request)
    run = context.runs.open(spec, host_of(context.request), port)
    return json_response(run.state(), 201, {"location": f"/v1/runs/{run.id}"})


async def get_run(context: RequestContext, run_id: str) -> web.Response:
    """See an open run, and keep it from expiring."""
    return json_response(context.runs.get_by_id(run_id).state())


async def next_turn(context: RequestContext, run_id: str, body: TurnEnding) -> web.Response:
    """End this turn and begin the next."""
    run = context.runs.get_by_id(run_id)
    run.next_turn(body)
    return json_response(run.state())


async def close_run(context: RequestContext, run_id: str, body: TurnEnding) -> web.Response:
    """End the last turn, and get the normalized trace."""
    run = context.runs.get_by_id(run_id)
    run.end_last_turn(body)
    context.runs.remove(run)
    try:
        return await to_thread(lambda: json_response(run.to_closed_run()))
    finally:
        run.discard()


async def abandon_run(context: RequestContext, run_id: str) -> web.Response:
    """Give up a run, with no trace."""
    context.runs.abandon(context.runs.get_by_id(run_id))
    return web.Response(status=204)


async def compare(context: RequestContext, body: PairComparison) -> web.Response:
    """Compare two closed runs or traces."""
    lookup = await context.load_project()
    text = await to_thread(trace_comparison.compare_pair, body, lookup)
    return web.Response(text=text, content_type="application/json")


async def compare_with_baseline(context: RequestContext, body: BaselineComparison) -> web.Response:
    """Compare a closed run or a trace with its scenario's baseline."""
    lookup = await context.load_project()
    text = await to_thread(trace_comparison.compare_with_baseline, body, lookup)
    return web.Response(text=text, content_type="application/json")


async def get_report(context: RequestContext) -> web.Response:
    """See the HTML report of the project's last `parity run` or `parity gate`."""
    lookup = await context.load_project()
    project = lookup.project
    with refused_as("not_found"):
        last = finished_runs(project.root)[0]

    def render() -> str:
        run = StoredResults.of(last.results(), project.root, [last])
        return html_report(run, decision_on(project, run))

    with refused_as("project"):
        page = await to_thread(render)
    return web.Response(text=page, content_type="text/html")


async def get_description(context: RequestContext) -> web.Response:
    """Get this description."""
    return json_response(openapi_document(OPERATIONS, _VERSION))


OPERATIONS = (
    Operation("GET", "/v1/health", health, response_body=Health),
    Operation("GET", "/v1/scenarios", list_scenarios, response_body=ScenarioList, refusals=["project"]),
    Operation(
        "POST",
        "/v1/runs",
        open_run,
        request_body=NewRun,
        response_body=RunState,
        status=201,
        refusals=["not_found", "project", "unplayable", "too_many_runs"],
    ),
    Operation("GET", "/v1/runs/{run_id}", get_run, response_body=RunState, refusals=["not_found"]),
    Operation("DELETE", "/v1/runs/{run_id}", abandon_run, status=204, refusals=["not_found"]),
    Operation(
        "POST",
        "/v1/runs/{run_id}/next",
        next_turn,
        request_body=TurnEnding,
        response_body=RunState,
        refusals=["not_found", "wrong_turn"],
    ),
    Operation(
        "POST",
        "/v1/runs/{run_id}/close",
        close_run,
        request_body=TurnEnding,
        response_body=ClosedRun,
        refusals=["not_found", "wrong_turn"],
    ),
    Operation(
        "POST",
        "/v1/compare",
        compare,
        request_body=PairComparison,
        response_body=Compared,
        refusals=["not_found", "project"],
    ),
    Operation(
        "POST",
        "/v1/compare/baseline",
        compare_with_baseline,
        request_body=BaselineComparison,
        response_body=Compared,
        refusals=["not_found", "project"],
    ),
    Operation("GET", "/v1/report", get_report, response_body="text/html", refusals=["not_found", "project"]),
    Operation("GET", "/v1/openapi.json", get_description, response_body="application/json"),
)
# Tools look for the OpenAPI document at the root first.
PATH_ALIASES = {"/openapi.json": "/v1/openapi.json"}
