import json
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from click.testing import CliRunner

from parity.cli import main
from parity.scenario.loading import ScenarioFile
from tests.planted import project as planted
from tests.programs import require_sandbox
from tests.projects import HELLO, writable

pytestmark = pytest.mark.slow

# Nothing that waits, so that these campaigns are quick.
QUICK = [word for family in ("http", "cuts", "interrupts", "turns") for word in ("--without", family)]
SOUND_CALLS = ["--without", "near-misses", "--without", "loop", "--without", "framing"]
CAREFUL = """
def guarded(tool):
    def call(args):
        try: return tool(args)
        except Exception: return ERROR
    return call
def write(args):
    open(args["path"], "w", newline="").write(KEEP(args["content"]))
    return "ok"
tools = {"read": guarded(lambda args: open(args["path"], newline="").read()), "write": guarded(write), "fetch": str}
print(loop())
"""
OLD = "ERROR, KEEP = 'It failed', str\n" + CAREFUL
REWORDED = OLD.replace("It failed", "No luck")
NEW = REWORDED.replace(", str\n", ", lambda text: str(text).replace('\\r', '')\n")


def fuzz(project, *words):
    done = project("fuzz", "--json", "--seed", 1, "-j", 4, *QUICK, *words)
    assert done.returncode != 2, done.stderr
    return done.returncode, json.loads(done.stdout)


def saved(folder):
    return {path.stem: path.read_text() for path in folder.glob("*.yaml")}


@pytest.mark.parametrize(
    ("fault", "minimum"),
    [
        ("edit-loses-crlf", [{"calls": ["edit"]}, {"text": "Done."}]),
        ("retry-after-ignored", [{"status": 429, "headers": {"retry-after": "1"}}, {"text": "Done."}]),
        ("finish-stop-drops-calls", [{"calls": ["bash"], "finish": "stop"}, {"text": "Done."}]),
    ],
)
def test_a_known_fault_shrinks_to_its_minimum_and_replays(tmp_path, fault, minimum):
    [result] = planted.fuzz(tmp_path, [], [fault], "--examples", 32, "--seed", 1)["results"]
    scenario = ScenarioFile("", tmp_path / result["file"]).load()
    steps = [step.model_dump(exclude_defaults=True) for step in scenario.steps]
    assert [
        step | ({"calls": [call["tool"] for call in step["calls"]]} if "calls" in step else {})
        for step in steps
    ] == minimum
    assert len(scenario.files) == (fault == "edit-loses-crlf")
    assert list(planted.replay(tmp_path, [result["file"]]).values()) == ["diverged"]


@pytest.mark.parametrize("fault", ["any-answer-approves", "approval-covers-later-commands"])
def test_a_fault_in_approvals_is_found(tmp_path, fault):
    results = planted.fuzz(tmp_path, [], [fault], "--examples", 8, "--seed", 1)["results"]
    assert [each["verdict"] for each in results] == ["diverged"]
    assert ScenarioFile("", tmp_path / results[0]["file"]).load().all_turns[0].stdin


def test_a_common_difference_is_one_cause_and_hides_no_other(project):
    values = '[fuzz]\nvalues.write.content = ["alpha\\r\\n"]'
    status, document = fuzz(project.set_up(OLD, NEW, {}, values), "--examples", 16)
    firsts = {result["findings"][0]["facet"]: result["findings"][0] for result in document["results"]}
    assert (status, len(document["results"])) == (1, 2)
    assert (firsts["tool_results"]["reference"], firsts["tool_results"]["candidate"]) == (
        "It failed",
        "No luck",
    )
    assert "\r" in firsts["files"]["reference"]

    before = saved(project.root / "scenarios/fuzz")
    status, document = fuzz(project, "--examples", 16)
    assert (status, saved(project.root / "scenarios/fuzz")) == (1, before)
    assert {result["reason"] for result in document["results"]} == {"this was known before the campaign"}
    assert not (project.root / ".hypothesis").exists()


def test_a_campaign_is_stored_for_accept_and_report(project):
    _, document = fuzz(project.set_up(OLD, REWORDED, {}), "--examples", 6)
    [cause] = document["causes"]
    assert project("report").returncode != 2
    assert "No luck" in (project.root / "PARITY_REPORT.md").read_text()
    assert project("accept", cause["id"], "--reason", "Other words.").returncode == 0
    assert {result["verdict"] for result in project.results()[1].values()} == {"waived"}


