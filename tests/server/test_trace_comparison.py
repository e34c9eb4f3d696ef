import json
import sys

import pytest

from tests.projects import ECHO, HELLO, failing
from tests.server.served import ask, send, serving

CORE = {"tool_calls": [], "final_text": "Hello.", "settle_phase": "completed", "session_node_count": 2}


@pytest.fixture
def port(recorded):
    return [sys.executable, "-S", str(recorded.root / "new.py")]


def compared(service, reference, candidate, **more):
    return result_of(service.post("compare", {"reference": reference, "candidate": candidate, **more}))


def against_baseline(service, candidate, **more):
    return result_of(service.post("compare/baseline", {"candidate": candidate, **more}))


def result_of(answer):
    [result] = answer["results"]
    assert answer["passed"] == (result["verdict"] in ("match", "waived"))
    assert answer["text"].startswith(result["verdict"].upper())
    return result


@pytest.mark.parametrize("name", ["note", "turns", "probed", "expects"])
def test_a_trace_made_over_http_is_the_one_that_record_wrote(service, recorded, port, name):
    closed = service.launch(port, name)
    baseline = json.loads((recorded.root / "traces" / "old" / f"{name}.json").read_text())
    baseline["recorded_from"] = {"masks": baseline["recorded_from"]["masks"]}
    del baseline["left_running"]
    assert closed["trace"] == baseline
    assert against_baseline(service, closed)["verdict"] == "match"


def test_what_a_client_does_not_show_is_listed_and_raises_no_alarm(service, port):
    result = against_baseline(service, service.launch(port, "turns", exit_codes=False, workspace=False))
    assert (result["verdict"], failing(result)) == ("match", [])
    assert {"files", "exit_code", "modes", "outside_files", "left_running"} <= result["not_compared"].keys()


def test_an_expectation_that_cannot_be_checked_is_inconclusive_but_hides_no_divergence(service, port):
    closed = service.launch(port, "expects", exit_codes=False)
    result = against_baseline(service, closed)
    assert (result["verdict"], "expect.exit_code" in result["reason"]) == ("inconclusive", True)
    closed["trace"]["final_text"] = "Other."
    assert against_baseline(service, closed)["verdict"] == "diverged"


def test_a_divergence_has_both_values_and_a_waiver_covers_it(service, port):
    hello, waived = (service.launch(port, name) for name in ("hello", "waived"))
    hello["trace"]["final_text"] = waived["trace"]["final_text"] = "Hi."
    assert failing(against_baseline(service, hello)) == [("final_text", "Hello.", "Hi.")]
    assert against_baseline(service, waived)["verdict"] == "waived"


def test_a_path_that_is_not_served_reaches_the_checks(service):
    run = service.open()
    ask(run)
    assert send("GET", run["base_url"] + "/v1/nothing").status == 404
    [(path, _, message)] = failing(compared(service, service.play(), service.close(run)))
    assert (path, "GET /v1/nothing," in message) == ("checks.unknown_path", True)


def test_two_runs_that_both_stop_short_are_no_match(bare):
    scenario = HELLO | {"model": [{"text": "Hello."}, {"text": "Never asked for."}]}
    assert compared(bare, bare.play(scenario), bare.play(scenario))["verdict"] == "inconclusive"


def test_two_traces_that_both_lack_a_turn_are_no_match(bare):
    trace = bare.play()["trace"]
    result = compared(bare, trace, trace, scenario={"turns": [HELLO, HELLO]})
    assert (result["verdict"], result["reason"]) == ("inconclusive", "the reference played 1 of 2 turns")


def test_bare_traces_are_normalized_with_the_project_s_masks(bare, service):
    traces = [CORE | {"final_text": f"ticket-{n} took {n}ms"} for n in (11, 22)]
    assert compared(service, *traces)["verdict"] == "match"
    assert failing(compared(bare, *traces)) == [
        ("final_text", "ticket-11 took <DURATION>", "ticket-22 took <DURATION>")
    ]


def test_a_trace_of_four_fields_is_held_against_a_baseline(service):
    result = against_baseline(service, CORE, scenario="hello")
    assert (result["verdict"], [each for each in result["warnings"] if "candidate" in each["agents"]]) == (
        "match",
        [],
    )
    assert against_baseline(service, CORE, scenario="echo")["verdict"] == "diverged"


def test_a_trace_of_four_fields_does_not_excuse_a_reference_that_stopped_short(bare):
    reference = bare.play(HELLO | {"model": [{"text": "Hello."}, {"text": "Never asked for."}]})
    assert compared(bare, reference, CORE)["reason"] == "the reference ended after 1 of 2 steps"


def test_traces_normalized_by_other_rules_are_inconclusive(service):
    assert against_baseline(service, CORE | {"normalized": 99}, scenario="hello")["verdict"] == "inconclusive"


def test_runs_of_two_scenarios_are_refused(bare):
    body = {"reference": bare.play(HELLO), "candidate": bare.play(ECHO)}
    assert bare("POST", "/v1/compare", body).refusal == (422, "invalid")


def test_a_trace_that_lacks_a_core_field_is_refused_with_its_side(bare):
    answer = bare("POST", "/v1/compare", {"reference": CORE, "candidate": {"final_text": ""}})
    assert answer.refusal == (422, "invalid")
    assert answer.json["error"]["message"].startswith("candidate: ")


def test_the_service_follows_the_project_as_it_changes(project, tmp_path):
    with serving(tmp_path, "--config", str(project.set_up().config)) as service:
        assert "there is no baseline" in against_baseline(service, CORE, scenario="hello")["reason"]
        assert service("GET", "/v1/report").refusal == (404, "not_found")
        project("record")
        project("run")
        assert against_baseline(service, CORE, scenario="hello")["verdict"] == "match"
        report = service("GET", "/v1/report")
        assert (report.headers["content-type"], "hello" in report.text) == ("text/html; charset=utf-8", True)
        project.scenario("hello", HELLO | {"prompt": "Other."})
        assert "scenario changed" in against_baseline(service, CORE, scenario="hello")["reason"]
        project.paste("[broken")
        assert service("POST", "/v1/runs", {"scenario": "hello"}).refusal == (409, "project")


def test_with_no_project_there_are_no_names(bare):
    assert bare("GET", "/v1/scenarios").json == {"scenarios": []}
    assert bare("GET", "/v1/report").refusal == (404, "not_found")
    assert "no parity.toml" in bare("POST", "/v1/runs", {"scenario": "hello"}).text
