"""A real chat page on two releases of Gradio, and with bugs planted in it."""

import asyncio
from dataclasses import replace

import pytest

from parity.compare.verdict import judge_traces
from parity.config.project import load_project
from parity.run.runner import Runner
from parity.scenario.loading import ScenarioFile
from tests.programs import REPO, require_program, require_sandbox

pytestmark = pytest.mark.slow
EXAMPLE = REPO / "examples/gradio"
READS_ON = """
async def reads_on(prompt, history):
    queue = asyncio.Queue()

    async def read():
        async for each in respond(prompt, history):
            queue.put_nowait(each)
        queue.put_nowait(None)

    tasks.append(asyncio.create_task(read()))
    while each := await queue.get():
        yield each

import asyncio
tasks = []
with gr.Blocks("""
# The scenario, the edits to the app, and the first path at which the bug shows.
SLIPS = {
    "a reply drawn twice": (
        "chat",
        {"(event.snapshot)]": "(event.snapshot), gr.ChatMessage(event.snapshot)]"},
        "pages.reply",
    ),
    "text taken for markup": (
        "chat",
        {'label="Conversation"': 'label="Conversation", allow_tags=False'},
        "pages.reply",
    ),
    "history lost on reload": (
        "chat",
        {"page.load(": "dict(args=", ", saved, chatbot,": ","},
        "pages.reloaded",
    ),
    "Stop that does not stop": (
        "stop",
        {"\nwith gr.Blocks(": READS_ON, "Interface(respond": "Interface(reads_on"},
        "pages.stopped.hung_up",
    ),
}


def test_two_releases_match_and_each_planted_slip_is_caught(tmp_path):
    require_sandbox()
    require_program("chromium")
    project = load_project(EXAMPLE / "parity.toml")
    old, new = (Runner.of(project, name) for name in (project.config.reference, project.config.candidate))
    old.check()
    new.check()

    def run(runner, name):
        return asyncio.run(runner.run(ScenarioFile(name, EXAMPLE / f"scenarios/{name}.yaml").load())).trace

    references = {name: run(old, name) for name in ("chat", "stop")}
    assert "text: Take sunglasses." in references["chat"].pages["reloaded"].text
    for name, reference in references.items():
        judgement = judge_traces(reference, run(new, name))
        # pytest cuts the findings short, and a rare difference cannot be had again at will.
        assert (judgement.verdict, judgement.findings) == ("match", []), (
            f"{name}: {judgement.model_dump_json()}"
        )
    for bug, (name, edits, path) in SLIPS.items():
        code = (EXAMPLE / "app.py").read_text()
        for before, after in edits.items():
            assert code.count(before) == 1, bug
            code = code.replace(before, after)
        (tmp_path / "app.py").write_text(code)
        findings = judge_traces(references[name], run(replace(new, root=tmp_path), name)).findings
        assert [each.path for each in findings if each.facet == "pages"][:1] == [path], bug
