"""The pack on an agent with business tools and an output schema, through the real command."""

import json

import pytest

from parity.scenario.loading import ScenarioFile
from tests.programs import require_sandbox
from tests.projects import HELLO, SOUND, failing, writable

pytestmark = pytest.mark.slow

DESK = """
TEXT, NUMBER = {"type": "string"}, {"type": "integer", "minimum": 5}
def takes(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}
tools = {"get_order": lambda a: f"order {a.get('id')}", "refund": lambda a: f"refunded {a.get('cents')}"}
schemas = {"get_order": takes(id=TEXT), "refund": takes(cents=NUMBER)}
"""
NATIVE = """
FORM, plain_ask = takes(reply=TEXT, status={"enum": ["done"]}), ask
def ask():
    return plain_ask(response_format={"type": "json_schema", "json_schema": {"name": "a", "schema": FORM}})
"""
SHOW_REPLY = 'print(json.loads(loop())["reply"])'
BY_TOOL = """
tools["final_result"] = lambda a: sys.exit(print(a["reply"]))
schemas["final_result"], plain_ask = takes(reply=TEXT), ask
def ask():
    return plain_ask(tool_choice="required")
loop()
"""
PACK = 'scenarios = ["pack:core"]'
ALLOW = '[fuzz]\nallow = ["get_order"]'
EACH, ROUNDS, PLAIN = "core/tools/each-alone", "core/loop/eight-rounds", "core/conversation/plain-answer"


def set_up(project, old, new=None, config=ALLOW, **more):
    return project.set_up(DESK + old, DESK + (new or old), {}, config, top=PACK, **more)


def verdicts(project, *words):
    return {name: each["verdict"] for name, each in project.results(*words)[1].items()}


def reference(project, name):
    return json.loads(
        max(project.root.glob(f".parity/runs/*/scenarios/{name}.reference/trace.json")).read_text()
    )


def calls(project, name):
    return [(call["name"], json.loads(call["args"])) for call in reference(project, name)["tool_calls"]]


@pytest.mark.parametrize("ending", [NATIVE + SHOW_REPLY, BY_TOOL], ids=["schema", "tool"])
def test_answers_fit_the_output_schema(project, ending):
    set_up(project, ending)
    others = "core/replies/text-in-parts", "core/reasoning/before-an-answer"
    assert set(verdicts(project, PLAIN, EACH, *others).values()) == {"match"}
    assert reference(project, PLAIN)["final_text"] == "Hello."
    assert calls(project, EACH) == [("get_order", {"id": "alpha"}), ("refund", {"cents": 7})]


def test_an_answer_in_the_config_comes_first(project):
    answer = 'answer = { json = { reply = "Own: {text}" } }'
    set_up(project, NATIVE + SHOW_REPLY, both=answer)
    assert verdicts(project, PLAIN) == {PLAIN: "match"}
    assert reference(project, PLAIN)["final_text"] == "Own: Hello."


def test_a_tool_of_its_own_stands_in_for_the_shell(project):
    set_up(project, SOUND)
    names = ROUNDS, "core/loop/same-call-twice", "core/values/many-scripts", "core/shell/stderr"
    assert verdicts(project, *names) == dict(zip(names, ["match"] * 3 + ["skipped"], strict=True))
    assert len({args["id"] for _, args in calls(project, ROUNDS)}) == 8
    assert calls(project, names[1]) == [("get_order", {"id": "alpha"})] * 2
    assert "你好" in calls(project, names[2])[0][1]["id"]


def test_a_bug_in_one_tool_is_found(project):
    set_up(project, SOUND, 'tools["refund"] = lambda a: f"refunded {a[\'cents\'] * 100}"\n' + SOUND)
    result = project.results(EACH)[1][EACH]
    assert failing(result) == [("tool_calls[1].result", "refunded 7", "refunded 700")]


