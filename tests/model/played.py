"""Runs a function that uses an SDK as an agent, and compares two such runs."""

import asyncio
from pathlib import Path

from parity.compare.diff import diff
from parity.run.drivers.function import FunctionAgent
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from tests.model.clients import openai_client

HELLO = {"prompt": "Hi.", "model": [{"text": "Hello."}]}
READ = {"tool": "read", "args": {"path": "a.txt"}}
READING = {"prompt": "Hi.", "model": [{"reasoning": "Hm.", "calls": [READ]}, {"text": "Done."}]}
TOOLS = [{"type": "function", "name": "read", "parameters": {"type": "object"}, "strict": False}]


def runner_of(function, connect=openai_client):
    def agent(prompt, base_url, workspace):
        return function(connect(base_url), prompt)

    return Runner("agent", FunctionAgent(function=agent), Path())


def played(function, scenario=HELLO, **options):
    """The trace of `function(client, prompt)`."""
    recording = asyncio.run(runner_of(function, **options).run(Scenario.model_validate(scenario)))
    assert recording.trace.settle_phase == "completed", recording.stderr_tail
    return recording.trace


def failing(reference, candidate):
    return {str(each.path) for each in diff(reference, candidate).findings if each.level == "fail"}


def results_for(response):
    calls = [item for item in response.output if item.type == "function_call"]
    return [{"type": "function_call_output", "call_id": call.call_id, "output": "hi"} for call in calls]


def with_whole_history(client, prompt, **settings):
    history = [{"role": "user", "content": prompt}]
    while True:
        events = list(client.responses.create(model="m", input=history, tools=TOOLS, stream=True, **settings))
        response = events[-1].response
        if not results_for(response):
            return response.output_text
        history += [item.to_dict() for item in response.output] + results_for(response)
