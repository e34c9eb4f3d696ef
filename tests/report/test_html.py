import shlex
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect, sync_playwright

from parity.config.policy import NO_REASON, Gate
from parity.gate.decision import decide
from parity.report.html import html_report
from parity.report.html.highlighting import highlight
from parity.suite.history import finished_runs
from tests.coverage.shops import LARGE, SMALL, shop
from tests.generate.desks import UNGUARDED, desk
from tests.programs import require_program
from tests.projects import HELLO, SOUND, Project

pytestmark = pytest.mark.slow


@pytest.fixture
def visit():
    """Opens a report in Chromium. Any script error, dialog or request fails the test."""
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"))

        def visit(path, fragment="", width=1280, **options):
            page = browser.new_page(viewport={"width": width, "height": 720}, **options)
            for event in ("pageerror", "dialog", "console"):
                page.on(event, lambda what: problems.append(what))
            page.on(
                "request", lambda request: request.url.startswith(path.as_uri()) or problems.append(request)
            )
            page.goto(path.as_uri() + fragment)
            return page

        yield visit
        browser.close()
    assert problems == []


@pytest.mark.parametrize(
    ("scenarios", "config", "words"),
    [
        ({"a": HELLO}, "", "The gate is open"),
        ({"a": HELLO}, '[[waivers]]\nscenario = "*"\npath = "files*"\nreason = "Old."', "is unused"),
        ({"a": HELLO, "b": HELLO | {"requires": ["bash"]}}, "", "skipped: b"),
    ],
)
def test_it_states_what_the_gate_decides(visit, project, scenarios, config, words):
    project.set_up(scenarios=scenarios, config=config)("run")
    project("report")
    page = visit(project.root / "reports/parity.html")
    expect(page.locator("#decision")).to_contain_text(words)
    is_open = project("gate").returncode == 0
    expect(page.locator("#home")).to_have_text("Gate open" if is_open else "Gate blocked")
    assert ("Parity holds" in page.inner_text("body")) == is_open


def test_causes_are_walked_and_each_lands_on_its_own_marks(visit, varied):
    page = visit(varied.page)
    seen = []
    for id_ in varied.ids:
        page.keyboard.press("j")
        assert page.url.endswith(f"#cause/{id_}")
        expect(page.locator("tr.current ins.current, tr.current:has(.absent)").first).to_be_in_viewport()
        seen.append("".join(page.locator("tr.current ins.current").all_text_contents()))
    assert sorted(seen) == ["", "900", "Result: ", "\u0430"]
    page.go_back()
    expect(page.locator("#walker")).to_contain_text("Cause 3 of 4")


def test_every_scenario_of_a_cause_can_be_opened(visit, varied):
    page = visit(varied.page)
    card = page.locator("#cause-" + varied.id_of("Result"))
    card.get_by_text("and 4 more").click()
    card.get_by_role("link", name="shop").click()
    expect(page.locator("#detail h2")).to_have_text("shop")
    expect(page.locator("tr.current ins.current")).to_have_text("Result: ")
    page.keyboard.press("p")
    expect(page.locator("#detail h2")).to_have_text("long")


def test_a_finding_has_a_link_and_an_unknown_link_says_so(visit, varied):
    page = visit(varied.page, "#/shop")
    page.click(".finding")
    expect(visit(varied.page, "#" + page.url.partition("#")[2]).locator("tr.current")).to_contain_text(
        "pay with"
    )
    for fragment in ("#/nothing", "#/shop/9", "#cause/0123", "#nothing", "#/%"):
        expect(visit(varied.page, fragment).locator("#detail h2")).to_have_text("Not found")


def test_the_command_and_the_waiver_that_it_offers_work(visit, varied, tmp_path):
    page = visit(varied.page, permissions=["clipboard-read", "clipboard-write"])
    id_ = varied.id_of("900")
    card = page.locator(f"#cause-{id_}")
    card.get_by_text("The waiver for parity.toml").click()

    def copied(words):
        button = card.locator(".copy", has_text=words).get_by_role("button")
        button.click()
        expect(button).to_have_text("Copied")
        return page.evaluate("navigator.clipboard.readText()").replace(NO_REASON, "It is meant.")

    by_command, by_paste = (Project(shutil.copytree(varied.root, tmp_path / name)) for name in "ab")
    by_command(*shlex.split(copied("parity accept"))[1:])
    by_paste.paste(copied("[[waivers]]"))
    assert [*by_command.causes()] == [*by_paste.causes()] == [each for each in varied.ids if each != id_]