def test_a_lost_check_of_arguments_is_found(project):
    checks = 'tools["refund"] = lambda a: "refunded 7" if type(a["cents"]) is int else "Error: no number"\n'
    set_up(project, checks + SOUND, SOUND)
    assert verdicts(project, EACH, "core/tools/values-as-text") == {
        EACH: "match",
        "core/tools/values-as-text": "diverged",
    }


def test_a_window_that_is_never_trimmed_is_found(project):
    stores = """
store = os.path.expanduser("~/history")
messages[:0] = json.load(open(store))[-WINDOW:] if os.path.exists(store) else []
print(loop())
json.dump(messages, open(store, "w"))
"""
    set_up(project, stores.replace("WINDOW", "41"), stores.replace("WINDOW", "1000"))
    names = "core/conversation/resume-after-tools", "core/history/after-a-long-run"
    assert verdicts(project, *names) == dict(zip(names, ["match", "diverged"], strict=True))


def test_outside_the_sandbox_only_an_allowed_tool_is_called(project):
    set_up(project, SOUND, both="sandbox = false")
    assert verdicts(project, EACH) == {EACH: "match"}
    assert [name for name, _ in calls(project, EACH)] == ["get_order"]


def test_with_no_allowed_tool_the_skip_says_what_to_do(project):
    set_up(project, SOUND, config="", both="sandbox = false")
    for result in project.results(EACH, ROUNDS)[1].values():
        assert result["verdict"] == "skipped"
        assert 'the tools under "allow" in [fuzz]' in result["reason"]


def test_the_users_values_are_taken(project):
    set_up(project, SOUND, config='[fuzz]\nvalues.get_order.id = ["A-17"]')
    assert verdicts(project, EACH) == {EACH: "match"}
    assert calls(project, EACH)[0] == ("get_order", {"id": "A-17"})


def test_stored_runs_are_judged_as_they_were_played(project):
    set_up(project, NATIVE + SHOW_REPLY)
    ran = verdicts(project, EACH, ROUNDS, PLAIN)
    judged = json.loads(project("judge", "--json").stdout)["results"]
    assert {each["scenario"]: each["verdict"] for each in judged} == ran == dict.fromkeys(ran, "match")


def test_a_baseline_keeps_the_steps_that_it_was_recorded_with(project):
    set_up(project, NATIVE + SHOW_REPLY)
    assert project("record", EACH, ROUNDS).returncode == 0
    assert "unchanged" in project("record", EACH, ROUNDS).stdout
    set_up(project, NATIVE + SHOW_REPLY, NATIVE + 'tools["refund"] = lambda a: "no"\n' + SHOW_REPLY)
    (project.root / "old.py").unlink()
    assert verdicts(project, "--baseline", EACH, ROUNDS) == {EACH: "diverged", ROUNDS: "match"}


def test_a_copy_adapts_like_its_original(project):
    project.set_up(DESK + NATIVE + SHOW_REPLY, DESK + NATIVE + SHOW_REPLY, {}, ALLOW)
    project("pack", "copy", EACH)
    assert verdicts(project) == {"tools/each-alone": "match"}


def test_an_agent_that_needs_no_adapting_is_not_started_for_it(project, tmp_path):
    counts = f'open({str(tmp_path / "launches")!r}, "a").write("x")\n' + SOUND
    set_up(project, counts, both=writable(tmp_path))
    assert verdicts(project, PLAIN) == {PLAIN: "match"}
    assert (tmp_path / "launches").read_text() == "xx"


def test_a_tool_that_the_candidate_lacks_is_one_finding(project):
    set_up(project, SOUND, 'del tools["refund"]\n' + SOUND)
    assert [path for path, *_ in failing(project.results(EACH)[1][EACH])] == ["tool_schemas.refund"]


def test_a_refusal_needs_no_answer_from_the_agent(project):
    set_up(project, "print(json.dumps({'answer': loop()}))", both='final_text = { jmespath = "[0].answer" }')
    assert verdicts(project, "core/replies/refusal") == {"core/replies/refusal": "match"}


