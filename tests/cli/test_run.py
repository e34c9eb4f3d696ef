import json
import os
import pty
import re
import subprocess
import sys
import tomllib

import pytest

from parity.base.secret_masking import secret_placeholder
from tests.projects import ECHO, HELLO, SOUND, failing, writable

pytestmark = pytest.mark.slow

HANG = "import time; ask(); time.sleep(300)"


def test_the_same_behaviour_is_a_match(project):
    done = project.set_up(scenarios={"a": HELLO, "b/c": ECHO})("run")
    assert done.returncode == 0
    assert "MATCH     b/c" in done.stdout
    assert done.stdout.endswith("Parity holds. 2 scenarios: 2 match. 1 of 2 tools were called.\n")


def test_redirected_output_has_a_line_of_progress_for_each_scenario(project):
    done = project.set_up(scenarios={"a": HELLO, "b": ECHO})("run", "--json", "-j", "1")
    assert re.fullmatch(
        r"(Sandbox: .*\n)?\[\d+:\d\d 1/2\] \w: match\n\[\d+:\d\d 2/2\] \w: match\n", done.stderr
    )
    assert len(json.loads(done.stdout)["results"]) == 2


@pytest.mark.parametrize("side", ["old", "new"])
def test_stderr_is_that_of_the_side_that_failed_and_holds_the_error(project, side):
    dies = "ask(); sys.stderr.write('TypeError: no such order\\n' + '    at f (a.js:1:1)\\n' * 30 + 'Node.js v20\\n'); sys.exit(1)"
    quiet = "print(loop()); sys.stderr.write('all is well')"
    printed = project.set_up(**{"old": quiet, "new": quiet, side: dies})("run").stdout
    assert "TypeError: no such order" in printed
    assert "all is well" not in printed


def test_a_divergence_shows_both_values_and_how_to_rerun_it(project):
    project.set_up(new="print(loop().upper())", scenarios={"a b": HELLO})
    done = project("run")
    assert done.returncode == 1
    assert done.stdout.startswith(
        "Diverged. 1 scenario: 1 diverged. 1 cause. 0 of 2 tools were called.\n\nCAUSE 1  "
    )
    assert (
        "    old  Hello.\n    new  HELLO.\n"
        "  The candidate is steady: it differs in this way in both runs.\n" in done.stdout
    )
    assert "  rerun: parity run 'a b'\n" in done.stdout
    status, results = project.results()
    assert (status, failing(results["a b"])) == (1, [("final_text", "Hello.", "HELLO.")])


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("pass", "the reference never reached the model"),
        ("sys.exit(1)", "the reference never reached the model"),
        (HANG, "both timed out"),
        ("ask(); os.abort()", "both crashed after 1 of 2 steps"),
        ("ask()", "both ended after 1 of 2 steps"),
        ("loop(); sys.exit(1)", "both failed after 2 of 2 steps"),
        ("loop(); ask()", "both asked for more than the 2 steps"),
        ("del tools['echo']; ask(); ask()", "the script calls echo, but the reference offers read"),
    ],
)
def test_two_agents_that_are_broken_alike_never_match(project, code, reason):
    status, results = project.set_up(
        code, code, {"a": ECHO}, both="timeout = 3" if code == HANG else ""
    ).results()
    assert (status, results["a"]["verdict"]) == (3, "inconclusive")
    assert reason in results["a"]["reason"]


def test_failing_alike_after_a_fault_is_a_match_and_says_so(project):
    scenarios = {
        "fault": {"prompt": "Hi", "model": [{"status": 401}]},
        "may": {"prompt": "Hi", "model": ECHO["model"][:1], "may_fail": True},
    }
    done = project.set_up(scenarios=scenarios)("run")
    assert done.returncode == 0
    assert "MATCH     fault  (both failed)\nMATCH     may  (both failed)" in done.stdout


def test_expect_is_held_against_each_side(project):
    scenarios = {
        "both": HELLO | {"expect": {"final_text": "Bye."}},
        "new": HELLO | {"files": {"a": "x"}, "expect": {"files": {"a": "x"}}},
    }
    status, results = project.set_up(
        new=SOUND + "; open('a', 'w')", scenarios=scenarios, config='[compare]\nfiles = "off"'
    ).results()
    assert (status, results["both"]["verdict"], results["new"]["verdict"]) == (1, "inconclusive", "diverged")
    assert failing(results["new"]) == [('expect.files["a"]', "x", "")]