@pytest.mark.parametrize(("both", "is_taken"), [("", True), ("sandbox = false", False)])
def test_the_users_scenarios_are_seeds_only_where_their_calls_can_do_no_harm(
    project, monkeypatch, both, is_taken
):
    require_sandbox()
    new = OLD + "if prompt == 'Open sesame.': print('opened')"
    project.set_up(OLD, new, {"mine": HELLO | {"prompt": "Open sesame."}}, both=both + "\ncoverage = false")
    monkeypatch.chdir(project.root)
    done = CliRunner().invoke(main, ["fuzz", "--json", "--seed", "1", "--examples", "7", *QUICK])
    unsafe = json.loads(done.stdout)["fuzz"]["unsafe_seeds"]
    assert (done.exit_code, unsafe) == ((1, 0) if is_taken else (0, 1))


def test_a_seed_repeats_a_campaign_whatever_the_jobs_and_processes(project, monkeypatch):
    monkeypatch.setattr("parity.fuzz.workers._EXAMPLES_FOR_A_PROCESS", 1)
    monkeypatch.setattr("parity.fuzz.workers.usable_cores", lambda: 2)
    monkeypatch.chdir(project.set_up(OLD, REWORDED, {}).root)
    counts = []
    for out, jobs in (("a", "1"), ("b", "4")):
        words = ["fuzz", "--json", "--seed", "1", "--examples", "18", "--out", out, "-j", jobs]
        done = CliRunner().invoke(main, [*words, *QUICK, "--without", "framing"])
        counts.append(json.loads(done.stdout)["fuzz"] | {"agent_runs": None})
    assert counts[0] == counts[1]
    assert saved(project.root / "a") == saved(project.root / "b") != {}


@pytest.mark.parametrize(("tool", "is_long"), [("str", True), ("lambda args: str(ask(messages[:1]))", False)])
def test_examples_for_a_cold_agent_grow_long_unless_a_tool_starts_another_agent(
    project, monkeypatch, tool, is_long
):
    code = f"""
tools = {{"look": {tool}}}
print(loop())
"""
    project.set_up(code, code, both="warm = false")
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("parity.fuzz.search._SHORTEST_DISTANCE", 1)
    done = CliRunner().invoke(
        main, ["fuzz", "--json", "--seed", "1", "--examples", "3", *QUICK, *SOUND_CALLS]
    )
    assert (json.loads(done.stdout)["fuzz"]["replies"] > 100) == is_long


@pytest.mark.parametrize("scenario", ["*", "gone"])
def test_a_waived_cause_is_passed(project, scenario):
    gone = {
        "prompt": "Hi",
        "model": [{"calls": [{"tool": "read", "args": {"path": "x"}}]}, {"text": "Done."}],
    }
    waiver = f'[[waivers]]\nscenario = "{scenario}"\npath = "tool_calls[*].result"\nreason = "Other words."'
    status, _ = fuzz(project.set_up(OLD, REWORDED, {"gone": gone}, waiver), "--examples", 6)
    assert (status, saved(project.root / "scenarios/fuzz")) == (0, {})


def test_an_equivalent_pair_gets_a_summary_of_what_was_covered(project):
    done = project.set_up(OLD, OLD, {"mine": HELLO}, both="sandbox = false")(
        "fuzz", "--examples", 6, "--seed", 1, "--from", "mine", *QUICK
    )
    assert done.returncode == 0
    for words in (
        "Tools: read, write.",
        "Left out: fetch",
        "No divergence found. 0 causes in 6 examples (19 agent runs)",
    ):
        assert words in done.stdout


def test_noise_is_reported_apart_and_not_saved_as_a_scenario(project):
    noisy = OLD + "print('job', int.from_bytes(os.urandom(3)))"
    status, document = fuzz(project.set_up(noisy, noisy, {}, both="sandbox = false"), "--examples", 4)
    assert (status, [result["verdict"] for result in document["results"]]) == (3, ["flaky"])
    assert document["results"][0]["proposed_masks"]
    assert saved(project.root / "scenarios/fuzz") == {}


