"""usage: unshare -n sh -c 'ip link set lo up; python -m tests.importers.samples.making TOOLS [SAMPLE...]'

Makes the samples again, by running each real program against the scripted model. TOOLS is a folder with
Node in `.node`, the support example's packages, and these:

    .venv         opentelemetry-sdk and -exporter-otlp-proto-http 1.46.2, -instrumentation-openai-v2 2.4b0,
                  openinference-instrumentation-openai 0.1.81, langfuse 5.3.0, langsmith 0.18.3,
                  opentelemetry-util-genai 0.4b0, langchain and langchain-openai
    harbor        a virtual environment with harbor 0.26.0
    node_modules  @ai-sdk/otel 1.0.185, @opentelemetry/sdk-trace-node 2.12.2 and /exporter-trace-otlp-http
                  0.302.0, @openai/codex 0.177.3, @anthropic-ai/claude-code 2.1.358, @google/gemini-cli 0.72.0,
                  langchain 1.6.16 and @langchain/openai

The programs' own instructions are their makers' text, so long texts are cut from session files.
"""

import asyncio
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from parity.config.agent import AgentConfig
from parity.config.profiles import profile_keys
from parity.config.project import load_project
from parity.run.runner import Runner
from parity.scenario.loading import ScenarioFile
from parity.scenario.model import Scenario
from tests.programs import REPO

HERE, TOOLS, SUPPORT = Path(__file__).parent, Path(sys.argv[1]), REPO / "examples/support"
PYTHON = str(TOOLS / ".venv/bin/python")
DESK = Scenario(
    prompt="Open a ticket for ada@lovelace.org and close it.",
    model=[
        {"text": "One moment.", "calls": [{"tool": "open_ticket", "args": {"email": "ada@lovelace.org"}}]},
        {
            "take": {"id": {"jmespath": "[0].id"}},
            "calls": [{"tool": "close_ticket", "args": {"ticket": "{id}"}}],
        },
        {"text": "Ticket {id} is closed."},
    ],
)
DELEGATING = {
    "claude-code": [
        {
            "calls": [
                {
                    "tool": "Agent",
                    "args": {
                        "description": "Count",
                        "prompt": "Count the files.",
                        "run_in_background": False,
                    },
                }
            ]
        }
    ],
    "codex": [
        {"calls": [{"tool": "multi_agent_v1.spawn_agent", "args": {"message": "Count the files."}}]},
        {
            "take": {"id": {"jmespath": "[0].agent_id"}},
            "calls": [{"tool": "multi_agent_v1.wait_agent", "args": {"targets": ["{id}"]}}],
        },
    ],
    "gemini-cli": [
        {
            "calls": [
                {"tool": "invoke_agent", "args": {"agent_name": "generalist", "prompt": "Count the files."}}
            ]
        }
    ],
}
MCP_TOOLS = {"codex": "mcp__help.search", "claude-code": "mcp__help__search", "gemini-cli": "mcp_help_search"}
MCP_SETTINGS = {
    "codex": (
        ".codex/config.toml",
        lambda text: (
            text + 'mcp_servers.help = { url = "{services.help}", default_tools_approval_mode = "approve" }'
        ),
    ),
    "claude-code": (
        ".claude.json",
        lambda text: '{"mcpServers": {"help": {"type": "http", "url": "{services.help}"}}}',
    ),
    "gemini-cli": (
        ".gemini/settings.json",
        lambda text: '{"mcpServers": {"help": {"httpUrl": "{services.help}"}},' + text[1:],
    ),
}
STORES = {"codex": ".codex/sessions", "claude-code": ".claude/projects", "gemini-cli": ".gemini/tmp/*/chats"}
posted = []


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        if self.headers["transfer-encoding"]:
            body = b""
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
        else:
            body = self.rfile.read(int(self.headers["content-length"]))
        body = gzip.decompress(body) if self.headers["content-encoding"] == "gzip" else body
        posted.append(body + b"\n" * body.startswith(b"{"))
        self.do_GET()

    def do_GET(self):
        info = b'{"batch_ingest_config": {"use_multipart_endpoint": false, "size_limit": 100, "scale_up_nthreads_limit": 1, "scale_up_qsize_trigger": 1000, "scale_down_nempty_trigger": 4}}'
        self.send_response(200)
        self.end_headers()
        self.wfile.write(info if self.path == "/info" else b"")

    def log_message(self, *words):
        pass


