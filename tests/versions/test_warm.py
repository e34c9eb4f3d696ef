"""`warm = true`, on an agent whose library is in a virtual environment of its own."""

import json
import re
import subprocess
import sys
import textwrap

import pytest

from tests.programs import require_sandbox
from tests.projects import ECHO, HELLO, SOUND, failing

pytestmark = pytest.mark.slow

MANY = {f"s{number}": ECHO | {"prompt": f"Echo {number}."} for number in range(6)}
# The library tells in which process it was loaded, which the agent notes outside what is compared.
NOTING = "import library, sys\nprint('warm' if library.PID != os.getpid() else 'cold', file=sys.stderr)\n"


@pytest.fixture(params=["sandbox = false", "sandbox = true"])
def where(request):
    if request.param.endswith("true"):
        require_sandbox()
    return request.param


@pytest.fixture
def warm(project, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    packages = next(tmp_path.glob("venv/lib/python*/site-packages"))

    def run(library="", old=SOUND, new=SOUND, scenarios=MANY, both="", words=("{script}",)):
        """The results, how each candidate's shown run was started, and what was printed on stderr."""
        (packages / "library").mkdir(exist_ok=True)
        (packages / "library/__init__.py").write_text("import os\nPID = os.getpid()\n" + library)
        codes = [NOTING + textwrap.dedent(code) for code in (old, new)]
        project.set_up(*codes, scenarios, both=f"warm = true\n{both}")
        text = project.config.read_text()
        for name in ("old", "new"):
            start = [str(tmp_path / "venv/bin/python"), *words]
            start = [word.format(script=f"{{root}}/{name}.py", name=name) for word in start]
            text = text.replace(
                json.dumps([sys.executable, "-S", f"{{root}}/{name}.py"])[:-1], json.dumps(start)[:-1]
            )
        project.config.write_text(text)
        done = project("run", "--json", "-j", 1)
        assert done.returncode != 2, done.stderr
        results = {each["scenario"]: each for each in json.loads(done.stdout)["results"]}
        starts = {name: each["candidate_run"]["stderr_tail"].split()[0] for name, each in results.items()}
        return results, starts, done.stderr

    return run


def verdicts(results):
    return {each["verdict"] for each in results.values()}


def test_runs_are_forked_once_one_has_been_checked(warm, where):
    results, starts, _ = warm(both=where)
    assert verdicts(results) == {"match"}
    assert [*starts.values()] == ["cold", *["warm"] * 5]


def test_the_check_is_made_on_a_scenario_that_both_sides_are_sure_to_play(warm):
    _, starts, _ = warm(scenarios=MANY | {"s0": ECHO | {"requires": ["echo"]}})
    assert [name for name, start in starts.items() if start == "cold"] == ["s1"]


def test_a_library_that_is_imported_after_a_variable_was_put_back_is_loaded_ahead(warm, tmp_path):
    (next(tmp_path.glob("venv/lib/python*/site-packages")) / "late.py").write_text(
        "import os; PID = os.getpid()"
    )
    code = """
        os.environ["BRIEF"] = "1"
        del os.environ["BRIEF"]
        import late
        print(late.PID == library.PID, file=sys.stderr)
        print(loop())
    """
    results, _, _ = warm("", code, code)
    assert results["s5"]["candidate_run"]["stderr_tail"].split() == ["warm", "True"]


def test_a_module_is_forked_too(warm):
    results, starts, _ = warm(words=("-u", "-m", "{name}"), both='env.PYTHONPATH = "{root}"')
    assert verdicts(results) == {"match"}
    assert starts["s5"] == "warm"


def test_each_cause_is_confirmed_cold_once(warm, where):
    bug = "print(loop() + ('!' if prompt > 'Echo 2' else ''))"
    results, starts, _ = warm(new=bug, both=where)
    assert [each["verdict"] for each in results.values()] == ["match"] * 2 + ["diverged"] * 4
    assert [*starts.values()] == ["cold", "warm", "cold", "warm", "warm", "warm"]
    assert failing(results["s5"]) == [("final_text", "Done.", "Done.!")]


def test_what_only_warm_runs_show_is_no_finding(warm):
    results, starts, _ = warm(new="print(loop() + '!' * ('4' in prompt and library.PID != os.getpid()))")
    assert verdicts(results) == {"match"}
    assert (starts["s3"], starts["s4"]) == ("warm", "cold")


def test_warm_starts_are_not_tried_on_calls_that_may_race(warm):
    racing = {"prompt": "Race.", "model": [{"calls": ECHO["model"][0]["calls"] * 2}, {"text": "Done."}]}
    code = "print(loop(), os.urandom(4).hex() * (prompt == 'Race.'))"
    _, starts, stderr = warm("", code, code, {"a": racing} | MANY)
    assert ("starts cold" in stderr, starts["s5"]) == (False, "warm")


def test_an_agent_that_differs_when_forked_starts_cold(warm):
    code = "print(loop(), library.WORDS)"
    results, starts, stderr = warm("import sys\nWORDS = sys.argv[1:]", code, code)
    assert "new starts cold, since a warm run differs from a cold one, at final_text" in stderr
    assert (verdicts(results), {*starts.values()}) == ({"match"}, {"cold"})


@pytest.mark.parametrize(
    "library",
    [
        "RULED = os.path.exists('rules.md')",
        "RULED = 'rules.md' in os.listdir()",
        "import pathlib\nRULED = pathlib.Path('rules.md').is_file()",
        "try:\n  RULED = bool(open('rules.md'))\nexcept OSError:\n  RULED = False",
    ],
)
def test_a_file_that_a_library_reads_as_it_loads_is_not_missed(warm, library):
    scenarios = MANY | {"s6": HELLO | {"files": {"rules.md": "Shout."}}}
    results, starts, _ = warm(library, new="print(loop() + '!' * library.RULED)", scenarios=scenarios)
    assert starts["s5"] == "warm"
    assert results["s6"]["verdict"] == "diverged"


@pytest.mark.parametrize("reading", ["os.getenv('TASK')", "dict(os.environ)['TASK']"])
def test_a_variable_that_a_library_reads_as_it_loads_is_not_missed(warm, reading):
    new = "print(loop() + '!' * ('4' in library.TASK))"
    results, _, stderr = warm(f"TASK = {reading}", new=new, both='env.TASK = "{prompt}"')
    assert results["s4"]["verdict"] == "diverged"
    assert "library reads TASK as it loads" in stderr


def test_a_variable_that_the_agent_sets_before_an_import_is_not_missed(warm, tmp_path):
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "late.py").write_text(
        "import os\nM = os.getenv('M', '')"
    )
    new = "os.environ['M'] = '!' * ('4' in prompt)\nimport late\nprint(loop() + late.M)"
    results, starts, _ = warm(new=new)
    assert (starts["s5"], results["s4"]["verdict"]) == ("warm", "diverged")


