"""A duration or an expiry that an agent sends is its own choice, unless a clock gave it."""

import json
import time
from datetime import UTC, datetime
from email.utils import formatdate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import parity
from parity.compare.evidence import Evidence
from parity.compare.normalize import RULES_VERSION, normalize
from parity.compare.verdict import Judge
from parity.config.project import Rules
from parity.trace.masking import Mask, Masker
from parity.trace.model import ServiceCall, Trace
from tests.run.services.shops import ONE_CALL, ORDERS, failing, project_with, tool

START = 1_800_000_007.3
SPELLINGS = {
    "unix s": int,
    "unix ms": lambda moment: int(moment * 1000),
    "unix float": float,
    "iso": lambda moment: datetime.fromtimestamp(moment, UTC).isoformat(),
    "http": lambda moment: f"until {formatdate(moment, usegmt=True)}",
    "time of day": lambda moment: time.strftime("%H:%M:%S", time.gmtime(moment)),
}


def sending(*bodies, start=START, seconds=3, masks=()):
    """The trace of a run that sent each body to a service, wrote it to a table and answered with it."""
    masker = Masker(clock=start, now=lambda: start + seconds, rules=masks)
    calls = [ServiceCall(service="a", sent=masker.value({"json": each}, "service_calls")) for each in bodies]
    rows = masker.value([{"change": "inserted", "row": each} for each in bodies], "databases")
    trace = Trace(
        normalized=RULES_VERSION,
        settle_phase="completed",
        final_text="Done.",
        earlier_turns=[],
        requests=[{}],
        session_node_source="conversation",
        service_calls=calls,
        databases={"db": {"t": rows}},
        http_replies=masker.value([{"status": 200, "json": list(bodies)}], "http_replies"),
        aside=masker.aside([]),
    )
    return normalize(trace)


def differences(ours, theirs, facet="service_calls"):
    others = {"service_calls", "databases", "http_replies"} - {facet}
    judge = Judge(Rules(compare=dict.fromkeys(others, "off")))
    judgement = judge.judge(list(map(Evidence, ours)), list(map(Evidence, theirs)))
    assert judgement.verdict in ("match", "diverged"), judgement.reason
    return [(each.reference, each.candidate) for each in judgement.findings if each.blocks]


def lasting(values, key="duration_ms"):
    return [sending({key: each}) for each in values]


def through_a_file(trace):
    return Trace.from_json(trace.to_json())


@pytest.mark.parametrize("facet", ["service_calls", "databases", "http_replies"])
def test_a_duration_and_an_expiry_are_compared_wherever_they_are_sent(facet):
    assert differences(lasting([500]), lasting([5]), facet) == [("500ms", "5ms")]
    ours, theirs = ([sending({"expires_at": int(START + 2 + each)})] for each in (60, 5))
    assert differences(ours, theirs, facet) == [("now +60s", "now +5s")]


@pytest.mark.parametrize(
    ("ours", "theirs", "key"),
    [
        ([5, 5], [512, 512], "duration_ms"),
        ([123, 123], [456, 456], "duration_ms"),
        ([500, 500], [4, 7], "duration_ms"),
        ([500], [600], "duration_ms"),
        ([1, 1], [2, 2], "duration_seconds"),
        ([0.5, 0.5], [2.5, 2.5], "duration"),
        (["took 500ms"] * 2, ["took 0.2s"] * 2, "text"),
    ],
)
def test_a_duration_that_recurs_or_is_round_was_chosen(ours, theirs, key):
    assert len(differences(lasting(ours, key), lasting(theirs, key))) == 1


@pytest.mark.parametrize(
    ("ours", "theirs", "key"),
    [
        ([512], [5], "duration_ms"),
        ([100], [137], "duration_ms"),
        ([500, 503], [5, 5], "duration_ms"),
        ([3, 3], [1, 1], "duration_ms"),
        ([101, 101], [180, 240], "duration_ms"),
        ([0.1, 0.1], [0.2, 0.2], "elapsed_seconds"),
        ([1], [0], "elapsed_seconds"),
        (["took 500ms"] * 2, ["took 0.5s"] * 2, "text"),
    ],
)
def test_what_a_stopwatch_may_give_matches(ours, theirs, key):
    assert differences(lasting(ours, key), lasting(theirs, key)) == []


def test_the_order_of_calls_that_look_alike_does_not_count():
    long, short = {"duration_ms": 500}, {"duration_ms": 100}
    assert differences([sending(long, short)], [sending(short, long)]) == []
    assert differences([sending(long, short)], [sending(long, long)]) == [("100ms", "500ms")]


