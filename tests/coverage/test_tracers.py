"""The tracers work however an agent is started and ended, and the agent cannot tell that they are there."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from parity.run.process.entry_point import find_entry_point
from parity.run.process.tracers.tracing import why_untraceable
from tests.coverage.shops import (
    CANCEL,
    LARGE,
    NODE,
    PYTHON,
    RUNTIMES,
    SMALL,
    both_runtimes,
    calling,
    changed_lines,
    counts,
    edited,
    exported,
    lcov_lines,
    not_run,
    results_of,
    set_up,
    shop,
)
from tests.programs import REPO, python, require, require_program

pytestmark = pytest.mark.slow

# One changed line runs, and one does not.
EDITS = [("amount > LIMIT", "LIMIT < amount"), ("needs approval", "denied")]
NODE_TOOLS = REPO / "tests/coverage/node-tools/node_modules"


def node_tool(name):
    require((NODE_TOOLS / ".bin" / name).exists(), "run: npm ci --prefix tests/coverage/node-tools")
    return str(NODE_TOOLS / ".bin" / name)


def assert_traced(project):
    status, changed = changed_lines(project)
    assert (status, counts(changed)) == (0, (2, 4))
    return changed


@pytest.mark.parametrize("version", ["3.9", "3.11", "3.13"])
def test_each_python_gives_the_same_lines_and_branches(project, version):
    shop(project, "python", *EDITS, program=python(version), scenarios=SMALL | CANCEL)
    assert counts(assert_traced(project)["branches"]) == (2, 4)
    text = exported(project)
    assert [line for line, has_run in lcov_lines(text, "shop.py").items() if not has_run] == [9, 19, 20, 21]
    assert "BRDA:8,0,0,0\nBRDA:8,0,1,1\n" in text


@pytest.mark.parametrize("version", ["3.9", "3.11", "3.13"])
@pytest.mark.parametrize("body", ['return "no" + ""', 'raise SystemExit("no" + "")'])
def test_a_body_on_the_line_of_its_condition_counts_only_where_it_ran(project, version, body):
    old = edited(PYTHON, ('LIMIT:\n        return "needs approval"', f"LIMIT: {body}"))
    set_up(project, old, edited(old, ('"no" + ""', '"" + "no"')), [python(version), "{dir}/agent.py"])
    assert counts(changed_lines(project)[1]) == (0, 2)
    project.scenario(
        "large",
        LARGE["large"] | {"may_fail": True, "model": LARGE["large"]["model"][: 1 + ("return" in body)]},
    )
    assert counts(changed_lines(project)[1]) == (2, 2)


THROWING_SHOP = """\
function check(amount) {
  try { JSON.parse("caught here"); } catch {}
  if (amount > 500) THROW;
}
ASYNC function pay(args) {
  check(args.amount);
  return "refunded " + args.amount;
}
export async function refund(args) {
  try {
    const answer = AWAIT pay(args);
    return answer + "";
  } catch {
    const words = "no";
    return words + "";
  }
}
export const cancel = refund, hang = refund;
"""


@pytest.mark.parametrize("how", ["node", "tsx"])
@pytest.mark.parametrize(("throw", "is_async"), [("throw Error()", False), ("JSON.parse('')", True)])
def test_in_node_what_follows_a_call_that_threw_has_not_run(project, how, throw, is_async):
    text = THROWING_SHOP.replace("THROW", throw)
    text = text.replace("ASYNC", "async" * is_async).replace("AWAIT", "await" * is_async)
    old = NODE | {"shop.mjs": text} if how == "node" else TYPESCRIPT | {"shop.ts": text}
    new = edited(old, ('"refunded " +', '"" + "refunded " +'), (' + "";', ' + "" + "";'))
    command = ["node", "{dir}/agent.mjs"] if how == "node" else [node_tool("tsx"), "{dir}/agent.ts"]
    _, changed = changed_lines(set_up(project, old, new, command, LARGE))
    assert [line for _, line, _, _ in not_run(changed)] == [7, 12]
    project.scenario("small", SMALL["small"])
    assert counts(changed_lines(project)[1]) == (6, 6)


def test_node_gives_both_ways_of_a_branch(project):
    shop(project, "node", EDITS[0], scenarios=SMALL | LARGE)
    assert counts(changed_lines(project)[1]["branches"]) == (4, 4)


@both_runtimes
@pytest.mark.parametrize("sandbox", ["", "sandbox = false"])
def test_a_trace_is_the_same_with_and_without_tracers(project, runtime, sandbox):
    spies = {
        "python": (
            '    order = args["order"]',
            "    import os, subprocess, sys, traceback\n"
            "    order = [sorted(os.environ.items()), sys.path[1:], traceback.format_stack()[1:]]\n"
            '    order += [subprocess.getoutput("env | sort; ls ..")]',
        ),
        "node": (
            "  const order = args.order;",
            '  const order = JSON.stringify([process.env, process.execArgv.filter((word) => /cover/.test(word)), execSync("env | sort; ls ..") + ""]);',
        ),
    }
    files, program, suffix = RUNTIMES[runtime]
    files = edited(files, spies[runtime])
    if runtime == "node":
        files["shop.mjs"] += 'import { execSync } from "node:child_process";\n'
    own = 'env = { PYTHONPATH = "/own", NODE_OPTIONS = "--no-warnings" }' if sandbox else ""
    set_up(project, files, files, [program, f"{{root}}/old/agent{suffix}"], CANCEL, f"{sandbox}\n{own}")
    project.paste("coverage = false")
    status, results = results_of(project)
    assert (status, results["results"][0]["findings"]) == (0, [])
    assert results["coverage"]["reference_lines"]["ran"]
    assert "coverage = false" in results["coverage"]["not_measured"]["changed_lines"]


def test_the_agents_own_sitecustomize_still_runs(project):
    files = edited(PYTHON, ("print(", "print(__import__('builtins').MARK, "))
    files["site/sitecustomize.py"] = "import builtins\nbuiltins.MARK = 1\n"
    command = [sys.executable, "{dir}/agent.py"]
    set_up(project, files, edited(files, *EDITS), command, both='env = { PYTHONPATH = "{dir}/site" }')
    assert_traced(project)


@both_runtimes
@pytest.mark.parametrize("signal", ["kill", "sigint"])
def test_an_agent_that_is_killed_keeps_its_lines(project, runtime, signal):
    scenario = calling("refund", amount=5)
    scenario["model"][1] = {"interrupt": {"signal": signal}}
    assert_traced(shop(project, runtime, *EDITS, scenarios={"killed": scenario}))


@both_runtimes
def test_an_agent_that_kills_itself_keeps_its_lines(project, runtime):
    suicide = {
        "python": ('    return f"refunded', '    __import__("os").kill(0, 9)\n    return f"refunded'),
        "node": ("  return `refunded", '  process.kill(process.pid, "SIGKILL"); return `refunded'),
    }
    _, results = results_of(shop(project, runtime, suicide[runtime]))
    changed = results["coverage"]["changed_lines"]
    assert (results["results"][0]["candidate_run"]["exit_code"], counts(changed)) == (-9, (1, 1))


def test_a_hot_loop_does_not_hide_the_lines_after_it(project):
    loop = (
        "    amount = args",
        "    for _ in range(3_000_000):\n        pass\n    time.sleep(0)\n    amount = args",
    )
    old = edited(PYTHON, loop, ("import time", "class time:\n    def sleep(_):\n        pass"))
    assert_traced(set_up(project, old, edited(old, *EDITS), [python("3.11"), "{dir}/agent.py"]))


def test_under_npm_start(project):
    files = NODE | {"package.json": json.dumps({"scripts": {"start": "node agent.mjs"}})}
    command = [require_program("npm"), "start", "--silent", "--prefix", "{dir}", "--"]
    assert_traced(set_up(project, files, edited(files, *EDITS), command))


def test_under_uv_run(project):
    uv = str(Path(sys.executable).with_name("uv"))
    command = [uv, "run", "--offline", "--no-project", "--python", sys.executable, "{dir}/agent.py"]
    assert_traced(set_up(project, PYTHON, edited(PYTHON, *EDITS), command))


def test_under_a_shell_script(project):
    files = PYTHON | {"start.sh": f'exec {sys.executable} "$(dirname "$0")/agent.py" "$@"\n'}
    assert_traced(set_up(project, files, edited(files, *EDITS), ["sh", "{dir}/start.sh"]))


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_in_a_python_that_the_agent_starts(project, version):
    launcher = (
        "import subprocess, sys\nsubprocess.run([sys.executable, sys.path[0] + '/agent.py', sys.argv[1]])\n"
    )
    files = PYTHON | {"main.py": launcher}
    assert_traced(set_up(project, files, edited(files, *EDITS), [python(version), "{dir}/main.py"]))


def test_in_a_node_that_the_agent_starts(project):
    files = NODE | {"main.cjs": 'require("child_process").fork(`${__dirname}/agent.mjs`, [process.argv[2]]);'}
    assert_traced(set_up(project, files, edited(files, *EDITS), ["node", "{dir}/main.cjs"]))


def test_in_an_agent_that_writes_beside_its_code(project):
    files = edited(PYTHON, ("import shop\n", "import shop\nopen(shop.__file__ + '.log', 'w').close()\n"))
    changed = assert_traced(set_up(project, files, edited(files, *EDITS), [sys.executable, "{dir}/agent.py"]))
    assert not_run(changed)[0][0] == "shop.py"


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_in_warm_runs(project, version):
    scenarios = {f"a{n}": calling("refund", amount=n) for n in range(4)} | {"z": CANCEL["cancel"]}
    edit = ('args["order"]', 'args.get("order")')
    shop(project, "python", edit, program=python(version), scenarios=scenarios, both="warm = true")
    status, changed = changed_lines(project, "-j", "1")
    last = json.loads(max(project.root.glob(".parity/runs/*/index.jsonl")).read_text().splitlines()[-1])
    assert (last["scenario"], last["runs"][0]["is_warm"]) == ("z", True)
    assert (status, counts(changed)) == (0, (2, 2))


def test_a_server_in_node_that_is_stopped_by_a_signal(project):
    server = """
        import { createServer } from "node:http";
        import { loop } from "./mini.mjs";
        import { refund } from "./shop.mjs";
        const port = process.argv[2];
        process.argv[2] = "Go.";
        createServer(async (_, response) => response.end(await loop({ refund }))).listen(port);
    """
    files = NODE | {"server.mjs": server}
    both = 'driver = "http"\nrequest = { path = "/", json = { text = "{prompt}" } }'
    assert_traced(
        set_up(
            project, files, edited(files, *EDITS), ["node", "{dir}/server.mjs", "{listen_port}"], both=both
        )
    )


@both_runtimes
def test_in_a_terminal_that_is_closed(project, runtime):
    require_program("tmux")
    files, program, suffix = RUNTIMES[runtime]
    stay = {
        "python": ("loop())", "loop())\ninput()"),
        "node": ("log);", "log);\nsetInterval(() => {}, 1000);"),
    }
    files = edited(files, stay[runtime])
    scenario = {"terminal": [{"wait": "Done."}, {"capture": "end"}], "model": SMALL["small"]["model"]}
    set_up(
        project,
        files,
        edited(files, *EDITS),
        [program, f"{{dir}}/agent{suffix}"],
        {"t": scenario},
        'driver = "terminal"',
    )
    project.config.write_text(project.config.read_text().replace("{prompt}", "Go."))
    assert_traced(project)


TYPESCRIPT = {
    name.replace(".mjs", ".ts"): text.replace('.mjs"', '.js"').replace("(args)", "(args: any): unknown")
    for name, text in NODE.items()
}
TYPESCRIPT["shop.ts"] = "interface Order {\n  id: string; // größer 🙂\n}\n" + TYPESCRIPT["shop.ts"].replace(
    "hang(args: any): unknown", "hang(args: any)"
)
TYPESCRIPT["package.json"] = '{"type": "module"}'


@pytest.mark.parametrize("how", ["tsx", "tsc", "bundle", "minified bundle"])
def test_typescript_is_shown_as_typescript(project, how):
    command = [node_tool("tsx"), "{dir}/agent.ts"] if how == "tsx" else ["node", "{dir}/dist/agent.js"]
    set_up(project, TYPESCRIPT, edited(TYPESCRIPT, *EDITS, ("id: string", "id: number")), command)
    bundle = [node_tool("esbuild"), "agent.ts", "--bundle", "--platform=node", "--format=esm", "--sourcemap"]
    builds = {
        "tsc": [
            node_tool("tsc"),
            "agent.ts",
            "--noCheck",
            "--sourceMap",
            "--module",
            "nodenext",
            "--outDir",
            "dist",
        ],
        "bundle": [*bundle, "--outdir=dist"],
        "minified bundle": [*bundle, "--outdir=dist", "--minify"],
    }
    for side in ("old", "new") if how in builds else ():
        subprocess.run(builds[how], cwd=project.root / side, check=True, capture_output=True)
    assert not_run(assert_traced(project)) == [("shop.ts", 12, 12, "if (LIMIT < amount)")]


@pytest.mark.parametrize("name", ["shop.mjs", "shop.cjs"])
def test_a_script_with_a_byte_order_mark_and_crlf(project, name):
    text = "// 🙂🙂\n" + NODE["shop.mjs"].replace("import {", "// {").replace("export ", "")
    text += (
        "export { refund, cancel, hang };"
        if name == "shop.mjs"
        else "module.exports = { refund, cancel, hang };"
    )
    files = edited(NODE, ("shop.mjs", name)) | {name: "\ufeff" + text.replace("\n", "\r\n")}
    assert_traced(set_up(project, files, edited(files, *EDITS), ["node", "{dir}/agent.mjs"]))
    lines = lcov_lines(exported(project), name)
    assert [line for line, has_run in lines.items() if has_run] == [4, 7, 8, 9, 11, 24]


def test_a_minified_script_is_named_and_not_measured(project):
    padding = "".join(f"function f{n}(a){{return a+{n};}};" for n in range(200))
    files = NODE | {"shop.mjs": NODE["shop.mjs"].replace("\n", "") + padding}
    set_up(project, files, edited(files, *EDITS), ["node", "{dir}/agent.mjs"])
    done = project("run")
    assert (done.returncode, "shop.mjs is minified, with no source map" in done.stdout) == (0, True)
    assert "No statement differs" not in done.stdout


@pytest.mark.parametrize("script", ["agent.mjs", "wrapper.mjs"])
def test_a_large_bundle_is_not_measured(project, script):
    files = NODE | {"shop.mjs": NODE["shop.mjs"] + "// padding\n" * 500_000}
    files["wrapper.mjs"] = 'await import("./agent" + ".mjs");\n'
    command = ["node", f"{{dir}}/{script}"]
    status, results = results_of(set_up(project, files, edited(files, *EDITS), command))
    assert (status, results["coverage"]["changed_lines"]) == (0, None)
    assert "shop.mjs is a bundle of 5 MB" in results["coverage"]["not_measured"]["changed_lines"]


C_AGENT = """\
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
    if (count > 5) {
        puts("many");
    }
    // It prints its variables, among which a tracer's must not be.
    printf("%d %d\\n", !getenv("PYTHONPATH"), !getenv("NODE_OPTIONS"));
    return 0;
}
"""
NO_MODEL = {"plain": {"prompt": "Go.", "model": [], "expect": {"final_text": "1 1"}}}


def test_a_compiled_program_is_not_measured_and_gets_no_variables(project):
    set_up(project, {"a.c": C_AGENT}, {"a.c": C_AGENT}, ["{dir}/agent"], NO_MODEL)
    for side in ("old", "new"):
        subprocess.run([require_program("gcc"), "a.c", "-o", "agent"], cwd=project.root / side, check=True)
    done = project("run")
    assert (done.returncode, "it is not Python or Node" in done.stdout) == (0, True)


def test_the_lcov_of_an_instrumented_build_is_read(project):
    start = """\
        here=$(dirname "$0")
        GCOV_PREFIX=$TMPDIR GCOV_PREFIX_STRIP=99 "$here/agent" "$@"
        cp "$here"/*.gcno "$TMPDIR"
        lcov --quiet --capture --directory "$TMPDIR" --output-file "$TMPDIR/agent.lcov" >&2
    """
    require_program("lcov")
    files = {"a.c": C_AGENT, "start.sh": start}
    new = edited(files, ('"many"', '"lots"'), ("It prints", "Prints"))
    set_up(project, files, new, ["sh", "{dir}/start.sh"], NO_MODEL)
    for side in ("old", "new"):
        subprocess.run(["gcc", "--coverage", "a.c", "-o", "agent"], cwd=project.root / side, check=True)
    status, changed = changed_lines(project)
    assert (status, not_run(changed)) == (3, [("a.c", 6, 6, "if (count > 5) {")])


@pytest.mark.parametrize("server", ["uvicorn", "gunicorn", "streamlit", "chainlit"])
def test_a_python_server_that_is_given_no_script_is_traced(server):
    command = [f"/app/.venv/bin/{server}", "main:app", "--app-dir", "/app"]
    assert why_untraceable(command, find_entry_point(command, {})) is None
