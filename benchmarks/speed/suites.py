"""What `parity run` adds to the agents' own time, and how soon the command starts."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ruamel.yaml import YAML

from benchmarks.speed.measure import FIRST_RELEASE, PARITY, Row, best, command, seconds, timed
from tests.projects import ECHO, SOUND, Project
from tests.versions.sources import SHOUTS, commit, configure

_SCENARIOS = 60
_STORED = 1000
_STARTS = {
    "waiting": "import time\ntime.sleep(0.2)\n",
    "computing": "import time\nend = time.process_time() + 0.2\nwhile time.process_time() < end: pass\n",
}


class _Bare(BaseHTTPRequestHandler):
    """Plays the same two replies, and does nothing else."""

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        call = {"id": "1", "function": {"name": "echo", "arguments": '{"text": "one"}'}}
        message = {"role": "assistant"} | ({"content": "Done."} if messages[1:] else {"tool_calls": [call]})
        self.wfile.write(
            b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps({"choices": [{"message": message}]}).encode()
        )


def overhead(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Bare) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {"OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1"}

        def one(agent):
            words = [sys.executable, "-S", folder / agent, "Echo."]
            assert subprocess.check_output(words, env=environment) == b"Done.\n"

        def bare():
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(one, ["old.py", "new.py"] * _SCENARIOS))

        for how, code in _STARTS.items():
            Project(folder).set_up(code + SOUND, code + SOUND, {f"s{n}": ECHO for n in range(_SCENARIOS)})
            ours, theirs = best(2, command(PARITY, "run", "-j2", cwd=folder), bare)
            work = f"{_SCENARIOS} scenarios, two agents at a time, each {how} 0.2 s to start"
            beside, ratio = f"a bare server {seconds(theirs)}", ours / theirs
            yield Row(work, seconds(ours), beside, f"{ratio:.2f} times the time", "1.15 times", ratio <= 1.15)
        server.shutdown()


def judging(folder):
    """Scenarios in YAML, with five calls each. Half of them diverge, by three causes."""
    changed = "a['text'].replace('total', 'sum').replace('\\n', '\\r\\n').replace('pear', 'plum')"
    bugs = f"tools['echo'] = lambda a: {changed}\n"
    Project(folder).set_up(SOUND, bugs + SOUND, {})
    for n in range(_STORED):
        words = ["the total is 12", "one\ntwo", "a pear in a bowl", "this", "that", "the other"][n % 6]
        steps = [
            {"calls": [{"tool": "echo", "args": {"text": f"{words} of {n}.{step}"}}]} for step in range(5)
        ]
        scenario = ECHO | {"model": [*steps, {"text": "Done."}]}
        YAML().dump(scenario, folder / "scenarios" / f"s{n}.yaml")
    ran = timed(command(PARITY, "run", "-j2", cwd=folder, status=1))
    [ours] = best(3, command(PARITY, "judge", cwd=folder, status=1))
    work = f"`parity judge` on {_STORED:,} stored scenarios of five calls, half of them diverged"
    yield Row(work, seconds(ours), f"`parity run` {seconds(ran)}", seconds(ours), "10 s", ours < 10)


def bisecting(folder):
    (root := folder / "app").mkdir()
    commit(root, tag="v1")
    commits = [commit(root, SHOUTS if n >= 23 else SOUND, f"Step {n}") for n in range(1, 65)]
    configure(Project(root))
    words = ["env", f"XDG_CACHE_HOME={folder}", PARITY, "bisect", "app@v1", "app@main", "--json"]
    start, done = time.perf_counter(), subprocess.run(words, cwd=root, capture_output=True)
    ours, builds = time.perf_counter() - start, len([*folder.glob("parity/*.whole")])
    assert [each["first_in"] for each in json.loads(done.stdout)["causes"]] == [[commits[22]]]
    work = "Bisecting 64 commits of a small agent, for one scenario"
    yield Row(work, seconds(ours), "", f"{builds} builds", "8 builds", builds <= 8)


def refusing(folder):
    text = "prompt: Hello.\nmodel:\n" + "  - text: some words\n" * 760_000
    Project(folder).set_up(SOUND, SOUND, {})
    (folder / "scenarios/long.yaml").write_text(text)
    runs = [command(program, "run", cwd=folder, status=2) for program in (PARITY, FIRST_RELEASE)]
    assert b"more than 500,000 values" in runs[0]()
    ours, first = best(1, *runs)
    beside = f"first release {seconds(first)}"
    yield Row("Refusing a scenario of 16 MB", seconds(ours), beside, seconds(ours), "1 s", ours <= 1)


def start(folder):
    ours, theirs = best(
        20, command(PARITY, "--help", cwd=folder), command(sys.executable, "-c", "import click", cwd=folder)
    )
    beside, ratio = f"`import click` {seconds(theirs)}", ours / theirs
    yield Row("`parity --help`", seconds(ours), beside, f"{ratio:.1f} times the time", "2 times", ratio <= 2)
