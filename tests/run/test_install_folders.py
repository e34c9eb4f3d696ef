"""Two copies of one program match wherever and however they are installed, and differ in all else."""

import json
import shutil
import sys

import pytest

from parity import Agent, BehaviorTrace, compare_traces
from parity.config.agent import AgentConfig
from parity.run.runner import Runner
from tests.programs import require_program
from tests.projects import HELLO, agent_command
from tests.run.installs import NODE_LAYOUTS, PYTHON_LAYOUTS, executable, write
from tests.versions.sources import git

pytestmark = pytest.mark.slow

# It names its own docs in its instructions and in its answer.
NAMES_ITS_DOCS = """
here = os.path.dirname(os.path.realpath(__file__))
page = f"{here}/docs/%s"
messages.insert(0, {"role": "system", "content": f"Read {page} first."})
print(loop(), page, __file__, *sys.argv[2:])
"""


def run(root, command, scenario=HELLO, **settings):
    return Agent(command, root=root, **settings).run(scenario)


def script_in(folder, page="a.md"):
    folder.mkdir(parents=True, exist_ok=True)
    return agent_command(folder / "agent.py", NAMES_ITS_DOCS % page)


def through_a_file(trace):
    return BehaviorTrace.from_json(trace.to_json())


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def check_layouts(layouts, root, outside):
    """Each layout, by turns inside and outside the project, matches the first and names another file apart."""
    traces = {}
    for number, (name, install) in enumerate(layouts.items()):
        folder = (root if number % 2 else outside) / f"{name} copy"
        command, env = install(folder)
        traces[name] = through_a_file(run(root, [*command, "{prompt}"], env=env))
        if number == 0:
            other_page = run(root, [*command, "{prompt}"], env=env | {"PAGE": "b.md"})
            assert str(outside) not in traces[name].to_json()
    first = next(iter(traces.values()))
    assert "a.md" in first.final_text
    assert {
        name: str(compare_traces(first, each))
        for name, each in traces.items()
        if not compare_traces(first, each)
    } == {}
    assert {compare_traces(other_page, each).verdict for each in traces.values()} == {"diverged"}


def test_a_node_program_matches_in_every_layout(root, tmp_path):
    require_program("node")
    check_layouts(NODE_LAYOUTS, root, tmp_path / "outside")


def test_a_python_program_matches_in_every_layout(root, tmp_path):
    check_layouts(PYTHON_LAYOUTS, root, tmp_path / "outside")


@pytest.mark.parametrize(
    "folders", [("project/old", "project/new"), ("project", "project/port"), ("a", "project"), ("a", "a-2")]
)
def test_two_copies_of_a_script_match_and_another_page_does_not(root, tmp_path, folders):
    first, second = (tmp_path / folder for folder in folders)
    reference = run(root, script_in(first))
    assert compare_traces(reference, run(root, script_in(second))).verdict == "match"
    assert compare_traces(reference, run(root, script_in(second, "b.md"))).verdict == "diverged"


def test_a_module_of_one_file_matches_in_a_checkout_and_in_a_folder_of_packages(root, tmp_path):
    traces = []
    for folder in (tmp_path / "checkout/src", tmp_path / "packages"):
        write(folder / "app.py", "print(__file__)")
        env = {"PYTHONPATH": str(folder)}
        traces.append(
            run(root, [sys.executable, "-m", "app", "{prompt}"], {"prompt": "Hi.", "model": []}, env=env)
        )
    assert [each.final_text for each in traces] == ["<PACKAGES>/app.py"] * 2


def test_an_unpacked_program_on_the_path_matches_its_copy(root, tmp_path):
    traces = []
    for name in ("app-1.0", "app-1.1"):
        executable(
            tmp_path / name / "bin/app", '#!/bin/sh\necho "See $(dirname "$(dirname "$0")")/share/a.md"\n'
        )
        env = {"PATH": f"{tmp_path / name}/bin:/usr/bin:/bin"}
        traces.append(run(root, ["app", "{prompt}"], {"prompt": "Hi.", "model": []}, env=env))
    assert [each.final_text for each in traces] == ["See <INSTALL>/share/a.md"] * 2
    assert traces[0] == traces[1]


def test_a_file_that_both_name_stays_the_same_file_although_it_is_in_one_install(root):
    shared = str(root / "old/rules.md")
    traces = [run(root, [*script_in(root / name), shared]) for name in ("old", "new")]
    assert compare_traces(*traces).verdict == "match"


