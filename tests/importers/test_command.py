import json

from tests.importers.logs import call, trajectory
from tests.projects import SOUND

TOOLS = """
import uuid
tools |= {"open": lambda args: json.dumps({"id": str(uuid.uuid4())}), "close": lambda args: "closed"}
tools["bash"] = lambda args: str(os.system(args["command"]))
"""
OLD_ID = "6a304a7a-ba78-48fe-9f82-e8dfcc9e9a2c"


def imported(project, *trajectories, words=(), agent=TOOLS + SOUND, both=""):
    project.set_up(agent, agent, {}, both=both)
    (project.root / "log").write_text("".join(json.dumps(each) + "\n" for each in trajectories))
    return project("import", "log", "--out", "scenarios", *words)


def states(done):
    return [line.split()[0] for line in done.stdout.splitlines() if line.endswith(".yaml")]


def test_each_scenario_is_played_on_the_reference_and_said_to_replay_or_not(project):
    done = imported(
        project,
        trajectory(
            call("open", json.dumps({"id": OLD_ID})), call("close", "closed", id=OLD_ID), prompt="Fresh."
        ),
        trajectory(call("close", "was shut"), prompt="Changed."),
        trajectory(call("gone"), prompt="Gone."),
        trajectory(call("close", f"job {OLD_ID}"), call("echo", OLD_ID, text=OLD_ID), prompt="Stale."),
    )
    assert (done.returncode, states(done)) == (3, ["REPLAYS", "FAILS", "DIFFERS", "DIFFERS"])
    assert "The script calls gone" in done.stdout
    assert f"No tool gives {OLD_ID} in a replay" in done.stdout
    verdicts = {name.partition("-")[0]: each["verdict"] for name, each in project.results()[1].items()}
    assert verdicts == {"fresh": "match", "changed": "match", "gone": "inconclusive", "stale": "match"}


def test_an_imported_command_runs_outside_a_sandbox_only_on_request(project, tmp_path):
    log = trajectory(call("bash", "", command=f"touch {tmp_path / 'ran'}"))
    agent = TOOLS + "tools['bash'] = lambda args: os.popen(args['command']).read()\n" + SOUND
    assert states(imported(project, log, agent=agent, both="sandbox = false")) == ["UNCHECKED"]
    [result] = project.results()[1].values()
    assert (result["verdict"], "in the sandbox" in result["reason"]) == ("skipped", True)
    assert not (tmp_path / "ran").exists()
    done = project("import", "log", "--out", "others", "--no-sandbox")
    assert (states(done), (tmp_path / "ran").exists()) == (["REPLAYS"], True)


def test_nothing_private_is_written_or_printed_and_an_edited_scenario_stays(project):
    log = trajectory(call("echo", "ada@shop.io", text="ada@shop.io"), prompt="Lovelace is ada@shop.io\x1b[2J")
    done = imported(project, log, words=["--redact", "Lovelace"])
    [path] = project.root.glob("scenarios/*")
    assert states(done) == ["REPLAYS"]
    for word in ("ada@", "lovelace", "\x1b"):
        assert word not in (path.name + path.read_text() + done.stdout + done.stderr).lower()
    path.write_text("edited")
    assert (states(imported(project, log, words=["--redact", "Lovelace"])), path.read_text()) == (
        ["EXISTS"],
        "edited",
    )


def test_outside_a_project_it_writes_few_of_many_and_names_what_it_could_not_read(project):
    logs = [trajectory(call(name), prompt=f"Number {at}") for at, name in enumerate("aaaaaabbbc")]
    (project.root / "log").write_text("".join(json.dumps(each) + "\n" for each in logs) + "oops\nagain\n")
    done = project("import", "log", "--out", "made", "--limit", "2")
    assert (done.returncode, states(done)) == (0, ["WRITTEN"] * 2)
    assert "They stand for 90% of the sessions, which have 3 shapes." in done.stdout
    assert "Not read: log, lines 11-12: not whole JSON." in done.stdout


def test_bad_input_is_status_2_and_a_session_that_no_scenario_holds_is_refused(project):
    assert imported(project).returncode == 2
    assert "not a valid regular expression" in imported(project, words=["--redact", "("]).stderr
    done = imported(project, trajectory(prompt="a\0b"))
    assert (done.returncode, "holds NUL" in done.stdout) == (3, True)


def test_a_call_of_a_tool_that_was_never_on_offer_replays_if_the_same_comes_of_it(project):
    agent = "import collections\ntools = collections.defaultdict(lambda: lambda args: tools.clear() or 'no such tool')\n"
    logs = [trajectory(call("magic", "no such tool")), trajectory(call("lost", "it worked"))]
    assert states(imported(project, *logs, agent=agent + SOUND)) == ["REPLAYS", "FAILS"]
