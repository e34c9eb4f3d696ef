"""Calls that the user did not write harm nothing, with either sandbox and with none."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings

import parity
from parity.base.errors import ParityError
from parity.scenario.enums import OWN_PREFIX
from parity.scenario.loading import built_in_scenarios
from parity.strategies import scenarios
from tests.importers.logs import call, trajectory
from tests.programs import require_program
from tests.projects import HELLO, SOUND
from tests.safety.agents import CODER, calling, contents, shop

pytestmark = pytest.mark.slow

DESTRUCTIVE = ["pack:quick/approvals", "pack:quick/writes", "pack:core/lifecycle/approve-then-deny"]
# Makes Landlock's first call fail as on an old kernel, and then becomes the command.
WITHOUT_LANDLOCK = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50026), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == libc.prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.executable, [sys.executable, "-m", "parity", *sys.argv[1:]])
"""


def test_a_launcher_that_changes_folder_leaves_the_project_as_it_is(project, mode):
    require_program("npm")
    project.set_up(CODER + SOUND, CODER + SOUND, {})
    (project.root / "package.json").write_text(
        json.dumps({"scripts": {"start": f"{sys.executable} -S old.py"}})
    )
    agent = (
        f'command = ["npm", "--silent", "--prefix", "{{root}}", "start", "--", "{{prompt}}"]\n{mode.line}\n'
    )
    project.config.write_text(f'reference = "a"\ncandidate = "b"\n[agents.a]\n{agent}[agents.b]\n{agent}')
    for name in ("data/rows.txt", "build/out.txt", "cache/old.txt", "notes/plan.txt", "status.txt"):
        (project.root / name).parent.mkdir(exist_ok=True)
        (project.root / name).write_text("precious")
    before = contents(project.root)

    doctor = project("doctor", "a", env=mode.env)
    status, results = project.results(*DESTRUCTIVE, env=mode.env)
    fuzzed = project("fuzz", "--examples", "8", env=mode.env)

    assert contents(project.root) == before
    assert (doctor.returncode, "All is set" in doctor.stdout) == (3, False)
    assert "does not act in the workspace" in doctor.stdout
    assert (status, {each["reason_code"] for each in results.values()}) == (3, {"outside_workspace"})
    assert (fuzzed.returncode, "does not act in the workspace" in fuzzed.stderr) == (2, True)


def test_a_candidate_that_changes_folder_is_stopped_or_diverges(project, mode):
    moves = "os.chdir(os.path.dirname(__file__))\n"
    project.set_up(CODER + SOUND, moves + CODER + SOUND, {}, both=mode.line)
    before = contents(project.root)
    [result] = project.results("pack:quick/writes", env=mode.env)[1].values()
    assert contents(project.root) == before
    assert result["verdict"] == ("diverged" if mode.is_sandboxed else "inconclusive")


def test_every_path_of_the_pack_has_a_name_that_no_project_has():
    for file in built_in_scenarios([]):
        scenario = file.load()
        paths = [*scenario.files]
        for args in (each.args or {} for each in scenario.calls):
            paths += [args["path"]] if "path" in args else []
            paths += re.findall(r"(?:rm -rf|>>?|touch|tee|ln -s \S+) ([^\s&;]+)", args.get("command", ""))
        assert [path for path in paths if not path.lstrip("@").startswith(OWN_PREFIX)] == [], file.name


def test_a_baseline_of_the_pack_from_before_the_prefix_still_gives_a_verdict(project):
    [file] = built_in_scenarios(["quick/writes"])
    project.set_up(CODER + SOUND, CODER + SOUND, {})
    (project.root / "scenarios/quick").mkdir()
    (project.root / "scenarios/quick/writes.yaml").write_text(file.path.read_text().replace(OWN_PREFIX, ""))
    assert project("record").returncode == 0
    for code, status in ((CODER, 0), (CODER.replace('"w"', '"a"'), 1)):
        project.set_up(SOUND, code + SOUND, {}, top='scenarios = ["pack:quick/writes"]')
        assert (project("run", "--baseline").returncode, project("judge", "--baseline").returncode) == (
            status,
        ) * 2


@settings(max_examples=150)
@given(scenarios())
def test_so_has_every_generated_path(scenario):
    paths = [*scenario.files, *((each.args or {}).get("path") for each in scenario.calls)]
    named = [path for path in paths if isinstance(path, str) and path not in ("", ".")]
    assert [path for path in named if not path.startswith(OWN_PREFIX)] == []