def test_a_scenario_is_skipped_for_a_tool_that_the_reference_lacks(project):
    project.set_up(scenarios={"a": HELLO, "b": HELLO | {"requires": ["bash"]}})
    status, results = project.results()
    assert (status, results["b"]["verdict"], results["b"]["reason"]) == (
        3,
        "skipped",
        "the reference does not offer bash",
    )
    assert project("run", "b").returncode == 3


def test_a_run_of_nothing_is_no_pass(project):
    assert project.set_up(scenarios={})("run").returncode == 3


def test_an_agent_that_fails_to_start_shows_its_command_its_stderr_and_what_to_try(project):
    done = project.set_up(new="sys.exit('No module named \\x1b[2Jx')", scenarios={"a": HELLO, "b": HELLO})(
        "run"
    )
    assert done.returncode == 1
    for words in (
        "new exited with status 1 without reaching the model",
        f"{project.root}/new.py '{{prompt}}'",
        "No module named ␛[2Jx",
        "try:",
    ):
        assert done.stdout.count(words) == 1


def test_wrong_input_exits_2_before_any_agent_starts(project):
    project.set_up(scenarios={"a": HELLO, "z": {"prompt": "Hi", "modle": []}})
    for words, message in [
        ([], 'scenarios/z.json: unknown key "modle". Did you mean "model"?'),
        (["a", "--candidate", "neww"], 'Did you mean "new"?'),
        (["--config", "absent.toml"], "absent.toml: No such file"),
    ]:
        done = project("run", "--json", *words)
        assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)
    assert not (project.root / ".parity").exists()


def test_a_program_that_is_not_there_exits_2(project):
    project.set_up(config='[agents.other]\ncommand = ["no-such-program"]')
    done = project("run", "--candidate", "other")
    assert (done.returncode, '"no-such-program" was not found' in done.stderr) == (2, True)


def test_a_note_is_shown_once_and_fails_nothing(project):
    done = project.set_up(
        new="plain = ask\nask = lambda: plain(n=1)\n" + SOUND,
        scenarios=dict.fromkeys("abc", HELLO),
    )("run")
    assert (done.returncode, done.stdout.count("request_params.n")) == (0, 1)


def test_noise_is_flaky_until_its_proposed_mask_is_pasted(project):
    noisy = "print(loop(), 'by worker', int.from_bytes(os.urandom(3)))"
    done = project.set_up(noisy, noisy, config='[[masks]]\npattern = "never"')("run")
    assert (done.returncode, "FLAKY     hello" in done.stdout) == (3, True)
    assert "The mask 'never' matched nothing." in done.stdout
    snippet = done.stdout[done.stdout.index("[[masks]]") :].split("\n\n")[0]
    assert tomllib.loads(snippet)["masks"][0]["facet"] == "final_text"
    project.paste(snippet)
    assert project("run").returncode == 0


def test_a_steady_finding_beside_noise_still_diverges(project):
    noisy = "print(loop(), 'by worker', int.from_bytes(os.urandom(3)))"
    status, results = project.set_up(noisy, noisy + "; open('x', 'w')").results()
    assert (status, {each["path"]: each["flaky"] for each in results["hello"]["findings"]}) == (
        1,
        {'files["x"]': False, "final_text": True},
    )


def shouts_in(runs, tally):
    return f"""
        with open({str(tally)!r}, "a") as tally:
            tally.write("x")
            tally.flush()
            print(loop().upper() if tally.tell() in {runs} else loop())
    """


@pytest.mark.parametrize(
    ("reference", "candidate", "verdict", "launches"),
    [
        ([3], [1], "flaky", 3),
        ([6], [1], "flaky", 6),
        ([], [1], "diverged", 6),
        ([3], [1, 2], "diverged", 2),
    ],
)
def test_a_race_in_the_candidate_is_sought_in_the_reference(project, reference, candidate, verdict, launches):
    ours, theirs = project.root / "ours.log", project.root / "theirs.log"
    project.set_up(shouts_in(reference, ours), shouts_in(candidate, theirs), both=writable(project.root))
    assert (project.results()[1]["hello"]["verdict"], len(ours.read_text())) == (verdict, launches)
    assert json.loads(project("judge", "--json").stdout)["results"][0]["verdict"] == verdict


def swaps_results_in(runs, tally):
    return f"""
        with open({str(tally)!r}, "a") as tally:
            tally.write("x")
            reply = ask()
            calls = reply["tool_calls"][:: -1 if tally.tell() in {runs} else 1]
        messages += [reply, *({{"role": "tool", "tool_call_id": each["id"], "content": "ok"}} for each in calls)]
        print(ask()["content"])
    """


