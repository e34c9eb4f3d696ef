"""The samples in the docs are held against the real formats."""

import fnmatch
import importlib.util
import json
import re
import shlex
import subprocess
import sys
import tomllib

import click
import pytest
from ruamel.yaml import YAML

import parity
from docs import generate
from parity import testkit
from parity.base.validation import validate
from parity.cli import main
from parity.config.agent import AgentConfig
from parity.config.project import Config
from parity.scenario.loading import ScenarioFile, built_in_scenarios
from parity.starter import write_starter
from tests.programs import REPO

PAGES = [REPO / "README.md", *sorted(REPO.glob("docs/**/*.md")), *sorted(REPO.glob("examples/*/README.md"))]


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


@pytest.mark.parametrize("text", samples("yaml"), ids=lambda text: text[:20])
def test_scenario_samples_load(tmp_path, text):
    document = YAML(typ="safe").load(text)
    if "jobs" in document:
        commands = [
            step["run"] for job in document["jobs"].values() for step in job["steps"] if "run" in step
        ]
        assert {*map(parse, re.findall(r"\bparity .*", "\n".join(commands)))} <= {"gate", "fuzz", "report"}
        return
    (tmp_path / "a.yaml").write_text(text)
    scenario = ScenarioFile("a", tmp_path / "a.yaml").load()
    assert bool(scenario.steps) == (scenario.tier not in ("cassette", "live"))


@pytest.mark.parametrize("text", samples("json"), ids=lambda text: text[:20])
def test_json_samples_load(text):
    assert json.loads(text)


def parse(line):
    """The name of the command, once click has taken all its options."""
    words = shlex.split(re.split(r" [>|] | \|\| ", line)[0], comments=True)[1:]
    command, context = main, click.Context(main, **main.context_settings)
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        _, command, words = command.resolve_command(context, words)
    command.make_parser(click.Context(command, context)).parse_args(words)
    return command.name


def test_every_command_in_the_docs_is_one_that_parity_takes():
    lines = [line for text in samples("sh") for line in text.splitlines() if line.startswith("parity ")]
    # In a sentence, an option may be named without its value.
    spans = [span for page in PAGES for span in re.findall(r"`(parity [a-z][^`]*)`", page.read_text())]
    for line in lines + spans:
        try:
            parse(line)
        except click.BadOptionUsage:
            assert line not in lines
    assert len(lines) > 30
    for wrong in ("parity run --nope", "parity rnu"):
        with pytest.raises(click.UsageError):
            parse(wrong)


@pytest.mark.parametrize("text", samples("sh"), ids=lambda text: text[:20])
def test_shell_samples_name_only_what_exists(text):
    subprocess.run(["sh", "-n"], input=text, text=True, check=True)
    for target in re.findall(r"(?m)^make (\S+)", text):
        assert f"\n{target}:" in (REPO / "Makefile").read_text()
    for module in re.findall(r"python -m (\S+)", text):
        assert importlib.util.find_spec(module)
    for example in re.findall(r"examples/(?:run|install)\.sh (\S+)", text):
        assert (REPO / "examples" / example).is_dir()


def test_every_built_in_scenario_that_the_docs_name_exists():
    names = [each.name for each in built_in_scenarios(["core/*"])]
    named = {name for page in PAGES for name in re.findall(r"\bcore/[\w*-]+/[\w*-]+", page.read_text())}
    assert named
    assert [name for name in named if not fnmatch.filter(names, name)] == []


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


def test_the_reference_is_what_make_reference_writes_and_has_every_table():
    texts = [page.read_text() for page in generate.PAGES]
    assert [*map(generate.regenerated, texts)] == texts
    assert {found[2] for text in texts for found in generate.BLOCK.finditer(text)} == {*generate.MODELS, None}


def test_the_index_leads_to_every_page():
    index = (REPO / "docs/README.md").read_text() + (REPO / "docs/contributing.md").read_text()
    pages = [
        page.relative_to(REPO / "docs") for page in REPO.glob("docs/**/*.md") if page.name != "README.md"
    ]
    assert [page for page in pages if f"({page})" not in index] == []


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
