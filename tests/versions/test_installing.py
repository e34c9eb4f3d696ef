"""`NAME@VERSION`: what is installed, how often, and what it is given."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import parity
from parity.base.errors import ParityError
from parity.config.project import load_project
from parity.run.runner import Runner
from tests.programs import require_program
from tests.projects import HELLO, SOUND, agent_command, failing
from tests.versions.sources import PYTHON, RUNS, SHOUTS, commit, configure, git, wheels

pytestmark = pytest.mark.slow


def logging_build(path, what="'built'"):
    code = f"import os, time; print({what}, file=open({str(path)!r}, 'a')); time.sleep(0.3)"
    return f'build = [[{PYTHON}, "-S", "-c", {json.dumps(code)}]]'


def installed(project, name):
    runner = Runner.of(load_project(project.root).with_versions([name]), name)
    runner.check()
    return runner.release.folder


def test_a_branch_is_compared_with_the_working_tree_and_is_followed_when_it_moves(project):
    first = commit(project.root)
    agent_command(project.root / "agent.py", SHOUTS)

    done = configure(project)("run", "--json")

    results = json.loads(done.stdout)
    assert failing(results["results"][0]) == [("final_text", "Hello.", "HELLO.")]
    assert results["reference"] == {"name": "app@main", "version": first[:12]}
    commit(project.root, SHOUTS)
    [doubt] = json.loads(project("judge", "--json").stdout)["judged"]["doubts"]
    assert "app@main" in doubt
    assert project("run").returncode == 0


@pytest.mark.parametrize(
    ("agent", "source"), [("project", "{root}"), (".", "{root}/.."), ("project/app", "app")]
)
def test_a_file_has_one_name_in_an_install_and_in_the_working_tree(project, agent, source):
    top = project.root.parent
    git(top, "init", "-q", "-b", "main")
    commit(top / agent, "print(loop(), __file__)")

    status, results = configure(project, source=f'git = "{source}"').results()

    assert (status, failing(results["hello"])) == (0, [])


def test_commands_at_once_build_a_version_once(project, tmp_path):
    commit(project.root)
    log = tmp_path / "log"
    configure(project, logging_build(log), pair=("app@main", "app@HEAD"))

    with ThreadPoolExecutor() as threads:
        statuses = [*threads.map(lambda _: project("run").returncode, range(2))]

    assert (statuses, log.read_text()) == ([0, 0], "built\n")


def test_the_working_tree_is_built_for_each_command_so_that_no_old_build_is_judged(project):
    commit(project.root)
    configure(project, 'build = [["cp", "agent.py", "built.py"]]', runs=RUNS.replace("agent.py", "built.py"))
    assert project("run").returncode == 0
    agent_command(project.root / "agent.py", SHOUTS)
    assert project("run").returncode == 1


def test_a_build_gets_no_key_but_those_that_are_passed_on(project, tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "UV_PUBLISH_TOKEN", "DATABASE_URL", "NPM_TOKEN", "UV_NO_CACHE"):
        monkeypatch.setenv(name, "1")
    commit(project.root)
    log = tmp_path / "log"
    configure(project, logging_build(log, "*os.environ") + '\npass_env = ["NPM_TOKEN"]')

    installed(project, "app@main")

    given = set(log.read_text().split())
    assert {"PATH", "NPM_TOKEN", "UV_NO_CACHE"} <= given
    assert not given & {"OPENAI_API_KEY", "UV_PUBLISH_TOKEN", "DATABASE_URL"}


def test_a_failed_install_is_status_2_in_the_tools_words_and_is_made_anew_next_time(project, tmp_path):
    commit(project.root)
    script = f"test ! -e half && touch half && test -e {tmp_path}/fixed || ! echo 'no compiler' >&2"
    configure(project, f'build = [["sh", "-c", {json.dumps(script)}]]', pair=("app@main", "app@main"))

    done = project("run")

    assert done.returncode == 2
    assert "app@main could not be installed" in done.stderr
    assert done.stderr.endswith("exited with 1.\n  no compiler\nFix that, or name another version.\n")
    (tmp_path / "fixed").touch()
    assert (installed(project, "app@main") / "half").exists()


@pytest.mark.parametrize(
    "words",
    [
        ["cp", "{root}/rules.txt", "copy.txt"],
        ["sh", "-c", "cp '{root}/rules.txt' copy.txt"],
        ["sh", "-c", "cat {root}/*.txt > copy.txt"],
    ],
)
def test_an_install_is_made_anew_when_a_file_that_its_build_names_changes(project, words):
    commit(project.root)
    configure(project, f"build = [{json.dumps(words)}]")
    for text in ("old", "new"):
        (project.root / "rules.txt").write_text(text)
        assert (installed(project, "app@main") / "copy.txt").read_text() == text


def test_a_remote_repository_is_fetched_again_and_has_its_submodules(project, tmp_path, monkeypatch):
    commit(tmp_path / "library")
    remote = tmp_path / "remote"
    commit(remote, tag="v1")
    git(remote, "submodule", "add", "-q", "../library")
    git(remote, "checkout", "-q", "-b", "fix/loud")
    commit(remote)
    for name, value in {"COUNT": "1", "KEY_0": "protocol.file.allow", "VALUE_0": "always"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    configure(project, source=f'git = "{remote.as_uri()}"', pair=("app@v1", "app@fix/loud"))

    assert (installed(project, "app@fix/loud") / "library/agent.py").exists()
    commit(remote, SHOUTS)
    assert SHOUTS in (installed(project, "app@fix/loud") / "agent.py").read_text()
    assert installed(project, "app@HEAD") == installed(project, "app@fix/loud")


def test_in_a_git_hook_the_users_own_repository_is_left_alone(project, monkeypatch):
    commit(project.root, tag="v1")
    last = commit(project.root, SHOUTS)
    monkeypatch.setenv("GIT_DIR", str(project.root / ".git"))

    assert SHOUTS not in (installed(configure(project), "app@v1") / "agent.py").read_text()
    assert git(project.root, "rev-parse", "HEAD") == last


def test_baselines_of_a_version_serve_without_installing_it(project, cache):
    commit(project.root)
    git(project.root, "branch", "release/1")
    configure(project, pair=("app@release/1", "app"))
    assert "traces/app@release%2F1" in project("record").stdout
    for marker in cache.glob("*.whole"):
        marker.unlink()

    done = project("run", "--baseline")

    assert (done.returncode, "Installing" in done.stderr) == (0, False)


def test_a_release_that_lacks_a_module_is_told_to_pin_it(project):
    wheels(project.root, {"1.0": "import gone_since", "2.0": SOUND})
    runs = 'command = ["{install}/bin/python", "-m", "tiny_agent", "{prompt}"]'
    configure(project, pair=("app@1.0", "app@2.0"), source='pip = ["tiny-agent=={version}"]', runs=runs)
    assert "adding or pinning that package under pip" in project("doctor", "app@1.0").stdout


def test_from_python_a_release_is_installed_with_its_bytecode(project):
    wheels(project.root, {"1.0": SOUND, "1.1": SHOUTS, "2.0": "print(2)"})
    command = ["{install}/bin/python", "-m", "tiny_agent", "{prompt}"]
    agent = parity.Agent(command, name="app@1.*", pip=["tiny-agent=={version}"], root=project.root)
    assert agent.run(HELLO).final_text == "HELLO."
    configure(project, source='pip = ["tiny-agent=={version}"]')
    assert [*installed(project, "app@1.0").glob("lib/*/*/__pycache__/tiny_agent.*.pyc")]
    with pytest.raises(ParityError, match=r"(?s)app@3 could not be installed.*tiny-agent==3"):
        installed(project, "app@3")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"source": ""}, 'say where the agent comes from, with "git", "npm" or "pip"'),
        ({"runs": RUNS.replace("install", "root")}, '"command" must use {install}'),
        ({"keys": 'resume = ["{root}/agent.py"]'}, '"resume" must use {install}'),
        ({"source": 'npm = ["tiny-agent"]'}, '"npm" needs a package that takes the version'),
        ({"keys": 'pip = ["a=={version}"]'}, 'give one of "git", "npm" and "pip"'),
        ({"keys": 'build = ["npm", "ci"]'}, "give a list of commands"),
        ({"keys": 'build = [["no-such-tool"]]'}, 'the program "no-such-tool" was not found'),
        ({"pair": ("app@--help", "app")}, "'--help' cannot be a version"),
        ({"pair": ("app@a/../..", "app")}, "cannot be a version"),
        ({"pair": ("app@", "app")}, "'' cannot be a version"),
        ({"pair": ("ap@main", "app")}, 'there is no agent "ap". Did you mean "app"?'),
        ({"pair": ("app@v9", "app")}, 'has no commit, branch or tag "v9"'),
        ({"pair": ("app@dev", "app")}, 'Did you mean "origin/dev"?'),
        ({"source": 'git = "elsewhere"'}, "there is no folder"),
        ({"source": 'git = ".."'}, "not a git repository"),
    ],
)
def test_what_cannot_work_is_refused_in_words(project, changes, words):
    git(project.root, "update-ref", "refs/remotes/origin/dev", commit(project.root))
    with pytest.raises(ParityError) as refusal:
        configure(project, **changes)
        installed(project, load_project(project.root).config.reference)
    assert words in str(refusal.value)


@pytest.mark.parametrize("lacking", ["blob:none", "tree:0"])
def test_a_partial_clone_gives_any_commit_with_its_tags(project, tmp_path, lacking):
    origin = tmp_path / "origin"
    for code, tag in (("print(0)", "v0"), ("print(1)", "v1"), ("print(2)", None)):
        commit(origin, code, tag=tag)
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(project.root, "clone", "-q", f"--filter={lacking}", origin.as_uri(), ".")
    folder = installed(configure(project), "app@v1")
    assert ("print(1)" in (folder / "agent.py").read_text(), git(folder, "describe", "--tags")) == (
        True,
        "v1",
    )


def test_a_token_in_the_origins_address_does_not_stay_in_the_install(project):
    commit(project.root)
    git(project.root, "remote", "add", "origin", "https://dummy-token@example.invalid/app.git")
    assert "dummy-token" not in (installed(configure(project), "app@main") / ".git/config").read_text()


@pytest.mark.parametrize("place", ["never pushed", "only at the origin", "remote"])
def test_files_of_git_lfs_are_installed(project, tmp_path, place):
    require_program("git-lfs")
    origin = project.root if place == "never pushed" else tmp_path / "origin"
    commit(origin)
    git(origin, "lfs", "install", "--local")
    git(origin, "lfs", "track", "*.bin")
    for content in ("old", "new"):
        (origin / "weights.bin").write_text(content)
        git(origin, "add", ".")
        commit(origin, tag=content)
    if place == "only at the origin":
        git(project.root, "clone", "-q", origin.as_uri(), ".")
    configure(project, source=f'git = "{origin.as_uri() if place == "remote" else "."}"')
    assert (installed(project, "app@old") / "weights.bin").read_text() == "old"


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_text("")])
def test_a_damaged_install_is_made_anew(project, damage):
    commit(project.root)
    file = installed(configure(project), "app@main") / "agent.py"
    whole = file.read_text()
    damage(file)
    assert (installed(project, "app@main") / "agent.py").read_text() == whole
