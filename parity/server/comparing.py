"""From a request for a comparison to its results."""

from dataclasses import dataclass
from typing import Any

import click

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.userfile import validate
from parity.compare.evidence import Evidence
from parity.compare.judgement import Judgement, Reason, ReasonCode
from parity.compare.verdict import Judge
from parity.config.agent import AgentConfig
from parity.report.terminal import pair_lines
from parity.server.catalog import Catalog
from parity.server.messages import BaselineComparison, ClosedRun, PairComparison
from parity.server.refusal import Refusal, refused_as
from parity.store.baselines import Baselines, recorded_adaptation, recorded_version
from parity.suite.results import AgentInfo, Result, Results
from parity.trace.model import Trace

_UNNAMED = "(inline)"


@dataclass(frozen=True)
class _Supplied:
    """One side of a request: a closed run, or a bare trace."""

    run: Evidence
    scenario: Json
    info: AgentInfo
    agent: AgentConfig | None


def compare(asked: PairComparison, catalog: Catalog) -> str:
    ours = _supplied(asked.reference, "reference", catalog)
    theirs = _supplied(asked.candidate, "candidate", catalog)
    given = _one_scenario(asked.scenario, ours.scenario, theirs.scenario)
    judge = _judge(given, catalog, ours.agent, theirs.agent)
    return _answer(judge, judge.judge([ours.run], [theirs.run]), reference=ours.info, candidate=theirs.info)


def compare_with_baseline(asked: BaselineComparison, catalog: Catalog) -> str:
    theirs = _supplied(asked.candidate, "candidate", catalog)
    name = _one_scenario(asked.scenario, theirs.scenario)
    if not isinstance(name, str):
        raise Refusal("invalid", "scenario: give a name. Only the project's scenarios have baselines.")
    baselines = Baselines(catalog.project)
    judge = _judge(name, catalog, baselines.agent, theirs.agent)
    with refused_as("project"):
        baseline = baselines.usable(name, catalog.scenario(name))
    if not isinstance(baseline, Reason) and recorded_adaptation(baseline):
        words = "the baseline is of the scenario as adapted to the reference. Use: parity run --baseline"
        baseline = Reason(ReasonCode.NO_BASELINE, words)
    if isinstance(baseline, Reason):
        judgement, version = Judgement.of(baseline), None
    else:
        judgement, version = judge.judge([Evidence(baseline)], [theirs.run]), recorded_version(baseline)
    reference = AgentInfo(name=baselines.name, version=version)
    return _answer(judge, judgement, reference=reference, candidate=theirs.info, from_baseline=True)


def _supplied(document: Json, role: str, catalog: Catalog) -> _Supplied:
    is_run = isinstance(document, dict) and "trace" in document
    with refused_as("invalid"):
        run = validate(ClosedRun, document, role) if is_run else ClosedRun(trace=document)
    try:
        trace = Trace.from_json(jsontext.dumps(run.trace))
    except ParityError as error:
        raise Refusal("invalid", f"{role}: {error}") from None
    info = AgentInfo(name=run.agent or role)
    if run.unknown_paths:
        aside = trace.aside.model_copy(update={"unknown_paths": run.unknown_paths})
        trace = trace.model_copy(update={"aside": aside})
    return _Supplied(Evidence(trace), run.scenario, info, catalog.agent(run.agent))


def _one_scenario(*given: Json) -> Json:
    distinct = {jsontext.canonical(each): each for each in given if each is not None}
    if len(distinct) > 1:
        raise Refusal("invalid", 'The scenarios differ. To compare runs of two, send only each "trace".')
    return next(iter(distinct.values()), None)


def _judge(given: Json, catalog: Catalog, *agents: AgentConfig | None) -> Judge:
    if given is None:
        return Judge(catalog.rules)
    name = given if isinstance(given, str) else _UNNAMED
    return Judge(catalog.rules, name, catalog.scenario(given), [*filter(None, agents)])


def _answer(judge: Judge, judgement: Judgement, **sides: Any) -> str:
    result = Result.judged(judgement, judge.name or "reference against candidate", judge.scenario)
    results = Results(results=[result], **sides)
    return results.to_json(
        passed=results.exit_status == 0, text=click.unstyle("\n".join(pair_lines(results)))
    )
