"""Which files the fingerprint covers, and that it names each one that changes."""

import json
import os
import random
import shutil
import subprocess

import pytest

from parity.config.project import load_project
from parity.store import file_digests
from parity.store.snapshot import Snapshot
from parity.suite.results import Results
from tests.projects import HELLO, Project

pytestmark = pytest.mark.slow

RESULTS = Results(results=[]).to_json()
RUN_FOLDER = "01ARZ3NDEKTSV4RRFFQ69G5FAV"


def git(folder, *words):
    settings = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", *settings, *words], cwd=folder, check=True, capture_output=True)


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "All")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def fingerprint(project):
    return Snapshot(load_project(project.root), ["old", "new"]).fingerprint


def changes_after(project, files):
    before = fingerprint(project)
    write(project.root, files)
    return before.changes(fingerprint(project))


@pytest.fixture(params=["repository", "subfolder", "ignored folder", "no repository", "no git"])
def placed(request, tmp_path, monkeypatch):
    """A project in each kind of place."""
    top = tmp_path / "top"
    root = top / "a" / "project"
    root.mkdir(parents=True)
    project = Project(root).set_up()
    project.place = request.param
    write(root, {"data.txt": "one", ".gitignore": "*.log\n/build/\n"})
    write(top, {"other.txt": "one"})
    if request.param == "ignored folder":
        write(top, {".gitignore": "/a/\n"})
    if request.param == "repository":
        commit_all(root)
    elif request.param in ("subfolder", "ignored folder"):
        commit_all(top)
    elif request.param == "no git":
        monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    return project


@pytest.mark.parametrize("seed", range(3))
def test_any_edit_of_any_covered_file_is_named(placed, seed, monkeypatch):
    # So that every digest is cached at once, and each edit has to get past the cache.
    monkeypatch.setattr(file_digests, "_CLOCK_TICK_NS", 0)
    (placed.root / ".parity").mkdir()
    chance = random.Random(seed)
    folders = ["", "src/", "src/deep er/", ".hidden/", "reports/", "traces/", "cassettes/", "é\n/"]
    endings = ["", ".txt", ".py", ".json", ".csv", " x.md", "\udcff"]
    names = [f"{chance.choice(folders)}f{number}{chance.choice(endings)}" for number in range(12)]
    write(placed.root, {name: "x" * chance.randrange(3) * 50 for name in names})

    def flip_a_byte(path):
        status = path.stat()
        content = bytearray(path.read_bytes())
        content[chance.randrange(len(content))] ^= 1
        path.write_bytes(content)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def append(path):
        with path.open("ab") as file:
            file.write(chance.randbytes(chance.choice([1, 2**20 + 1])))

    def toggle_executable(path):
        path.chmod(path.stat().st_mode ^ 0o100)

    def truncate(path):
        path.write_text("")

    before = fingerprint(placed)
    for _ in range(25):
        name = chance.choice(names)
        path = placed.root / name
        if not path.exists():
            edits = [type(path).touch, append]
        elif path.stat().st_size:
            edits = [flip_a_byte, append, toggle_executable, truncate, os.unlink]
        else:
            edits = [append, os.unlink]
        edit = chance.choice(edits)
        edit(path)
        now = fingerprint(placed)
        assert before.changes(now) == [name], edit
        assert before.digest("new") != now.digest("new")
        before = now


def test_what_git_ignores_and_what_lies_beside_the_project_is_left_out(placed):
    files = {"run.log": "x", "build/a.txt": "x", "../../other.txt": "two", "__pycache__/a.pyc": "x"}
    expected = ["build/a.txt", "run.log"] if placed.place == "no git" else []
    assert changes_after(placed, files) == expected


def test_a_new_time_a_commit_and_a_move_change_nothing(placed, tmp_path):
    before = fingerprint(placed)
    os.utime(placed.root / "data.txt", (0, 0))
    moved = Project(shutil.copytree(placed.root, tmp_path / "moved"))
    if placed.place not in ("no git", "repository"):
        commit_all(moved.root)
    assert before.changes(fingerprint(placed)) == before.changes(fingerprint(moved)) == []


def test_paritys_own_files_are_left_out_and_their_neighbours_are_not(placed):
    own = {
        "parity.toml": placed.config.read_text() + "# A comment\n",
        "scenarios/more/a.json": json.dumps(HELLO),
        "traces/old/hello.json": '{\n  "schema": 1}',
        "cassettes/hello.json": '{\n  "schema": 1}',
        "reports/parity.html": "x",
        "PARITY_REPORT.md": "x",
        ".parity/proposed/a.json": "x",
        "any name": RESULTS,
        "sorted.json": json.dumps(json.loads(RESULTS), sort_keys=True),
        f"artifacts/{RUN_FOLDER}/results.json": RESULTS,
        f"artifacts/{RUN_FOLDER}/scenarios/a.reference/stdout.txt": "x",
    }
    neighbours = {
        "cassettes/http.json": '{"interactions": []}',
        "reports/render.py": "x",
        "scenarios/data.csv": "x",
        "search.json": '{"schema": 1, "results": []}',
    }
    assert changes_after(placed, own | neighbours) == sorted(neighbours)


