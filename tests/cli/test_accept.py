"""`parity accept`, through the real command."""

import tomllib

import pytest

from tests.projects import SOUND

pytestmark = pytest.mark.slow

PREFIX = "tools['echo'] = lambda a: 'Contents: ' + a['text']\n"
WRITES = "print(loop()); open('log.txt', 'w', newline='').write({!r})"
LONG = "".join(f"line {number} is here\n" for number in range(400))
MEANT = ("--reason", "It is meant.")


def echo(text):
    return {
        "prompt": "Echo.",
        "model": [{"calls": [{"tool": "echo", "args": {"text": text}}]}, {"text": "Done."}],
    }


def edits(project):
    return {cause["edit"]: cause["scenarios"] for cause in project.causes().values()}


def id_of(project, words):
    [found] = [id_ for id_, cause in project.causes().items() if words in cause["edit"]]
    return found


@pytest.fixture
def three(project):
    """A prefix on every result, and within two of them another number and other line ends."""
    new = (
        "tools['echo'] = lambda a: 'Contents: ' + a['text'].replace('100', '900').replace('\\n', '\\r\\n')\n"
    )
    scenarios = {"plain": echo("a pear"), "total": echo("total 100"), "lines": echo("one\ntwo")}
    assert project.set_up(new=new + SOUND, scenarios=scenarios)("run").returncode == 1
    return project


@pytest.mark.parametrize("start", ["", "The same long start. " * 4])
def test_each_text_that_a_waiver_lets_be_lost_is_shown(project, start):
    scenarios = {"blank": echo(start + "(empty)"), "warned": echo(start + "warning: old flag")}
    project.set_up(new="tools['echo'] = lambda a: ''\n" + SOUND, scenarios=scenarios)("run")
    [cause] = project.causes()
    printed = project("accept", cause, *MEANT).stdout
    assert ("(empty)" in printed, "warning: old flag" in printed) == (True, True)


def test_accepting_a_prefix_leaves_what_else_changed_in_the_same_values(three):
    rest = {"total 100 → 900": ["total"], "line ends LF → CRLF": ["lines"]}
    assert edits(three) == rest | {'"Contents: " added at the start': ["lines", "plain", "total"]}
    done = three("accept", id_of(three, "Contents"), *MEANT)
    assert (done.returncode, "in 3 scenarios" in done.stdout) == (0, True)
    assert edits(three) == rest
    verdicts = {name: result["verdict"] for name, result in three.results()[1].items()}
    assert verdicts == {"plain": "waived", "total": "diverged", "lines": "diverged"}


def test_an_accepted_cause_is_covered_in_a_later_scenario(project):
    project.set_up(new=PREFIX + SOUND, scenarios={"first": echo("a pear")})("run")
    project("accept", *project.causes(), *MEANT)
    project.scenario("later", echo("something else\naltogether"))
    assert project("gate").returncode == 0


@pytest.mark.parametrize(
    "later", ["", LONG[:3000], LONG.replace("line 7 ", "line 8 ") + "\n", LONG + "more\n\n"]
)
def test_accepting_a_newline_in_a_long_file_covers_nothing_else_in_it(project, later):
    project.set_up(WRITES.format(LONG), WRITES.format(LONG + "\n"))("run")
    project("accept", *project.causes(), *MEANT)
    assert project("gate").returncode == 0
    waiver = "[[waivers]]" + project.config.read_text().partition("[[waivers]]")[2]
    status, results = project.set_up(WRITES.format(LONG), WRITES.format(later), config=waiver).results()
    assert (status, results["hello"]["verdict"]) == (1, "diverged")


def test_with_no_id_it_walks_the_causes_and_asks(three):
    first, second, third = three.causes()
    done = three("accept", stdin="y\nThe first is meant.\nn\nq\n")
    assert [id_ in done.stdout for id_ in (first, second, third)] == [True] * 3
    [waiver] = tomllib.loads(three.config.read_text())["waivers"]
    assert waiver["reason"] == "The first is meant."
    assert [*three.causes()] == [second, third]


def test_a_walk_that_gets_no_answer_keeps_what_was_accepted(three):
    done = three("accept", *MEANT, stdin="y\n")
    assert (done.returncode, "parity accept ID --reason TEXT" in done.stderr) == (2, True)
    assert len(three.causes()) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["{id}"], "--reason"),
        (["{id}", "--reason", " "], "in your own words"),
        (["{id}", "--reason", "Say why this is acceptable."], "in your own words"),
        (["{id}", "ffffffffffff", *MEANT], 'no cause "ffffffffffff"'),
    ],
)
def test_wrong_input_changes_nothing(project, words, message):
    project.set_up(new=PREFIX + SOUND, scenarios={"a": echo("a pear")})("run")
    before, [id_] = project.config.read_bytes(), project.causes()
    done = project("accept", *(word.format(id=id_) for word in words))
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert project.config.read_bytes() == before


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "# Ours.\n" + text.replace(" = ", "   = ").rstrip() + "  # no line end",
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    ],
    ids=["comments", "BOM and CRLF"],
)
def test_the_config_keeps_every_byte(project, saved):
    project.set_up(new=PREFIX + SOUND, scenarios={"a": echo("a pear")})
    project.config.write_bytes(before := saved(project.config.read_text()).encode())
    project.config.chmod(0o640)
    project("run")
    assert project("accept", *project.causes(), *MEANT).returncode == 0
    after = project.config.read_bytes()
    assert after.startswith(before)
    assert after.count(b"\r\n") in (0, after.count(b"\n"))
    assert (project.config.stat().st_mode & 0o777, project.causes()) == (0o640, {})