@pytest.mark.parametrize("place", ["project", "outside"])
@pytest.mark.parametrize("argument", ["", "settings.json"])
def test_a_folder_of_data_is_no_install(root, tmp_path, place, argument):
    command = script_in(root)
    traces = []
    for name in ("live", "test"):
        write(tmp_path / place / name / "settings.json", "{}")
        traces.append(run(root, [*command, str(tmp_path / place / name / argument)]))
    assert compare_traces(*traces).verdict == "diverged"


def test_a_folder_whose_name_only_begins_like_the_install_is_not_masked(root, tmp_path):
    traces = []
    for name in ("a", "b"):
        code = f"#!/bin/sh\necho {tmp_path / name}.old/x {tmp_path / name}-data/x\n"
        program = executable(tmp_path / name / "app", code)
        traces.append(run(root, [program, "{prompt}"], {"prompt": "Hi.", "model": []}))
    assert "<INSTALL>" not in traces[0].final_text


def test_what_a_scenario_expects_of_a_path_still_holds(root):
    scenario = HELLO | {"expect": {"model_saw": ["<ROOT>/old/rules.md"]}}
    code = f"messages[0]['content'] += ' {root}/old/rules.md'" + NAMES_ITS_DOCS % "a.md"
    traces = []
    for name in ("old", "new"):
        (root / name).mkdir()
        traces.append(run(root, agent_command(root / name / "agent.py", code), scenario))
    assert compare_traces(*traces).verdict == "match"


def test_a_trace_from_before_installs_were_masked_still_matches(root, tmp_path):
    program = executable(tmp_path / "app/bin/app", '#!/bin/sh\necho "See $0 and $2"\n')
    data = write(tmp_path / "data/settings.json", "{}")
    trace = run(root, [program, "{prompt}", data], {"prompt": "Hi.", "model": []})
    assert trace.final_text == f"See <INSTALL>/bin/app and {data}"
    document = json.loads(trace.to_json()) | {"normalized": 2, "aside": {}}

    def earlier(name):
        text = f"See {program.with_name(name)} and <AGENT>/settings.json"
        return BehaviorTrace.from_json(json.dumps(document | {"final_text": text}))

    assert compare_traces(earlier("app"), through_a_file(trace)).verdict == "match"
    assert compare_traces(earlier("other"), through_a_file(trace)).verdict == "diverged"


@pytest.mark.parametrize("folder", ["/opt/gone/app", "<ROOT>/node_modules/app", "<USER_HOME>/my app"])
def test_an_older_trace_of_another_copy_matches_although_that_copy_is_gone(root, folder):
    trace = run(root, script_in(root / "new"))
    document = json.loads(trace.to_json().replace("<ROOT>/new", folder)) | {"normalized": 2, "aside": {}}
    earlier = BehaviorTrace.from_json(json.dumps(document))
    comparison = compare_traces(earlier, trace)
    assert (comparison.verdict, comparison.findings) == ("match", [])
    assert compare_traces(earlier, run(root, script_in(root / "new", "b.md"))).verdict == "diverged"


def test_two_copies_show_the_same_screen(root, tmp_path):
    require_program("tmux")
    scenario = {
        "terminal": [{"resize": [200, 10]}, {"press": "Enter"}, {"wait": "a.md"}, {"capture": "start"}]
    }
    traces = []
    for name, page in (("one", "a.md"), ("another", "a.md"), ("six", "old/a.md")):
        code = f'#!/bin/sh\nread line\necho "$(dirname "$0")/{page}"\nread line\n'
        traces.append(run(root, [executable(tmp_path / name / "app", code)], scenario, driver="terminal"))
    assert [compare_traces(traces[0], each).verdict for each in traces[1:]] == ["match", "diverged"]


def test_the_sandbox_copies_no_more_for_an_install(root, tmp_path):
    command, _ = NODE_LAYOUTS["npm-global"](tmp_path / "prefix")
    assert Runner("app", AgentConfig(command=[*command, "{prompt}"]), root).code_folders == {root}


def test_a_copy_made_by_hand_matches_a_version(project, tmp_path):
    source = tmp_path / "source"
    script_in(source / "src")
    for words in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "First"]):
        git(source, *words)
    shutil.copytree(source, tmp_path / "by-hand")
    command = json.dumps([sys.executable, "-S", "{install}/src/agent.py", "{prompt}"])
    project.set_up()
    project.config.write_text(
        f'reference = "app@main"\ncandidate = "copy"\n[agents.app]\ngit = "{source}"\ncommand = {command}\n'
        f"[agents.copy]\ncommand = {command.replace('{install}', str(tmp_path / 'by-hand'))}\n"
    )
    assert project.results()[0] == 0
    assert project("record").returncode == 0
    assert project.results("--baseline")[0] == 0
