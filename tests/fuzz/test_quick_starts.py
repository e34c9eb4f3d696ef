"""A resident run is compared with a cold run of the same scenario, after runs that could have left something."""

import asyncio
import sys
from dataclasses import replace

import pytest

from parity.config.agent import AgentConfig
from parity.fuzz import quick_starts
from parity.fuzz.quick_starts import QuickStarts, Start
from parity.run.process.launch import NO_LIMIT
from parity.run.process.resident.resident import Resident
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.suite.warm_starts import ColdRuns
from tests.programs import REPO, python, require, require_program, require_sandbox
from tests.projects import ECHO, HELLO, agent_command
from tests.run.services import shops

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="agents stay resident only on Linux"),
]

PYTHON = """
import asyncio, atexit, logging, subprocess, time
import own
own.seen.append(prompt)
state = [own.seen, os.listdir("."), os.listdir(os.environ["HOME"]), os.environ.get("LEFT"), __name__]
os.environ["LEFT"] = "1"
open(os.path.expanduser("~/left"), "w").close()
unclosed = open("state.txt", "w")
unclosed.write(json.dumps(state))
logging.basicConfig(filename="log.txt")
logging.warning("logged")
atexit.register(print, "bye")
if prompt == "crash": raise KeyError("lost")
if prompt == "exit": sys.exit(3)
if prompt == "ask": print(input("Sure? "))
if prompt == "wait": ask(); asyncio.run(asyncio.sleep(25)); time.sleep(25)
if prompt == "hurry":
    ask()
print(loop())
os.chdir("/")
"""
NODE = """
own.seen.push(process.argv[2]);
const prompt = process.argv[2];
const state = [own.seen, fs.readdirSync("."), fs.readdirSync(process.env.HOME), process.env.LEFT, isMain];
process.env.LEFT = "1";
fs.writeFileSync(`${process.env.HOME}/left`, "");
fs.writeFileSync("state.txt", JSON.stringify(state));
process.on("exit", () => console.log("bye"));
setInterval(() => {}, 60000).unref();
const body = JSON.stringify({ model: "m", messages: [{ role: "user", content: prompt }] });
const headers = { authorization: "Bearer k", "content-type": "application/json" };
const ask = async () => (await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body, headers })).json();
(async () => {
  if (prompt === "crash") throw new RangeError("lost");
  if (prompt === "exit") { setTimeout(() => {}, 60000); process.exit(3); }
  if (prompt === "ask") { console.log("Sure? "); for await (const chunk of process.stdin) console.log(`${chunk}`); }
  if (prompt === "wait" || prompt === "hurry") await ask();
  if (prompt === "wait") await new Promise((resolve) => setTimeout(resolve, 50000));
  console.log((await ask()).choices[0].message.content);
  process.chdir("/");
})();
"""
NODE_STARTS = {
    "mjs": 'import fs from "node:fs"; import own from "./own.mjs"; const isMain = import.meta.url === `file://${process.argv[1]}`;',
    "cjs": 'const fs = require("node:fs"); const own = require("./own.cjs"); const isMain = require.main === module;',
}
ENDINGS = [
    HELLO | {"prompt": "crash"},
    HELLO | {"prompt": "exit"},
    HELLO | {"prompt": "ask", "stdin": [{"wait": "Sure?", "line": "y"}]},
    {"prompt": "Wait.", "model": [{"interrupt": {"signal": "sigint", "after": 0}}]},
    HELLO,
]
NEW_NODE = REPO / "examples/support/.node/bin/node"
BUSY = [{"status": 429, "headers": {"retry-after": "50"}}, {"text": "Hello."}]


def runner_of(folder, command, **settings):
    if settings.get("sandbox", True):
        require_sandbox()
    return Runner("agent", AgentConfig.model_validate({"command": command, "timeout": 20} | settings), folder)


def python_agent(folder, code, library="", version=None, **settings):
    (folder / "own.py").write_text("seen = []")
    packages = folder / "site-packages"
    packages.mkdir()
    (packages / "library.py").write_text(library)
    program, _, *rest = agent_command(folder / "agent.py", code)
    return runner_of(
        folder,
        [str(python(version)) if version else program, *rest],
        env={"PYTHONPATH": str(packages)},
        **settings,
    )


