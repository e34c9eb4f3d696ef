import re
from pathlib import Path

import pytest

from tests.planted.catalogue import FAULTS, RESPELLINGS, SWITCHES
from tests.planted.project import SCENARIOS, accept, causes, compare, failing

pytestmark = pytest.mark.slow

# Between them: every tool, two calls in a reply, a failure, reasoning, Unicode, a retry and a resume.
SPREAD = [
    "core/conversation/fix-a-bug",
    "core/conversation/resume-after-tools",
    "core/order/two-edits-of-one-file",
    "core/reasoning/every-round",
    "core/retries/error-after-a-call",
    "core/values/many-scripts",
]


def by_name(switch):
    return switch.name


def all_but_matches(results):
    return {
        name: (each["verdict"], failing(each)) for name, each in results.items() if each["verdict"] != "match"
    }


def test_the_sound_agent_matches_itself_on_the_whole_pack(tmp_path):
    results = compare(tmp_path, [], [])
    assert sorted(results) == SCENARIOS
    assert all_but_matches(results) == {"core/replies/paused-turn": ("skipped", [])}
    assert "provider_refuses" not in {
        each["check"] for result in results.values() for each in result["warnings"]
    }


def test_every_scenario_of_the_quick_pack_is_judged(tmp_path):
    assert all_but_matches(compare(tmp_path, [], [], pack="quick")) == {}


@pytest.mark.parametrize("fault", FAULTS, ids=by_name)
def test_a_fault_diverges_in_its_facet(tmp_path, fault):
    scenario = f"core/{fault.kind}/{fault.scenario}"
    result = compare(tmp_path, fault.base, [*fault.base, fault.name], [scenario])[scenario]
    assert result["verdict"] == "diverged"
    assert fault.facet in {finding["facet"] for finding in failing(result)}


@pytest.mark.parametrize("respelling", RESPELLINGS, ids=by_name)
def test_a_respelling_matches(tmp_path, respelling):
    results = compare(tmp_path, respelling.base, [*respelling.base, respelling.name], SPREAD)
    assert sorted(results) == SPREAD
    assert all_but_matches(results) == {}


@pytest.mark.parametrize(
    "left_out", [{"anthropic"}, {"not-streaming", "stream-false"}], ids=["chat", "messages"]
)
def test_all_respellings_at_once_match(tmp_path, left_out):
    switches = [respelling.name for respelling in RESPELLINGS if respelling.name not in left_out]
    results = compare(tmp_path, ["stamped-prompt", "stamped-results", "stamped-answer"], switches, SPREAD)
    assert sorted(results) == SPREAD
    assert all_but_matches(results) == {}


def test_the_agent_reads_every_switch_in_the_catalogue():
    # A respelling that nothing reads would match without proving anything.
    source = "".join(path.read_text() for path in (Path(__file__).parent / "agent").glob("*.py"))
    assert set(re.findall(r"""\bon\(["']([\w-]+)["']\)""", source)) == set(SWITCHES)


@pytest.mark.parametrize("name", ["edit-loses-mode", "results-in-arrival-order", "reasoning-trimmed"])
def test_what_only_restates_a_cause_is_accepted_with_it(tmp_path, name):
    fault = SWITCHES[name]
    compare(tmp_path, fault.base, [*fault.base, name], [f"core/{fault.kind}/{fault.scenario}"])
    [cause] = causes(tmp_path)
    accept(tmp_path, [cause["id"]])
    assert causes(tmp_path) == []


@pytest.mark.parametrize(
    ("name", "scenarios"),
    [
        ("early-end-accepted", ["after-a-broken-stream", "stream-ends-early"]),
        ("turn-limit-off-by-one", ["after-a-long-run", "endless-calls"]),
        ("history-window", ["after-a-long-run", "after-a-wide-reply", "eight-rounds"]),
    ],
)
def test_what_a_slip_leaves_in_the_history_of_a_later_turn_belongs_to_its_cause(tmp_path, name, scenarios):
    chosen = [each for each in SCENARIOS if each.rpartition("/")[2] in scenarios]
    compare(tmp_path, [], [name], chosen)
    [cause] = causes(tmp_path)
    assert cause["scenarios"] == sorted(chosen)
    accept(tmp_path, [cause["id"]])
    assert causes(tmp_path) == []


def test_an_unmet_premise_hides_no_difference_between_dialects(tmp_path):
    name = "core/replies/paused-turn"
    result = compare(tmp_path, [], ["anthropic", "stamped-answer"], [name])[name]
    assert result["reason_code"] == "served_unalike"