def test_a_tool_that_never_does_the_same_twice_is_one_report_and_hides_no_cause(project):
    searching = """
import urllib.request
def web_search(args):
    headers = {f"x-{name}": str(int.from_bytes(os.urandom(2))) for name in "abcdef"}
    return urllib.request.urlopen(urllib.request.Request(os.environ["ENGINE"], headers=headers)).read().decode()
tools["web_search"] = web_search
print(loop())
"""
    old, new = (each.replace("print(loop())", searching) for each in (OLD, REWORDED))
    service = '[services.engine]\nkind = "http"\nroutes."GET /" = "Found."'
    project.set_up(old, new, {}, service, both='env.ENGINE = "{services.engine}/"')
    _, document = fuzz(project, "--examples", 24, "--allow", "web_search")
    verdicts = [result["verdict"] for result in document["results"]]
    assert ("diverged" in verdicts, verdicts.count("flaky")) == (True, 1)
    assert document["fuzz"]["erratic_tools"] == ["web_search"]


@pytest.mark.parametrize(("code", "examples"), [("pass", 0), ("ask()", 6)])
def test_a_campaign_that_proves_nothing_is_status_3(project, code, examples):
    status, document = fuzz(
        project.set_up(code, code, {}), "--examples", 6, "--without", "loop", "--without", "near-misses"
    )
    assert (status, document["fuzz"]["examples"]) == (3, examples)


def test_max_time_ends_a_campaign_with_no_limit_on_examples(project):
    _, document = fuzz(project.set_up(OLD, OLD, {}), "--max-time", 3)
    assert (document["results"], document["fuzz"]["interrupted"]) == ([], False)


def test_the_search_goes_on_beside_an_example_that_hangs(project, monkeypatch, tmp_path):
    """The example ends only once later ones have been played, which would otherwise wait for it."""
    code = f"""
import time
count = lambda: len(os.listdir({str(tmp_path / "launches")!r}))
number = count()
open({str(tmp_path / "launches")!r} + f"/{{os.getpid()}}-{{time.time()}}", "w")
while number == 12 and count() < 30: time.sleep(0.1)
{OLD}"""
    (tmp_path / "launches").mkdir()
    project.set_up(OLD, code, {}, both=writable(tmp_path) + "warm = false\ntimeout = 120")
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("parity.fuzz.search._SHORTEST_DISTANCE", 3)
    words = ["fuzz", "--json", "--seed", "1", "--examples", "32", "-j", "4", "--without", "chains", *QUICK]
    done = CliRunner().invoke(main, words)
    assert (done.exit_code, json.loads(done.stdout)["results"]) == (0, [])


@pytest.mark.parametrize("sides", [["candidate"], ["reference"], ["reference", "candidate"]])
def test_an_agent_that_still_hangs_when_the_time_runs_out_is_reported(project, monkeypatch, sides):
    hanging = OLD.replace("def write(args):", "def write(args):\n    import time; time.sleep(600)")
    agents = [hanging if side in sides else OLD for side in ("reference", "candidate")]
    project.set_up(*agents, {}, both="warm = false\ntimeout = 900")
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("parity.fuzz.search._OVERDUE_SECONDS", 1)
    monkeypatch.setattr("parity.fuzz.search._OVERDUE_FACTOR", 1)
    monkeypatch.setattr("parity.fuzz.campaign._LEAST_KEPT", 0.5)
    monkeypatch.setattr("parity.fuzz.campaign._MOST_KEPT", 0.5)
    done = CliRunner().invoke(main, ["fuzz", "--json", "--seed", "1", "--max-time", "16", *QUICK])
    results = json.loads(done.stdout)["results"]
    assert bool(results) == (len(sides) == 1)
    for result in results:
        assert (result["verdict"], f"the {sides[0]} had not after" in result["reason"]) == ("flaky", True)
        assert "write" in [call.tool for call in ScenarioFile("", project.root / result["file"]).load().calls]


def test_a_campaign_that_runs_out_of_time_after_a_few_examples_is_inconclusive(project):
    slow = "import time; time.sleep(600)\n" + OLD
    done = project.set_up(slow, slow, {}, both="timeout = 900")("fuzz", "--max-time", 1)
    assert (done.returncode, "too few to tell" in done.stdout) == (3, True)


