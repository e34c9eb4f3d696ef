"""Two sides that load one copy of the agent's code never match."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.coverage.shops import NODE, PYTHON, SMALL, edited, put, set_up

pytestmark = pytest.mark.slow

UV = str(Path(sys.executable).with_name("uv"))
BUG = ("refunded", "charged")
APP = {
    "agent.py": PYTHON["agent.py"].replace("import shop", "from app import shop"),
    "mini.py": PYTHON["mini.py"],
    "src/app/__init__.py": "",
    "src/app/shop.py": PYTHON["shop.py"],
    "pyproject.toml": '[project]\nname = "app"\nversion = "1"\n[build-system]\nrequires = []\nbuild-backend = "hatchling.build"\n',
}


def commit(folder):
    git = "git init -qb main && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm one"
    subprocess.run(git, shell=True, cwd=folder, check=True)


def installed(folder, environment, *options):
    """Return the Python of a new environment, in which the project in the folder is installed."""
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, environment], check=True)
    [packages] = environment.glob("lib/*/site-packages")
    command = [UV, "pip", "install", "-q", "--offline", "--no-build-isolation", "--python", sys.executable]
    subprocess.run([*command, "--target", packages, *options, folder], check=True)
    return str(environment / "bin/python")


@pytest.mark.parametrize("options", [["-e"], []], ids=["editable", "copied"])
def test_a_commit_that_loads_the_installed_project_is_refused_with_a_fix_that_works(
    project, tmp_path, options
):
    put(project.root, APP)
    commit(project.root)
    put(project.root, edited(APP, BUG))
    command = [installed(project.root, tmp_path / "venv", *options), "{install}/agent.py", "{prompt}"]
    project.config.write_text(
        f'reference = "app@main"\ncandidate = "app"\n[agents.app]\ngit = "{{root}}"\ncommand = {json.dumps(command)}\n'
    )
    project.scenario("small", SMALL["small"])
    fix = 'env = { PYTHONPATH = "{install}/src" }'
    for words in (["run"], ["gate"], ["record"], ["fuzz", "--max-time", "5"]):
        done = project(*words)
        assert (done.returncode, fix in done.stderr) == (2, True), words

    project.paste(fix)
    assert project("gate").returncode == 1


def test_two_folders_that_load_one_editable_install_are_refused(project, tmp_path):
    command = [str(tmp_path / "venv/bin/python"), "{dir}/agent.py"]
    set_up(project, APP, edited(APP, BUG), command)
    installed(project.root / "new", tmp_path / "venv", "-e")
    done = project("run")
    assert (done.returncode, "old loads new/src/app/" in done.stderr) == (2, True)


def test_a_commit_that_follows_a_link_into_the_working_tree_is_refused(project):
    files = edited(NODE, ('"./shop.mjs"', '"shop/shop.mjs"'))
    files["packages/shop/shop.mjs"] = files.pop("shop.mjs")
    put(project.root, files)
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/shop").symlink_to(project.root / "packages/shop")
    commit(project.root)
    project.config.write_text("""
        reference = "app@main"
        candidate = "app"
        agents.app = { git = "{root}", command = ["node", "{install}/agent.mjs", "{prompt}"] }
    """)
    project.scenario("small", SMALL["small"])
    done = project("run")
    assert (done.returncode, "packages/shop/shop.mjs" in done.stderr) == (2, True)


def test_a_harness_that_the_command_names_may_be_shared(project):
    files = {f"harness/{name}": PYTHON[name] for name in ("agent.py", "mini.py")}
    put(project.root, files | {"shop.py": PYTHON["shop.py"]})
    commit(project.root)
    put(project.root, edited({"shop.py": PYTHON["shop.py"]}, BUG))
    project.config.write_text(f"""
        reference = "app@main"
        candidate = "app"
        [agents.app]
        git = "{{root}}"
        command = ["{sys.executable}", "{{root}}/harness/agent.py", "{{prompt}}"]
        env = {{ PYTHONPATH = "{{install}}" }}
    """)
    project.scenario("small", SMALL["small"])
    assert project("run").returncode == 1