@pytest.mark.parametrize("options", [[], ["--baseline"]])
def test_no_spoilt_argument_is_served_through_a_mapping_that_repairs_it(project, options):
    checks = 'tools["get_order"] = lambda a: "found" if isinstance(a["id"], str) else "Error: no text"\n'
    set_up(project, checks + SOUND, config='tools.get_order.args.id = "shop-{id}"\n' + ALLOW)
    name = "core/tools/null-argument"
    project("record", name)
    assert verdicts(project, *options, name) == {name: "match"}


@pytest.mark.parametrize("config", ["", ALLOW + '\nvalues.get_order.id = ["A-1"]'], ids=["allow", "values"])
def test_other_limits_outdate_what_was_adapted(project, config):
    set_up(project, SOUND)
    project("record", EACH)
    assert verdicts(project, "--baseline", EACH) == verdicts(project, EACH) == {EACH: "match"}
    set_up(project, SOUND, config=config)
    [judged] = json.loads(project("judge", "--json").stdout)["results"]
    assert judged["reason_code"] == "out_of_date"
    assert "way the scenario adapts" in project.results("--baseline", EACH)[1][EACH]["reason"]


def test_a_baseline_keeps_the_limits_where_the_candidate_has_no_sandbox(project):
    set_up(project, SOUND)
    config = project.root / "parity.toml"
    config.write_text(config.read_text().replace("[agents.new]", "[agents.new]\nsandbox = false"))
    project("record", EACH)
    baseline = json.loads((project.root / f"traces/old/{EACH}.json").read_text())
    assert [call["name"] for call in baseline["tool_calls"]] == ["get_order"]


OPTIONAL = """
schemas["refund"] = takes(cents=NUMBER, rush={"type": ["boolean", "null"]})
schemas["refund"]["properties"]["fee"] = NUMBER
"""


def test_values_are_made_empty_and_optional_ones_null(project):
    set_up(project, OPTIONAL + SOUND)
    empty, nulls = "core/tools/empty-values", "core/tools/null-optionals"
    assert verdicts(project, empty, nulls) == {empty: "match", nulls: "match"}
    assert calls(project, empty) == [("get_order", {"id": ""}), ("refund", {"cents": 0, "rush": False})]
    assert calls(project, nulls)[1] == ("refund", {"cents": 7, "rush": None, "fee": None})


def test_a_file_that_a_call_names_holds_the_scenarios_text(project):
    loads = 'tools = {"load": lambda a: open(a["file"]).read()}\nschemas["load"] = takes(file=TEXT)\n'
    set_up(project, loads + SOUND, config="")
    name = "core/tools/json-in-values"
    assert verdicts(project, name) == {name: "match"}
    assert "$ref" in json.loads(reference(project, name)["tool_calls"][0]["result"])


def test_a_scenario_that_ignores_the_schema_does_so_also_as_a_copy(project):
    agent = DESK + NATIVE + SOUND
    project.set_up(agent, agent, {}, ALLOW)
    project("pack", "copy", "core/replies/answer-in-a-fence")
    assert verdicts(project) == {"replies/answer-in-a-fence": "match"}
    assert reference(project, "replies/answer-in-a-fence")["final_text"].startswith("Here it is:")


@pytest.mark.parametrize("ending", [NATIVE + SHOW_REPLY, BY_TOOL], ids=["schema", "tool"])
def test_the_fuzzer_fits_its_answers_too(project, ending):
    set_up(project, ending, 'tools["refund"] = lambda a: "no"\n' + ending)
    off = [word for family in ("http", "cuts", "interrupts") for word in ("--without", family)]
    document = json.loads(project("fuzz", "--json", "--seed", 1, "--examples", 4, *off).stdout)
    assert document["fuzz"]["tools"] == ["get_order", "refund"]
    [file] = [each["file"] for each in document["results"]]
    assert [*verdicts(project, file).values()] == ["diverged"]
    set_up(project, ending)
    assert [*verdicts(project, file).values()] == ["match"]