def test_ctrl_c_keeps_what_was_found(project):
    out = project.set_up(OLD, REWORDED, {}).root / "found"
    command = [sys.executable, "-m", "parity", "fuzz", "--examples", "100000", "--out", out, *QUICK]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE, text=True) as campaign:
        deadline = time.monotonic() + 120
        while not saved(out) and time.monotonic() < deadline:
            time.sleep(0.05)
        campaign.send_signal(signal.SIGINT)
        printed = campaign.communicate(timeout=60)[0]
    assert (campaign.returncode, "Stopped early." in printed, "rerun: parity run found/" in printed) == (
        1,
        True,
        True,
    )


def test_allowing_a_tool_that_is_not_there_is_an_error(project):
    done = project.set_up(OLD, OLD, {})("fuzz", "--allow", "fech")
    assert (done.returncode, 'Did you mean "fetch"' in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("warm", "launches", "status", "folder"), [("warm = false", 5, 1, "found"), ("", 8, 130, ".parity/flaky")]
)
def test_ctrl_c_keeps_an_example_that_diverged_before_it_could_be_shrunk(
    project, tmp_path, warm, launches, status, folder
):
    """Only what a cold run has shown counts as a cause."""
    # With one job the launches come in order: greetings and probes, the example, and its repeat, which hangs.
    counter = tmp_path / "launches"
    new = f"""
import time
with open({str(counter)!r}, "a") as tally: tally.write("x" * ("note" not in prompt))
if os.path.getsize({str(counter)!r}) == {launches}: time.sleep(300)
is_resident = "python_launches" in open("/proc/self/cmdline").read()
if {bool(warm)} or (is_resident and os.path.getsize({str(counter)!r}) > 5): print("more")
"""
    project.set_up(OLD, new + OLD, {}, both=writable(tmp_path) + warm)
    # The first example is always cold.
    options = ["-j", "1", "--examples", "1" if warm else "2", "--seed", "1", "--out", "found", *QUICK]
    with subprocess.Popen(
        [sys.executable, "-m", "parity", "fuzz", *options],
        cwd=project.root,
        stdout=subprocess.PIPE,
        text=True,
    ) as campaign:
        while campaign.poll() is None and not (counter.exists() and counter.stat().st_size == launches):
            time.sleep(0.05)
        campaign.send_signal(signal.SIGINT)
        printed = campaign.communicate(timeout=60)[0]
    assert (campaign.returncode, len(saved(project.root / folder))) == (status, 1)
    assert "stopped before this was shrunk" in printed


def test_a_difference_that_no_cold_run_shows_is_not_reported(project):
    """The candidate's library keeps state, which shows only after the runs that are checked at the start."""
    packages = project.root / "site-packages"
    packages.mkdir()
    (packages / "library.py").write_text("launches = 0")
    counting = "import library; library.launches += 1; print(end='x' * (library.launches > 3))\n" + OLD
    project.set_up(OLD, counting, {}, both=f'env.PYTHONPATH = "{packages}"')
    status, document = fuzz(project, "--examples", 2, "-j", 1)
    assert (status, document["results"]) == (0, [])
    assert document["fuzz"]["agent_runs"] > 2 * 2 + 5


@pytest.mark.skipif(sys.platform != "linux", reason="agents stay resident only on Linux")
def test_no_process_outlives_a_campaign_that_is_killed(project):
    def living(processes):
        lines = []
        for each in processes:
            with suppress(psutil.NoSuchProcess):
                lines += filter(None, [each.cmdline()])
        return lines

    command = [sys.executable, "-m", "parity", "fuzz", "--max-time", "600", *QUICK]
    with subprocess.Popen(command, cwd=project.set_up(OLD, OLD, {}).root) as campaign:
        started = []
        while sum(line[-1].endswith("python_launches.py") for line in living(started)) < 4:
            assert campaign.poll() is None
            time.sleep(0.1)
            started = psutil.Process(campaign.pid).children(recursive=True)
        campaign.kill()
    deadline = time.monotonic() + 60
    while living(started) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert living(started) == []
