"""Every front end gives the same verdict and findings on the same traces."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from parity import assert_eq, compare_traces, load_project, load_trace
from parity.cli import main
from tests.projects import ECHO, HELLO, Project, failing
from tests.server.served import serving

pytestmark = pytest.mark.slow

MASK = r"ticket (\d+)"
CONFIG = f"""
[compare]
session_node_count = "note"

[[masks]]
pattern = '{MASK}'

[[waivers]]
scenario = "*"
path = "exit_code"
reason = "The port has its own."
"""
OPTIONS = {"masks": [MASK], "levels": {"session_node_count": "note"}, "ignore": ["exit_cod*"]}
UNSCRIPTED = {"prompt": "", "model": []}
# By name: the scenario, the reference's code, the candidate's, the verdict and the failing paths.
RUNS = {
    "same": (ECHO, "print(loop())", "print(loop())", "match", []),
    "louder": (HELLO, "print(loop())", "print(loop().upper())", "diverged", ["final_text"]),
    "noted": (
        HELLO,
        "print(loop())",
        "plain = ask; ask = lambda: plain(n=1); print(loop())",
        "match",
        [],
    ),
    "masked": (HELLO, "print(loop(), 'ticket 1')", "print(loop(), 'ticket 2')", "match", []),
    "supplied": (
        {"model": [{"text": "ticket 17"}]},
        "print(loop())",
        "print(loop().replace('17', '18'))",
        "diverged",
        ["final_text"],
    ),
    "waived": (
        {"model": [{"status": 400}]},
        "ask(); sys.exit(1)",
        "ask(); sys.exit(2)",
        "waived",
        ["exit_code"],
    ),
    "hung": (HELLO, *["loop(); __import__('time').sleep(60)"] * 2, "inconclusive", []),
    "idle": (HELLO, "print('Log in.')", "print('Log in.')", "inconclusive", []),
    "idle-reference": (HELLO, "print('Log in.')", "print(loop())", "inconclusive", []),
    "refused": (HELLO, "post(b'{')", "post(b'{')", "inconclusive", []),
    "own-answer": (UNSCRIPTED, "print('ack')", "print('ack')", "match", []),
    "no-answer": (UNSCRIPTED, "pass", "pass", "inconclusive", []),
}
CORE = {"tool_calls": [], "final_text": "Hello.", "settle_phase": "completed", "session_node_count": 2}
TICKETS = [CORE | {"final_text": f"ticket {n}"} for n in (1, 2)]
# Traces from elsewhere: the two documents, the verdict and the failing paths.
FILES = {
    "same": (CORE, CORE, "match", []),
    "other": (CORE, CORE | {"final_text": "Hi."}, "diverged", ["final_text"]),
    "timed-out": (*[CORE | {"settle_phase": "timeout"}] * 2, "inconclusive", []),
    "no-requests": (*[CORE | {"requests": []}] * 2, "inconclusive", []),
    "empty": (*[dict.fromkeys(CORE)] * 2, "inconclusive", []),
    "unknown-rules": (CORE | {"normalized": 99}, CORE, "inconclusive", []),
    "both-unknown-rules": (*[CORE | {"normalized": 99}] * 2, "inconclusive", []),
    "masked": (*TICKETS, "match", []),
    "masked-after-normalizing": (*[each | {"normalized": 1} for each in TICKETS], "match", []),
    "masked-one-normalized": (TICKETS[0] | {"normalized": 1}, TICKETS[1], "match", []),
}
STATUS = {"match": 0, "waived": 0, "diverged": 1, "inconclusive": 3}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    old, new = ({name: case[side] for name, case in RUNS.items()} for side in (1, 2))
    scenarios = {name: case[0] | {"prompt": name} for name, case in RUNS.items()}
    project = Project(tmp_path_factory.mktemp("pair"))
    return project.set_up(
        f"exec({old!r}[prompt])", f"exec({new!r}[prompt])", scenarios, CONFIG, both="timeout = 3"
    )


@pytest.fixture(scope="module")
def service(pair, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service"), cwd=pair.root) as served:
        yield served


def of_json(result):
    return result["verdict"], failing(result)


def of_comparison(comparison):
    findings = [vars(finding) for finding in comparison.findings]
    return of_json({"verdict": comparison.verdict, "findings": findings})


def of_command(project, *words):
    results = json.loads(project(*words, "--json").stdout)["results"]
    return {result["scenario"]: of_json(result) for result in results}


def of_plugin(project, *words):
    """Each scenario's verdict and what pytest said of it, and the exit status."""
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "parity", "--parity", "--junitxml=out.xml", *words],
        cwd=project.root,
        env={"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        check=False,
    )
    cases = ElementTree.parse(project.root / "out.xml").iter("testcase")
    found = {
        case.get("name"): (case.find("*/property").get("value"), case.findtext("failure")) for case in cases
    }
    return found, done.returncode