def test_no_difference_is_cut_off_or_marked_too_widely(visit, varied):
    assert visit(varied.page, "#/long").locator("tr.result ins").all_text_contents() == ["Result: ", "900"]
    expect(visit(varied.page, "#/files").locator(".finding").first).to_contain_text("z.txt")
    expect(visit(varied.page, "#/shop").locator("table")).to_contain_text("CYRILLIC SMALL LETTER A")


@pytest.mark.parametrize("width", [380, 1600])
def test_the_overview_says_why_a_milestone_is_red_and_what_was_not_judged(visit, varied, width):
    page = visit(varied.page, width=width)
    expect(page.locator(".milestone.diverged .why")).to_contain_text("4 causes")
    for where in ("#unjudged .flaky", "#unjudged .skipped", "#unjudged .inconclusive", "#waivers .diverged"):
        expect(page.locator(where)).to_contain_text("Next:")
    for each in page.locator(".milestone").all():
        box = each.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= width
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_filters_and_keys(visit, reported):
    page = visit(reported.root / "reports/parity.html", "#/shout")
    expect(page.locator(".finding")).to_contain_text("Waived: It is keen.")
    page.keyboard.press("Escape")
    page.click("[data-milestone=M1]")
    expect(page.locator("#list li:visible span")).to_have_text(["shout", "plain"])
    page.click("[data-verdict=match]")
    expect(page.locator("#list li:visible span")).to_have_text(["plain"])
    page.click("#clear")

    page.keyboard.press("/")
    page.keyboard.type("echo/p")
    page.keyboard.press("Enter")
    expect(page.locator("#detail h2")).to_have_text("echo/pear")
    for key, name in (("j", "echo/plum"), ("j", "echo/plum"), ("k", "echo/pear")):
        page.keyboard.press(key)
        expect(page.locator("#detail h2")).to_have_text(name)
    expect(page.locator("tr.stderr")).to_contain_text("all over")


def test_it_follows_the_system_theme_and_the_button(visit, reported):
    def background(page):
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light, dark = (
        visit(reported.root / "reports/parity.html", color_scheme=scheme) for scheme in ("light", "dark")
    )
    assert background(light) == "rgb(255, 255, 255)" != background(dark)
    light.click("#theme")
    assert background(light) == background(dark)
    light.reload()
    assert background(light) == background(dark)


def test_hostile_text_stays_text(visit, hostile):
    page = visit(hostile.root / "reports/parity.html")
    page.click("#list a")
    expect(page.locator("tr.result")).to_contain_text("<script>alert(1)</script></script><!-- <img src=x")
    expect(page.locator("tr.result")).to_contain_text("ESC[2J NUL <U+D83D>")
    expect(page.locator("#list li span")).to_have_text("x <b>|`&\"'")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_two_thousand_scenarios_draw_one_timeline(visit, reported, tmp_path):
    run = finished_runs(reported.root)[0]
    results = run.results()
    traces = {role: run.trace("echo/pear", role) for role in ("reference", "candidate")}
    many = [results.results[1].model_copy(update={"scenario": f"s{number:04}"}) for number in range(2000)]
    path = tmp_path / "many.html"
    results = results.model_copy(update={"results": many})
    stored = SimpleNamespace(results=results, lines=None, app_map=None, picture=lambda *_: None)
    stored.trace = lambda name, role: traces[role]
    path.write_text(html_report(stored, decide(results, Gate(), None, None)))
    page = visit(path)
    page.fill("#search", "s1999")
    page.keyboard.press("Enter")
    expect(page.locator("#detail h2")).to_have_text("s1999")
    assert page.locator("table").count() == 1


@given(st.text("ab ,", max_size=30), st.text("ab ,", max_size=30))
def test_marking_loses_no_text_and_marks_only_a_difference(left, right):
    sides = highlight(left, right).sides
    assert ["".join(side).replace("·", " ") for side in sides] == [left, right]
    assert any(len(side) > 1 for side in sides) == (left != right)


def test_a_difference_far_into_a_long_text_is_shown():
    left, right = highlight(
        "x " * 500_000 + "old" + " y" * 500_000, "x " * 500_000 + "new" + " y" * 500_000
    ).sides
    assert (left[1], right[1], len("".join(left)) < 2000) == ("old", "new", True)


