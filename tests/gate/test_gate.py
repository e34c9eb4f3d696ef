import pytest

from tests.projects import ECHO, HELLO

pytestmark = pytest.mark.slow

# The candidate shouts wherever the prompt says so, and both misbehave on request.
OLD = "if prompt == 'nothing': sys.exit()\nprint(loop(), *[f'job {int.from_bytes(os.urandom(3))}'] * (prompt == 'noise'))"
NEW = (
    OLD.replace("loop()", "loop().upper() if prompt.startswith('shout') else loop()")
    + "\nif prompt == 'shout and write': open('x', 'w')"
)
SHOUT, NOTHING, NOISE = (HELLO | {"prompt": prompt} for prompt in ("shout", "nothing", "noise"))
SKIPPED = HELLO | {"requires": ["bash"]}
MILESTONES = '[[milestones]]\nid = "M1"\n[[milestones]]\nid = "M2"\n'
WAIVER = '[[waivers]]\nscenario = "b"\npath = "final_text"\nreason = "It is meant to shout."\n'


def ending(done):
    return done.returncode, done.stdout[done.stdout.index("GATE ") :]


@pytest.mark.parametrize(
    ("scenario", "config", "status", "why"),
    [
        (ECHO, "", 0, "GATE OPEN for everything: 2 of 2 scenarios matched"),
        (SHOUT, "", 1, "diverged: b"),
        (NOTHING, "", 3, "inconclusive: b"),
        (NOISE, "", 3, "flaky: b"),
        (SKIPPED, "", 3, "skipped: b"),
        (SKIPPED, '[gate]\nallow_skips = ["b"]', 0, "1 may be skipped"),
        (
            SKIPPED | {"milestone": "M1"},
            '[gate]\nallow_skips = ["*"]\n[[milestones]]\nid = "M1"',
            3,
            "all its scenarios were skipped",
        ),
        (HELLO | {"milestone": "M1"}, MILESTONES, 3, "milestone M2 is empty"),
        (SHOUT, WAIVER, 0, "GATE OPEN"),
        (SHOUT, WAIVER + 'reference = "Hello."\ncandidate = "HELLO."\nexpires = 2999-01-01', 0, "GATE OPEN"),
        (SHOUT, WAIVER + 'candidate = "HELLO!"', 1, "diverged: b"),
        (SHOUT, WAIVER + "expires = 2020-01-01", 1, "expired on 2020-01-01"),
        (HELLO | {"prompt": "shout and write"}, WAIVER, 1, "diverged: b"),
        (HELLO, WAIVER, 1, "is unused: it covered nothing"),
        (HELLO, WAIVER.replace('"b"', '"renamed"'), 1, "is unused: it covered nothing"),
        (NOTHING, WAIVER, 3, "inconclusive: b"),
    ],
)
def test_every_outcome(project, scenario, config, status, why):
    code, words = ending(project.set_up(OLD, NEW, {"a": HELLO, "b": scenario}, config)("gate"))
    assert (code, why in words) == (status, True), words


def test_a_gate_on_nothing_is_shut(project):
    assert ending(project.set_up(scenarios={})("gate")) == (
        3,
        "GATE BLOCKED for everything:\n  nothing was compared\n"
        '  "scenarios" lists scenarios, where there is no scenario. Write one, or unlist it\n',
    )


def test_a_milestone_takes_in_those_before_it_and_no_more(project):
    config = (
        MILESTONES
        + 'tags = ["late"]\n[[milestones]]\nid = "M3"\nscenarios = ["c*"]\n'
        + WAIVER.replace('"b"', '"d"')
    )
    scenarios = {"a": HELLO | {"milestone": "M1"}, "b": SHOUT | {"tags": ["late"]}, "c": HELLO, "d": SHOUT}
    project.set_up(OLD, NEW, scenarios, config)
    assert ending(project("gate", "--milestone", "M1"))[0] == 0
    assert ending(project("gate", "--milestone", "M3")) == (
        1,
        "GATE BLOCKED for milestones M1, M2, M3:\n  diverged: b\n",
    )


def test_an_unknown_milestone_is_an_error(project):
    project.set_up(config=MILESTONES)
    assert project("gate", "--milestone", "M9").returncode == 2
    project.scenario("b", HELLO | {"milestone": "m1"})
    done = project("gate")
    assert (done.returncode, done.stderr) == (
        2,
        'scenarios/b.json: milestone: parity.toml has no "m1". Did you mean "M1"?\n',
    )


@pytest.mark.parametrize(
    ("now", "status", "why"),
    [
        (HELLO, 0, "nothing that passed before has regressed"),
        (SHOUT, 1, "now diverged: a"),
        (NOTHING, 3, "now inconclusive: a"),
        (None, 1, "now gone: a"),
    ],
)
def test_a_port_under_way_is_blocked_only_by_regressions(project, now, status, why):
    project.set_up(OLD, NEW, {"b": SHOUT, "new": SHOUT} | ({"a": now} if now else {}))
    before = '{"schema": 1, "results": [{"scenario": "a", "verdict": "match"}, {"scenario": "b", "verdict": "diverged"}]}'
    (project.root / "before.json").write_text(before)
    code, words = ending(project("gate", "--no-regressions-since", "before.json"))
    assert (code, why in words) == (status, True), words


def test_a_waiver_can_be_written_for_any_text(project):
    project.set_up(new="print(loop() + '\\x7f\\u202e\"\\'\\\\'); open('a \"b\"', 'w').write('\\r\\n')")
    project("run")
    project("accept", *project.causes(), "--reason", 'It is "meant" \\ so.')
    assert project.results()[1]["hello"]["verdict"] == "waived"


def test_the_gate_reads_its_own_json_and_writes_the_step_summary(project):
    project.set_up(OLD, NEW, {"a": HELLO, "b": SHOUT})
    (project.root / "before.json").write_text(project("gate", "--json").stdout)
    done = project("gate", "--no-regressions-since", "before.json", env={"GITHUB_STEP_SUMMARY": "summary.md"})
    assert done.returncode == 0
    assert "**The gate is open** for everything." in (project.root / "summary.md").read_text()


def test_the_waiver_for_a_missing_file_does_not_cover_a_wrong_one(project):
    writes = "print(loop()); open('a', 'w').write({!r})"
    project.set_up(writes.format("good"))("run")
    project("accept", *project.causes(), "--reason", "It is no longer needed.")
    waiver = "[[waivers]]" + project.config.read_text().partition("[[waivers]]")[2]
    assert project.set_up(writes.format("good"), config=waiver)("gate").returncode == 0
    assert project.set_up(writes.format("good"), writes.format("bad"), config=waiver)("gate").returncode == 1


def test_earlier_results_that_are_empty_open_no_gate(project):
    (project.set_up().root / "before.json").write_text('{"schema": 1, "results": []}')
    assert project("gate", "--no-regressions-since", "before.json").returncode == 3
