"""`NAME@VERSION` is that version, whatever the user's own project and variables say."""

import json
import shutil

import pytest

from parity.base.errors import ParityError
from parity.config.agent import AgentConfig
from parity.versions.command_runner import CommandRunner
from parity.versions.registries import Npm, Pip
from parity.versions.release import release_of
from tests.programs import python, require_program
from tests.projects import SOUND
from tests.versions.sources import SHOUTS, commit, configure, npm_registry, wheels

pytestmark = pytest.mark.slow

RELEASES = {"1.0.0": SOUND, "1.2.0": SOUND, "2.0.0": SHOUTS}
INDEX = 'no-index = true\nfind-links = ["wheels"]\nno-cache = true\n'
OVERRIDE = 'override-dependencies = ["tiny-agent==1.2.0"]\n'


def install(root, version, **keys):
    release = release_of(f"app@{version}", AgentConfig(command=["{install}/app"], **keys), root)
    release.prepare()
    return release


def from_pypi(root, version, package="tiny-agent=={version}", **keys):
    """Install a release, and return the version that its environment holds."""
    [info] = install(root, version, pip=[package], **keys).folder.glob("lib/*/*/tiny_agent-*.dist-info")
    return info.stem.partition("-")[2]


@pytest.fixture
def root(project):
    wheels(project.root, RELEASES)
    return project.root


def test_two_releases_diverge_although_the_project_overrides_both(project, root):
    (root / "uv.toml").unlink()
    (root / "pyproject.toml").write_text(
        f'[project]\nname = "x"\nversion = "1"\n[tool.uv]\n{INDEX}{OVERRIDE}'
    )
    runs = 'command = ["{install}/bin/python", "-m", "tiny_agent", "{prompt}"]'
    configure(project, pair=("app@1.0.0", "app@2.0.0"), source='pip = ["tiny-agent=={version}"]', runs=runs)
    assert project.results()[0] == 1


@pytest.mark.parametrize(
    "setting",
    [
        OVERRIDE,
        'constraint-dependencies = ["tiny-agent<2"]',
        'exclude-dependencies = ["tiny-agent"]',
        'resolution = "lowest"',
        '[pip]\ntarget = "elsewhere"',
    ],
)
def test_a_setting_of_the_project_does_not_change_the_release(root, setting):
    (root / "uv.toml").write_text(INDEX + setting)
    assert from_pypi(root, "latest") == "2.0.0"
    assert not (root / "elsewhere").exists()


@pytest.mark.parametrize("variable", ["UV_OVERRIDE", "UV_CONSTRAINT", "UV_EXCLUDE"])
def test_a_variable_does_not_change_the_release(root, monkeypatch, variable):
    (root / "pins.txt").write_text("tiny-agent\n" if variable == "UV_EXCLUDE" else "tiny-agent==1.2.0\n")
    monkeypatch.setenv(variable, str(root / "pins.txt"))
    assert from_pypi(root, "2.0.0") == "2.0.0"


@pytest.mark.parametrize("place", ["user", "above", "named"])
def test_the_index_of_any_file_of_settings_is_kept_and_its_overrides_are_not(root, monkeypatch, place):
    folder = root.parent if place == "above" else root.parent / "config/uv"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.move(root / "wheels", folder)
    (root / "uv.toml").unlink()
    index = '[[index]]\nname = "own"\nurl = "wheels"\nformat = "flat"\ndefault = true\n'
    (folder / "uv.toml").write_text(f"no-cache = true\n{OVERRIDE}{index}")
    if place == "user":
        monkeypatch.setenv("XDG_CONFIG_HOME", str(folder.parent))
    elif place == "named":
        monkeypatch.setenv("UV_CONFIG_FILE", str(folder / "uv.toml"))
    assert from_pypi(root, "1.0.0") == "1.0.0"


@pytest.mark.parametrize(
    ("version", "package"), [("1", "Tiny.Agent=={version}"), ("1.0", "tiny-agent=={version}.*")]
)
def test_another_spelling_of_the_version_is_that_version(root, version, package):
    assert from_pypi(root, version, package) == "1.0.0"


@pytest.mark.parametrize(
    "keys",
    [
        {"package": "tiny-agent~={version}"},
        {
            "build": [
                ["uv", "pip", "install", "--config-file", "{root}/uv.toml", "-p", ".", "tiny-agent==1.2.0"]
            ]
        },
    ],
)
def test_an_install_that_holds_another_release_is_refused(root, keys):
    with pytest.raises(ParityError, match=r"app@1.0: its install holds tiny-agent 1.2.0, and not 1.0"):
        from_pypi(root, "1.0", **keys)


