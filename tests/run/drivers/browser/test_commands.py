"""Pages through the real command."""

import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from playwright.sync_api import sync_playwright

from tests.programs import require_emulator, require_program
from tests.projects import failing
from tests.run.drivers.browser.pages import CHAT, set_up
from tests.run.drivers.terminal.test_owners import is_alive, until
from tests.run.drivers.terminal.tuis import STAY

pytestmark = pytest.mark.slow
TWICE = CHAT.replace("=> log.append(", "=> log.append(text, ")


def test_a_reply_drawn_twice_is_one_cause_and_the_report_has_both_screenshots(project):
    status, results = set_up(project, new=TWICE).results()
    assert (status, [path for path, *_ in failing(results["chat"])]) == (1, ["pages.answer"])
    assert len(project.causes()) == 1
    project("report")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require_program("chromium")).new_page()
        page.goto((project.root / "reports/parity.html").as_uri() + "#/chat")
        page.wait_for_selector("tr.page.differs img")
        widths = page.eval_on_selector_all(
            "tr.page.differs img",
            "(all) => Promise.all(all.map(async (each) => (await each.decode(), each.naturalWidth)))",
        )
    assert widths == [1280, 1280]


def test_a_baseline_serves_and_other_markup_matches_it(project):
    other = CHAT.replace('createElement("p")', 'createElement("div")').replace("<button>", "<button class=x>")
    assert set_up(project, new=other)("record").returncode == 0
    assert project.results("--baseline")[0] == 0


def test_the_doctor_prints_the_tree(project):
    done = set_up(project)("doctor", "old")
    assert done.returncode == 0, done.stdout
    assert '│  button "Send"' in done.stdout
    assert "text: said: Hello from the scripted model." in done.stdout


def words_of(process):
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""


@pytest.mark.parametrize("face", ["browser", "kitty"])
def test_nothing_is_left_running_after_a_kill(project, tmp_path, face):
    if face == "browser":
        set_up(project, scenario={"browser": [{"wait": "never"}, {"capture": "a"}]})
        for path in project.root.glob("*.py"):
            path.write_text(path.read_text() + "open('up', 'w')\n")
    else:
        code, both = "open('up', 'w')" + STAY, f'driver = "terminal"\nemulator = "{require_emulator(face)}"'
        project.set_up(code, code, {"a": {"terminal": [{"wait": "never"}, {"capture": "a"}]}}, both=both)
    temp = tmp_path / "t"
    temp.mkdir()
    words, environment = [sys.executable, "-m", "parity", "run", "-j2"], os.environ | {"TMPDIR": str(temp)}
    with subprocess.Popen(words, cwd=project.root, env=environment) as owner:
        try:
            family = psutil.Process(owner.pid)
            wanted = "--type=renderer" if face == "browser" else "--config=NONE"
            until(lambda: len([*temp.glob("*/workspace/up")]) == 2)
            until(lambda: any(wanted in words_of(each) for each in family.children(recursive=True)))
            started = family.children(recursive=True)
        finally:
            owner.kill()
    until(lambda: not any(map(is_alive, started)))