def on_traces(project, service, paths, **known):
    """What the front ends that take two traces say."""
    traces = [*map(load_trace, paths)]
    body = {
        role: json.loads(path.read_text())
        for role, path in zip(("reference", "candidate"), paths, strict=True)
    }
    diffed = CliRunner().invoke(main, ["diff", *map(str, paths), "--json", "--config", str(project.config)])
    answers = {
        "diff": of_json(json.loads(diffed.stdout)["results"][0]),
        "compare_traces": of_comparison(compare_traces(*traces, **OPTIONS)),
        "service": of_json(service.post("compare", body)["results"][0]),
        "service, told more": of_json(service.post("compare", body | known)["results"][0]),
    }
    verdict, findings = answers["diff"]
    assert diffed.exit_code == STATUS[verdict]
    try:
        assert_eq(*traces, **OPTIONS)
    except AssertionError as error:
        assert STATUS[verdict] != 0
        assert all(path in str(error) for path, *_ in findings)
    else:
        assert STATUS[verdict] == 0
    return answers


def assert_all_say(answers, verdict, paths, case):
    findings = answers["diff"][1]
    assert answers == dict.fromkeys(answers, (verdict, findings)), case
    assert [path for path, *_ in findings] == paths, case


def test_on_runs(pair, service):
    ran = of_command(pair, "run")
    [folder] = pair.root.glob(".parity/runs/*/scenarios")
    gated, (tested, _), loaded = of_command(pair, "gate"), of_plugin(pair), load_project(pair.root)
    for name, (*_, verdict, paths) in RUNS.items():
        stored = [folder / f"{name}.{role}/trace.json" for role in ("reference", "candidate")]
        answers = on_traces(pair, service, stored, scenario=name)
        answers |= {"run": ran[name], "gate": gated[name], "Project": of_comparison(loaded.compare(name))}
        assert_all_say(answers, verdict, paths, name)
        said, failure = tested[name]
        assert (said, failure is None) == (verdict, STATUS[verdict] == 0), name
        assert failure is None or all(path in failure for path in paths)


def test_on_traces_from_elsewhere(pair, service, tmp_path):
    for name, (*documents, verdict, paths) in FILES.items():
        files = [tmp_path / "a.json", tmp_path / "b.json"]
        for file, document in zip(files, documents, strict=True):
            file.write_text(json.dumps(document))
        assert_all_say(on_traces(pair, service, files), verdict, paths, name)


def test_on_a_baseline_of_unknown_rules(project):
    project.set_up()("record")
    baseline = project.root / "traces/old/hello.json"
    baseline.write_text(json.dumps(json.loads(baseline.read_text()) | {"normalized": 99}))
    for command in ("run", "gate"):
        assert of_command(project, command, "--baseline") == {"hello": ("inconclusive", [])}
    assert of_plugin(project, "--parity-baseline")[0]["hello"][0] == "inconclusive"
    assert "version 99" in load_project(project.root).compare("hello", baseline=True).reason


@pytest.mark.parametrize("words", [[], ["-p", "xdist", "-n1"]])
def test_none_passes_when_every_scenario_was_skipped(project, words):
    project.set_up(scenarios={"lacking": HELLO | {"requires": ["bash"]}})
    assert (project("run").returncode, project("gate").returncode) == (3, 3)
    assert of_plugin(project, *words) == ({"lacking": ("skipped", None)}, 1)