def test_a_wrong_install_in_the_cache_is_made_anew_and_a_right_one_is_kept(root):
    wrong, right = (install(root, version, pip=["tiny-agent=={version}"]) for version in ("1.0.0", "1.2.0"))
    shutil.rmtree(wrong.folder)
    shutil.copytree(right.folder, wrong.folder, symlinks=True)
    installation = right.installation
    assert [from_pypi(root, "1.0.0"), from_pypi(root, "1.2.0")] == ["1.0.0", "1.2.0"]
    assert right.installation == installation


def test_a_broken_file_of_settings_is_named(root):
    (root / "uv.toml").write_text("no-index = ")
    with pytest.raises(ParityError, match=r"uv\.toml.*Fix that file"):
        from_pypi(root, "1.0.0")


def test_npm_installs_the_release_under_its_alias_whatever_the_project_says(project):
    require_program("npm")
    root = project.root
    with npm_registry(root, RELEASES):
        (root / "package.json").write_text(json.dumps({"overrides": {"tiny-agent": "1.2.0", "sdk": "1.2.0"}}))
        with (root / ".npmrc").open("a") as settings:
            settings.write("dry-run=true\npackage-lock-only=true\n")
        folder = install(root, "1.0.0", npm=["sdk@npm:tiny-agent@{version}"]).folder
        assert json.loads((folder / "node_modules/sdk/package.json").read_text())["version"] == "1.0.0"
        with pytest.raises(ParityError, match=r"holds tiny-agent 1\.2\.0, and not 1\.0\.0"):
            install(root, "1.0.0", npm=["tiny-agent@^{version}"])


def test_a_build_may_patch_its_commit_but_not_check_out_another(project):
    commit(project.root, tag="v1")
    commit(project.root, SHOUTS, tag="v2")
    patch = ["git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "Patch"]
    install(project.root, "v1", git="{root}", build=[patch])
    with pytest.raises(ParityError, match="its checkout is at"):
        install(project.root, "v1", git="{root}", build=[["git", "checkout", "v2"]])


def with_index(root, attributes):
    """Serve the wheels from an index, whose links say what is yanked and which Python a release needs."""
    (page := root / "simple/tiny-agent").mkdir(parents=True)
    links = [
        f'<a href="{wheel.as_uri()}" {attributes.get(wheel.name.split("-")[1], "")}>{wheel.name}</a>'
        for wheel in root.glob("wheels/*.whl")
    ]
    (page / "index.html").write_text("".join(links))
    (root / "uv.toml").write_text(f'index-url = "{page.parent.as_uri()}"\nno-cache = true\n')
    return Pip(("tiny-agent=={version}",), root)


@pytest.mark.parametrize(("old", "later"), [("1.0", ["1.1.0"]), ("1.1.0rc1", ["1.1.0"]), ("1.1.0", [])])
def test_releases_are_listed_from_one_that_is_yanked_or_a_pre_release(project, old, later):
    wheels(project.root, dict.fromkeys(["1.0.0", "1.1.0rc1", "1.1.0", "1.2.0", "2.0.0rc1", "2.0.0"], SOUND))
    source = with_index(project.root, {"1.0.0": 'data-yanked=""', "1.2.0": 'data-yanked=""'})
    assert source.between(old, "2.0.0", CommandRunner()) == [*later, "2.0.0"]
    with pytest.raises(ParityError, match="is newer than"):
        source.between("2.0.0", old, CommandRunner())


def test_the_latest_release_is_the_latest_for_the_projects_python(root):
    source = with_index(root, {"2.0.0": 'data-requires-python="&gt;=3.10"'})
    assert source.pin("latest", CommandRunner()) == "2.0.0"
    (root / ".python-version").write_text(python("3.9"))
    assert source.pin("latest", CommandRunner()) == "1.2.0"


def test_npm_resolves_a_range_itself(project):
    require_program("npm")
    source = Npm(("tiny-agent@{version}",), project.root)
    # The last has the tag `latest`, which npm prefers to a higher release.
    with npm_registry(
        project.root, dict.fromkeys(["2.0.0-beta.2", "2.0.0-beta.10", "1.4.9", "1.4.2"], SOUND)
    ):
        assert [source.pin(each, CommandRunner()) for each in ("1.4", "^2.0.0-beta.1")] == [
            "1.4.2",
            "2.0.0-beta.10",
        ]
        with pytest.raises(ParityError, match='no release or tag "7"'):
            source.pin("7", CommandRunner())
