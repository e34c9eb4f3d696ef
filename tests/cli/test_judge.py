"""`parity judge`, and the gate on its results."""

import json

import pytest

from tests.projects import ECHO, HELLO, SOUND, writable

pytestmark = pytest.mark.slow

SHOUTS = "print(loop() + ' job 7' * (prompt == 'Say hi.'))"
BOTH = {"hello": HELLO | {"tags": ["greeting"]}, "echo": ECHO}
WAIVER = '[[waivers]]\nscenario = "hello"\npath = "final_text"\nreason = "It is meant."'
MASK = "[[masks]]\npattern = 'job (\\d)'"


def verdicts(project, *words):
    done = project("judge", "--json", *words)
    (project.root / "judged.json").write_text(done.stdout)
    return {
        each["scenario"]: each["reason_code"] or each["verdict"]
        for each in json.loads(done.stdout)["results"]
    }


def gate(project, *words):
    verdicts(project)
    done = project("gate", "judged.json", *words)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [("", "diverged"), (WAIVER, "waived"), (MASK, "match"), ('[compare]\nfinal_text = "note"', "match")],
)
def test_a_new_rule_applies_at_once_and_no_agent_starts(project, rule, verdict):
    counts = f"open({str(project.root / 'starts.log')!r}, 'a').write('.')\n"
    project.set_up(counts + SHOUTS, counts + SHOUTS.replace("7", "8"), BOTH, both=writable(project.root))(
        "run"
    )
    starts = (project.root / "starts.log").read_text()
    project.paste(rule)
    assert verdicts(project) == {"echo": "match", "hello": verdict}
    assert (project.root / "starts.log").read_text() == starts


def test_a_stricter_level_fails_what_matched(project):
    project.set_up(new=SHOUTS, config='[compare]\nfinal_text = "off"')("run")
    project.set_up(new=SHOUTS)
    assert verdicts(project) == {"hello": "diverged"}


def test_judging_under_the_same_rules_gives_the_runs_own_results(project):
    scenarios = BOTH | {
        "skip": HELLO | {"requires": ["bash"]},
        "short": {"prompt": "Hi", "model": HELLO["model"] * 2},
    }
    ran = json.loads(project.set_up(new=SHOUTS, scenarios=scenarios)("run", "--json").stdout)
    judged = json.loads(project("judge", "--json").stdout)
    assert (judged["results"], judged["causes"]) == (ran["results"], ran["causes"])


def test_what_a_removed_mask_hid_is_not_a_match(project):
    project.set_up(SHOUTS, SHOUTS.replace("7", "8"), BOTH, MASK)("run")
    project.set_up(SHOUTS, SHOUTS.replace("7", "8"), BOTH)
    assert verdicts(project) == {"echo": "match", "hello": "out_of_date"}


def test_a_run_of_a_scenario_that_has_changed_is_out_of_date(project):
    project.set_up(scenarios=BOTH)("run")
    project.scenario("hello", HELLO | {"prompt": "Say more."})
    project.scenario("echo", ECHO | {"description": "Only a label."})
    assert verdicts(project) == {"echo": "match", "hello": "out_of_date"}
    assert gate(project)[0] == 3


def test_partial_runs_join_and_the_gate_takes_them_once_they_are_whole(project):
    project.set_up(scenarios=BOTH)("run", "hello")
    status, words = gate(project)
    assert (status, "did not run echo" in words) == (2, True)
    assert gate(project, "hello")[0] == gate(project, "--tag", "greeting")[0] == 0
    project("run", "echo")
    assert gate(project)[0] == 0
    project("report")
    assert "2 scenarios: 2 match." in (project.root / "PARITY_REPORT.md").read_text()
    assert "Done." in (project.root / "reports/parity.html").read_text()
    assert "Hello." in (project.root / "reports/parity.html").read_text()


def test_the_gate_takes_no_runs_of_another_build(project):
    project.set_up(scenarios=BOTH)("run")
    project.set_up(new=SOUND + "  # fixed", scenarios=BOTH)
    assert "out of date: new.py changed" in project("judge").stdout
    assert gate(project)[0] == 3
    project("run", "echo")
    status, words = gate(project)
    assert (status, "2 different builds" in words) == (3, True)
    project("report")
    assert "2 different builds" in (project.root / "PARITY_REPORT.md").read_text()
    project("run", "hello")
    assert gate(project)[0] == 0