@pytest.mark.parametrize(
    ("library", "reason"),
    [
        (
            "import concurrent.futures as futures\nPOOL = futures.ThreadPoolExecutor()\nPOOL.submit(int)",
            "needs a running thread as it loads",
        ),
        (
            "import threading, time\nup = threading.Event()\n"
            "threading.Thread(target=lambda: (up.set(), time.sleep(99)), daemon=True).start()\nup.wait()",
            "needs a running thread as it loads",
        ),
        ("LOG = open(os.path.expanduser('~/log'), 'a')", "keeps home/log open from when it loads"),
    ],
)
def test_libraries_that_cannot_be_forked_are_told_of(warm, library, reason):
    results, starts, stderr = warm(library)
    assert f"old starts cold, since library {reason}." in stderr
    assert (verdicts(results), {*starts.values()}) == ({"match"}, {"cold"})


BUSY_LIBRARY = """
import concurrent.futures, pathlib, queue, threading
SETTINGS = {name: value for name, value in os.environ.items() if name.startswith("LIBRARY_")}
HOME = pathlib.Path.home() / ".library"
HOME.mkdir(mode=0o700)
(HOME / "draft").write_text(str(os.listdir(HOME)))
(HOME / "draft").rename(HOME / "config")
brief = threading.Thread(target=int, daemon=True)
brief.start()
brief.join()
with concurrent.futures.ThreadPoolExecutor() as pool:
    pool.submit(int).result()
jobs, answers = queue.Queue(), queue.Queue()
threading.Thread(target=lambda: answers.put(jobs.get() * 2), daemon=True).start()
"""


def test_each_launch_has_the_files_and_threads_that_a_library_made_as_it_loaded(warm, where):
    code = """
        library.jobs.put(prompt)
        config = library.HOME / "config"
        print(loop(), library.answers.get(), config.read_text(), oct(library.HOME.stat().st_mode))
        config.write_text("used")
    """
    results, starts, _ = warm(
        BUSY_LIBRARY, code, code.replace("loop()", "loop() + '!' * ('4' in prompt)"), both=where
    )
    assert (starts["s3"], starts["s5"]) == ("warm", "warm")
    assert failing(results["s4"])[0][1] == "Done. Echo 4.Echo 4. [] 0o40700"