def node_agent(folder, kind, code=NODE, **settings):
    (folder / "own.mjs").write_text("export default { seen: [] };")
    (folder / "own.cjs").write_text("exports.seen = [];")
    (folder / f"agent.{kind}").write_text(NODE_STARTS[kind] + code)
    return runner_of(folder, [require_program("node"), f"{folder}/agent.{kind}", "{prompt}"], **settings)


def agent_in(folder, kind, **settings):
    """`kind` is a version of Python, or the suffix of a script for Node."""
    if kind in NODE_STARTS:
        return node_agent(folder, kind, **settings)
    return python_agent(folder, PYTHON, version=kind, **settings)


def play(runner, scenarios, probe=HELLO):
    """How the agent starts in the end, and each scenario's run."""

    async def work():
        starts = QuickStarts(runner, Scenario.model_validate(probe))
        try:
            await starts.calibrate()
            runs = [await starts.run(Scenario.model_validate(each)) for each in scenarios]
            return starts.start, runs
        finally:
            await starts.close()

    return asyncio.run(work())


def differences_from_cold(runner, scenarios, runs):
    async def work():
        colds = [ColdRuns(runner, Scenario.model_validate(each), NO_LIMIT) for each in scenarios]
        return await asyncio.gather(*(cold.where_differs(run) for cold, run in zip(colds, runs, strict=True)))

    return [path for path in asyncio.run(work()) if path]


@pytest.mark.parametrize(("kind", "sandbox"), [("3.9", True), ("3.13", False), ("mjs", True), ("cjs", False)])
def test_however_a_launch_ends_the_next_is_as_a_cold_one(tmp_path, kind, sandbox):
    runner = agent_in(tmp_path, kind, sandbox=sandbox)
    start, runs = play(runner, ENDINGS)
    assert (start, all(run.is_warm for run in runs)) == (Start("resident"), True)
    assert [run.trace.exit_code for run in runs] == [1, 3, 0, -2, 0]
    assert differences_from_cold(runner, ENDINGS, runs) == []


@pytest.mark.parametrize("kind", ["3.11", "3.13", "mjs"])
def test_a_back_off_is_skipped_and_still_counts_and_each_run_has_its_own_lines(tmp_path, kind):
    scenarios = [{"prompt": prompt, "model": BUSY} for prompt in ("wait", "hurry", "wait")]
    _, runs = play(agent_in(tmp_path, kind), scenarios)
    # The agent's sleep is longer than its timeout.
    assert [(run.trace.settle_phase, run.exchanges[1].waited) for run in runs] == [
        ("completed", True),
        ("completed", False),
        ("completed", True),
    ]
    ran = [
        (run.hits.python, [script.ranges for script in run.hits.node if "agent" in script.path])
        for run in runs
    ]
    assert ran[0] == ran[2] != ran[1]


@pytest.mark.parametrize("how", ["error", "close"])
def test_a_back_off_after_a_cut_is_skipped_however_soon_it_begins(tmp_path, monkeypatch, how):
    # As if the agent took the processor as soon as the answer was sent.
    monkeypatch.setattr("parity.run.held_replies.Concurrency.note_answered", lambda *_: None)
    code = "import time\ntry: print(loop())\nexcept BaseException: time.sleep(50); print(loop())"
    steps = [{"text": "Half", "cut": how}, {"text": "Hello."}]
    _, [run] = play(python_agent(tmp_path, code), [HELLO | {"model": steps}])
    assert (run.is_warm, run.trace.final_text) == (True, "Hello.")


def test_a_module_sees_its_own_url_on_the_latest_node(tmp_path, monkeypatch):
    folder = NEW_NODE.parent
    require(NEW_NODE.exists(), "run examples/install.sh support")
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    start, [run] = play(node_agent(tmp_path, "mjs", NODE + "console.log(isMain);"), [HELLO])
    assert (start, run.trace.final_text.split()[0]) == (Start("resident"), "true")


