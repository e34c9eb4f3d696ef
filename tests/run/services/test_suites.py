"""Services in everything that a suite is used for."""

import typing
from pathlib import Path

import pytest

import parity
from parity.config.services import ServiceKind
from parity.run.services.kinds import KINDS
from tests.programs import REPO
from tests.projects import failing
from tests.run.services.shops import DONE, ONE_CALL, WORK, project_with, tool

pytestmark = pytest.mark.slow

CONFIG = """
[services.orders]
kind = "http"

[services.db]
kind = "sqlite"
"""
REFUND = ONE_CALL | {"services": {"orders": {"POST /refunds": "ok"}, "db": "create table refunds (amount)"}}
WRONG = [("services.orders[0].json.amount", 49.9, 4990)]


def refunding(amount):
    return tool(
        f"orders('/refunds', {{'amount': {amount}}})",
        f"with sqlite3.connect(os.environ['DB']) as db: db.execute('insert into refunds values ({amount})')",
    )


@pytest.fixture
def shops(project):
    hello = {"prompt": "Hi.", "model": [DONE]}
    return project_with(project, refunding(49.9), refunding(4990), {"refund": REFUND, "hello": hello}, CONFIG)


def test_every_kind_has_a_service_and_a_row_in_the_manual():
    assert set(KINDS) == set(typing.get_args(ServiceKind))
    assert all(f"| `{kind}` |" in (REPO / "docs/how-to/services.md").read_text() for kind in KINDS)


def test_a_baseline_serves_until_a_service_changes(shops):
    assert shops("record").returncode == 0
    (shops.root / "old.py").write_text("raise SystemExit(1)")
    assert failing(shops.results("--baseline")[1]["refund"]) == WRONG
    shops.config.write_text(
        shops.config.read_text().replace('"http"\n\n', '"http"\nroutes."GET /" = "hi"\n\n')
    )
    assert shops.results("--baseline")[1]["refund"]["reason_code"] == "no_baseline"


def test_shards_have_their_own_services(shops):
    results = shops.results("--shard", "1/2")[1] | shops.results("--shard", "2/2")[1]
    assert (failing(results["refund"]), results["hello"]["verdict"]) == (WRONG, "match")


def test_a_dask_worker_starts_the_services(shops):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None) as cluster:
        assert failing(shops.results("--scheduler", cluster.scheduler_address)[1]["refund"]) == WRONG


def test_the_python_api_reads_the_services_of_a_project(shops):
    comparison = parity.load_project(shops.config).compare("refund")
    assert [each.path for each in comparison.findings] == ["services.orders[0].json.amount"]


def test_every_report_shows_the_field(shops):
    shops("run")
    assert shops("report").returncode == 0
    reports = [shops.root / "PARITY_REPORT.md", *(shops.root / "reports").glob("*.[hx]*ml")]
    assert len(reports) >= 2
    for report in reports:
        assert "json.amount" in report.read_text()


def test_the_fuzzer_keeps_the_services_and_sessions_of_a_scenario_that_it_builds_on(shops):
    turn = {"session": "ada", "prompt": "Help.", "model": [WORK, DONE]}
    shops.scenario("refund", {"services": REFUND["services"], "turns": [turn]})
    without = [word for family in ("http", "cuts", "interrupts", "turns") for word in ("--without", family)]
    done = shops("fuzz", "--from", "refund", "--allow", "work", "--examples", 3, "--seed", 1, *without)
    assert done.returncode == 1, done.stdout + done.stderr
    [saved] = Path(shops.root).glob("scenarios/fuzz/*.yaml")
    assert "orders" in parity.load_project(shops.config).scenario(f"fuzz/{saved.stem}").services
    assert failing(shops.results(saved)[1][f"fuzz/{saved.stem}"]) == WRONG


def test_a_value_that_spreads_comes_back_once_its_call_is_waived(shops):
    shops.paste('[[waivers]]\nscenario = "*"\npath = "services.orders*"\nreason = "In cents now."')
    status, results = shops.results("refund")
    assert (status, failing(results["refund"])[-1][0]) == (1, "databases.db.refunds[0].row.amount")


def test_a_renamed_field_is_one_finding_unless_its_value_changed_too(compare):
    def sending(body):
        return tool(f"orders('/refunds', {body})")

    services = {"orders": {"kind": "http", "routes": {"* /*": "ok"}}}
    [renamed] = compare(sending({"sum": 25}), sending({"total": 25}), services=services).findings
    assert (renamed.path, 'calls it "total"' in renamed.summary) == ("services.orders[0].json.sum", True)
    assert len(compare(sending({"sum": 25}), sending({"total": 52}), services=services).findings) == 2
