"""Terminal agents through the real command."""

import pytest

from tests.programs import require_program
from tests.run.drivers.acp.agents import over_acp
from tests.run.drivers.terminal.tuis import CHAT, STAY, set_up

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("tmux")]
LOOK = {"terminal": [{"wait": "ready"}, {"capture": "answer"}]}
MARKUP = "print('<img src=x onerror=alert(1)> ```')\n"


def test_one_changed_glyph_and_one_changed_colour_diverge_and_every_report_marks_them(project):
    old = MARKUP + "print('\\x1b[44m1\\x1b[0m')" + CHAT
    set_up(project, old, old.replace("❯", ">").replace("44m", "45m"), LOOK)
    done = project("run")
    assert (done.returncode, project("report").returncode) == (1, 0)
    files = [(project.root / name).read_text() for name in ("PARITY_REPORT.md", "reports/junit.xml")]
    for text in (done.stdout, *files):
        assert all(part in text for part in ("screens.answer.style", "bg=blue", "bg=magenta", "3 │❯ ready"))
        assert text.count("╎^\n") == 4

    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require_program("chromium")).new_page()
        page.goto((project.root / "reports/parity.html").as_uri() + "#/chat")
        assert page.locator(".grid mark").all_inner_texts() == ["1", "❯", "1", ">"]
        colours = page.eval_on_selector_all(
            ".grid mark", "all => all.map(each => getComputedStyle(each).backgroundColor)"
        )
        assert colours[0] != colours[2]
        assert (page.locator("img").count(), page.locator(".grid", has_text="<img src=x").count()) == (0, 2)


def test_a_missed_wait_diverges_in_the_candidate_and_is_inconclusive_in_the_reference(project):
    scenario = {"terminal": [{"wait": "ready"}, {"capture": "a"}, {"capture": "b"}]}
    set_up(project, "print('ready')", "print('something else')", scenario)
    status, results = project.results()
    [finding] = results["chat"]["findings"]
    assert (status, finding["path"], finding["candidate"]) == (1, "screens.a.stopped", "something else")

    set_up(project, "print('something else')" + STAY, "print('ready')", scenario, both="timeout = 1.5")
    done = project("run")
    assert done.returncode == 3
    assert 'The reference stopped at wait "ready" (timed out).' in done.stdout
    assert "the last screen of old:\n    something else" in done.stdout


def test_two_agents_that_are_dead_at_the_start_do_not_match(project):
    set_up(project, "sys.exit('no config')", "sys.exit('no config')", {"terminal": [{"capture": "a"}]})
    assert project.results()[1]["chat"]["verdict"] == "inconclusive"


def test_baselines_hold_screens_and_review_shows_their_changes(project):
    set_up(project, scenario=LOOK)
    assert project("record").returncode == 0
    set_up(project, old=CHAT.replace("32m", "2;32m"), scenario=LOOK)
    assert project("record").returncode == 1
    reviewed = project("review", "--reject").stdout
    assert "proposed  dim fg=green" in reviewed
    assert "╎^" in reviewed
    assert project("run", "--baseline").returncode == 0


def test_the_doctor_types_a_prompt_and_shows_where_an_agent_is_stuck(project):
    set_up(project, CHAT, "print('Pick a theme')")
    done = project("doctor", "-j", "4")
    old, new = done.stdout.split("\nnew\n")
    assert done.returncode == 3
    assert "fix" not in old
    assert "│Hello from the scripted model." in old
    assert all(words in new for words in ("never reached the model", "Pick a theme", "--interactive"))


def test_the_doctor_asks_an_acp_agent_for_no_resume_command(project):
    done = project.set_up(over_acp(), over_acp(), both='driver = "acp"\ntimeout = 8')("doctor", "old")
    assert (done.returncode, "resume" in done.stdout) == (0, False)
    assert "Its final text is the model's answer." in done.stdout


def test_two_agents_that_never_read_their_input_do_not_match_by_its_echo(project):
    hangs = "print('ready')\n__import__('time').sleep(99)"
    actions = [{"wait": "ready"}, {"type": "hello"}, {"press": "Enter"}, {"wait": "hello"}, {"capture": "c"}]
    status, results = set_up(project, hangs, hangs, {"terminal": actions}).results()
    assert (status, "input that it never read" in results["chat"]["reason"]) == (3, True)


def test_with_screens_off_a_scenario_with_no_script_proves_nothing(project):
    set_up(project, scenario=LOOK).paste('[compare]\nscreens = "off"')
    assert project.results()[1]["chat"]["verdict"] == "inconclusive"


def test_the_differing_cell_of_a_wide_screen_is_in_view(project):
    from playwright.sync_api import expect, sync_playwright

    wide = "print('-' * 230 + '{}')\n" + CHAT
    scenario = {"terminal": [{"resize": [240, 10]}, *LOOK["terminal"]]}
    set_up(project, wide.replace("{}", "a", 1), wide.replace("{}", "b", 1), scenario)
    project("run")
    project("report")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"))
        for width in (390, 600, 1280):
            page = browser.new_page(viewport={"width": width, "height": 900})
            page.goto((project.root / "reports/parity.html").as_uri() + "#/chat/1")
            for side in range(2):
                mark = page.locator(".grid mark").nth(side)
                expect(mark).to_be_in_viewport()
                assert mark.evaluate("cell => parseFloat(getComputedStyle(cell).fontSize)") >= 11