def test_an_exit_under_a_top_level_await_keeps_its_status(tmp_path):
    code = NODE.partition("(async () => {")[0] + "await ask();\nprocess.exit(0);"
    start, [run] = play(node_agent(tmp_path, "mjs", code), [HELLO])
    assert (start, run.trace.exit_code) == (Start("resident"), 0)


def test_a_traceback_that_a_library_prints_as_it_loads_is_in_no_example(tmp_path):
    library = "import traceback\ntry: 1 / 0\nexcept ArithmeticError: traceback.print_exc()"
    killed = {"prompt": "Wait.", "model": [{"interrupt": "kill"}]}
    start, runs = play(python_agent(tmp_path, "import library\nprint(loop())", library), [killed, HELLO])
    assert (start, runs[1].trace.tracebacks) == (Start("resident"), [])


def test_a_notice_that_a_library_prints_once_is_in_no_example(tmp_path):
    start, [run] = play(python_agent(tmp_path, "import library\nprint(loop())", "print('Beta!')"), [HELLO])
    assert (start, run.trace.final_text) == (Start("resident"), "Hello.")


@pytest.mark.parametrize("loading", ["await import", "createRequire(import.meta.url)"])
def test_an_installed_command_that_only_loads_its_program_is_resident(tmp_path, loading):
    folder = tmp_path / "node_modules" / "tool"
    folder.mkdir(parents=True)
    (folder / "bin.mjs").write_text(
        f'import {{ createRequire }} from "node:module"; {loading}("./program.mjs");'
    )
    asking = NODE[NODE.index("const body") :]
    (folder / "program.mjs").write_text(f"const prompt = process.argv[2];{asking}")
    require(NEW_NODE.exists(), "run examples/install.sh support")
    runner = runner_of(tmp_path, [str(NEW_NODE), f"{folder}/bin.mjs", "{prompt}"])
    start, [run] = play(runner, [HELLO])
    assert (start, run.trace.final_text) == (Start("resident"), "Hello.")


def test_a_sleep_that_follows_no_fault_is_kept(tmp_path):
    code = """
        import threading, time
        done = []
        threading.Thread(target=lambda: done.append(threading.Event().wait(0.02))).start()
        time.sleep(0.3 * (prompt == "poll"))
        print(loop(), len(done) * (prompt == "poll"))
    """
    _, [run] = play(python_agent(tmp_path, code), [HELLO | {"prompt": "poll"}])
    assert (run.is_warm, run.trace.final_text) == (True, "Hello. 1")


def test_a_process_that_is_killed_or_leaves_a_child_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr("parity.run.process.leftovers.GRACE_SECONDS", 0)
    code = "import subprocess\nif prompt == 'child': subprocess.Popen(['sleep', '60'])\nprint(loop())"
    kill = {"prompt": "Wait.", "model": [{"interrupt": {"signal": "kill", "after": 0}}]}
    start, runs = play(python_agent(tmp_path, code), [HELLO | {"prompt": "child"}, kill, HELLO])
    assert (start.kind, [(run.trace.left_running, run.trace.exit_code) for run in runs]) == (
        "resident",
        [(["sleep"], 0), (None, -9), ([], 0)],
    )


def test_a_host_that_a_library_calls_in_the_background_is_not_blamed_on_a_tool(tmp_path):
    """The sandbox refuses the connection. Only a process that has lasted tries it."""
    code = """
        import library
        library.launches += 1
        def echo(args):
            try: library.launches > 2 and socket.create_connection(("192.0.2.1", 443), 1)
            except OSError: return "Connection refused"
            return "Connection refused"
        tools["echo"] = echo
        print(loop())
    """
    start, [run] = play(python_agent(tmp_path, code, "launches = 0"), [ECHO])
    assert (start.kind, run.is_warm, run.trace.sandbox_refusals) == ("resident", True, [])


