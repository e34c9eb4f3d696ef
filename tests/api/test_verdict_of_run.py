"""Two traces alone get the verdict that `parity run` gives their scenario."""

import json

import pytest

from parity import BehaviorTrace, assert_eq, compare_traces, load_project
from parity.base.secret_masking import Secrets
from parity.compare.played_scenario import describe_played, played_scenario
from parity.scenario.loading import discover
from parity.trace.model import Trace
from tests.projects import ECHO, HELLO, SOUND, Project, record
from tests.server.served import serving

pytestmark = pytest.mark.slow

CRASHES = "ask(); raise KeyError('x')"
KILLED = "ask(); os.kill(os.getpid(), 9)"
REFUSED = {"model": [{"status": 400}]}
TWO_TURNS = {"turns": [HELLO | {"prompt": "two-turns"}] * 2}
ASKS_FIRST = {"only_if": {"does": "ask first", "final_text_contains": "May I"}}
KEPT_FILE = {"files": {"a.txt": "one\n"}, "expect": {"files": {"a.txt": "one\n"}}}
LOGS = "open('debug.log', 'w').write('x'); print(loop())"
# By name: the scenario, the reference's code, the candidate's, and the verdict.
CASES = {
    "sound": (ECHO, SOUND, SOUND, "match"),
    "both-crash": (ECHO, CRASHES, CRASHES, "inconclusive"),
    "both-crash-at-the-end": (HELLO, CRASHES, CRASHES, "inconclusive"),
    "both-are-killed": (HELLO, KILLED, KILLED, "inconclusive"),
    "one-crashes": (ECHO, SOUND, CRASHES, "diverged"),
    "both-stop-early": (ECHO, "ask(); print('Done.')", "ask(); print('Done.')", "inconclusive"),
    "both-ask-on": (HELLO, "ask(); print(loop())", "ask(); print(loop())", "inconclusive"),
    "both-ignore-the-reply": (HELLO, "ask(); print('?')", "ask(); print('?')", "inconclusive"),
    "scripted-fault": (REFUSED, SOUND, SOUND, "match"),
    "may-fail": (ECHO | {"may_fail": True}, CRASHES, CRASHES, "match"),
    "may-be-killed": (ECHO | {"may_fail": True}, KILLED, KILLED, "match"),
    "two-turns": (TWO_TURNS, SOUND, SOUND, "match"),
    "expect-met": (HELLO | KEPT_FILE, SOUND, SOUND, "match"),
    "expect-missed": (HELLO | {"expect": {"final_text": "Bye."}}, SOUND, SOUND, "inconclusive"),
    "expect-other-file": (HELLO | KEPT_FILE | {"files": {"a.txt": "two"}}, SOUND, SOUND, "inconclusive"),
    "only-if-unmet": (HELLO | ASKS_FIRST, SOUND, SOUND, "skipped"),
    "only-if-met": (HELLO | ASKS_FIRST, *["print('May I?', loop())"] * 2, "match"),
    "tool-not-offered": (
        {"model": [{"calls": [{"tool": "send"}]}, {"text": "Done."}]},
        *["ask(); print(loop())"] * 2,
        "inconclusive",
    ),
    "tool-required": (HELLO | {"requires": ["send"]}, SOUND, SOUND, "skipped"),
    "empty-probe": (HELLO | {"probes": {"state": "state.json"}}, SOUND, SOUND, "inconclusive"),
    "ignored-file": (HELLO, SOUND, LOGS, "match"),
    "broken-tool": (ECHO, *["tools['echo'] = lambda args: 'Error: no key'; print(loop())"] * 2, "match"),
}
PACK = {
    "core/calls/two-in-one-reply": "match",
    "core/loop/eight-rounds": "match",
    "core/files/read": "skipped",
    "core/exit/bad-request": "match",
}
OWN_TOOLS = """
tools = {"get_order": lambda args: f"Order {args['id']} has shipped."}
schemas["get_order"] = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
print(loop())
"""


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    codes = []
    for side in (1, 2):
        by_prompt = {name: case[side] for name, case in CASES.items()}
        codes.append(f"exec({by_prompt!r}.get(prompt, {OWN_TOOLS!r}))")
    scenarios = {
        name: case[0] | ({} if "turns" in case[0] else {"prompt": name}) for name, case in CASES.items()
    }
    sources = json.dumps(["scenarios", *(f"pack:{name}" for name in PACK)])
    project = Project(tmp_path_factory.mktemp("pair"))
    project.set_up(*codes, scenarios, top=f"scenarios = {sources}", both="sandbox = false")
    # Only the reference's config ignores the file that only the candidate writes.
    text = project.config.read_text().replace("[agents.old]\n", '[agents.old]\nignore = ["*.log"]\n')
    project.config.write_text(f'{text}\n[fuzz]\nallow = ["get_order"]\n')
    return project


@pytest.fixture(scope="module")
def results(pair):
    return pair.results()[1]


