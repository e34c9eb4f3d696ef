"""What the gate must not open on."""

import json
import sys

import pytest

from tests.projects import ECHO, HELLO, SOUND, failing, writable

pytestmark = pytest.mark.slow

SHOUTS = "print(loop().upper() if prompt == 'shout' else loop())"
SHOUT = HELLO | {"prompt": "shout"}
VERSION = "version = " + json.dumps([sys.executable, "-c", "print(open('{root}/version').read())"])


def waiver(path, reason="It is meant."):
    return f'[[waivers]]\nscenario = "*"\npath = "{path}"\nreason = "{reason}"\n'


def assert_shut(done, why):
    assert done.returncode in (1, 3), done.stdout + done.stderr
    assert why in done.stdout[done.stdout.index("GATE BLOCKED") :]


def test_a_waiver_with_the_suggested_reason(project):
    project.set_up(SOUND, SHOUTS, {"a": SHOUT}, waiver("final_text", "Say why this is acceptable."))
    assert_shut(project("gate"), "has no reason yet")


def test_a_waiver_of_everything_on_a_candidate_that_never_asked(project):
    assert_shut(project.set_up(SOUND, "sys.exit(1)", config=waiver("*"))("gate"), "inconclusive: hello")


def test_earlier_results_of_a_part_of_the_suite(project):
    project.set_up(SOUND, SHOUTS, {"a": HELLO, "b": SHOUT})
    (project.root / "part.json").write_text(project("run", "a", "--json").stdout)
    assert_shut(project("gate", "--no-regressions-since", "part.json"), "now diverged: b")


def test_a_scenario_in_a_linked_folder(project, tmp_path):
    project.set_up(SOUND, SHOUTS)
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/b.json").write_text(json.dumps(SHOUT))
    (tmp_path / "shared/back").symlink_to(project.root / "scenarios")
    (project.root / "scenarios/linked").symlink_to(tmp_path / "shared")
    assert_shut(project("gate"), "diverged: linked/b\n")


def test_a_listed_folder_that_is_empty(project):
    (project.root / "more").mkdir()
    assert_shut(project.set_up(top='scenarios = ["scenarios", "more"]')("gate"), "lists more")


def test_shards_of_another_version(project):
    (project.root / "version").write_text("1.0")
    (project.root / "shard.json").write_text(
        project.set_up(both=VERSION)("run", "--shard", "1/1", "--json").stdout
    )
    assert project("gate", "shard.json").returncode == 0
    (project.root / "version").write_text("1.1")
    assert_shut(project("gate", "shard.json"), "ran new 1.0, but it is now 1.1")


def test_a_baseline_with_a_change_that_awaits_review(project):
    project.set_up(scenarios={"a": SHOUT})("record")
    assert project.set_up(SHOUTS, SOUND, {})("record").returncode == 1
    assert_shut(project("gate", "--baseline"), "awaits review: a")


def test_a_baseline_from_another_version_gets_a_warning(project):
    (project.root / "version").write_text("1.0")
    project.set_up(both=VERSION)("record")
    assert "WARNING" not in project("gate", "--baseline").stdout
    (project.root / "version").write_text("1.1")
    done = project("gate", "--baseline")
    assert (done.returncode, "are from 1.0, but 1.1 is installed" in done.stdout) == (0, True)


def test_a_failure_is_remembered_until_it_passes(project):
    project.set_up(SOUND, SHOUTS, {"a": HELLO, "b": SHOUT})("run")
    for _ in range(11):
        project("run", "a")
    assert list(project.set_up(scenarios={}).results("--failed")[1]) == ["b"]
    assert project("run", "--failed").returncode == 3


def test_a_waived_ending_hides_no_answer(judged):
    result = judged(SOUND, "loop()\nsys.exit(1)", config=waiver("settle_phase"))
    assert (result["verdict"], "final_text" in [at for at, *_ in failing(result)]) == ("diverged", True)


def test_a_waived_swap_hides_no_overwritten_result(judged):
    calls = [{"tool": "echo", "args": {"text": text}} for text in ("one", "two", "three")]
    scenario = ECHO | {"model": [{"calls": calls[:2]}, {"calls": calls[2:]}, {"text": "Done."}]}
    new = """
        plain = ask
        def ask():
            if len(messages) > 4:
                messages[2]["content"] = "overwritten"
            reply = plain()
            return reply | {"tool_calls": reply.get("tool_calls", [])[::-1]}
        print(loop())
    """
    result = judged(SOUND, new, scenario, config=waiver("tool_calls[0]") + waiver("requests*.dropped"))
    assert "overwritten" in [each["candidate"] for each in result["findings"] if not each["waived"]]


def wrong_in_run(project, number):
    tally = project.root / "tally"
    return f"""
        with open({str(tally)!r}, "a") as tally:
            tally.write("x")
            tally.flush()
            print(loop().upper() if tally.tell() == {number} else loop())
    """


def test_a_candidate_that_is_wrong_in_one_trial(project):
    done = project.set_up(SOUND, wrong_in_run(project, 3), both=writable(project.root))(
        "gate", "--trials", "4", "--jobs", "1"
    )
    assert_shut(done, "diverged: hello")
    assert "is not steady: it differs in this way in 1 of 4 runs" in done.stdout
    [trace] = project.root.glob(".parity/runs/*/scenarios/hello.candidate/trace.json")
    assert "HELLO." in trace.read_text()


def test_after_a_difference_it_says_whether_the_candidate_is_steady(project):
    assert "The candidate is steady" in project.set_up(SOUND, SHOUTS, {"a": SHOUT})("run").stdout
    assert (
        "The candidate is not steady"
        in project.set_up(SOUND, wrong_in_run(project, 1), both=writable(project.root))("run", "a").stdout
    )


def test_no_regression_among_scenarios_that_are_all_skipped(project):
    (project.root / "before.json").write_text(project.set_up()("run", "--json").stdout)
    project.scenario("hello", HELLO | {"only_if": {"does": "stream", "streams": True}})
    assert_shut(project("gate", "--no-regressions-since", "before.json"), "nothing was compared")