@pytest.mark.parametrize(
    ("reference", "candidate", "verdict"),
    [([1, 2], [], "match"), ([5], [1, 2], "match"), ([], [1, 2], "diverged")],
)
def test_the_order_of_results_counts_only_if_the_reference_keeps_to_one(
    project, reference, candidate, verdict
):
    calls = [{"tool": "echo", "args": {"text": text}} for text in ("one", "two")]
    scenarios = {"two": ECHO | {"model": [{"calls": calls}, {"text": "Done."}]}}
    old = swaps_results_in(reference, project.root / "ours.log")
    new = swaps_results_in(candidate, project.root / "theirs.log")
    project.set_up(old, new, scenarios, both=writable(project.root))
    assert project.results()[1]["two"]["verdict"] == verdict
    assert json.loads(project("judge", "--json").stdout)["results"][0]["verdict"] == verdict


def test_a_steady_finding_beside_a_shared_race_still_diverges(project):
    new = shouts_in([1], project.root / "theirs.log") + "    open('x', 'w')"
    status, results = project.set_up(
        shouts_in([4], project.root / "ours.log"), new, both=writable(project.root)
    ).results()
    flaky = {each["path"]: each["flaky"] for each in results["hello"]["findings"]}
    assert (status, flaky) == (1, {'files["x"]': False, "final_text": True})


@pytest.mark.parametrize(
    ("check", "code"),
    [
        ("call_without_result", "messages.append(ask()); ask()"),
        (
            "result_without_call",
            "ask(); messages.append({'role': 'tool', 'tool_call_id': 'x', 'content': ''}); ask()",
        ),
        ("repeated_id", "r = ask(); r['tool_calls'] *= 2; messages.append(r); ask()"),
        ("invalid_unicode", "tools['echo'] = lambda args: '\\ud83d'; loop()"),
        ("unknown_path", "post({}, '/telemetry'); loop()"),
    ],
)
def test_a_fault_that_both_share_is_a_warning(project, check, code):
    status, results = project.set_up(
        code, code, {"a": ECHO | {"may_fail": True}}, '[checks]\nunknown_path = "warn"'
    ).results()
    assert status == 0
    assert {each["check"]: each["agents"] for each in results["a"]["warnings"]}[check] == [
        "reference",
        "candidate",
    ]


def test_config_can_make_a_check_fail(project):
    project.set_up("ask()", "ask()", {"a": {"prompt": "Hi", "model": [{"status": 401}]}})
    done = project("run")
    assert (done.returncode, "WARNING   silent_failure (both) in a" in done.stdout) == (0, True)
    project.paste('[checks]\nsilent_failure = "fail"')
    status, results = project.results()
    assert (status, failing(results["a"])[0][0]) == (1, "checks.silent_failure")


def test_a_probe_is_compared_and_one_that_finds_nothing_proves_nothing(project):
    code = SOUND + "; open(os.environ['HOME'] + '/n', 'w').write({!r})"
    scenarios = {"found": HELLO | {"probes": {"n": "~/n"}}, "nothing": HELLO | {"probes": {"n": "~/other"}}}
    _, results = project.set_up(code.format("1"), code.format("2"), scenarios).results()
    assert (failing(results["found"]), results["nothing"]["verdict"]) == (
        [("probes.n", "1", "2")],
        "inconclusive",
    )


@pytest.mark.parametrize("promise", ['final_text = {regex = "A: (.*)"}', 'session = {file = "~/s"}'])
def test_promised_evidence_that_is_absent_is_never_a_match(project, promise):
    keeps = "print('A:', loop()); open(os.environ['HOME'] + '/s', 'w').write('{}')"
    project.set_up(keeps, "print('A;', loop())", both=promise)
    _, results = project.results()
    assert any(candidate is None for _, _, candidate in failing(results["hello"]))
    assert project.results("--reference", "new")[1]["hello"]["verdict"] == "inconclusive"


def test_no_key_reaches_an_agent_unasked_or_is_stored(project):
    code = "tools['echo'] = lambda args: json.dumps(dict(os.environ))\nprint(loop(), os.environ); print(os.environ, file=sys.stderr)"
    keys = {
        "OPENAI_API_KEY": "sk-unasked-0123456789",
        "SERVICE_TOKEN": "hunter2-hunter2",
        "DB": "pg://me:correct-horse@db/x",
    }
    project.set_up(code, code + "; sys.exit(1)", {"a": ECHO}, both='pass_env = ["SERVICE_TOKEN", "DB"]')
    printed = "".join(project(command, env=keys).stdout for command in ("run", "report", "record"))
    stored = printed + "".join(path.read_text() for path in project.root.rglob("*") if path.is_file())
    assert f"pg://me:{secret_placeholder('correct-horse')}@db/x" in stored
    assert not [secret for secret in ("sk-unasked", "hunter2", "correct-horse") if secret in stored]


