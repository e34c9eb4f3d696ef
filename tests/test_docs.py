"""The samples in the docs are held against the real formats."""

import re
import subprocess
import sys
import tomllib

import pytest

import parity
from parity import testkit
from parity.base.userfile import validate
from parity.config.agent import AgentConfig
from parity.config.project import Config
from parity.scenario.loading import ScenarioFile
from parity.scenario.model import Expect, Scenario
from parity.scenario.step import Step, Stream
from parity.starter import write_starter
from tests.programs import REPO

PAGES = [REPO / "README.md", *sorted(REPO.glob("docs/*.md")), *sorted(REPO.glob("examples/*/README.md"))]


def samples(language):
    return [
        text for page in PAGES for text in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]


@pytest.mark.parametrize("text", samples("toml"), ids=lambda text: text[:20])
def test_config_samples_load(text):
    document = tomllib.loads(text)
    base = {"reference": "a", "candidate": "a", "agents": {"a": {"command": ["x"]}}}
    if document.keys() <= AgentConfig.model_fields.keys():
        base["agents"]["a"] |= document
    else:
        agents = {
            name: agent if "profile" in agent else {"command": ["x"]} | agent
            for name, agent in document.get("agents", {}).items()
        }
        base |= document | {"agents": base["agents"] | agents}
    assert validate(Config, base, "sample").agents


@pytest.mark.parametrize(
    "text", [text for text in samples("yaml") if "prompt:" in text], ids=lambda text: text[:20]
)
def test_scenario_samples_load(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    scenario = ScenarioFile("a", tmp_path / "a.yaml").load()
    assert bool(scenario.steps) == (scenario.tier == "scripted")


@pytest.mark.parametrize(
    "text", [text for text in samples("python") if "@given" not in text], ids=lambda text: text[:30]
)
@pytest.mark.slow
def test_python_samples_run_in_the_starter_project(tmp_path, text):
    write_starter(tmp_path)
    (tmp_path / "test_sample.py").write_text(text)
    (tmp_path / "golden").mkdir()
    (tmp_path / "golden/greeting.txt").write_text("ack:hi")
    words = (
        ["-m", "pytest", "--parity-update", "-pno:hypothesispytest", "-pno:schemathesis"]
        if "def test_" in text
        else ["test_sample.py"]
    )
    done = subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "assert" in text or ".check()" in text
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_public_name_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    assert [name for name in [*parity.__all__, *testkit.__all__] if f"`{name}" not in text] == []


def test_the_strategy_sample_passes_on_a_sound_port_and_fails_on_another(project, monkeypatch):
    [text] = [each for each in samples("python") if "@given" in each]
    monkeypatch.chdir(project.root)
    names = {}
    exec(text.replace("max_examples=20", "max_examples=2"), names)
    agent = "tools = {'add': str}\nprint(loop())"
    project.set_up(agent, agent)
    names["test_the_port_agrees"]()
    project.set_up(agent, agent + "; print('more')")
    with pytest.raises(AssertionError, match="final_text"):
        names["test_the_port_agrees"]()


@pytest.mark.parametrize(
    ("page", "models"),
    [("config.md", [Config, AgentConfig]), ("scenarios.md", [Scenario, Step, Stream, Expect])],
)
def test_every_key_is_documented(page, models):
    text = (REPO / "docs" / page).read_text()
    assert [
        key for model in models for key in model.model_fields if not re.search(rf"`\[*{key}\b", text)
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
