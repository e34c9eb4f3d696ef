"""The samples, and sessions to build on."""

import json
from pathlib import Path

from parity.importers.import_sessions import load_sessions
from parity.importers.scenario_builder import TargetProject, build_scenario
from parity.importers.session import LoggedCall, LoggedReply, LoggedSession, LoggedTurn

SAMPLES = Path(__file__).with_name("samples")


def read(*paths, limit=50, patterns=()):
    return load_sessions([SAMPLES / path for path in paths], limit, patterns)


def scenarios(found):
    """By their first prompts."""
    rebuilt = (build_scenario(session, TargetProject()).scenario for session, _ in found.kept)
    return {each.all_turns[0].prompt: each for each in rebuilt}


def unread(found):
    return {problem: each.spans for own in found.reader.unread.values() for problem, each in own.items()}


def call(name, result="", /, *, failed=False, **args):
    return LoggedCall("", name, json.dumps(args), result, failed=failed)


def session(*calls, prompt="Do it.", answer="Done.", **more):
    replies = [*(LoggedReply(calls=[each]) for each in calls), LoggedReply(answer)]
    return LoggedSession("log", [LoggedTurn(prompt, replies)], **more)


def trajectory(*calls, prompt="Do it.", answer="Done."):
    """The same as ATIF."""
    steps = [
        {
            "source": "agent",
            "message": "",
            "tool_calls": [{"tool_call_id": "1", "function_name": each.name, "arguments": each.arguments}],
            "observation": {"results": [{"source_call_id": "1", "content": each.result}]},
        }
        for each in calls
    ]
    steps = [{"source": "user", "message": prompt}, *steps, {"source": "agent", "message": answer}]
    return {"schema_version": "ATIF-v1.7", "agent": {"name": "mini"}, "steps": steps}
