import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from urllib.request import urlopen

import psutil
import pytest
from openai import AsyncOpenAI

import parity
from parity import Agent, ParityError, assert_eq, compare_agents, compare_agents_async, load_project
from parity.testkit import FakeAgent
from tests.projects import ECHO, HELLO, SOUND, agent_command


def asks(prompt, base_url, workspace):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": prompt}]})
    with urlopen(f"{base_url}/v1/chat/completions", body.encode()) as answer:
        return json.load(answer)["choices"][0]["message"]["content"]


def test_every_public_name_loads():
    assert [getattr(parity, name).__name__ for name in parity.__all__] == parity.__all__


def test_a_program_runs_inside_a_running_loop(tmp_path):
    agent = Agent(agent_command(tmp_path / "a.py", SOUND), timeout=30)

    async def main():
        return [agent.run(ECHO), *await asyncio.gather(agent.run_async(ECHO), agent.run_async(ECHO))]

    traces = asyncio.run(main())
    assert len(set(traces)) == 1
    assert (traces[0].tool_calls[0].result, traces[0].exit_code) == ("one", 0)


def test_an_async_agent_runs_on_the_callers_loop_with_the_official_sdk():
    loops = []

    async def agent(prompt, base_url, workspace):
        loops.append(asyncio.get_running_loop())
        async with AsyncOpenAI(base_url=f"{base_url}/v1", api_key="dummy") as client:
            reply = await client.chat.completions.create(
                model="m", messages=[{"role": "user", "content": prompt}]
            )
        return reply.choices[0].message.content

    async def main():
        comparison = await compare_agents_async(Agent(asks), Agent(agent), HELLO)
        assert loops == [asyncio.get_running_loop()]
        return comparison

    assert asyncio.run(main()).verdict == "match"


@pytest.mark.parametrize("how", ["run", "run_async"])
def test_an_async_agent_that_blocks_does_not_stall_its_model(how):
    async def blocks(*arguments):
        return asks(*arguments)

    async def main():
        trace = getattr(Agent(blocks, timeout=20), how)(HELLO)
        return await trace if how == "run_async" else trace

    assert asyncio.run(main()).final_text == "Hello."


def test_a_function_that_raises_fails_and_its_error_is_shown():
    def broken(*arguments):
        asks(*arguments)
        raise KeyError("choices")

    comparison = compare_agents(Agent(asks), Agent(broken), HELLO)
    assert not comparison
    with pytest.raises(
        AssertionError, match=r"(?s)DIVERGED.*asks +completed.*broken +failed.*KeyError: 'choices'"
    ):
        comparison.check()


@pytest.mark.parametrize("says", [None, "Please log in."])
def test_agents_that_do_nothing_never_match(says):
    idle = Agent(lambda *_: says)
    assert compare_agents(idle, idle, HELLO).verdict == "inconclusive"
    with pytest.raises(AssertionError, match="prove nothing: the reference never reached the model"):
        assert_eq(idle.run(HELLO), idle.run(HELLO))


def test_two_runs_that_hang_are_not_equal_in_any_useful_way():
    async def hangs(*arguments):
        asks(*arguments)
        await asyncio.sleep(60)

    trace = Agent(hangs, timeout=0.3).run(HELLO)
    with pytest.raises(AssertionError, match="both timed out"):
        assert_eq(trace, trace)


def test_an_agent_that_answers_by_itself_can_be_compared():
    fake, scenario = FakeAgent(), {"prompt": "hi", "model": []}
    assert compare_agents(Agent(fake), Agent(lambda prompt, *_: f"ack:{prompt}"), scenario).verdict == "match"
    assert_eq(Agent(fake).run(scenario), Agent(fake).run(scenario))
    assert fake.prompts == ["hi"] * 3


def test_an_interrupt_calls_abort():
    class Abortable:
        stop = threading.Event()
        abort = stop.set

        def __call__(self, *arguments):
            asks(*arguments)
            return "aborted" if self.stop.wait(20) else "never told"

    trace = Agent(Abortable()).run({"prompt": "Go.", "model": [{"text": "x", "interrupt": "sigint"}]})
    assert (trace.settle_phase, trace.final_text) == ("interrupted", "aborted")


def test_what_a_function_cannot_play_is_skipped_and_is_no_pass():
    comparison = compare_agents(Agent(asks), Agent(asks), HELLO | {"stdin": ["y"]})
    assert (comparison.verdict, comparison.reason) == ("skipped", "asks is a function, which has no stdin")
    assert not comparison


def test_a_noisy_reference_is_flaky_until_it_is_masked():
    numbers = iter(range(100))
    noisy = Agent(lambda *arguments: f"{asks(*arguments)} ticket {next(numbers)}")
    comparison = compare_agents(noisy, noisy, HELLO)
    assert comparison.verdict == "flaky"
    assert "ticket" in str(comparison).partition("[[masks]]")[2]
    assert compare_agents(noisy, noisy, HELLO, masks=[r"ticket (\d+)"]).verdict == "match"


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Agent("python agent.py"), "there is no shell"),
        (lambda: Agent(["x"], timeuot=1), 'Did you mean "timeout"'),
        (lambda: Agent(asks, sandbox=True), '"sandbox" is for programs'),
        (lambda: Agent(["no-such-program"]).run(HELLO), "was not found"),
        (lambda: Agent(lambda prompt: "").run(HELLO), "takes three arguments"),
        (lambda: Agent(lambda *_: 3).run(HELLO), "not a int"),
        (lambda: Agent(asks).run({"promt": "x"}), 'Did you mean "prompt"'),
        (lambda: Agent(asks).run("missing.yaml"), "missing.yaml: No such file"),
        (lambda: Agent(asks).run(HELLO, masks=["("]), "not a valid regular expression"),
    ],
)
def test_wrong_input_names_its_cause(attempt, message):
    with pytest.raises(ParityError, match=message):
        attempt()


def test_a_project_brings_its_waivers_and_baselines(project):
    waiver = '[[waivers]]\nscenario = "hello"\npath = "final_text"\nreason = "Louder."'
    project.set_up(new="print(loop().upper())", scenarios={"hello": HELLO, "echo": ECHO}, config=waiver)
    loaded = load_project(project.root)
    assert {name: loaded.compare(name).verdict for name in loaded.scenario_names} == {
        "echo": "diverged",
        "hello": "waived",
    }
    assert loaded.compare(loaded.scenario("hello")).verdict == "waived"
    assert loaded.compare("echo", candidate=loaded.agent("old")).verdict == "match"
    assert "there is no baseline" in loaded.compare("echo", baseline=True).reason
    project("record")
    (project.root / "old.py").unlink()
    assert asyncio.run(loaded.compare_async("echo", baseline=True)).verdict == "diverged"
    with pytest.raises(ParityError, match='Did you mean "hello"'):
        loaded.compare("helo")


def test_ctrl_c_ends_the_agent_before_it_reaches_the_caller(tmp_path):
    command = agent_command(
        tmp_path / "a.py",
        f"open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid()))\n__import__('time').sleep(60)",
    )
    os.mkfifo(tmp_path / "pid")
    (tmp_path / "temp").mkdir()
    code = f"import parity\ntry: parity.Agent({command}, sandbox=False).run({HELLO})\nexcept KeyboardInterrupt: print('caught')"
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        text=True,
        env={"TMPDIR": str(tmp_path / "temp")},
    ) as caller:
        agent = int((tmp_path / "pid").read_text())
        caller.send_signal(signal.SIGINT)
        assert caller.stdout.read() == "caught\n"
    assert not psutil.pid_exists(agent)
    assert list((tmp_path / "temp").iterdir()) == []
