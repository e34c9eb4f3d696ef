"""Small agents with a terminal interface, and screens made without one."""

import asyncio

from parity.api.trace import BehaviorTrace
from parity.config.agent import AgentConfig
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.screen.emulator import render
from parity.trace.screen import Screen
from tests.projects import agent_command

CHAT = """
messages.clear()
print("\\x1b[32m❯\\x1b[0m ready")
for line in sys.stdin:
    messages.append({"role": "user", "content": line.strip()})
    print(loop())
"""
GREETING = {
    "terminal": [
        {"wait": "ready"},
        {"type": "Say hi."},
        {"press": "Enter"},
        {"wait": "Hello."},
        {"capture": "answer"},
    ],
    "model": [{"text": "Hello."}],
}
STAY = "\nimport time; sys.stdout.flush(); time.sleep(600)"


def runner(folder, code, words=(), masks=(), interactive=False, **settings):
    settings.setdefault("command", [*agent_command(folder / "tui.py", code)[:-1], *words])
    return Runner("tui", AgentConfig(driver="terminal", **settings), folder, masks, interactive)


def play(folder, code, *actions, scenario=None, **settings):
    scenario = Scenario.model_validate(scenario or {"terminal": actions})
    return asyncio.run(runner(folder, code, **settings).run(scenario)).trace


def set_up(project, old=CHAT, new=CHAT, scenario=GREETING, both=""):
    project.set_up(old, new, {"chat": scenario}, both=f'driver = "terminal"\n{both}')
    return project


def screen(output, columns=40, **fields):
    return Screen.of(render(output.replace("\n", "\r\n"), columns, 6), columns=columns, rows=6, **fields)


def trace_of(settle_phase="completed", **screens):
    drawn = {name: screen(each) if isinstance(each, str) else each for name, each in screens.items()}
    return BehaviorTrace(settle_phase=settle_phase, requests=[], screens=drawn)