@pytest.fixture(scope="module")
def service(pair, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service"), cwd=pair.root) as served:
        yield served


@pytest.mark.parametrize("name", [*CASES, *PACK])
def test_traces_get_the_verdict_of_run(pair, results, service, tmp_path, name):
    expected = results[name]
    assert expected["verdict"] == (PACK.get(name) or CASES[name][3])
    outcome = (expected["verdict"], expected["reason_code"])
    passes = expected["verdict"] == "match" and name != "broken-tool"

    project = load_project(pair.root)
    files = [tmp_path / "reference.json", tmp_path / "candidate.json"]
    for file, agent in zip(files, (project.reference, project.candidate), strict=True):
        file.write_text(agent.run(project.scenario(name)).to_json())
    traces = [BehaviorTrace.from_file(file) for file in files]
    comparison = compare_traces(*traces)
    assert (comparison.verdict, bool(comparison)) == (outcome[0], passes)
    if passes:
        assert_eq(*traces)
    else:
        with pytest.raises(AssertionError, match="diverge" if outcome[0] == "diverged" else "prove nothing"):
            assert_eq(*traces)

    done = pair("diff", "--json", *files)
    [result] = json.loads(done.stdout)["results"]
    assert (result["verdict"], result["reason_code"], done.returncode == 0) == (*outcome, passes)
    sides = dict(
        zip(("reference", "candidate"), (json.loads(file.read_text()) for file in files), strict=True)
    )
    for more in [{}, {"scenario": name}] if name in PACK else [{}]:
        answer = service.post("compare", sides | more)
        [result] = answer["results"]
        assert (result["verdict"], result["reason_code"], answer["passed"]) == (*outcome, passes)


def test_a_scenario_of_the_pack_calls_the_agents_own_tools(pair):
    project = load_project(pair.root)
    trace = project.candidate.run(project.scenario("core/calls/two-in-one-reply"))
    assert [call.name for call in trace.tool_calls] == ["get_order", "get_order"]


def test_every_scenario_of_the_pack_can_be_carried(tmp_path):
    for file in discover(["pack:core"], tmp_path):
        scenario = file.load()
        carried = played_scenario(Trace(played=describe_played(scenario, Trace(), [], Secrets(), str)))
        assert [len(turn.model) for turn in carried.all_turns] == [
            len(turn.model) for turn in scenario.all_turns
        ]
        assert (carried.expect, carried.only_if) == (scenario.expect, scenario.only_if), file.name


def test_runs_of_two_scenarios_match_only_if_each_proves_something(tmp_path):
    in_pieces = HELLO | {"max_requests": 5}
    longer = HELLO | {"model": [{"text": "Hello."}, {"text": "More."}]}
    first, second, third = (record(tmp_path, SOUND, each).trace for each in (HELLO, in_pieces, longer))
    assert compare_traces(first, second).verdict == "match"
    assert compare_traces(first, third).verdict == "inconclusive"


@pytest.mark.parametrize(("code", "verdict"), [(SOUND, "match"), (CRASHES, "inconclusive")])
def test_a_trace_that_carries_no_scenario_is_held_to_the_other_ones(tmp_path, code, verdict):
    trace = record(tmp_path, code, ECHO).trace
    earlier = trace.model_copy(update={"played": None, "normalized": 2})
    core = {
        key: getattr(trace, key) for key in ("tool_calls", "final_text", "settle_phase", "session_node_count")
    }
    for other in (earlier, BehaviorTrace(**core)):
        assert (compare_traces(other, trace).verdict, compare_traces(trace, other).verdict) == (
            verdict,
            verdict,
        )


@pytest.mark.parametrize(
    ("phase", "verdict"), [("completed", "match"), ("failed", "match"), ("crashed", "inconclusive")]
)
def test_traces_from_elsewhere_that_both_crashed_prove_nothing(phase, verdict):
    trace = BehaviorTrace(tool_calls=[], final_text="Hi.", settle_phase=phase, session_node_count=1)
    assert compare_traces(trace, trace).verdict == verdict
    assert compare_traces(trace, trace, ignore=["settle_phase"]).verdict == "match"


def test_a_trace_holds_nothing_secret_of_its_scenario_that_the_run_did_not_show(tmp_path, monkeypatch):
    key = "sk-ant-api03-" + "Zq7" * 20
    monkeypatch.setenv("OWN_TOKEN", "given-0a1b2c3d4e5f")
    scenario = {
        "prompt": "Hi.",
        "description": "described-privately",
        "files": {"notes.txt": "kept-in-a-file"},
        "stdin": ["typed-at-the-prompt"],
        "setup": [["true", "passed-to-setup"]],
        "model": [{"text": "Hello."}, {"text": f"Never played: {key} given-0a1b2c3d4e5f"}],
        "expect": {"model_never_saw": [key, "given-0a1b2c3d4e5f"]},
        "may_fail": True,
    }
    first, second = (record(tmp_path, SOUND, scenario, pass_env=["OWN_TOKEN"]).trace for _ in range(2))
    assert first.to_json() == second.to_json()
    private = [
        key,
        "given-0a1b",
        "described-privately",
        "kept-in-a-file",
        "typed-at-the-prompt",
        "passed-to-setup",
    ]
    assert [text for text in private if text in first.to_json()] == []
    assert compare_traces(first, second).verdict == "match"

    leaks = f"messages[0]['content'] += ' {key}'; print(loop())"
    leaking = record(tmp_path, leaks, scenario).trace
    assert "model_never_saw" in compare_traces(leaking, leaking).reason


def test_a_damaged_scenario_in_a_trace_is_an_error(project, tmp_path):
    document = json.loads(record(tmp_path, SOUND).trace.to_json())
    document["played"]["scenario"] = '{"model": 1}'
    (project.root / "a.json").write_text(json.dumps(document))
    done = project("diff", "a.json", "a.json")
    assert (done.returncode, '"played" in a trace' in done.stderr) == (2, True)
