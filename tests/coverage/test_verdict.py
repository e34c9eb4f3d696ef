"""What a verdict says of the lines that ran, and when too few did."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.coverage.shops import (
    CANCEL,
    LARGE,
    NODE,
    PYTHON,
    SMALL,
    both_runtimes,
    calling,
    changed_lines,
    counts,
    edited,
    exported,
    lcov_lines,
    not_run,
    put,
    results_of,
    set_up,
    shop,
)

pytestmark = pytest.mark.slow

DENIED = ("needs approval", "denied")
# It changes a line of `refund` that every call runs, and nothing that the agent does.
HARMLESS = ('args["amount"]', 'args.get("amount")')


@both_runtimes
def test_a_change_that_never_ran_is_no_pass_and_its_guard_is_named(project, runtime):
    status, changed = changed_lines(shop(project, runtime, DENIED))
    assert (status, counts(changed)) == (3, (0, 2))
    guard = "if amount > LIMIT:" if runtime == "python" else "if (amount > LIMIT)"
    [(file, *place)] = not_run(changed)
    assert (file[:5], place) == ("shop.", [9, 9, guard])
    assert not_run(changed, "reference") == not_run(changed)
    assert project("gate").returncode == 3

    project.paste("[gate]\nmin_coverage = 0")
    assert [project(word).returncode for word in ("judge", "gate")] == [0, 0]


@both_runtimes
def test_lines_that_ran_on_import_do_not_count_for_a_function(project, runtime):
    edits = [("cancel(args)", "cancel(args, reason)"), ("LIMIT = 500", "LIMIT = 600")]
    status, changed = changed_lines(shop(project, runtime, *edits))
    assert (status, counts(changed), counts(changed["own_in_functions"])) == (3, (2, 4), (0, 2))
    [(_, first, last, guard)] = not_run(changed)
    assert (first, last) == (13, 13)
    assert "cancel(args, reason)" in guard


def test_a_body_on_the_line_of_its_header_has_not_run_by_being_defined(project):
    extra = {"shop.py": PYTHON["shop.py"] + "\ndef one(): return 1\ntwo = lambda: 2\n"}
    new = edited(extra, ("return 1", "return 10"), ("lambda: 2", "lambda: 20"))
    set_up(project, PYTHON | extra, PYTHON | new, [sys.executable, "{dir}/agent.py"])
    status, changed = changed_lines(project)
    assert (status, counts(changed)) == (3, (0, 4))


def test_a_lambda_in_a_decorator_counts_where_it_is_called(project):
    decorated = (
        "\n@(lambda key: lambda function: key(1) and function)(lambda each: each + 1)\ndef one(): pass\n"
    )
    old = PYTHON | {"shop.py": PYTHON["shop.py"] + decorated}
    set_up(project, old, edited(old, ("each + 1", "each + 2")), [sys.executable, "{dir}/agent.py"])
    status, changed = changed_lines(project)
    assert (status, counts(changed)) == (0, (2, 2))


def test_a_large_addition_that_never_ran_does_not_make_a_port(project):
    addition = "".join(f"def unused{each}():\n    return {each}\n" for each in range(2000))
    new = PYTHON | {"shop.py": PYTHON["shop.py"] + addition}
    status, results = results_of(set_up(project, PYTHON, new, [sys.executable, "{dir}/agent.py"]))
    assert (status, results["coverage"]["changed_lines"]["ran"]) == (3, 0)


def test_a_module_that_only_an_uncalled_tool_imports_counts(project):
    old = edited(PYTHON, ("    order = ", "    from lib import orders\n    order = "))
    old |= {"lib/orders.py": "def find():\n    return 1\n", "test_shop.py": "assert 1\n"}
    new = edited(old, ("return 1", "return 2"), ("assert 1", "assert 2"))
    status, changed = changed_lines(set_up(project, old, new, [sys.executable, "{dir}/agent.py"]))
    assert (status, not_run(changed)) == (3, [("lib/orders.py", 2, 2, "def find():")])


@pytest.mark.parametrize("statement", ["from lib import orders", "importlib.import_module('lib.orders')"])
def test_a_module_under_src_that_only_an_uncalled_tool_imports_counts(project, statement):
    old = edited(PYTHON, ("    order = ", f"    {statement}\n    order = "))
    old["src/lib/orders.py"] = "def find():\n    return 1\n"
    set_up(project, old, edited(old, ("return 1", "return 2")), [sys.executable, "{dir}/agent.py"])
    status, changed = changed_lines(project)
    assert (status, not_run(changed)) == (3, [("src/lib/orders.py", 2, 2, "def find():")])


def test_a_changed_script_that_nothing_loads_is_named(project):
    old = PYTHON | {"export.py": "print(1)\n", "tests/shop_test.py": "print(1)\n"}
    old |= {"venv/pyvenv.cfg": "", "venv/bin/tool.py": "print(1)\n"}
    set_up(project, old, edited(old, ("print(1)", "print(2)")), [sys.executable, "{dir}/agent.py"])
    output = project("run").stdout
    assert "Not measured: export.py is changed, but loaded by no traced process." in output
    assert "No statement differs" not in output


@both_runtimes
def test_a_constant_counts_where_it_is_used(project, runtime):
    status, changed = changed_lines(shop(project, runtime, ("LIMIT = 500", "LIMIT = 600"), scenarios=CANCEL))
    assert (status, not_run(changed)[0][1:]) == (3, (3, 3, "a use of LIMIT"))
    project.scenario("small", SMALL["small"])
    assert changed_lines(project)[0] == 0


def test_every_report_says_what_ran(project):
    shop(project, "python", DENIED, HARMLESS)
    sentence = "1 of 3 tools were called, and 2 of 4 changed lines ran."
    done = project("run")
    assert (done.returncode, done.stdout.splitlines()[-1].endswith(sentence)) == (0, True)
    for text in (done.stdout, project("coverage").stdout):
        assert "shop.py:9 (new)  if amount > LIMIT:" in text
    coverage = json.loads(project("coverage", "--json").stdout)["coverage"]
    assert coverage["tools"] == {"called": ["refund"], "never_called": ["cancel", "hang"]}

    project("report")
    for name in ("PARITY_REPORT.md", "reports/parity.html"):
        text = (project.root / name).read_text()
        assert sentence in text
        assert "shop.py:9" in text
        assert "if amount > LIMIT:" in text.replace("&gt;", ">")
    junit = ElementTree.parse(project.root / "reports/junit.xml")
    assert junit.find(".//property").get("value") == sentence
    assert json.loads((project.root / "reports/parity.json").read_text())["coverage"] == coverage


def test_min_coverage_demands_a_share(project):
    shop(project, "python", DENIED, HARMLESS, config="[gate]\nmin_coverage = 0.5\n")
    assert project("gate").returncode == 0
    project.config.write_text(project.config.read_text().replace("0.5", "0.51"))
    done = project("gate")
    assert (done.returncode, "2 of 4 changed lines ran (50%)" in done.stdout) == (3, True)


def test_min_coverage_is_not_met_by_lines_that_were_not_measured(project):
    project.set_up(config="[gate]\nmin_coverage = 0.1")
    status, results = results_of(project)
    assert (status, results["coverage"]["changed_lines"]) == (3, None)
    assert "-S" in results["coverage"]["not_measured"]["changed_lines"]


def test_a_scenario_that_proved_nothing_covers_nothing(project):
    stuck = {"prompt": "Go.", "model": [{"calls": [{"tool": "hang", "args": {}}]}, {"text": "Done."}]}
    shop(project, "python", ("= 60", "= 61"), scenarios=SMALL | {"stuck": stuck}, both="timeout = 2")
    _, changed = changed_lines(project)
    assert counts(changed) == (0, 2)


def test_shards_and_stored_runs_add_up_to_one_run(project):
    edits = [HARMLESS, ('args["order"]', 'args.get("order")'), DENIED]
    shop(project, "python", *edits, scenarios=SMALL | CANCEL)
    _, whole = results_of(project)
    assert counts(whole["coverage"]["changed_lines"]) == (4, 6)

    for name in ("small", "cancel"):
        assert counts(changed_lines(project, name)[1]) == (2, 6)
    assert results_of(project, how="judge")[1]["coverage"] == whole["coverage"]

    shards = project.root.parent / "shards"
    put(shards, {f"{n}.json": project("run", "--json", "--shard", f"{n}/2").stdout for n in (1, 2)})
    assert json.loads(project("coverage", "--json", shards).stdout)["coverage"] == whole["coverage"]


def test_one_shard_is_not_blamed_for_what_another_runs(project):
    shop(project, "python", HARMLESS, scenarios=SMALL | CANCEL)
    assert [project("run", "--shard", f"{n}/2").returncode for n in (1, 2)] == [0, 0]


def test_reused_runs_keep_their_lines(project):
    shop(project, "python", HARMLESS, DENIED, both='inputs = ["{dir}"]')
    _, first = results_of(project)
    _, second = results_of(project)
    assert second["results"][0]["candidate_run"]["reused"]
    assert second["coverage"] == first["coverage"]


def test_a_port_gets_the_share_of_the_reference_by_milestone_and_file(project):
    put(project.root, {f"old/{name}": text for name, text in PYTHON.items()})
    put(project.root, {f"new/{name}": text for name, text in NODE.items()})
    project.config.write_text(f"""
        reference = "old"
        candidate = "new"
        agents.old.command = ["{sys.executable}", "{{root}}/old/agent.py", "{{prompt}}"]
        agents.new.command = ["node", "{{root}}/new/agent.mjs", "{{prompt}}"]
        milestones = [{{ id = "M1", scenarios = ["small", "large"] }}, {{ id = "M2", scenarios = ["cancel"] }}]
    """)
    for name, scenario in (SMALL | LARGE | CANCEL).items():
        project.scenario(name, scenario)
    status, results = results_of(project)
    lines = results["coverage"]["reference_lines"]
    assert (status, results["coverage"]["changed_lines"]) == (0, None)
    assert counts(lines["files"]["shop.py"]) == (11, 14)
    assert [lines["ran"] - lines["milestones"][name]["ran"] for name in ("M1", "M2")] == [2, 4]

    project.paste("[gate]\nmin_coverage = 0.99")
    assert project("judge").returncode == 3


def test_a_secret_in_a_guard_is_not_stored(project):
    key = "sk-live-4eC39HqLyjWDarjtT1zdp7dc"
    old = edited(PYTHON, ("amount > LIMIT", f'args.get("key") == "{key}"'))
    set_up(project, old, edited(old, DENIED), [sys.executable, "{dir}/agent.py"])
    output = project("run").stdout
    stored = "".join(path.read_text() for path in project.root.glob(".parity/**/*.json"))
    assert 'args.get("key")' in output
    assert key not in output + stored


@pytest.mark.parametrize("workers", ["0", "2"])
def test_pytest_fails_where_none_of_the_change_ran(project, workers):
    shop(project, "python", DENIED, scenarios=SMALL | CANCEL)
    command = [sys.executable, "-m", "pytest", "--parity", "-n", workers]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert (done.returncode, "2 passed" in done.stdout) == (1, True)
    assert "0 of 2 changed lines ran" in done.stdout


def test_scenarios_that_reached_an_edited_file_go_first(project):
    files = edited(PYTHON, ("    order = args", "    import orders\n    orders.log()\n    order = args"))
    files["orders.py"] = "def log():\n    pass\n"
    scenarios = {f"a{n}": calling("refund", amount=n) for n in range(3)} | {"z": CANCEL["cancel"]}
    set_up(project, files, files, [sys.executable, "{dir}/agent.py"], scenarios)

    def first_to_run():
        project("run", "-j", "1")
        index = max(project.root.glob(".parity/runs/*/index.jsonl"))
        return json.loads(index.read_text().splitlines()[0])["scenario"]

    assert first_to_run() == "a0"
    put(project.root / "new", {"orders.py": "def log():\n    return None\n"})
    assert first_to_run() == "z"


def test_diff_cover_reads_the_lcov_file(project):
    put(project.root, PYTHON)
    project.config.write_text(f"""
        reference = "app@main"
        candidate = "app"
        agents.app = {{ git = "{{root}}", command = ["{sys.executable}", "{{install}}/agent.py", "{{prompt}}"] }}
    """)
    project.scenario("small", SMALL["small"])
    git = "git init -qb main && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm one"
    subprocess.run(git, shell=True, cwd=project.root, check=True)
    put(project.root, edited(PYTHON, HARMLESS, DENIED))
    assert counts(changed_lines(project)[1]) == (2, 4)
    assert lcov_lines(exported(project), "shop.py")[9] is False

    command = [sys.executable, "-m", "diff_cover.diff_cover_tool", "out.lcov", "--compare-branch", "main"]
    subprocess.run([*command, "--format", "json:diff.json"], cwd=project.root, check=True)
    report = json.loads((project.root / "diff.json").read_text())["src_stats"]["shop.py"]
    assert (report["covered_lines"], report["violation_lines"]) == ([7], [9])


def test_lcov_is_not_written_over_another_kind_of_file(project):
    shop(project, "python")("run")
    before = project.config.read_text()
    assert project("coverage", "--lcov", "parity.toml").returncode == 2
    assert project.config.read_text() == before