def play(runner, scenario):
    recording = asyncio.run(runner.run(scenario))
    assert recording.trace.settle_phase == "completed" or scenario.steps[-1].status, recording.stderr_tail
    return recording


def collected(runner, *scenarios):
    posted.clear()
    for scenario in scenarios:
        play(runner, scenario)
    return b"".join(posted)


def support(name, *scenarios, **env):
    runner = Runner.of(load_project(SUPPORT), name)
    command = {
        "python": [
            PYTHON,
            "-m",
            "uvicorn",
            "--app-dir",
            "{root}",
            "--port",
            "{listen_port}",
            "traced_service:app",
        ],
        "node": ["node", "--import", "{root}/tracer.mjs", "{root}/service.mjs"],
    }[name]
    own = {"command": command, "sandbox": False, "env": runner.agent.env | env}
    files = [
        SUPPORT / f"scenarios/{each}.yaml"
        for each in scenarios or ("refund", "ticket", "sessions", "outages")
    ]
    runner = replace(runner, root=TOOLS, agent=runner.agent.model_copy(update=own))
    return collected(runner, *(ScenarioFile("", file).load() for file in files))


def console():
    (file := TOOLS / "console.txt").write_text("")
    support("python", "refund", CONSOLE=str(file))
    return file.read_bytes()


def desk(tracing, program="desk.py", **env):
    runtime = "node" if program.endswith(".mjs") else PYTHON
    agent = AgentConfig(command=[runtime, f"{{root}}/{program}", tracing, "{prompt}"], env=env, sandbox=False)
    return collected(Runner("desk", agent, TOOLS), DESK)


def exported(tracing, **env):
    return subprocess.check_output([PYTHON, HERE / "exports.py", tracing], input=desk(tracing, **env), env={})


def as_sent(**env):
    """The runs of LangChain.js as its client sent them, with each run's start and end joined."""
    runs = {}
    for batch in map(json.loads, desk("langsmith", "chain.mjs", **env).splitlines()):
        for run in batch.get("post", []) + batch.get("patch", []):
            # `extra` describes the machine.
            runs.setdefault(run["id"], {}).update(
                {key: run[key] for key in run if run[key] and key != "extra"}
            )
    return "".join(json.dumps(run) + "\n" for run in runs.values()).encode()


def cli(profile, scenario=None):
    read = (
        {"tool": "bash", "args": {"command": "cat notes.txt"}}
        if profile == "codex"
        else {"tool": "read", "args": {"path": "notes.txt"}}
    )

    def bash(command):
        return {"tool": "bash", "args": {"command": command}}

    scenario = scenario or Scenario(
        files={"notes.txt": "teh end\n\nof it\n", "src/app.py": "print('hi')\n"},
        services={"help": {"search": "Use sed."}},
        turns=[
            {
                "prompt": "Mend the typo in notes.txt.",
                "model": [
                    {
                        "reasoning": "Look first.",
                        "text": "I will look.",
                        "calls": [read, bash("sed -n '1,200p' src/app.py")],
                    },
                    {"calls": [{"tool": MCP_TOOLS[profile], "args": {"query": "typos"}}]},
                    {
                        "calls": [
                            bash(
                                "sed -i s/teh/the/ notes.txt; echo $PWD; echo job $(cat /proc/sys/kernel/random/uuid)"
                            )
                        ]
                    },
                    {
                        "take": {
                            "job": {"regex": r"job (\S{36})"},
                            "folder": {"regex": r"(/\S+)\\?n?\s*job"},
                        },
                        "calls": [bash("echo {job} > {folder}/job.txt"), bash("ls missing")],
                    },
                    {"text": "Mended."},
                ],
            },
            {"prompt": "Thank you.", "model": [{"text": "You are welcome."}]},
        ],
    )
    keys = profile_keys(profile) | {"npm": None, "terminal": None, "final_text": None, "sandbox": False}
    for key in ("command", "resume"):
        words = [word.replace("Edit", "Edit,mcp__help") for word in keys[key]]
        keys[key] = [
            "sh",
            "-c",
            f'"$@" >&2 && find $HOME/{STORES[profile]} -name "*.jsonl" | sort | xargs cat',
            "sh",
            *words,
        ]
    file, edit = MCP_SETTINGS[profile]
    keys["home_files"] = (files := keys.get("home_files", {})) | {file: edit(files.get(file))}
    services = {"help": load_project(SUPPORT).config.services["help"]}
    services["help"] = services["help"].model_copy(
        update={"tools": {"search": services["help"].tools["search_help"]}}
    )
    runner = Runner(profile, AgentConfig(**keys).installed_at(TOOLS), TOOLS, services=services)
    launch = play(runner, scenario).launches[-1]
    lines = launch.stdout.splitlines()
    return "".join(json.dumps(cut(json.loads(line))) + "\n" for line in lines).encode()