def test_both_sides_of_a_long_text_fold_alike():
    text = "".join(f"line {number}\n" for number in range(400))
    left, right = highlight(text, text.replace("\n", ";\n")).sides
    assert "".join(left).count("\n") == "".join(right).count("\n") == 400


def report_of(project, *words):
    project("run", *words)
    assert project("report").returncode == 0
    return project.root / "reports/parity.html"


def test_the_lines_after_an_insertion_stand_level(visit, project):
    code = "open('a.txt', 'w').write('top\\n' + MORE + 'middle\\nend 1\\n')\n" + SOUND
    project.set_up(code.replace("MORE", "''"), code.replace("MORE", "'new\\n' * 7").replace("end 1", "end 2"))
    page = visit(report_of(project), "#/hello")
    old, new = (page.locator(f"tr.file {tag}").last.bounding_box()["y"] for tag in ("del", "ins"))
    assert abs(old - new) < 2


def test_a_mode_and_a_long_number_are_marked_and_a_harmless_traceback_is_not(visit, project):
    code = "open('a', 'w').close()\nos.chmod('a', MODE)\nprint(loop(), NUMBER)\n"
    noisy = "import traceback\ntry: 1 / 0\nexcept Exception: traceback.print_exc()\n"
    project.set_up(f"MODE, NUMBER = 0o644, 2**53 + 1\n{code}{noisy}", f"MODE, NUMBER = 0o600, 2**53\n{code}")
    page = visit(report_of(project), "#/hello")
    expect(page.locator(".finding", has_text="modes").locator("ins")).to_have_text("600")
    expect(page.locator("tr.output ins")).to_have_text("2")
    expect(page.locator("tr", has_text="ZeroDivisionError").first).not_to_have_class("diverged")
    assert page.locator("tr:has-text('ZeroDivisionError') :is(del, ins)").count() == 0


@pytest.mark.parametrize("width", [390, 1280])
def test_a_causes_title_and_command_stay_in_view_also_on_a_findings_page(visit, varied, width):
    id_ = varied.id_of("900")
    page = visit(varied.page, f"#cause/{id_}", width)
    for _ in range(2):
        expect(page.locator("#pinned > a")).to_be_in_viewport()
        expect(page.locator("#pinned .copy", has_text="parity accept")).to_be_in_viewport()
        page.locator(".finding").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_back_returns_to_the_place_and_the_focus_is_never_dropped(visit, varied):
    page = visit(varied.page)
    last = page.locator("#causes h3 a").last
    last.focus()
    place = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(page.locator("#detail h3")).to_be_focused()
    page.get_by_label("Previous cause").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#walker")).to_contain_text("Cause 3 of 4")
    expect(page.get_by_label("Previous cause")).to_be_focused()
    page.go_back()
    page.go_back()
    expect(last).to_be_focused()
    assert page.evaluate("scrollY") == place > 0


def test_a_blocker_is_a_link_a_filter_shows_and_a_scenario_has_its_expired_waiver(visit, varied):
    page = visit(varied.page)
    page.locator("#decision a", has_text="expired").click()
    expect(page.locator("#waivers")).to_be_in_viewport()
    page.click("[data-milestone=M1]")
    expect(page.locator("#milestone-filter")).to_be_in_viewport()
    page.click("#milestone-filter")
    page.locator("#list a", has_text="shop").click()
    expect(page.locator("#detail")).to_contain_text("expired on 2020-01-01: For a week.")


def test_the_change_is_shown_file_by_file_with_its_suspects(visit, project):
    edits = ("needs approval", "denied"), ("cancelled", "dropped")
    page = visit(report_of(shop(project, "python", *edits, scenarios=SMALL | LARGE)))
    file = page.locator("#files details", has_text="(new)")
    expect(file.locator("summary")).to_contain_text("1 of 2 ran")
    expect(file.locator(".badge.inconclusive")).to_have_text("15")
    page.locator("#files").get_by_role("link", name="denied").first.click()
    expect(page.locator("#detail h2")).to_have_text("large")


def test_the_map_of_an_app_is_drawn_and_a_partial_run_says_so(visit, project):
    page = visit(report_of(desk(project, base=UNGUARDED), "quick/app-agents"), width=390)
    expect(page.locator("#decision")).to_contain_text("Partial run")
    assert page.locator("#map g").count() > 1 <= page.locator("#map .arrow").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
