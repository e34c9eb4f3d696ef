"""What must hold of a page, whether our browser shows it or an app does."""

import pytest

from tests.programs import require_sandbox
from tests.run.drivers.browser.pages import CHAT, GREETING, SHOWN_BY, play, record

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("attach", SHOWN_BY)]


@pytest.mark.parametrize("sandbox", [False, True])
def test_a_typed_prompt_reaches_the_model_and_every_engine_gives_the_same_tree(tmp_path, attach, sandbox):
    if sandbox:
        require_sandbox()
    actions = [{"type": "Say é漢😀\nhi."}, {"press": "S-Enter"}, {"type": "Now."}, *GREETING["browser"][1:]]
    actions += [{"reload": True}, {"capture": "again"}]
    recording = record(
        tmp_path, CHAT, scenario=GREETING | {"browser": actions}, attach=attach, sandbox=sandbox
    )
    trace = recording.trace
    lines = ['document "Chat"', "  log", "    text: said: Hello.", '  textbox "Message"', '  button "Send"']
    assert {name: page.lines for name, page in trace.pages.items()} == {"answer": lines, "again": lines}
    assert trace.requests[0].added[0].text == "Say é漢😀\nhi.\nNow."
    assert (trace.settle_phase, trace.exit_code, trace.final_text, trace.files) == (
        "completed",
        None,
        None,
        {},
    )
    assert recording.files()["answer.png"].startswith(b"\x89PNG")


def test_keys_sizes_dialogs_and_errors(tmp_path, attach):
    page = """<input aria-label=Box><p id=keys></p><p id=size></p>
    <button onclick="confirm('Sure?') && Promise.reject(new RangeError('later')); throw new TypeError('now')">Go</button>
    <script>
    onkeydown = (e) => { if (!/Control|Shift|Alt/.test(e.key)) keys.append(` ${+e.ctrlKey}${+e.altKey}${+e.shiftKey}${e.code}`) };
    onresize = () => size.textContent = `${innerWidth}x${innerHeight}`;
    throw new Error("early");
    </script>"""
    presses = [{"press": key} for key in ("C-S-Enter", "M-q", "Down", "Escape", "F2")]
    actions = [{"click": "Box"}, *presses, {"resize": [640, 480]}, {"click": "Go"}, {"capture": "a"}]
    found = play(tmp_path, page, *actions, attach=attach).pages["a"]
    assert found.lines[2:] == [
        "  text: 101Enter 010KeyQ 000ArrowDown 000Escape 000F2",
        "  text: 640x480",
        '  button "Go"',
        'dialog "Sure?"',
    ]
    early = [] if found.lacks_early_errors else ["Error: early"]
    assert (found.errors, found.lacks_early_errors) == (
        [*early, "TypeError: now", "RangeError: later"],
        attach == "webdriver",
    )
