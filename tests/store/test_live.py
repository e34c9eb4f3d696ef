import itertools

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.live_verdicts import verdict_shares
from parity.compare.live_verdict import why_not_equivalent
from parity.compare.pass_ratios import OVERALL, check_ratios, ratio
from tests.programs import require_program
from tests.projects import HELLO, failing

pytestmark = pytest.mark.slow

LIVE = {
    "tier": "live",
    "prompt": "Save it.",
    "probes": {"saved": {"file": "out.json", "jmespath": "n"}},
    "expect": {"probes": {"saved": 1}},
}
SAVES = "print(loop())\nopen('out.json', 'w').write('{\"n\": %d}')"


@pytest.fixture
def live(project, provider):
    wordings = iter(range(1000))
    provider.decide = lambda items: {"text": f"Wording {next(wordings)}."}
    return lambda new=1, more="": project.set_up(
        SAVES % 1, SAVES % new, {"live": LIVE, "hello": HELLO}, provider.config + more
    )


def test_no_default_run_reaches_the_upstream(live, provider):
    project = live()
    assert list(project.results()[1]) == ["hello"]
    assert "1 in other tiers did not run" in project("gate").stdout
    assert "--tier live" in project("run", "live").stderr
    assert (project("record").returncode, provider.received) == (0, [])


def test_without_a_key_it_is_skipped(live, provider):
    status, results = live().results("--tier", "live", env={"REAL_KEY": ""})
    assert (status, results["live"]["verdict"], provider.received) == (3, "skipped", [])
    assert "REAL_KEY is not set" in results["live"]["reason"]


def test_other_wording_matches_given_enough_trials(live, provider):
    project = live()
    status, results = project.results("--tier", "live", "--trials", "3")
    assert (status, results["live"]["reason"][:14]) == (3, "too few trials")
    done = project("run", "--tier", "live", "--trials", "16")
    assert (done.returncode, len(provider.received)) == (0, 38)
    project("report")
    for text in (
        done.stdout,
        *((project.root / name).read_text() for name in ("PARITY_REPORT.md", "reports/parity.html")),
    ):
        assert text.count("16/16 (81% to 100%)") == 6


def test_the_page_of_a_live_run_shows_both_ratios_on_a_phone(live):
    project = live(new=2)
    project("run", "--tier", "live", "--trials", "6")
    project("report")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 720})
        page.goto((project.root / "reports/parity.html").as_uri() + "#/live")
        for ratio_text in ("6/6 (61% to 100%)", "0/6 (0% to 39%)"):
            expect(page.locator("#detail")).to_contain_text(ratio_text)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_wrong_state_diverges_at_its_check(live):
    status, results = live(new=2).results("--tier", "live", "--trials", "6")
    assert (status, failing(results["live"])) == (
        1,
        [("live.probes.saved", "6/6 (61% to 100%)", "0/6 (0% to 39%)")],
    )
    assert results["live"]["live"]["completed"]["candidate"]["passed"] == 6


def test_a_waiver_leaves_the_other_checks_to_be_shown_alike(live):
    project = live(new=2, more='[[waivers]]\nscenario = "live"\npath = "live.probes*"\nreason = "Meant."')
    assert project.results("--tier", "live", "--trials", "6")[1]["live"]["verdict"] == "inconclusive"
    project.paste("[live]\nmargin = 0.5")
    assert project.results("--tier", "live", "--trials", "6")[1]["live"]["verdict"] == "waived"


def test_the_cap_holds_and_trials_past_it_are_no_failures(live, provider):
    status, results = live(more="max_requests = 5").results("--tier", "live")
    assert (status, len(provider.received)) == (3, 5)
    assert "35 trials did not count, since the cap of 5 requests" in results["live"]["reason"]
    assert all(
        side["passed"] == side["trials"]
        for side in map(results["live"]["live"]["all"].get, ["reference", "candidate"])
    )


def test_trials_that_only_one_side_loses_stand_in_the_way_of_a_match(live, provider):
    project = live(more="[live]\nmargin = 0.45")
    (project.root / "new.py").write_text(
        (project.root / "new.py")
        .read_text()
        .replace("print(loop())", "messages[0]['content'] = 'odd'\nprint(loop())")
    )
    errors = itertools.cycle([True, False])
    provider.decide = lambda items: (
        {"status": 500} if items[0].text == "odd" and next(errors) else {"text": "Hi."}
    )
    status, results = project.results("--tier", "live", "--trials", "10")
    assert (status, results["live"]["reason"].partition(",")[0]) == (3, "one side lost more trials")


def test_a_wrong_key_is_soon_given_up(live, provider):
    status, results = live().results("--tier", "live", env={"REAL_KEY": "wrong-key"})
    assert (status, len(provider.received), "answered 401" in results["live"]["reason"]) == (3, 4, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"expect": {}, "probes": {}}, 'judged on "expect"'),
        ({"model": [{"text": "x"}]}, 'has no "model"'),
        ({"expect": {"exit_code": 0}}, "needs a value"),
    ],
)
def test_a_live_scenario_that_could_prove_nothing_is_refused(live, change, message):
    project = live()
    project.scenario("live", LIVE | change)
    assert message in project("run").stderr


def outcomes(passed, trials):
    return [True] * passed + [False] * (trials - passed)


def test_the_statistics_agree_with_published_values():
    # Newcombe (1998), "Two-sided confidence intervals for the single proportion", and Fisher's tea tasting.
    assert (ratio(81, 263).low, ratio(81, 263).high) == (0.2553, 0.3662)
    assert check_ratios(outcomes(3, 4), outcomes(1, 4)).p == pytest.approx(34 / 70)


@pytest.mark.parametrize("passed", [0, 5])
def test_two_agents_that_hardly_ever_pass_do_not_match(passed):
    checks = {OVERALL: check_ratios(outcomes(passed, 200), outcomes(0, 200))}
    assert why_not_equivalent(checks, 0.2).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("rate", "trials"), [(0.2, 20), (0.5, 5), (0.5, 20), (0.5, 60), (0.8, 20), (0.95, 60)]
)
def test_equally_good_agents_are_seldom_called_diverged(rate, trials):
    assert verdict_shares(rate, rate, trials, 600)["diverged"] <= 0.05


def test_a_much_worse_agent_is_called_diverged_and_one_at_the_margin_seldom_a_match():
    assert verdict_shares(1, 0.4, 20, 300)["diverged"] > 0.9
    assert verdict_shares(0.95, 0.75, 60, 600)["match"] <= 0.05