def delegating(profile):
    last = (
        {"calls": [{"tool": "complete_task", "args": {"result": {"response": "None."}}}]}
        if profile == "gemini-cli"
        else {"text": "None."}
    )
    steps = [{"calls": [{"tool": "bash", "args": {"command": "ls | wc -l"}}]}, last]
    helper = {"when": {"prompt": "Count the files"}, "model": steps}
    own = [*DELEGATING[profile], {"text": "There are none."}]
    return cli(
        profile, Scenario(prompt="Have a helper count them.", conversations={"helper": helper}, model=own)
    )


def cut(value):
    if isinstance(value, dict):
        return {
            key: "[cut]" if key in ("tools", "systemPrompt") else cut(each) for key, each in value.items()
        }
    if isinstance(value, list):
        return [*map(cut, value)]
    return value[:40] + " [cut]" if isinstance(value, str) and len(value) > 500 else value


def atif():
    code = "import sys, json, pathlib; from harbor.agents.installed.codex import Codex; at = pathlib.Path(sys.argv[1])\n"
    code += "print(json.dumps(Codex(logs_dir=at)._convert_events_to_trajectory(at).to_json_dict(), indent=1))"
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(HERE.parent / "codex.jsonl", f"{folder}/rollout-1.jsonl")
        return subprocess.check_output(
            [TOOLS / "harbor/bin/python", "-c", code, folder],
            env={"HOME": folder, "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
        )


ADDRESS = "http://127.0.0.1:4318"
LATEST = {"OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental"}
SAMPLES = {
    "pydantic-ai.binpb": partial(support, "python"),
    "pydantic-ai-console.txt": console,
    "pydantic-ai-no-content.binpb": partial(support, "python", "refund", NO_CONTENT="1"),
    "ai-sdk.jsonl": partial(support, "node", SPANS="OpenTelemetry"),
    "ai-sdk-legacy.jsonl": partial(support, "node", SPANS="LegacyOpenTelemetry"),
    "openinference.binpb": partial(desk, "openinference"),
    "openinference-no-content.binpb": partial(
        desk, "openinference", OPENINFERENCE_HIDE_INPUTS="true", OPENINFERENCE_HIDE_OUTPUTS="true"
    ),
    "openai.binpb": partial(
        desk, "otel", **LATEST, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="SPAN_ONLY"
    ),
    "openai-no-content.binpb": partial(desk, "otel"),
    "langfuse.json": partial(
        exported,
        "langfuse",
        LANGFUSE_BASE_URL=ADDRESS,
        LANGFUSE_PUBLIC_KEY="pk-dummy",
        LANGFUSE_SECRET_KEY="sk-dummy",
    ),
    "langsmith.jsonl": partial(
        exported, "langsmith", LANGSMITH_ENDPOINT=ADDRESS, LANGSMITH_TRACING="true", LANGSMITH_API_KEY="dummy"
    ),
    "langsmith-langchain.jsonl": partial(
        exported,
        "langsmith",
        program="chain.py",
        LANGSMITH_ENDPOINT=ADDRESS,
        LANGSMITH_TRACING="true",
        LANGSMITH_API_KEY="dummy",
    ),
    "langsmith-langchain-js.jsonl": partial(
        as_sent, LANGSMITH_ENDPOINT=ADDRESS, LANGSMITH_TRACING="true", LANGSMITH_API_KEY="dummy"
    ),
    **{f"{profile}.jsonl": partial(cli, profile) for profile in STORES},
    **{f"{profile}-helper.jsonl": partial(delegating, profile) for profile in STORES},
    "atif.json": atif,
}

os.environ["PATH"] = f"{TOOLS}/.node/bin:{os.defpath}"
for file in [*HERE.glob("[a-z]*.*"), *SUPPORT.glob("service.*"), SUPPORT / "schema.sql"]:
    shutil.copy(file, TOOLS)
threading.Thread(
    target=ThreadingHTTPServer(("127.0.0.1", 4318), Collector).serve_forever, daemon=True
).start()
for name in sys.argv[2:] or SAMPLES:
    (HERE.parent / name).write_bytes(SAMPLES[name]())
