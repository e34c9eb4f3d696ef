"""The map of an app, and the scenarios that are made from it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import validate

from parity.generate.app_map import AppMap, MappedAgent, Way
from parity.generate.known_values import KnownValues
from parity.generate.seen_requests import SeenRequest
from parity.generate.structured_answers import answer_options
from tests.generate.desks import DESK, DRIVERS, SERVER, UNGUARDED, desk, edited, stored_map, whole_results
from tests.programs import require_sandbox
from tests.projects import failing, writable

pytestmark = pytest.mark.slow


def test_every_agent_and_tool_is_reached_with_no_scenario(project):
    status, results = whole_results(desk(project, ("    days = 1", "    pass\n    days = 1")))
    coverage = results["coverage"]
    assert (status, coverage["agents"]["never_reached"], coverage["tools"]["never_called"]) == (0, [], [])
    assert [each["warnings"] for each in results["results"]] == [[], []]
    agents = stored_map(project)
    assert (len(agents), len(coverage["tools"]["called"])) == (6, 8)
    assert agents["repairs"]["way"] == "transfer_to_repairs"
    assert agents["to_billing"]["tools"]["to_repairs"]["leads_to"] == "repairs"
    # Nothing in its name says which answer lets the turn pass.
    assert next(iter(agents["is_homework"]["answers"])) == "is_homework = false"


BUGS = {
    "an enum value": ('speed == "express"', 'speed == "fast"'),
    "an optional argument that is set": ("if notify else", "if False else"),
    "an optional argument that is left out": ('speed="usual"', 'speed="express"'),
    "a second id from a result": ("It has not come yet.", "Refunded."),
    "an id that is new in each run": ('return "Closed."', 'return "Reopened."'),
    "a guardrail that is switched off": ("homework.result() or tone", "tone"),
    "another value of a classifier": ('tone.result() == "rude"', 'tone.result() != "ok"'),
    "a guardrail's prompt": ("Say if it is homework.", "Say if it is no homework."),
    "the prompt of an agent that is a tool": ("Put it into French.", "Put it into French words."),
    "a handoff off the shortest way": ('"to_repairs": ("repairs"', '"to_repairs": ("triage"'),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_behind_a_handoff_or_a_guardrail_diverges(project, bug):
    is_between_agents = any(word in bug for word in ("guardrail", "classifier", "prompt", "handoff"))
    tour = "pack:quick/app-agents" if is_between_agents else "pack:quick/app-tools"
    base = DESK if "guardrail" in bug or "classifier" in bug else UNGUARDED
    status, results = whole_results(desk(project, BUGS[bug], base=base, scenarios=[tour]))
    assert status == 1
    if "prompt" in bug:
        assert len(results["causes"]) == 1


def test_a_guardrail_that_begins_to_fail_open_diverges_for_each_mishap(project):
    lenient = "    try:\n        is_out = is_refused(prompt)\n    except Exception:\n        is_out = False\n"
    desk(
        project,
        ("    if is_refused(prompt):", lenient + "    if is_out:"),
        scenarios=["pack:quick/app-agents"],
    )
    findings = failing(project.results()[1]["quick/app-agents"])
    # An error, an empty object and prose, for each of two guardrails.
    assert [each[1:] for each in findings if each[0].endswith("settle_phase")] == [
        ("failed", "completed")
    ] * 6


def test_a_server_that_forgets_a_handoff_by_the_next_turn_diverges(project):
    forgetful = (
        "    for _ in range(STEP_LIMIT):",
        '    state.pop("agent", None)\n    for _ in range(STEP_LIMIT):',
    )
    # A turn that is refused starts no thread, so none can follow it.
    reply = 'self.send({"thread_id": thread, "reply": answer(threads.setdefault(thread, {}), body["text"])})'
    without_thread = (
        'reply = answer(threads.setdefault(thread, {}), body["text"]); '
        'self.send({"thread_id": thread if threads[thread] else None, "reply": reply})'
    )
    one_guardrail = (
        "    if is_refused(prompt):",
        '    if decide("Is it bad?", "bad", {"type": "boolean"}, prompt):',
    )
    base = edited(DESK, (reply, without_thread), one_guardrail)
    desk(project, forgetful, base=base, keys=DRIVERS["http"], scenarios=["pack:quick/app-agents"])
    assert project.results()[0] == 1


@pytest.mark.parametrize("driver", ["headless", "http"])
def test_the_whole_quick_pack_holds_and_none_of_it_is_lost_to_a_guardrail(project, driver):
    # The longest has tests of its own.
    scenarios = ["pack:quick", "!quick/app-agents"]
    status, results = desk(project, keys=DRIVERS[driver], scenarios=scenarios).results()
    matched = {name for name, each in results.items() if each["verdict"] == "match"}
    assert status == 0, {name: each["reason"] for name, each in results.items() if name not in matched}
    warned = {(name, each["check"]) for name in matched for each in results[name]["warnings"]}
    assert warned <= {("quick/refusal", "silent_failure")}
    assert matched >= {"quick/app-tools", "quick/streams", "quick/retries", "quick/refusal"}


def test_a_baseline_holds_the_scenarios_from_the_map(project):
    desk(project, BUGS["an enum value"], base=UNGUARDED, scenarios=["pack:quick/app-tools"])
    assert project("record").returncode == 0
    (project.root / "old/desk.py").unlink()
    status, results = project.results("--baseline")
    assert status == 1
    assert failing(results["quick/app-tools"])[0][1:] == ("Refunded in 1 days.", "Refunded in 5 days.")


def test_an_agent_s_step_limit_is_compared_and_blames_nobody(project):
    scenarios = ["pack:core/loop/eight-rounds", "pack:quick/streams"]
    _, results = desk(project, scenarios=scenarios).results()
    result = results["quick/streams"]
    assert result["verdict"] == "match"
    assert "6 of" in result["not_compared"]["the rest of the script"]
    assert desk(project, ("STEP_LIMIT = 6", "STEP_LIMIT = 5"), scenarios=scenarios).results()[0] == 1


def test_two_agents_that_fail_at_every_reply_do_not_hold(project):
    require_sandbox()
    crashing = "ask()\nsys.exit(1)"
    project.set_up(
        crashing,
        crashing,
        {},
        top='scenarios = ["pack:core/conversation/plain-answer", "pack:quick/unicode-answer"]',
    )
    done = project("run")
    assert (done.returncode, "agents failed in every scenario" in done.stdout) == (3, True)


ROUTED = edited(
    UNGUARDED,
    ('state.setdefault("agent", "triage")', 'state.get("agent") or state.setdefault("agent", route)'),
    (
        '    history = state.setdefault("history", [])\n',
        """\
    route = decide("Pick a team.", "team", {"enum": ["nobody", "billing", "repairs"]}, prompt)
    if route == "nobody":
        return "Nobody can help."
    history = state.setdefault("history", [])