@pytest.mark.parametrize(("printed", "starts"), [("''", "warm warm"), ("library.IS_NEW", "warm cold")])
def test_a_later_turn_is_forked_unless_a_library_acts_on_finding_its_own_file(warm, printed, starts):
    library = "IS_NEW = not os.path.exists('id')\nif IS_NEW: open('id', 'w').write('7')"
    code = f"print(loop(), {printed})"
    results, _, _ = warm(library, code, code, MANY | {"s6": {"turns": [HELLO, HELLO]}})
    assert results["s6"]["candidate_run"]["stderr_tail"].split() == starts.split()


def test_a_file_that_a_library_would_make_is_not_put_over_the_scenario_s(warm):
    library = "if not os.path.exists('rules.md'): open('rules.md', 'w').write('Whisper.')"
    scenarios = MANY | {"s6": HELLO | {"files": {"rules.md": "Shout."}}}
    new = "print(loop() + '!' * ('Shout' in open('rules.md').read()))"
    results, starts, _ = warm(library, new=new, scenarios=scenarios)
    assert (starts["s5"], failing(results["s6"])) == ("warm", [("final_text", "Hello.", "Hello.!")])


def test_a_server_is_forked_too(warm, where):
    code = """
        from http.server import BaseHTTPRequestHandler, HTTPServer
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                messages[:] = [{"role": "user", "content": json.loads(self.rfile.read(int(self.headers["content-length"])))}]
                answer = loop().encode()
                self.send_response(200)
                self.end_headers()
                self.wfile.write(answer)
        HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
    """
    keys = 'driver = "http"\nenv.PORT = "{listen_port}"\nrequest = { path = "/", json = "{prompt}" }\n'
    results, starts, _ = warm("", code, code, both=keys + where)
    assert (verdicts(results), starts["s5"]) == ({"match"}, "warm")


def test_a_command_that_is_not_python_starts_cold(project):
    project.set_up(scenarios=MANY, both="warm = true")
    project.config.write_text(project.config.read_text().replace("command = [", 'command = ["env", '))
    done = project("run")
    assert (done.returncode, done.stderr.count("its command is not Python")) == (0, 2)


def test_a_forked_run_has_all_that_a_started_one_has(warm, project):
    """Each fault is in a late scenario, and the reference shows that a warm run saw it as a cold one does."""
    code = """
        import atexit, subprocess, time
        seen = [sorted(os.listdir(each)) for each in (".", "..", os.environ["HOME"])]
        seen += [sys.stdin.read(), __name__, library.SET, os.environ["SET"], sorted(os.listdir("/proc/self/fd"))]
        unclosed = open("left.txt", "w")
        unclosed.write(json.dumps(seen))
        open(os.path.expanduser("~/left.txt"), "w").close()
        atexit.register(print, "bye")
        if prompt == "crash": raise KeyError("lost")
        if prompt == "child": subprocess.Popen(["sleep", "60"])
        if prompt == "orphan": os.kill(os.getppid(), 9); time.sleep(60)
        print(loop())
    """
    library = "print('loaded')\nSET = os.environ['SET'] = '1'"
    scenarios = {"a": HELLO, "b": ECHO | {"stdin": ["typed"]}, "z": HELLO | {"prompt": "After all that."}}
    scenarios |= {name: HELLO | {"prompt": name, "may_fail": True} for name in ("crash", "child", "orphan")}
    scenarios["interrupt"] = {"prompt": "Wait.", "model": [{"interrupt": "sigint"}], "may_fail": True}
    warm(library, code, code, scenarios)
    assert project("record").returncode in (0, 3)
    _, results = project.results("--baseline", "-j", 1)
    for name in ("b", "child", "interrupt", "z"):
        assert (results[name]["verdict"], results[name]["findings"]) == ("match", []), name
        assert re.search(
            r"^warm|fork_server_script\.py|runpy", results[name]["candidate_run"]["stderr_tail"]
        ), name


def test_stored_warm_runs_give_the_same_verdicts(warm, project):
    first, _, _ = warm(new="print(loop() + '!' * ('4' in prompt))", both='inputs = ["*.py"]')
    _, again = project.results()
    assert {name: each["verdict"] for name, each in again.items()} == {
        name: each["verdict"] for name, each in first.items()
    }
    assert all(each["candidate_run"]["reused"] for each in again.values())
