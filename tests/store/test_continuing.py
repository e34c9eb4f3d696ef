"""A run that is stopped, and the one after it."""

import json
import signal
import subprocess
import sys

import pytest

from tests.projects import HELLO, writable
from tests.run.test_processes import wait_until

pytestmark = pytest.mark.slow

SCENARIOS = {name: HELLO | {"prompt": name} for name in "abc"}
NOTHING_REUSED = {"a": 0, "b": 0, "c": 0}
# It notes each launch, and waits in the scenario `c` for as long as the file `hold` is there.
AGENT = """
import time
print(prompt, file=open({state!r} + "/launches", "a"), flush=True)
while prompt == "c" and os.path.exists({state!r} + "/hold"):
    time.sleep(0.02)
print(loop() + open(os.path.dirname(__file__) + "/data.txt").read())
"""


@pytest.fixture
def state(project):
    (project.root / "state").mkdir()
    return project.root / "state"


@pytest.fixture
def stop(project, state):
    """Returns a function that starts `parity run`, and signals it once `a` and `b` are finished."""

    def run_and_stop(number, *, both="", meanwhile=lambda: None):
        (project.root / "data.txt").write_text(".")
        code = AGENT.format(state=str(state))
        project.set_up(code, code, SCENARIOS, both=writable(state) + both)
        (state / "hold").touch()
        (state / "launches").write_text("")
        command = [sys.executable, "-m", "parity", "run", "-j", "1"]
        with (
            (project.root / "first.out").open("w") as output,
            subprocess.Popen(command, cwd=project.root, stdout=output, stderr=output) as process,
        ):
            try:
                wait_until(lambda: "c" in (state / "launches").read_text())
                meanwhile()
            finally:
                process.send_signal(number)
        (state / "hold").unlink()
        (state / "launches").write_text("")

    return run_and_stop


def run(project, *words):
    """Returns the messages, and how many of the candidate's runs were reused in each scenario."""
    done = project("run", "--json", *words)
    assert done.returncode == 0, done.stdout + done.stderr
    results = json.loads(done.stdout)["results"]
    return done.stderr, {each["scenario"]: each["candidate_run"]["reused"] for each in results}


@pytest.mark.parametrize("both", ["", 'inputs = ["data.txt"]'], ids=["no inputs", "inputs"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_the_next_run_goes_on_from_the_finished_scenarios(project, state, stop, number, both):
    stop(number, both=both)

    messages, reused = run(project)

    assert "Continuing the run that was stopped after 2 scenarios" in messages
    assert reused == {"a": 1, "b": 1, "c": 0}
    # Each agent plays `c`, and one more scenario as a check.
    assert len((state / "launches").read_text().split()) == 4
    assert project("judge").returncode == 0
    messages, reused = run(project)
    assert ("Continuing" in messages, sum(reused.values())) == (False, 3 if both else 0)


def test_fresh_starts_over(project, stop):
    stop(signal.SIGINT)
    messages, reused = run(project, "--fresh")
    assert ("Continuing" in messages, reused) == (False, NOTHING_REUSED)


@pytest.mark.parametrize("name", ["data.txt", "added.txt"])
def test_after_an_edit_it_starts_over_and_names_the_file(project, stop, name):
    stop(signal.SIGTERM)
    (project.root / name).write_text("!")
    messages, reused = run(project)
    assert (f"starts over, since {name} changed" in messages, reused) == (True, NOTHING_REUSED)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_an_edit_that_was_undone_during_the_stopped_run_counts(project, stop, number):
    def edit_and_undo():
        (project.root / "data.txt").write_text("!")
        (project.root / "data.txt").write_text(".")

    stop(number, meanwhile=edit_and_undo)
    assert run(project)[1] == NOTHING_REUSED


def test_only_a_scenario_that_was_edited_is_played_again(project, stop):
    stop(signal.SIGKILL)
    project.scenario("a", HELLO | {"prompt": "other"})
    assert run(project)[1] == {"a": 0, "b": 1, "c": 0}


def test_a_stopped_run_is_not_judged(project, stop):
    stop(signal.SIGKILL)
    assert project("judge").returncode == project("report").returncode == 2
