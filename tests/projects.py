"""Projects in a temp folder, driven through the real command or the runner."""

import asyncio
import json
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from parity.config.agent import AgentConfig
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from tests.forking import forked

SOUND = "print(loop())"
HELLO = {"prompt": "Say hi.", "model": [{"text": "Hello."}]}
ECHO = {
    "prompt": "Echo.",
    "model": [{"calls": [{"tool": "echo", "args": {"text": "one"}}]}, {"text": "Done."}],
}
_MINI = Path(__file__).with_name("mini.py").read_text()


def agent_command(path, code):
    path.write_text(_MINI + textwrap.dedent(code) + "\n")
    return [sys.executable, "-S", str(path), "{prompt}"]


def record(folder, code, scenario=HELLO, masks=(), **settings):
    """One agent on one scenario."""
    settings.setdefault("command", agent_command(folder / "agent.py", code))
    runner = Runner("agent", AgentConfig.model_validate(settings), folder, masks)
    return asyncio.run(runner.run(Scenario.model_validate(scenario)))


def parity(*words, cwd, env=None, stdin=""):
    clean = {key: value for key, value in os.environ.items() if key not in ("CI", "GITHUB_STEP_SUMMARY")}
    words = [*map(str, words)]
    # A variable may bear on how Python starts, and a benchmark would be run again in a fork.
    if env or "PYTEST_CURRENT_TEST" not in clean:
        command, env = [sys.executable, "-m", "parity", *words], clean | (env or {})
        done = subprocess.run(
            command, cwd=cwd, env=env, input=stdin, capture_output=True, text=True, timeout=300
        )
    else:
        done = forked(words, cwd, clean, stdin, timeout=300)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@dataclass
class Project:
    root: Path

    def set_up(self, old=SOUND, new=SOUND, scenarios=None, config="", both="", top=""):
        """`both` goes under each agent, `top` ahead of all tables and `config` after them."""
        tables = ""
        for name, code in (("old", old), ("new", new)):
            agent_command(self.root / f"{name}.py", code)
            command = json.dumps([sys.executable, "-S", f"{{root}}/{name}.py", "{prompt}"])
            tables += f"[agents.{name}]\ncommand = {command}\n{both}\n"
        self.config.write_text(
            f'reference = "old"\ncandidate = "new"\n{top}\n{tables}{textwrap.dedent(config)}'
        )
        (self.root / "scenarios").mkdir(exist_ok=True)
        for name, scenario in ({"hello": HELLO} if scenarios is None else scenarios).items():
            self.scenario(name, scenario)
        return self

    @property
    def config(self):
        return self.root / "parity.toml"

    def scenario(self, name, scenario):
        path = self.root / "scenarios" / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(scenario))

    def paste(self, text):
        self.config.write_text(self.config.read_text() + "\n" + text + "\n")

    def __call__(self, *words, **options):
        return parity(*words, cwd=self.root, **options)

    def results(self, *words, **options):
        """The exit status, and each scenario's result by name."""
        done = self("run", "--json", *words, **options)
        assert done.returncode != 2, done.stderr
        return done.returncode, {each["scenario"]: each for each in json.loads(done.stdout)["results"]}

    def causes(self):
        """Those of the stored runs under today's config, by id."""
        done = self("judge", "--json")
        assert done.returncode != 2, done.stderr
        return {each["id"]: each for each in json.loads(done.stdout)["causes"]}


def writable(folder):
    """The line that lets an agent keep a tally or a mark there."""
    return f"writable = [{json.dumps(str(folder))}]\n"


def less_progress(stderr):
    return re.sub(r"(?m)^(\[\d+:\d\d( \d+/\d+)?\]|Sandbox:) .*\n", "", stderr)


def less_repeats(text):
    """Results as JSON, less `repeats`. Which scenario confirms a cause depends on which ends first."""
    document = json.loads(text)
    return document | {"results": [each | {"repeats": None} for each in document["results"]]}


def failing(result):
    return [
        (each["path"], each["reference"], each["candidate"])
        for each in result["findings"]
        if each["level"] == "fail"
    ]
