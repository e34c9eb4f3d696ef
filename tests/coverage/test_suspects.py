"""The lines that are named with a cause."""

import sys

import pytest

from tests.coverage.shops import (
    CANCEL,
    LARGE,
    NODE,
    PYTHON,
    SMALL,
    both_runtimes,
    edited,
    put,
    results_of,
    set_up,
    shop,
)

pytestmark = pytest.mark.slow

ALL = SMALL | LARGE | CANCEL
# A changed line that runs in scenarios that match too.
HARMLESS = ("amount > LIMIT", "LIMIT < amount")


def suspects_by_scenario(project):
    _, results = results_of(project)
    return {
        scenario: [(each["side"], each["file"].partition(".")[0], each["line"]) for each in cause["suspects"]]
        for cause in results["causes"]
        for scenario in cause["scenarios"]
    }


@both_runtimes
def test_each_cause_has_its_own_line_first(project, runtime):
    edits = [HARMLESS, ("needs approval", "denied"), ("cancelled ", "dropped ")]
    suspects = suspects_by_scenario(shop(project, runtime, *edits, scenarios=ALL))
    assert suspects["large"][:2] == [("candidate", "shop", 9), ("reference", "shop", 9)]
    assert suspects["cancel"][:2] == [("candidate", "shop", 15), ("reference", "shop", 15)]


def test_a_line_that_was_removed_is_named_in_the_reference(project):
    removed = ('    if amount > LIMIT:\n        return "needs approval"\n', "")
    suspects = suspects_by_scenario(shop(project, "python", removed, scenarios=ALL))
    assert suspects["large"][0] == ("reference", "shop", 9)


def test_the_changed_line_in_the_stack_of_a_crash_is_first(project):
    edits = [('args["order"]', 'args.get("order")'), ("cancelled {order}", "cancelled {order.id}")]
    suspects = suspects_by_scenario(shop(project, "python", *edits, scenarios=ALL))
    assert suspects["cancel"][0] == ("candidate", "shop", 15)


def test_a_line_with_a_syntax_error_is_first(project):
    suspects = suspects_by_scenario(shop(project, "python", ("def cancel(args):", "def cancel(args:")))
    assert suspects["small"][0] == ("candidate", "shop", 13)


def test_a_port_has_suspects_on_both_sides(project):
    set_up(project, PYTHON, {}, [sys.executable, "{dir}/agent.py"], ALL)
    put(project.root / "new", edited(NODE, ("needs approval", "denied")))
    config = project.config.read_text()
    project.config.write_text(
        config.replace(f'"{sys.executable}", "{{root}}/new/agent.py"', '"node", "{root}/new/agent.mjs"')
    )
    assert {("candidate", "shop", 9), ("reference", "shop", 9)} <= set(
        suspects_by_scenario(project)["large"][:3]
    )


def test_every_report_names_the_suspects(project):
    shop(project, "python", ("needs approval", "denied"), scenarios=ALL)
    assert "  suspects: shop.py:9 (new)\n" in project("run").stdout
    assert "  suspects: shop.py:9 (new)\n" in project("judge").stdout
    project("report")
    for name in ("PARITY_REPORT.md", "reports/parity.html"):
        assert "shop.py:9 (new)" in (project.root / name).read_text()