def test_an_inline_list_of_waivers_is_added_to(project):
    old = '{ scenario = "a", path = "final_text", reason = "Old." }'
    project.set_up(
        new=PREFIX + "print(loop() + '!')", scenarios={"a": echo("a pear")}, top=f"waivers = [{old}]"
    )
    project("run")
    project("accept", *project.causes(), *MEANT)
    assert old in project.config.read_text()
    assert project("gate").returncode == 0


def test_what_only_restates_a_cause_is_accepted_with_it(project):
    project.set_up(new="ask(); sys.exit(1)", scenarios={"a": echo("a pear")})("run")
    [id_] = project.causes()
    assert "exit_code" in project("accept", id_, *MEANT).stdout
    assert project.causes() == {}


def test_a_cause_says_that_the_candidate_breaks_an_expect_and_accepting_it_opens_no_gate(project):
    scenario = echo("total 100") | {"expect": {"tool_results": ["total 100"]}}
    new = "tools['echo'] = lambda a: 'Contents: total 900'\n" + SOUND
    assert (
        "the candidate breaks expect.tool_results"
        in project.set_up(new=new, scenarios={"a": scenario})("run").stdout
    )
    bearings = {cause["edit"]: bool(cause["bearing"]) for cause in project.causes().values()}
    assert bearings == {"total 100 → 900": True, '"Contents: " added at the start': False}
    project("accept", *project.causes(), *MEANT)
    assert project("gate").returncode == 1


def test_a_cause_says_that_the_candidate_mends_a_check(project):
    scenario = {"prompt": "Hi.", "model": [{"status": 401}]}
    project.set_up("try: loop()\nexcept BaseException: pass", SOUND, {"a": scenario})("run")
    assert [cause["bearing"] for cause in project.causes().values()] == ["mends the check silent_failure"]


def test_reports_count_the_causes_that_a_wide_waiver_covers(three):
    three.paste('[[waivers]]\nscenario = "*"\npath = "tool_calls[*].result"\nreason = "Wording."')
    done = three("judge")
    assert (done.returncode, "is wide: it covers 3 causes." in done.stdout) == (0, True)
    three("report")
    for name in ("PARITY_REPORT.md", "reports/parity.html"):
        assert "3 causes" in (three.root / name).read_text()


def test_a_cause_from_a_pack_that_the_config_does_not_list_can_be_accepted(project):
    project.set_up(SOUND, "print(loop() + '!')")
    project("run")
    done = project("run", "pack:core/conversation/plain-answer", "pack:core/conversation/markup")
    assert "rerun: parity run pack:core/" in done.stdout
    project("run", "pack:core/conversation/plain-answer")
    [(cause, about)] = project.causes().items()
    assert len(about["scenarios"]) == 3
    assert project("accept", cause, *MEANT).returncode == 0
    assert "3 scenarios: 3 waived" in project("judge").stdout


def test_accepting_a_flag_of_one_tool_opens_no_gate_for_another_flag_of_another(project):
    def agent(verbose, approved):
        return (
            f"tools['echo'] = lambda a: json.dumps({{'verbose': {verbose}}})\n"
            f"tools['bash'] = lambda a: json.dumps({{'approved': {approved}}})\n{SOUND}"
        )

    pay = {
        "prompt": "Pay.",
        "model": [{"calls": [{"tool": "bash", "args": {"command": "pay"}}]}, {"text": "Done."}],
    }
    scenarios = {"status": echo("a pear"), "pay": pay}
    project.set_up(agent(True, True), agent(False, True), scenarios)("run")
    project("accept", *project.causes(), *MEANT)
    assert project("gate").returncode == 0
    waiver = "[[waivers]]" + project.config.read_text().partition("[[waivers]]")[2]
    project.set_up(agent(True, True), agent(False, False), scenarios, config=waiver)
    assert project("gate").returncode == 1
    assert edits(project) == {"approved true → false": ["pay"]}


def test_a_cause_is_confirmed_once_and_a_new_one_beside_it_is_confirmed_too(project):
    new = "tools['echo'] = lambda a: 'Contents: ' + a['text'].replace('100', '900')\n" + SOUND
    scenarios = {name: echo(f"a {name}") for name in ("apple", "pear", "plum")} | {"total": echo("total 100")}
    _, results = project.set_up(new=new, scenarios=scenarios).results("-j", 1)
    assert {each["verdict"] for each in results.values()} == {"diverged"}
    confirmed = {name for name, each in results.items() if each["repeats"]}
    assert "total" in confirmed
    assert len(confirmed) <= 2
    project("accept", *project.causes(), *MEANT)
    assert project("judge").returncode == 0


def test_a_cause_that_comes_back_with_another_value_says_so(project):
    new = "tools['echo'] = lambda a: a['text'].replace('total ', 'total 9')\n" + SOUND
    assert "with other values" not in project.set_up(new=new, scenarios={"a": echo("total 1")})("run").stdout
    project("accept", id_of(project, "total"), *MEANT)
    project.scenario("b", echo("total 2"))
    assert "It was accepted with other values." in project("run").stdout