def fuzz_from(project, *bases):
    words = [word for base in bases for word in ("--from", base)]
    for family in ("http", "cuts", "interrupts", "turns", "loop", "near-misses"):
        words += ["--without", family]
    return project("fuzz", "--json", "--examples", 3, "--seed", 1, *words)


@pytest.mark.parametrize(
    ("ending", "bases"),
    [
        (SOUND, [ROUNDS]),
        (SOUND, [EACH]),
        (BY_TOOL, [EACH]),
        (SOUND, ["core/shell/*", ROUNDS]),
    ],
    ids=["a stand-in", "each tool", "an answer tool", "beside scenarios that need a shell"],
)
def test_the_fuzzer_builds_on_the_pack_with_the_agents_own_tools(project, ending, bases):
    done = fuzz_from(set_up(project, ending), *bases)
    assert done.returncode == 0, done.stdout + done.stderr
    coverage = json.loads(done.stdout)["fuzz"]
    assert (coverage["examples"], coverage["set_aside"]) == (3, {})


def test_what_the_fuzzer_saves_from_the_pack_calls_only_allowed_tools_and_replays(project):
    changed = 'tools["get_order"] = lambda a: "lost"\n' + SOUND
    set_up(project, SOUND, changed, config="", both="sandbox = false")
    done = project("fuzz", "--json", "--examples", 1, "--seed", 1, "--from", EACH, "--allow", "get_order")
    [file, *_] = [each["file"] for each in json.loads(done.stdout)["results"]]
    assert ScenarioFile("", project.root / file).load().tools == {"get_order"}
    assert list(verdicts(project, file).values()) == ["diverged"]


@pytest.mark.parametrize(("base", "both"), [("core/shell/stderr", ""), (EACH, "sandbox = false")])
def test_the_fuzzer_refuses_a_base_that_no_tool_can_play(project, base, both):
    done = fuzz_from(set_up(project, SOUND, config="", both=both), base)
    assert (done.returncode, "--from" in done.stderr) == (2, True)


def test_a_scenario_can_be_left_out(project):
    project.set_up(scenarios={"a": HELLO, "slow/b": HELLO}, top='scenarios = ["scenarios", "!slow/*"]')
    status, results = project.results()
    assert (status, list(results), project("gate").returncode) == (0, ["a"], 0)
    project.set_up(scenarios={}, top='scenarios = ["pack:core", "!core/lifecycle/aprove"]')
    assert "core/lifecycle/approve" in project("run").stderr


@pytest.mark.parametrize(
    "call", [{"tool": "say", "args": {"words": "one"}}, {"tool": "echo", "args": {"text": "one"}}]
)
def test_a_mapped_tool_is_called_by_either_name(project, call):
    renamed = "tools['repeat'] = tools.pop('echo')\nprint(loop())"
    scenario = {
        "prompt": "Go.",
        "model": [{"calls": [call]}, {"text": "Done."}],
        "expect": {"tool_results": ["one"]},
    }
    project.set_up(
        new=renamed,
        scenarios={"s": scenario},
        both='tools.say = { name = "NAME", args = { text = "{words}" } }',
    )
    project.config.write_text(project.config.read_text().replace("NAME", "echo", 1).replace("NAME", "repeat"))
    assert (project.results()[0], project("judge").returncode) == (0, 0)


def test_a_result_inside_the_model_s_own_message_counts(project):
    require_sandbox()
    code = """
    tools.clear()
    while (text := ask()["content"]).startswith("Action: "):
        messages.append({"role": "assistant", "content": text + "\\nObservation: " + os.popen(text[8:]).read()})
    print(text)
    """
    project.set_up(code, code, {}, both='tools.bash = { text = "Action: {command}" }')
    _, results = project.results("pack:core/loop/eight-rounds")
    assert [(each["verdict"], each["warnings"]) for each in results.values()] == [("match", [])]
