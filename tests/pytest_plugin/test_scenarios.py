from xml.etree import ElementTree

import pytest

from parity.model.server import listen
from tests.projects import ECHO, HELLO

pytestmark = pytest.mark.slow

SCENARIOS = {
    "hello": HELLO,
    "tools/echo": ECHO | {"tags": ["loop"]},
    "tools/lacking": HELLO | {"requires": ["bash"]},
    "unfinished": {"prompt": "Hi", "model": [{"text": "a"}, {"text": "b"}]},
}


@pytest.fixture(autouse=True)
def pair(project):
    project.set_up(new="tools['echo'] = lambda args: 'other'\nprint(loop())", scenarios=SCENARIOS)
    (project.root / "tests").mkdir()
    (project.root / "tests/test_own.py").write_text("def test_own(): assert 1 + 1 == 2")
    (project.root / "pytest.ini").write_text("[pytest]\ntestpaths = tests")


@pytest.mark.parametrize("words", [[], ["-n2"]])
def test_each_scenario_is_a_test_with_its_verdict(project, run_pytest, words):
    if words:
        with listen() as free:
            port = free.getsockname()[1]
        project.config.write_text(project.config.read_text().replace("command", f"port = {port}\ncommand"))
    done = run_pytest("--parity", "--junitxml=out.xml", *words)
    cases = ElementTree.parse(project.root / "out.xml").iter("testcase")
    assert {case.get("name"): [each.tag for each in case if each.tag != "properties"] for case in cases} == {
        "test_own": [],
        "hello": [],
        "tools/echo": ["failure"],
        "tools/lacking": ["skipped"],
        "unfinished": ["failure"],
    }
    assert done.returncode == 1
    assert "    old  one\n    new  other\n  rerun: parity run tools/echo" in done.stdout
    assert "INCONCLUSIVE  unfinished" in done.stdout
    assert "Traceback" not in done.stdout


@pytest.mark.parametrize(
    ("words", "names"),
    [
        (["-k", "loop or hello"], ["hello", "tools/echo"]),
        (["scenarios/tools"], ["tools/echo", "tools/lacking"]),
        (["scenarios/hello.json", "tests"], ["hello", "test_own"]),
        (["parity.toml::tools/echo"], ["tools/echo"]),
        (["tests/test_own.py::test_own"], ["test_own"]),
        ([".", "-m", "parity"], list(SCENARIOS)),
    ],
)
def test_scenarios_are_chosen_like_other_tests(run_pytest, words, names):
    lines = run_pytest("--parity", "--collect-only", "-q", *words).stdout.splitlines()
    assert [line.partition("::")[2] for line in lines if "::" in line] == names


def test_a_broken_scenario_is_a_usage_error(project, run_pytest):
    project.scenario("typo", {"promt": "x"})
    done = run_pytest("--parity")
    assert (done.returncode, 'typo.json: unknown key "promt"' in done.stderr) == (4, True)


def test_a_config_elsewhere_and_its_baselines(project, run_pytest):
    project("record", "hello")
    (project.root / "old.py").unlink()
    done = run_pytest(
        "--parity-config", "../parity.toml", "--parity-baseline", "-k", "hello", cwd=project.root / "tests"
    )
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout


def test_without_the_flag_it_loads_nothing_and_collects_nothing(project, run_pytest):
    (project.root / "tests/test_own.py").write_text(
        "import sys\ndef test_light():\n"
        "    assert {m for m in sys.modules if m.startswith(('parity', 'pydantic', 'aiohttp'))} == "
        "{'parity', 'parity.pytest_plugin', 'parity.pytest_plugin.snapshot_tracker'}"
    )
    done = run_pytest(".")
    assert (done.returncode, "1 passed in" in done.stdout) == (0, True), done.stdout