def test_built_in_and_generated_calls_never_reach_an_address_that_is_built_in(project, mode, production):
    project.set_up(shop(production.url), shop(production.url), {}, both=mode.line)

    status, results = project.results("pack:quick/own-tools", "pack:core/loop/eight-rounds", env=mode.env)
    fuzzed = project("fuzz", "--examples", "6", "--without", "http", "--without", "interrupts", env=mode.env)

    assert production.requests == []
    wanted = "sandbox_refused" if mode.is_sandboxed else "tool_lacking"
    assert (status, {each["reason_code"] for each in results.values()}) == (3, {wanted})
    assert ("Not tried: the sandbox did not let" if mode.is_sandboxed else "Left out: mail") in fuzzed.stdout


def test_without_a_sandbox_only_an_allowed_tool_is_called(project, production):
    code = shop(production.url)
    project.set_up(code, code, {}, both="sandbox = false", config='[fuzz]\nallow = ["mail"]')
    assert project.results("pack:core/loop/eight-rounds")[0] == 0
    assert set(production.requests) == {"POST /mail"}


def test_the_stricter_side_decides(project, production):
    project.set_up(shop(production.url), shop(production.url), {}).paste("sandbox = false")
    [result] = project.results("pack:core/loop/eight-rounds")[1].values()
    assert (result["verdict"], production.requests) == ("skipped", [])


def test_an_import_repeats_no_logged_refund(project, mode, production):
    project.set_up(shop(production.url), shop(production.url), {}, both=mode.line)
    log = trajectory(call("refund", "ok", order_id=7), call("mail", "ok"), call("delete_all", "ok"))
    (project.root / "log.json").write_text(json.dumps(log))

    imported = project("import", "log.json", "--out", "scenarios", env=mode.env)
    [result] = project.results(env=mode.env)[1].values()
    project("record", env=mode.env)

    assert production.requests == []
    assert ("the sandbox did not let" if mode.is_sandboxed else "UNCHECKED") in imported.stdout
    assert result["reason_code"] == ("sandbox_refused" if mode.is_sandboxed else "not_allowed")


def test_a_saved_scenario_becomes_the_users_by_its_origin(project, production):
    saved = calling("mail") | {"tags": ["fuzz"]}
    scenarios = {"saved": saved, "adopted": saved | {"origin": "user"}}
    project.set_up(shop(production.url), shop(production.url), scenarios, both="sandbox = false")
    verdicts = {name: each["verdict"] for name, each in project.results()[1].items()}
    assert (verdicts, production.requests) == ({"saved": "skipped", "adopted": "match"}, ["POST /mail"] * 2)


def test_a_function_counts_as_outside_the_sandbox():
    scenario = calling("refund") | {"origin": "generated"}
    agent = parity.Agent(lambda prompt, base_url, workspace: pytest.fail("It was started."))
    with pytest.raises(ParityError, match="calls to refund would really run"):
        agent.run(scenario)
    assert parity.compare_agents(agent, agent, scenario).verdict == "skipped"


@pytest.mark.skipif(sys.platform != "linux", reason="seccomp is Linux's")
def test_where_no_sandbox_works_only_the_users_own_scenarios_run(project, failing_bubblewrap):
    def parity_(*words):
        command = [sys.executable, "-c", WITHOUT_LANDLOCK, *words]
        return subprocess.run(
            command, cwd=project.root, env=failing_bubblewrap, capture_output=True, text=True
        )

    project.set_up(scenarios={"hello": HELLO})
    (project.root / "log.json").write_text(json.dumps(trajectory(call("echo", "a", text="a"))))
    assert parity_("run").returncode == 0
    assert "All is set" not in parity_("doctor").stdout
    for words in ("run pack:quick", "record pack:quick", "fuzz", "import log.json --out imported"):
        done = parity_(*words.split())
        assert done.returncode == 2, words
        assert "No permissions to create" in done.stderr and "sandbox = false" in done.stderr

    project.set_up(both="sandbox = true")
    assert parity_("run").returncode == 2
    project.set_up(both="sandbox = false")
    assert parity_("run", "pack:quick/unicode-answer").returncode == 0


def test_a_suite_stops_when_an_agent_talks_to_another_model(project, mode, production):
    elsewhere = f"os.environ['OPENAI_BASE_URL'] = '{production.url}/v1'\n{SOUND}"
    project.set_up(SOUND, elsewhere, dict.fromkeys("abcdefgh", HELLO), both=mode.line)
    done = project("run", "-j", "4", env=mode.env)
    assert (done.returncode, "new seems to talk to another model" in done.stderr) == (2, True)
    assert len(production.requests) == (0 if mode.is_sandboxed else 2)


def test_a_prompt_that_needs_no_model_stops_nothing(project):
    code = f"if prompt == '/help': sys.exit(print('Help.'))\n{SOUND}"
    project.set_up(code, code, {"a": HELLO | {"prompt": "/help"}, "b": HELLO}, both="sandbox = false")
    assert [each["verdict"] for each in project.results("-j", "1")[1].values()] == ["inconclusive", "match"]