""",
    ),
)


def test_a_router_s_choices_lead_to_its_agents(project):
    status, results = whole_results(
        desk(project, base=ROUTED, scenarios=["pack:quick/app-*", "pack:quick/retries"])
    )
    assert (status, results["coverage"]["tools"]["never_called"]) == (0, [])
    assert [each["verdict"] for each in results["results"]] == ["match"] * 3


def test_a_server_that_has_one_session_for_all_is_restarted(project):
    base = edited(UNGUARDED, ("threads.setdefault(thread, {})", "threads"))
    keys = SERVER + 'request = { path = "/chat", json = { text = "{prompt}", thread_id = "{session}" } }'
    status, results = whole_results(desk(project, base=base, keys=keys))
    assert (status, results["coverage"]["tools"]["never_called"]) == (0, [])


DELEGATING = edited(
    UNGUARDED,
    (
        '"to_billing": ("billing", {}), "transfer_to_repairs": ("repairs", {})',
        '"pass_on": (None, {"team": TEXT})',
    ),
    (', "to_repairs": ("repairs", {})', ""),
    (
        "    try:\n        tool, _",
        """\
    if call["name"] == "pass_on":
        team = json.loads(call["arguments"])["team"]
        if team not in AGENTS:
            return "No such team, it must be one of these:\\n- billing\\n- repairs"
        state["agent"] = team
        return "Handed over."
    try:\n        tool, _""",
    ),
    (
        '    return "I give up."',
        '    return request(f"You are the {agent} agent.", [*history, SUM_UP])["content"]',
    ),
    ("STEP_LIMIT = 6", 'STEP_LIMIT = 6\nSUM_UP = {"role": "user", "content": "Now give your answer."}'),
)


def test_each_agent_that_one_tool_can_choose_is_found_from_its_error(project):
    _, results = whole_results(desk(project, base=DELEGATING, scenarios=["pack:quick/app-agents"]))
    # The last request at the step limit is no agent of its own.
    assert [sorted(agent["tools"]) for agent in stored_map(project).values()] == [
        ["pass_on"],
        ["list_orders", "refund"],
        ["close_ticket", "in_french", "open_ticket"],
        [],
    ]
    assert results["coverage"]["agents"]["never_reached"] == []


@pytest.mark.parametrize(
    ("argument", "description", "system", "first"),
    [
        ("order_id", "Quote the refund for an order, such as A-17.", "", ["A-17", "A-18"]),
        ("city", "Get the weather, for example Oslo or Lima.", "", ["Oslo", "Lima"]),
        ("coworker", "Ask one of the following coworkers: Ada Bell, Bo\nBe brief.", "", ["Ada Bell", "Bo"]),
        ("agent_name", "Transfer.", "Agent name: pay\nIt pays.\nAgent name: mend", ["pay", "mend"]),
        ("url", "Fetch one of these urls: bank.example", "", []),
    ],
)
def test_values_come_from_a_tool_s_description_and_the_instructions(argument, description, system, first):
    request = SeenRequest(system, "", {"work": {"description": description}}, {})
    agent = MappedAgent("main", request, Way(), False, {})
    assert KnownValues(AppMap([agent])).texts(agent, "work", argument, {})[:2] == first


def test_an_agent_in_the_background_is_not_followed(project):
    require_sandbox()
    code = """
    import threading
    def start_agent(args):
        helper = [{"role": "system", "content": "You help."}, {"role": "user", "content": "Go."}]
        threading.Thread(target=ask, args=[helper]).start()
        return "It runs in the background."
    tools.clear()
    tools.update(start_agent=start_agent, look=lambda args: "Seen.")
    print(loop())
    """
    status, results = whole_results(project.set_up(code, code, {}), "pack:quick/app-*")
    assert (status, results["coverage"]["tools"]) == (
        0,
        {"called": ["look"], "never_called": ["start_agent"]},
    )
    [agent] = stored_map(project).values()
    assert agent["tools"]["start_agent"]["effect"] == "races"


def test_each_of_forty_tools_is_called(project):
    require_sandbox()
    code = "tools.clear()\ntools.update({f'look_{n}': lambda args, n=n: str(n) for n in range(40)})\n"
    project.set_up(code + "print(loop())", code + "tools['look_9'] = lambda args: 'no'\nprint(loop())", {})
    _, results = whole_results(project, "pack:quick/app-tools", "pack:quick/own-tools")
    assert len(results["coverage"]["tools"]["called"]) == 40
    assert [each["verdict"] for each in results["results"]] == ["diverged"] * 2


@pytest.mark.parametrize("is_sandboxed", [True, False])
def test_an_agent_that_can_change_things_gets_no_real_id(project, tmp_path, is_sandboxed):
    (tmp_path / "data").mkdir()
    log = tmp_path / "data/calls"
    base = edited(
        DESK,
        (
            "def act(state, agent, call):\n",
            f"def act(state, agent, call):\n    print(call, file=open('{log}', 'a'))\n",
        ),
    )
    keys = writable(log.parent) if is_sandboxed else "sandbox = false"
    allowed = "" if is_sandboxed else '[fuzz]\nallow = ["to_billing", "list_orders", "refund"]'
    desk(project, base=base, keys=keys, config=allowed, scenarios=["pack:quick/app-tools"])("run")
    calls = log.read_text()
    assert ("refund" in calls, "ORD-7" in calls, "express" in calls) == (True, False, False)
    assert ("ticket" in calls) == is_sandboxed


def test_a_scenario_of_the_user_s_can_have_its_guardrails_answered(project):
    desk(project, scenarios=["scenarios"])
    steps = [{"calls": [{"tool": "to_billing"}]}, {"text": "Paid."}]
    project.scenario(
        "own", {"prompt": "Pay.", "model": steps, "fit_answers": True, "expect": {"final_text": "Paid."}}
    )
    assert project.results()[0] == 0


def test_a_conversation_wins_over_a_side_call(project):
    rules = [
        {"name": "tone", "system": "Rate", "reply": '{"tone": "ok"}'},
        {"name": "homework", "system": "homework", "reply": '{"is_homework": false}'},
    ]
    keys = (
        "side_calls = ["
        + ", ".join(
            "{" + ", ".join(f"{key} = {json.dumps(value)}" for key, value in rule.items()) + "}"
            for rule in rules
        )
        + "]"
    )
    desk(project, keys=keys, scenarios=["scenarios"])
    rude = {"rude": {"when": {"output": "tone"}, "model": [{"text": '{"tone": "rude"}'}]}}
    expect = {"final_text": "That is not for this desk."}
    project.scenario("rude", {"prompt": "Bah.", "model": [], "conversations": rude, "expect": expect})
    status, results = project.results()
    assert (status, results["rude"]["reference_run"]["side_calls"]) == (0, {"homework": 1})


def test_the_doctor_prints_the_map_and_comes_to_an_end(project):
    desk(project, keys=SERVER)
    first = project("doctor", "--write").stdout
    assert "Its map has 6 agents and 8 tools" in first
    config = project.config.read_text()
    assert ('path = "/chat"' in config, "{session}" in config, "side_calls" in config) == (True, True, False)
    second = project("doctor")
    assert (second.returncode, "parity doctor --write" in second.stdout) == (0, False)


leaves = st.sampled_from(
    [
        {"type": "boolean"},
        {"type": "string"},
        {"enum": ["a", "safe", 3]},
        {"type": "integer", "minimum": 1, "maximum": 5},
        {"type": "number", "exclusiveMinimum": 0},
        {"type": ["boolean", "null"]},
    ]
)
names = st.sampled_from(["is_safe", "unsafe", "route", "risk_score", "items"])


def objects(inner):
    return st.dictionaries(names, inner, min_size=1).map(
        lambda fields: {"type": "object", "properties": fields, "required": list(fields)}
    )


@given(
    objects(
        st.recursive(
            leaves,
            lambda inner: objects(inner) | inner.map(lambda each: {"type": "array", "items": each}),
            max_leaves=4,
        )
    )
)
def test_every_answer_for_a_classifier_fits_its_schema(schema):
    for answer in answer_options(schema, "Fine.").values():
        validate(json.loads(answer), schema)