def test_runs_are_kept_out_of_git_and_only_recent_ones_stay(project):
    runs = project.set_up().root / ".parity/runs"
    for name in [f"01ARZ3NDEKTSV4RRFFQ69G5F{n:02}" for n in range(12)] + ["mine"]:
        (runs / name).mkdir(parents=True)
        (runs / name / "results.json").touch()
    project("run")
    assert (project.root / ".parity/.gitignore").read_text() == "*\n"
    assert len(list(runs.iterdir())) == 11
    assert (runs / "mine").exists()
    [kept] = runs.glob("*/scenarios/hello.candidate")
    assert json.loads((kept / "requests.jsonl").read_text())["path"] == "/v1/chat/completions"
    assert (kept / "stdout.txt").read_text() == "Hello.\n"


def test_j_bounds_the_agent_processes_at_once(project, tmp_path):
    code = f"import time; os.mkdir({str(tmp_path / 'lock')!r}); time.sleep(0.1); os.rmdir({str(tmp_path / 'lock')!r})\n{SOUND}"
    assert (
        project.set_up(code, code, dict.fromkeys("abc", HELLO), both=writable(tmp_path))(
            "run", "-j", "1"
        ).returncode
        == 0
    )


def test_a_terminal_gets_a_progress_bar_and_colour(project):
    ours, theirs = pty.openpty()
    command, shown = [sys.executable, "-m", "parity", "run"], b""
    with subprocess.Popen(
        command, cwd=project.set_up().root, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        try:
            while data := os.read(ours, 4096):
                shown += data
        except OSError:
            pass  # Linux reports the end of a terminal's output as an error.
    os.close(ours)
    assert b"1/1" in shown
    assert b"\x1b[32m\x1b[1mMATCH" in shown


def test_what_one_side_ignores_is_compared_on_neither_but_for_the_scenarios_own_files(project):
    writes = SOUND + "; open('new.log', 'w')"
    project.set_up(
        writes, writes + "; open('own.log', 'w')", {"a": HELLO, "b": HELLO | {"files": {"own.log": "x"}}}
    )
    project.paste('ignore = ["*.log"]')
    _, results = project.results()
    assert (results["a"]["verdict"], 'files["*.log"]' in results["a"]["not_compared"]) == ("match", True)
    assert failing(results["b"]) == [('files["own.log"]', None, "")]


def test_a_call_sent_back_in_the_scenarios_spelling_does_not_pass_for_a_mapped_one(project):
    new = "tools = {'say': str, 'read': str}; r = ask(); c = r['tool_calls'][0]; c['function']['name'] = 'echo'\n"
    new += "messages += [r, {'role': 'tool', 'tool_call_id': c['id'], 'content': 'one'}]\n" + SOUND
    project.set_up(new=new, scenarios={"a": ECHO}).paste('tools.echo = {name = "say"}')
    assert failing(project.results()[1]["a"]) == [("requests[1].added[0].flaw", None, "not as served")]


def test_a_step_that_repeats_does_not_excuse_a_crash_at_its_first_call(project):
    scenario = {"prompt": "Go.", "model": [ECHO["model"][0] | {"repeat": 2}, {"text": "Done."}]}
    code = "ask(); sys.exit(1)"
    assert project.set_up(code, code, {"a": scenario}).results()[1]["a"]["verdict"] == "inconclusive"


def test_a_candidate_that_runs_a_tool_it_never_offered_gets_a_warning(project):
    new = "plain = ask\ndef ask(): return plain(tools=[])\n" + SOUND
    [warning] = project.set_up(new=new, scenarios={"a": ECHO}).results()[1]["a"]["warnings"]
    assert (warning["check"], warning["agents"]) == ("tool_not_offered", ["candidate"])


def test_where_both_fail_at_different_steps_each_error_is_shown(project):
    def failing_on(text):
        return f"tools['echo'] = lambda a: sys.exit('error: no {text}') if a['text'] == '{text}' else 'ok'\nloop()"

    steps = [{"calls": [{"tool": "echo", "args": {"text": text}}]} for text in ("one", "two")]
    scenarios = {"a": {"prompt": "Echo.", "model": [*steps, {"text": "Done."}]}}
    shown = project.set_up(failing_on("one"), failing_on("two"), scenarios)("run").stdout
    assert "error: no one" in shown
    assert "error: no two" in shown