def test_a_file_that_held_results_and_now_holds_data_has_changed(project):
    write(project.set_up().root, {"j": RESULTS})
    assert changes_after(project, {"j": ""}) == []
    write(project.root, {"j": RESULTS})
    assert changes_after(project, {"j": "data"}) == ["j"]


def test_inputs_and_named_code_are_covered_where_git_ignores_them(project):
    project.set_up(both='inputs = ["data/*"]\nenv = { MAIN = "{root}/dist/main.js" }')
    files = {"data/a.txt": "1", "dist/lib.js": "1", "dist/main.js": "1"}
    write(project.root, files | {".gitignore": "/data/\n/dist/\n"})
    commit_all(project.root)
    assert changes_after(project, dict.fromkeys([*files, "dist/out.log"], "2")) == [*files]


@pytest.mark.parametrize("is_in_git", [False, True])
def test_code_outside_the_project_is_covered(project, is_in_git):
    outside = project.root.parent / "outside"
    write(outside, {"main.py": "1", "lib/tools.py": "1", "data.txt": "1"})
    if is_in_git:
        commit_all(outside)
    project.set_up(both='env = { MAIN = "{root}/../outside/main.py" }')
    changed = changes_after(project, {"../outside/lib/tools.py": "2", "../outside/data.txt": "2"})
    assert changed == [*(["../outside/data.txt"] if is_in_git else []), "../outside/lib/tools.py"]


def test_submodules_and_nested_repositories_are_entered(project, tmp_path):
    write(tmp_path / "library", {"a.txt": "1", ".gitignore": "*.log"})
    commit_all(tmp_path / "library")
    commit_all(project.set_up().root)
    git(project.root, "submodule", "add", str(tmp_path / "library"), "sub")
    git(project.root, "clone", str(tmp_path / "library"), "nested")
    files = dict.fromkeys(["nested/a.txt", "nested/b.log", "sub/a.txt", "sub/b.log"], "2")
    assert changes_after(project, files) == ["nested/a.txt", "sub/a.txt"]

    before = fingerprint(project)
    git(project.root, "submodule", "deinit", "--force", "sub")
    assert "sub/a.txt" in before.changes(fingerprint(project))


def test_links_are_followed_and_odd_files_do_not_hang(placed, tmp_path):
    write(tmp_path, {"shared/a.txt": "1", "file.txt": "1"})
    links = {"folder": tmp_path / "shared", "file": tmp_path / "file.txt", "up": "..", "here": "."}
    for name, target in (links | {"broken": "nowhere", "loop": "loop"}).items():
        (placed.root / name).symlink_to(target)
    (tmp_path / "shared/back").symlink_to(placed.root)
    os.mkfifo(placed.root / "pipe")
    assert changes_after(placed, {"folder/a.txt": "2", "file": "2"}) == ["file", "folder/a.txt"]

    before = fingerprint(placed)
    (placed.root / "broken").unlink()
    (placed.root / "broken").symlink_to("elsewhere")
    assert before.changes(fingerprint(placed)) == ["broken"]


def test_a_deleted_file_that_git_tracks_is_a_change(placed):
    before = fingerprint(placed)
    (placed.root / "data.txt").unlink()
    assert before.changes(fingerprint(placed)) == ["data.txt"]


def test_what_any_agent_may_write_is_left_out(project):
    project.set_up(both='inputs = ["*"]').paste('writable = ["state", "{root}/notes.json"]')
    files = {"state/a.py": "1", "notes.json": "1", "stately.txt": "1"}
    write(project.root, files)
    commit_all(project.root)
    assert changes_after(project, dict.fromkeys(files, "2")) == ["stately.txt"]


def test_a_project_that_is_all_writable_still_has_its_code_and_tracked_files_covered(project):
    write(project.set_up(both='writable = ["{root}"]').root, {"data.txt": "1"})
    commit_all(project.root)
    files = {"data.txt": "2", "tools.py": "2", "agent.out": "2"}
    assert changes_after(project, files) == ["data.txt", "tools.py"]


def test_an_upgraded_library_is_a_change_on_this_machine_only(project):
    packages = ".venv/lib/python3.12/site-packages"
    write(project.set_up().root, {f"{packages}/sdk-1.0.dist-info/RECORD": ""})
    before = fingerprint(project)
    (project.root / packages / "sdk-1.0.dist-info").rename(project.root / packages / "sdk-2.0.dist-info")
    now = fingerprint(project)
    assert (before.changes(now), before.portable().changes(now.portable())) == ([packages], [])


def test_an_unchanged_file_is_read_once_and_a_damaged_cache_is_no_error(project, monkeypatch):
    monkeypatch.setattr(file_digests, "_CLOCK_TICK_NS", 0)
    write(project.set_up().root, {".parity/digests.json": '{"old.py": 1'})
    before = fingerprint(project)
    monkeypatch.delattr(file_digests, "_content_digest")
    assert fingerprint(project) == before