@pytest.mark.parametrize(
    ("file", "status", "words"), [("parity.toml", 2, "Renew them"), ("new.py", 3, "new.py changed")]
)
def test_the_gate_takes_no_results_that_were_judged_before_a_change(project, file, status, words):
    project.set_up(new=SHOUTS, config=WAIVER)("run")
    assert gate(project)[0] == 0
    path = project.root / file
    path.write_text(path.read_text().replace(WAIVER, "").replace("job", "task"))
    done = project("gate", "judged.json")
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True)


def test_the_newest_run_of_a_scenario_outlives_the_runs_that_are_kept(project):
    project.set_up(scenarios=BOTH)("run")
    for _ in range(12):
        project("run", "hello")
    assert verdicts(project) == {"echo": "match", "hello": "match"}
    assert len([*project.root.glob(".parity/runs/*")]) == 10


@pytest.mark.parametrize("word", ["pack:quick/empty-reply", "loose.json"])
def test_judging_again_and_again_loses_no_run_from_outside_the_suite(project, word):
    project.set_up(new="print(loop(), 'again')")
    (project.root / "loose.json").write_text(json.dumps(HELLO))
    project("run", word)
    first = verdicts(project)
    assert [*first.values()] == ["diverged"]
    assert [verdicts(project) for _ in range(12)] == [first] * 12


def test_a_pack_that_ran_before_the_suite_is_judged_by_its_name(project):
    project.set_up(new="print(loop(), 'again')")("run", "pack:quick/empty-reply")
    project("run")
    assert [*verdicts(project)] == ["hello"]
    assert verdicts(project, "pack:quick") == {"quick/empty-reply": "diverged"}


def test_a_built_in_scenario_goes_by_its_printed_name_and_is_renewed_with_its_pack(project):
    assert [*project.set_up().results("quick/unknown-tool")[1]] == ["quick/unknown-tool"]
    project.set_up(new=SHOUTS)
    assert "Renew them with: parity run pack:quick\n" in project("judge", "quick/unknown-tool").stdout
    project("run")
    project("run", "quick/unknown-tool")
    project.set_up()
    assert "Renew them with: parity run; parity run pack:quick\n" in project("judge").stdout


def test_a_waived_scenario_says_that_both_failed(project):
    scenarios = {"hello": HELLO | {"may_fail": True}}
    project.set_up(f"{SOUND}; sys.exit(1)", f"{SHOUTS}; sys.exit(1)", scenarios, WAIVER)
    assert "WAIVED    hello  (both failed)" in project("run").stdout


def test_a_run_whose_trace_is_gone_is_no_match(project):
    project.set_up()("run")
    next(project.root.glob(".parity/runs/*/scenarios/hello.candidate/trace.json")).unlink()
    assert verdicts(project) == {"hello": "out_of_date"}


@pytest.mark.parametrize("command", ["judge", "accept"])
def test_with_no_stored_run_it_says_what_to_do(project, command):
    done = project.set_up()(command)
    assert (done.returncode, done.stderr) == (2, "There are no results yet. First: parity run\n")


def test_the_gate_runs_scenarios_by_name_or_tag(project):
    project.set_up(new=SHOUTS, scenarios=BOTH)
    done = project("gate", "ech*")
    assert (done.returncode, "GATE OPEN for ech*" in done.stdout) == (0, True)
    assert project("gate", "--tag", "greeting").returncode == 1
    assert project("gate", "nothing").returncode == 2


def test_scenarios_can_be_a_part_of_the_pack(project):
    project.set_up(top='scenarios = ["pack:core/exit/bad-*"]')
    assert [*project.results()[1]] == ["core/exit/bad-request"]
    done = project.set_up(top='scenarios = ["pack:core/nothing/*"]')("run")
    assert (done.returncode, "pack:core/nothing/*" in done.stderr) == (2, True)
