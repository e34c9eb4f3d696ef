"""What Kitty shows and tmux cannot."""

import asyncio
import base64
import json
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.compare.verdict import judge_traces
from parity.run.drivers.terminal import session
from parity.run.drivers.terminal.kitty.emulator import Kitty, shared_kitty
from parity.run.drivers.terminal.kitty.images import ImageIds
from parity.scenario.model import Scenario
from parity.scenario.terminal_actions import ALL_KEYS
from tests.programs import require_emulator
from tests.projects import failing
from tests.run.drivers.terminal.tuis import STAY, play, runner, screen, set_up, trace_of

EDITOR = """
import tty
tty.setraw(0)
print(PROTOCOL + "ready", end="\\r\\n", flush=True)
while key := os.read(0, 99):
    print({b"\\r": "sent", b"\\x1b[13;2u": "new line"}[key], end="\\r\\n", flush=True)
"""
RED, BLUE = b"\xff\0\0" * 4, b"\0\0\xff" * 4


@pytest.fixture
def kitty():
    return require_emulator("kitty")


def graphics(control, data=b""):
    return f"\x1b_G{control};{base64.b64encode(data).decode()}\x1b\\"


def png(pixels):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = zlib.compress(b"\0" + pixels[:6] + b"\0" + pixels[6:])
    head = struct.pack(">IIBBBBB", 2, 2, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", head) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


@pytest.mark.slow
def test_a_program_that_tells_shift_enter_from_enter_differs_from_one_that_does_not(kitty, project):
    actions = [{"wait": "ready"}, {"press": "S-Enter"}, {"capture": "a"}]
    old, new = (EDITOR.replace("PROTOCOL", each) for each in ('"\\x1b[>1u"', '""'))
    set_up(project, old, new, {"terminal": actions}, both='emulator = "kitty"')
    status, results = project.results()
    assert (status, failing(results["chat"])) == (1, [("screens.a", "ready\nnew line", "ready\nsent")])
    set_up(project, old, new, {"terminal": actions})
    assert 'S-Enter. Give it emulator = "kitty"' in project.results()[1]["chat"]["reason"]


@pytest.mark.slow
def test_two_links_with_the_same_text_differ(kitty, project):
    old, new = (f"print('\\x1b]8;;https://{host}/\\x07docs\\x1b]8;;\\x07')" for host in ("a.test", "b.test"))
    set_up(project, old, new, {"terminal": [{"capture": "a"}]}, both='emulator = "kitty"')
    status, results = project.results()
    assert status == 1
    assert failing(results["chat"]) == [
        ('screens.a.links["row 1: docs"]', "https://a.test/", "https://b.test/")
    ]


@pytest.mark.slow
def test_images_are_known_by_their_pixels_and_place_however_they_were_sent(kitty, tmp_path):
    raw = "a=T,f=24,s=2,v=2,c=4,r=1"
    output = [
        graphics(raw, RED),
        graphics("a=T,f=100,c=4,r=1,I=9,q=2", png(RED)),
        graphics(raw + ",m=1", RED[:6]) + graphics("m=0", RED[6:]),
        "  " + graphics("a=t,f=24,s=2,v=2,i=70000,q=2", BLUE) + graphics("a=p,i=70000,c=2,r=1,q=2"),
        graphics(raw + ",i=5,q=2", BLUE) + graphics("a=d,d=i,i=5"),
    ]
    # It scrolls by one row, which takes the first image away.
    text = graphics(raw, BLUE) + "\n" + "\n".join(output) + "\x1b[24H\nend"
    trace = play(tmp_path, f"sys.stdout.write({text!a})" + STAY, {"capture": "a"}, emulator=kitty)
    images = trace.screens["a"].images
    assert [*images] == ["row 1, column 1", "row 2, column 1", "row 3, column 1", "row 4, column 3"]
    *reds, blue = images.values()
    assert len({*reds}) == 1
    assert reds[0].startswith("4×1 cells, 2×2 pixels, sha256:")
    assert blue.startswith("2×1 cells")
    assert blue[-16:] != reds[0][-16:]
    assert trace.screens["a"].text.strip() == "end"


@pytest.mark.slow
def test_runs_at_once_each_get_their_own_keys_and_no_news_of_the_focus(kitty, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "_PAUSE_SECONDS", 0)
    code = """
        import tty
        tty.setraw(0)
        print("\\x1b[>1u\\x1b[?1004hready", flush=True)
        json.dump(b"".join(iter(lambda: os.read(0, 1), b"!")).decode().split(","), open("keys", "w"))
    """
    named = sorted(key for key in ALL_KEYS if key[-2:] in ("er", "ab", "-a", "F5") or "Page" in key)
    shares = [[*named[start::3], "A", "-", "é"] for start in range(3)]

    def scenario(keys):
        presses = [action for key in keys for action in ({"press": key}, {"type": ","})]
        return Scenario(terminal=[{"wait": "ready"}, *presses, {"type": "!"}, {"capture": "a"}])

    async def run_all():
        tui = runner(tmp_path, code, emulator=kitty)
        return await asyncio.gather(*(tui.run(scenario(keys)) for keys in shares))

    sent = {}
    for keys, recording in zip(shares, asyncio.run(run_all()), strict=True):
        sent |= zip(keys, json.loads(recording.trace.files["keys"].text)[:-1], strict=True)
    assert [sent[key] for key in ("C-Enter", "C-S-a", "A", "-", "é")] == ["\x1b[13;5u", "\x1b[97;6u", *"A-é"]
    # Only S-a and A are the same key.
    assert len({*sent.values()}) == len(sent) - 1
    assert not [code for code in sent.values() if "\x1b[I" in code or "\x1b[O" in code]


@pytest.mark.slow
def test_a_window_that_is_slow_to_start_still_gives_its_environment_and_keys(kitty, tmp_path, monkeypatch):
    shared_kitty()
    ask, early = Kitty.ask, [{}, {"HOME": "/"}]

    def ask_early(self, command, **payload):
        """What a busy machine shows of a process during its exec, and before."""
        answer = ask(self, command, **payload)
        if not (payload.get("all_env_vars") and early):
            return answer
        env = early.pop()
        return json.dumps(json.loads(answer, object_hook=lambda each: each | {"env": env}))

    monkeypatch.setattr(Kitty, "ask", ask_early)
    code = "print('ready')\ninput()\nprint(os.environ['TERM'])" + STAY
    actions = {"wait": "ready"}, {"press": "Enter"}, {"wait": "kitty"}, {"capture": "a"}
    trace = play(tmp_path, code, *actions, emulator=kitty)
    assert (trace.screens["a"].text.split(), early) == (["ready", "xterm-kitty"], [])


@given(st.lists(st.sampled_from(["\x1b", "_G", "a=T", "m=1", ",", ";", "AA", "\x1b\\", "i=3"])), st.data())
def test_where_output_is_cut_does_not_change_what_kitty_is_given(pieces, data):
    output = "".join(pieces).encode() + b";."
    cut, ids = data.draw(st.integers(0, len(output))), ImageIds()
    assert ids.passed(output[:cut]) + ids.passed(output[cut:]) == ImageIds().passed(output)


def test_links_that_only_one_emulator_keeps_are_said_to_be_uncompared():
    judgement = judge_traces(trace_of(a="docs"), trace_of(a=screen("docs", links={"row 1: docs": "x:"})))
    assert (judgement.verdict, "screens.*.links" in judgement.not_compared) == ("match", True)


def test_an_image_that_neither_side_could_read_is_no_match():
    trace = trace_of(a=screen("", images={"row 1, column 1": "1×1 cells, pixels that could not be read"}))
    assert judge_traces(trace, trace).verdict == "inconclusive"