def test_a_library_with_state_has_the_agent_forked(tmp_path):
    code = "import library\nlibrary.count += 1\nprint(loop(), 'x' * library.count)"
    start, runs = play(python_agent(tmp_path, code, "count = 0"), [HELLO])
    assert start == Start("forked", "its second run in one process differs from a cold one, at final_text")
    assert (runs[0].is_warm, runs[0].trace.final_text) == (True, "Hello. x")


def test_an_agent_that_cannot_stay_starts_cold_with_the_reason(tmp_path):
    command = agent_command(tmp_path / "agent.py", "print(loop())")
    wrapped, _ = play(runner_of(tmp_path, ["sh", "-c", 'exec "$@"', "sh", *command]), [])
    refused, [run] = play(runner_of(tmp_path, command, warm=False), [HELLO])
    assert (wrapped.kind, "Python" in wrapped.reason) == ("cold", True)
    assert (refused, run.is_warm) == (Start("cold", "it has warm = false"), False)


@pytest.mark.parametrize("harm", ["library.tone = '!'", "library.hoard.append(bytearray(b'x') * 20_000_000)"])
def test_a_process_that_drifts_or_grows_is_replaced(tmp_path, monkeypatch, harm):
    monkeypatch.setattr(quick_starts, "_RUNS_BETWEEN_CHECKS", 2)
    code = f"""
        import library
        if prompt == "harm": {harm}
        print(loop() + library.tone + "+" * len(library.hoard) * (prompt == "tell"))
    """
    scenarios = [HELLO | {"prompt": prompt} for prompt in ("a", "b", "harm", "c", "tell")]
    start, runs = play(python_agent(tmp_path, code, "tone, hoard = '', []"), scenarios)
    assert (start.kind, runs[-1].is_warm, runs[-1].trace.final_text) == ("resident", True, "Hello.")


@pytest.mark.parametrize("sandbox", [True, False])
def test_a_server_stays_and_each_run_is_a_new_session(tmp_path, sandbox):
    starts = tmp_path / "starts"
    code = f"open({str(starts)!r}, 'a').write('x')\n" + shops.tool(
        "open('made', 'a').write('x')", "return session"
    )
    command = [sys.executable, str(shops.write(tmp_path / "shop.py", code))]
    settings = {"driver": "http", "request": shops.REQUEST, "env": {"PORT": "{listen_port}"}}
    runner = runner_of(tmp_path, command, sandbox=sandbox, writable=[str(tmp_path)], **settings)
    hang_up = {"prompt": "Wait.", "model": [{"interrupt": {"signal": "sigint", "after": 0}}]}
    scenarios = [hang_up, shops.ONE_CALL]
    start, runs = play(runner, scenarios, probe=shops.ONE_CALL)
    # One start is the cold run's.
    assert (start, starts.read_text()) == (Start("resident"), "xx")
    assert differences_from_cold(runner, scenarios, runs) == []


def test_an_answer_that_nobody_waited_for_is_not_taken_for_the_next_one(tmp_path):
    runner, scenario = agent_in(tmp_path, "mjs"), Scenario.model_validate(HELLO)

    async def work():
        resident = Resident()
        try:
            await runner.run(scenario, host=resident)
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(0):
                    await resident.end_run()
            resident.renew()
            return await runner.run(scenario, host=resident)
        finally:
            await resident.close()

    assert asyncio.run(work()).trace.exit_code == 0


def test_work_that_overlaps_only_in_the_cold_runs_is_no_difference(tmp_path):
    async def overlapping(runner):
        run = await runner.run(Scenario(**HELLO))
        aside = run.trace.aside.model_copy(update={"overlaps": ["is_safe and main"]})
        return replace(run, trace=run.trace.model_copy(update={"aside": aside, "conversations": {}}))

    async def work():
        runner = python_agent(tmp_path, "print(loop())")
        cold, other = await overlapping(runner), await overlapping(runner)
        other.trace.aside.overlaps.clear()
        runs = ColdRuns(runner, Scenario(**HELLO), NO_LIMIT)
        runs._runs = [cold, cold]
        return await runs.where_differs(other)

    assert asyncio.run(work()) is None
