"""What must hold of an agent in a real terminal, whichever the emulator."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
from functools import partial

import pytest

from parity.base.errors import ParityError
from parity.run.drivers.terminal import session
from parity.scenario.model import Scenario
from parity.scenario.terminal_actions import KEYS
from parity.testkit import MemoryScreen
from parity.trace.masking import Mask
from tests.programs import require_sandbox
from tests.projects import HELLO
from tests.run.drivers.terminal import tuis
from tests.run.drivers.terminal.tuis import CHAT, GREETING, STAY, runner

pytestmark = pytest.mark.slow
HOSTILE = [
    "-t",
    ";",
    "a;",
    "#{pid} #(touch x)",
    "$(touch x) `y` ~ *",
    "'\"\\",
    "Enter",
    "é漢😀\t%end",
    "x" * 20_000,
]
TERMS = {"tmux": "xterm-256color", "kitty": "xterm-kitty"}
SPINNER = """
import itertools, time
print("steady")
for sign in itertools.cycle("⠋⠙⠹⠸⠼⠴⠦"):
    print(f"\\r{sign} working", end="", flush=True)
    time.sleep(0.03)
"""


@pytest.fixture
def play(emulator):
    return partial(tuis.play, emulator=emulator)


@pytest.mark.parametrize("sandbox", [False, True])
def test_a_typed_prompt_reaches_the_model_and_nothing_outlives_the_run(play, tmp_path, monkeypatch, sandbox):
    if sandbox:
        require_sandbox()
    # Longer than the path of a socket may be.
    temp = tmp_path / ("t" * 110)
    temp.mkdir()
    # Kitty serves the whole process, so its own folders stay.
    play(tmp_path, "print('hi')", {"capture": "a"})
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    code = CHAT.replace("clear()", "clear(); messages.append({'role': 'user', 'content': 'Context.'})")
    trace = play(tmp_path, code, scenario=GREETING, sandbox=sandbox)
    screen = trace.screens["answer"]
    assert (screen.lines, screen.styles) == (["❯ ready", "Say hi.", "Hello."], {"1": "1 fg=green"})
    assert (trace.settle_phase, trace.exit_code, trace.final_text) == ("completed", -9, None)
    assert (trace.instructions, trace.requests[0].added[0].text) == (["Context."], "Say hi.")
    assert list(temp.iterdir()) == []


def test_arguments_and_typed_text_arrive_as_they_are_in_a_clean_environment(play, emulator, tmp_path):
    code = """
        import tty
        tty.setraw(0)
        print("ready", flush=True)
        typed = sys.stdin.buffer.readline().decode()
        json.dump([sys.argv[1:], typed, dict(os.environ), os.listdir("..")], open("seen.json", "w"))
        print("done")
    """
    typed = " ".join(HOSTILE) + "\n"
    trace = play(
        tmp_path, code, {"wait": "ready"}, {"type": typed}, {"wait": "done"}, {"capture": "a"}, words=HOSTILE
    )
    words, received, environment, beside = json.loads(trace.files.pop("seen.json").text)
    assert (words, received, trace.files) == (HOSTILE, typed, {})
    assert (environment["TERM"], environment["COLORTERM"]) == (TERMS[emulator], "truecolor")
    assert not [name for name in environment if re.search("TMUX|PROGRAM|DISPLAY|LISTEN", name)]
    assert f"tmux-{os.getpid()}" not in beside
    assert (trace.settle_phase, trace.exit_code) == ("completed", 0)


def test_every_key_is_sent_as_a_code_and_not_as_its_name(play, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(session, "POLL_SECONDS", 0)
    code = """
        import tty
        tty.setraw(0)
        print("ready", flush=True)
        json.dump(b"".join(iter(lambda: os.read(0, 1), b"!")).decode().split(","), open("keys", "w"))
    """
    keys = sorted(KEYS)
    presses = [action for key in keys for action in ({"press": key}, {"press": ","})]
    trace = play(tmp_path, code, {"wait": "ready"}, *presses, {"type": "!"}, {"capture": "a"})
    sent = dict(zip(keys, json.loads(trace.files["keys"].text), strict=False))
    assert [key for key in keys if not sent[key] or sent[key][0] > " "] == ["Backspace"]
    assert [sent[key] for key in ("Enter", "C-c", "S-Tab", "C-Delete")] == [
        "\r",
        "\x03",
        "\x1b[Z",
        "\x1b[3;5~",
    ]


def test_it_draws_the_same_as_the_screen_in_memory(play, emulator, tmp_path):
    codes = [*"1234579", "8", "21", "4:3", "53", "4;58;5;1", "91", "38;5;99", "48;2;1;2;3"]
    # Kitty has no blinking, hidden text or overline, and takes 21 for the end of bold.
    codes = [code for code in codes if emulator == "tmux" or code not in ("5", "8", "21", "53")]
    output = "".join(f"\x1b[{code}ma \x1b[m" for code in codes)
    output += "\n漢e\u0301\t\x1b(0lqk\x1b(B\n" + "w" * 85
    output += "\n\x1b[44mbar\x1b[K\n\x1b[48;2;9;8;7m\x1b[2K\x1b[m\n%end 1 1 1\x1b[24;70H\x1b[41m\x1b[K"
    trace = play(tmp_path, f"sys.stdout.write({output!a})" + STAY, {"capture": "a"})
    expected = MemoryScreen(output)
    assert trace.screens["a"].grid() == trace.screens["a"].of(expected.cells).grid()
    assert trace.screens["a"].styles["5"] == "1-80 bg=blue"


def test_a_first_resize_applies_before_the_start_and_a_later_one_is_signalled(play, tmp_path):
    code = """
        import signal
        show = lambda *_: print(*os.get_terminal_size(), flush=True)
        signal.signal(signal.SIGWINCH, show)
        show()
        print("x" * 15 + os.getcwd(), flush=True)
        input()
    """
    trace = play(
        tmp_path,
        code,
        {"resize": [30, 12]},
        {"capture": "a"},
        {"resize": [120, 30]},
        {"wait": "120 30"},
        {"capture": "b"},
    )
    first, second = trace.screens.values()
    assert (first.columns, first.rows, first.lines[:2]) == (30, 12, ["30 12", "x" * 15 + "<WORKSPACE>¤¤¤¤"])
    assert set("".join(first.lines[2:])) == {"¤"}
    assert (second.columns, second.rows, second.lines[-1]) == (120, 30, "120 30")


@pytest.mark.parametrize(
    ("ending", "phase", "code"),
    [("sys.exit(3)", "failed", 3), ("os.kill(0, 9)", "crashed", -9)],
)
def test_an_agent_that_ends_keeps_its_screen_and_takes_no_more_keys(play, tmp_path, ending, phase, code):
    trace = play(
        tmp_path, f"print('bye', flush=True); {ending}", {"capture": "a"}, {"type": "hi"}, {"capture": "b"}
    )
    assert (trace.settle_phase, trace.exit_code) == (phase, code)
    assert [(each.lines[0], each.stopped_at) for each in trace.screens.values()] == [
        ("bye", None),
        ("bye", 'type "hi"'),
    ]


def test_an_agent_that_draws_nothing_until_it_has_input_gets_it(play, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "SETTLING_SECONDS", 0.1)
    trace = play(tmp_path, "print(input() * 2)", {"type": "ab\n"}, {"wait": "abab"}, {"capture": "a"})
    assert trace.screens["a"].lines == ["ab", "abab"]


def test_an_expected_exit_is_waited_for(play, tmp_path):
    scenario = {"terminal": [{"capture": "a"}], "expect": {"exit_code": 0}}
    assert play(tmp_path, "import time; print('hi'); time.sleep(1.2)", scenario=scenario).exit_code == 0


def test_an_interrupt_is_ctrl_c(play, tmp_path):
    code = "print('ready')\ntry: loop()\nexcept KeyboardInterrupt: print('cancelled')" + STAY
    scenario = {"terminal": [{"wait": "cancelled"}, {"capture": "a"}], "model": [{"interrupt": "sigint"}]}
    trace = play(tmp_path, code, scenario=scenario)
    assert (trace.settle_phase, trace.screens["a"].stopped_at) == ("interrupted", None)


def test_a_screen_that_keeps_moving_says_where_and_settles_once_masked(play, tmp_path, monkeypatch):
    masked = play(
        tmp_path, SPINNER, {"wait": "working"}, {"capture": "a"}, masks=[Mask(pattern="(.) working")]
    ).screens["a"]
    assert (masked.lines, masked.unsettled) == (["steady", "¤ working"], [])
    monkeypatch.setattr(session, "QUIET_SECONDS", 60)
    monkeypatch.setattr(session, "SETTLING_SECONDS", 1)
    assert play(tmp_path, SPINNER, {"wait": "working"}, {"capture": "a"}).screens["a"].unsettled == [2]


def test_a_command_of_one_word_goes_to_no_shell(play, tmp_path):
    with pytest.raises(ParityError, match=r'Cannot start "\./a; echo hi": No such file'):
        play(tmp_path, "", {"capture": "a"}, command=["./a; echo hi"])


def test_what_it_cannot_play_is_skipped_with_the_reason(emulator, tmp_path, monkeypatch):
    tui, scenario = (
        runner(tmp_path, "", command=[sys.executable], emulator=emulator),
        Scenario.model_validate(GREETING),
    )
    assert 'no "terminal" actions' in tui.why_not(Scenario.model_validate(HELLO))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("PARITY_REQUIRE_ALL", raising=False)
    tui.check()
    assert f"apt install {emulator}" in tui.why_not(scenario)
    with pytest.raises(ParityError, match=f"needs {emulator}"):
        asyncio.run(tui.run(scenario))
    monkeypatch.setenv("PARITY_REQUIRE_ALL", "1")
    with pytest.raises(ParityError, match=f"needs {emulator}"):
        tui.check()


def test_links_are_kept_with_their_text_or_are_known_to_be_lost(play, emulator, tmp_path):
    code = """
        link = lambda url, text: f"\\x1b]8;;{url}\\x1b\\\\{text}\\x1b]8;;\\x1b\\\\"
        print("漢\\t" + link("https://a.example/?q=1;2", "d\\x1b[1moc\\x1b[22ms"), link("file://" + os.getcwd(), "docs"))
        print("plain")
    """
    links = play(tmp_path, code, {"wait": "plain"}, {"capture": "a"}).screens["a"].links
    is_old = emulator == "tmux" and subprocess.check_output(["tmux", "-V"]) < b"tmux 3.4"
    kept = {"row 1: docs": "https://a.example/?q=1;2", "row 1, number 2: docs": "file://<WORKSPACE>"}
    assert links == (None if is_old else kept)
