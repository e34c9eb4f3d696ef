"""One small shop agent in Python and in Node, and projects that compare two copies of it."""

import json
import sys

import pytest

from tests.programs import REPO

PYTHON = {
    "mini.py": (REPO / "tests/mini.py").read_text(),
    "agent.py": """\
import mini
import shop

mini.tools.clear()
mini.tools.update(refund=shop.refund, cancel=shop.cancel, hang=shop.hang)
print(mini.loop())
""",
    "shop.py": """\
import time

LIMIT = 500


def refund(args):
    amount = args["amount"]
    if amount > LIMIT:
        return "needs approval"
    return f"refunded {amount}"


def cancel(args):
    order = args["order"]
    return f"cancelled {order}"


def hang(args):
    seconds = 60
    time.sleep(seconds)
    return "woke"
""",
}
NODE = {
    "mini.mjs": """\
export async function loop(tools) {
  const messages = [{ role: "user", content: process.argv[2] }];
  const offered = Object.keys(tools).map((name) => ({ type: "function", function: { name, parameters: {} } }));
  for (;;) {
    const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
      method: "POST",
      headers: { authorization: "Bearer k", "content-type": "application/json" },
      body: JSON.stringify({ model: "m", messages, tools: offered }),
    });
    const reply = (await response.json()).choices[0].message;
    messages.push(reply);
    if (!reply.tool_calls) return reply.content;
    for (const call of reply.tool_calls) {
      const content = await tools[call.function.name](JSON.parse(call.function.arguments));
      messages.push({ role: "tool", tool_call_id: call.id, content });
    }
  }
}
""",
    "agent.mjs": """\
import { loop } from "./mini.mjs";
import { cancel, hang, refund } from "./shop.mjs";

loop({ refund, cancel, hang }).then(console.log);
""",
    # Its statements are on the same lines as those of shop.py.
    "shop.mjs": """\
import { setTimeout as sleep } from "node:timers/promises";

const LIMIT = 500;


export function refund(args) {
  const amount = args.amount;
  if (amount > LIMIT)
    return "needs approval";
  return `refunded ${amount}`;
}

export function cancel(args) {
  const order = args.order;
  return `cancelled ${order}`;
}

export async function hang(args) {
  const seconds = 60;
  await sleep(seconds * 1000);
  return "woke";
}
""",
}
RUNTIMES = {"python": (PYTHON, sys.executable, ".py"), "node": (NODE, "node", ".mjs")}
both_runtimes = pytest.mark.parametrize("runtime", ["python", "node"])


def calling(tool, **args):
    return {"prompt": "Go.", "model": [{"calls": [{"tool": tool, "args": args}]}, {"text": "Done."}]}


SMALL = {"small": calling("refund", amount=5)}
LARGE = {"large": calling("refund", amount=900)}
CANCEL = {"cancel": calling("cancel", order="A1")}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def edited(files, *edits):
    """Each edit is an old text and a new one. The old one must be in some file."""
    for old, new in edits:
        assert any(old in text for text in files.values()), old
        files = {name: text.replace(old, new) for name, text in files.items()}
    return files


def set_up(project, old, new, command, scenarios=SMALL, both="", config=""):
    """Compare the folders `old` and `new`. In `command`, {dir} stands for either."""
    text = 'reference = "old"\ncandidate = "new"\n'
    for name, files in (("old", old), ("new", new)):
        put(project.root / name, files)
        table = f"[agents.{name}]\ncommand = {json.dumps([*command, '{prompt}'])}\n{both}\n"
        text += table.replace("{dir}", f"{{root}}/{name}")
    project.config.write_text(text + config)
    for name, scenario in scenarios.items():
        project.scenario(name, scenario)
    return project


def shop(project, runtime, *edits, program=None, **more):
    files, usual_program, suffix = RUNTIMES[runtime]
    command = [program or usual_program, f"{{dir}}/agent{suffix}"]
    return set_up(project, files, edited(files, *edits), command, **more)


def results_of(project, *words, how="run"):
    done = project(how, "--json", *words)
    assert done.returncode != 2, done.stderr
    return done.returncode, json.loads(done.stdout)


def changed_lines(project, *words):
    """The exit status, and `changed_lines`."""
    status, results = results_of(project, *words)
    coverage = results["coverage"]
    assert coverage["changed_lines"], coverage["not_measured"]
    return status, coverage["changed_lines"]


def counts(share):
    return share["ran"], share["total"]


def not_run(changed, side="candidate"):
    return [
        (each["file"], *each["lines"], each["guard"]) for each in changed["not_run"] if each["side"] == side
    ]


def lcov_lines(text, ending):
    """By line, whether it ran, for the file whose path has this ending."""
    [record] = [each for each in text.split("end_of_record") if f"{ending}\n" in each]
    rows = [line[3:].split(",") for line in record.splitlines() if line.startswith("DA:")]
    return {int(line): int(count) > 0 for line, count, *_ in rows}


def exported(project):
    done = project("coverage", "--lcov", "out.lcov")
    assert done.returncode == 0, done.stderr
    return (project.root / "out.lcov").read_text()
