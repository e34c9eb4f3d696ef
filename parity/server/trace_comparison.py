"""Compares the traces that a request sends, with each other or with a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

import click

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.validation import validate
from parity.compare.evidence import Evidence
from parity.compare.judgement import Judgement, Reason, ReasonCode
from parity.compare.verdict import Judge, judge_traces
from parity.config.agent import AgentConfig
from parity.report.terminal import pair_lines
from parity.scenario.model import Scenario
from parity.server.messages import BaselineComparison, ClosedRun, PairComparison
from parity.server.project_lookup import ProjectLookup
from parity.server.refusal import Refusal, refused_as
from parity.store.baselines import Baselines, recorded_adaptation, recorded_version
from parity.suite.results import AgentInfo, Result, Results
from parity.trace.model import Trace

_INLINE_SCENARIO_NAME = "(inline)"


@dataclass(frozen=True)
class _Side:
    """The reference or the candidate of a request, which sends a closed run or a bare trace."""

    evidence: Evidence
    # The scenario's name or document. None for a bare trace.
    scenario: Json
    info: AgentInfo
    agent: AgentConfig | None


def compare_pair(request: PairComparison, lookup: ProjectLookup) -> str:
    """Judge the candidate against the reference, and return the response as JSON text."""
    reference = _load_side(request.reference, "reference", lookup)
    candidate = _load_side(request.candidate, "candidate", lookup)
    scenario = _common_scenario(request.scenario, reference.scenario, candidate.scenario)
    judge = _make_judge(scenario, lookup, reference.agent, candidate.agent)
    traces = (reference.evidence.trace, candidate.evidence.trace)
    if judge.scenario is None or _were_adapted(judge.scenario, traces):
        judgement = judge_traces(*traces, judge.rules, judge.name)
    else:
        judgement = judge.judge([reference.evidence], [candidate.evidence])
    return _response_json(judge, judgement, reference.info, candidate.info)


def compare_with_baseline(request: BaselineComparison, lookup: ProjectLookup) -> str:
    """Judge the candidate against its scenario's baseline, and return the response as JSON text."""
    candidate = _load_side(request.candidate, "candidate", lookup)
    name = _common_scenario(request.scenario, candidate.scenario)
    if not isinstance(name, str):
        raise Refusal("invalid", "scenario: give a name. Only the project's scenarios have baselines.")
    baselines = Baselines(lookup.project)
    judge = _make_judge(name, lookup, baselines.agent, candidate.agent)
    with refused_as("project"):
        baseline = baselines.usable(name, lookup.scenario(name))
    version = None
    if isinstance(baseline, Reason):
        judgement = Judgement.of(baseline)
    elif recorded_adaptation(baseline):
        message = "the baseline is of the scenario as adapted to the reference. Use: parity run --baseline"
        judgement = Judgement.of(Reason(ReasonCode.NO_BASELINE, message))
    else:
        judgement = judge.judge([Evidence(baseline)], [candidate.evidence])
        version = recorded_version(baseline)
    reference_info = AgentInfo(name=baselines.name, version=version)
    return _response_json(judge, judgement, reference_info, candidate.info, from_baseline=True)


def _were_adapted(scenario: Scenario, traces: Sequence[Trace]) -> bool:
    """Return whether the traces carry other steps than the scenario's, which lets its steps be adapted."""
    if not (scenario.own_tools or scenario.fit_answers):
        return False
    digest = jsontext.digest(scenario.behaviour())
    return all(trace.played and trace.played.digest != digest for trace in traces)


def _load_side(document: Json, role: str, lookup: ProjectLookup) -> _Side:
    is_closed_run = isinstance(document, dict) and "trace" in document
    with refused_as("invalid"):
        run = validate(ClosedRun, document, role) if is_closed_run else ClosedRun(trace=document)
    try:
        trace = Trace.from_json(jsontext.dumps(run.trace))
    except ParityError as error:
        raise Refusal("invalid", f"{role}: {error}") from None
    if run.unknown_paths:
        aside = trace.aside.model_copy(update={"unknown_paths": run.unknown_paths})
        trace = trace.model_copy(update={"aside": aside})
    info = AgentInfo(name=run.agent or role)
    return _Side(Evidence(trace), run.scenario, info, lookup.agent(run.agent))


def _common_scenario(*scenarios: Json) -> Json:
    """Return the scenario that the parts of a request give, or None. Raises Refusal if they disagree."""
    given = [scenario for scenario in scenarios if scenario is not None]
    if len({jsontext.canonical(scenario) for scenario in given}) > 1:
        raise Refusal("invalid", 'The scenarios differ. To compare runs of two, send only each "trace".')
    return given[-1] if given else None


def _make_judge(scenario: Json, lookup: ProjectLookup, *agents: AgentConfig | None) -> Judge:
    if scenario is None:
        return Judge(lookup.rules)
    name = scenario if isinstance(scenario, str) else _INLINE_SCENARIO_NAME
    named_agents = [agent for agent in agents if agent is not None]
    return Judge(lookup.rules, name, lookup.scenario(scenario), named_agents)


def _response_json(
    judge: Judge,
    judgement: Judgement,
    reference: AgentInfo,
    candidate: AgentInfo,
    *,
    from_baseline: bool = False,
) -> str:
    result = Result.judged(judgement, judge.name or "reference against candidate", judge.scenario)
    results = Results(results=[result], reference=reference, candidate=candidate, from_baseline=from_baseline)
    text = click.unstyle("\n".join(pair_lines(results)))
    return results.to_json(passed=results.exit_status == 0, text=text)