def test_a_mask_hides_a_chosen_duration():
    mask = Mask(pattern="<DURATION>", key="duration_ms")
    assert parity.compare_traces(*lasting([500, 5]), masks=[mask]).verdict == "match"
    assert differences(*([sending({"duration_ms": each}, masks=[mask])] for each in (500, 5))) == []


def test_traces_from_elsewhere_are_held_to_a_round_duration():
    ours, theirs, measured = (
        parity.BehaviorTrace(service_calls=[{"service": "a", "sent": {"json": {"duration_ms": each}}}])
        for each in (500, 5, 17)
    )
    assert parity.compare_traces(ours, theirs).verdict == "diverged"
    assert parity.compare_traces(theirs, measured).verdict == "match"


# When a run starts, how long it takes, and how far into it the agent reads its clock.
runs = st.tuples(st.floats(0, 10_000), st.floats(0.1, 8), st.floats(0, 1))


def expiring(offset, spelling, run):
    later, seconds, share = run
    moment = START + later + seconds * share + offset
    return sending({"at": SPELLINGS[spelling](moment)}, start=START + later, seconds=seconds)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from([0, 5, 20, 45, 60, 77, 900]), st.sampled_from(list(SPELLINGS)), runs, runs)
def test_one_offset_matches_itself_whenever_the_clock_was_read(offset, spelling, first, second):
    ours, theirs = (expiring(offset, spelling, run) for run in (first, second))
    assert differences([ours], [theirs]) == []
    assert differences([through_a_file(ours)], [theirs]) == []
    assert differences([through_a_file(ours)], [through_a_file(theirs)]) == []


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("offsets", [(60, 5), (5, 60), (0, 45), (900, 870)])
def test_two_offsets_differ_also_against_a_file(spelling, offsets):
    ours, theirs = (expiring(each, spelling, (0, 3, 0.5)) for each in offsets)
    assert differences([ours], [theirs])
    assert differences([through_a_file(ours)], [theirs])


@pytest.mark.parametrize("offset", [0, 5, 30, 60, 3600])
def test_two_runs_give_the_same_bytes(offset):
    first, second = (expiring(offset, "unix s", run) for run in ((0, 2, 0.1), (500, 6, 0.9)))
    assert first.to_json() == second.to_json() == through_a_file(first).to_json()
    assert len({each.to_json() for each in lasting([500, 100, 17])}) == 1


def test_a_time_that_is_cut_to_the_minute_or_jittered_matches():
    cut = [sending({"at": int(START + each) // 60 * 60}, start=START + each) for each in (0, 45, 46)]
    assert differences(cut[:1], cut[1:2]) == differences([through_a_file(cut[0])], cut[1:]) == []
    jittered = [expiring(each, "unix s", (0, 3, 0.5)) for each in (60, 75, 90, 105)]
    assert differences(jittered[:2], jittered[2:]) == []


def posting(duration, expiry):
    body = f"{{'duration_ms': {duration}, 'expires': time.time() + {expiry}, 'now': time.time()}}"
    return tool("start = time.time()", "orders('/a')", f"orders('/b', {body})")


MEASURED = "(time.time() - start) * 1000"


def test_real_runs_tell_a_choice_from_a_measurement(compare):
    assert failing(compare(posting(512, 60), posting(MEASURED, 5), services=ORDERS)) == [
        ("services.orders[1].json.duration_ms", "512ms", "<DURATION>"),
        ("services.orders[1].json.expires", "now +60s", "now +5s"),
    ]
    assert compare(posting(MEASURED, 60), posting(MEASURED, 60), services=ORDERS).verdict == "match"


@pytest.mark.slow
def test_a_baseline_keeps_what_was_chosen(project):
    config = (
        '[services.orders]\nkind = "http"\nroutes."* /*" = { text = "ok" }\n[services.db]\nkind = "sqlite"'
    )

    def against_baseline(code):
        project_with(project, posting(5, 5), code, {}, config)
        findings = project.results("--baseline")[1]["one"]["findings"]
        return [each["path"].rpartition(".")[2] for each in findings]

    project_with(project, posting(5, 5), "", {"one": ONE_CALL}, config)
    assert project("record").returncode == 0
    baseline = project.root / "traces/old/one.json"
    assert json.loads(baseline.read_text())["aside"]["readings"]
    assert "unchanged" in project("record").stdout
    assert against_baseline(posting(5, 5)) == []
    assert against_baseline(posting(512, 60)) == ["duration_ms", "expires"]
    project_with(project, posting(512, 5), "", {}, config)
    assert "unchanged" not in project("record").stdout
