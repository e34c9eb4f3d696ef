import pytest

from parity.run.observe import workspace
from parity.testkit import TempWorkspace
from tests.faults.confined import bubblewrap, by_prompt, results, verdicts
from tests.projects import ECHO, HELLO, record

pytestmark = pytest.mark.slow

REPLACE = "here = os.getcwd(); os.rmdir(here)\n"


def test_whatever_is_left_gets_a_verdict_and_what_was_not_read_is_no_match(project):
    cases = {
        "closed file": ("open('f', 'w').write(side); os.chmod('f', 0)", "inconclusive"),
        "closed, of other sizes": ("open('f', 'w').write(side.strip('o')); os.chmod('f', 0)", "diverged"),
        "closed folder": ("os.mkdir('d'); open('d/' + side, 'w'); os.chmod('d', 0)", "inconclusive"),
        "closed run": ("os.chmod('..', 0)", "inconclusive"),
        "sparse": ("f = open('f', 'w'); f.write(side); f.truncate(100 * 2**30)", "inconclusive"),
        "deep": ("for _ in range(1100): os.mkdir('deep'); os.chdir('deep')\nopen(side, 'w')", "inconclusive"),
        "same odd name": ("open(b'\\xff\\n', 'w')", "match"),
        "other odd name": ("open(b'\\xff' if side == 'old' else b'\\xfe', 'w')", "diverged"),
        "two fifos": ("os.mkfifo('f')", "match"),
        "fifo and socket": (
            "os.mkfifo('f') if side == 'old' else socket.socket(socket.AF_UNIX).bind('f')",
            "diverged",
        ),
        "deleted": (f"if side == 'new': {REPLACE}", "diverged"),
        "now a file": (REPLACE + "open(here, 'w').write(side)", "diverged"),
        "now a link": (REPLACE + "os.symlink(side, here)", "diverged"),
    }
    by_prompt(project, {name: code for name, (code, _) in cases.items()}, HELLO)
    found = results(project, before=bubblewrap())
    assert verdicts(found) == {name: verdict for name, (_, verdict) in cases.items()}
    assert 'the path "f" could not be read on either side' in found["sparse"]["reason"]


def test_too_many_files_are_not_read_and_do_not_pass_for_a_deletion(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_NEW_ENTRIES", 10)
    scenario = HELLO | {"files": {f"given/{n}": "" for n in range(20)}}
    at, past = (record(tmp_path, f"for n in range({n}): open(str(n), 'w')", scenario) for n in (10, 11))
    assert len(at.trace.files) == 10
    assert {path: file.kind for path, file in past.trace.files.items()} == {".": "unreadable"}


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/kept").write_text("kept")
    yield tmp_path / "outside"
    assert {path.name: path.read_text() for path in (tmp_path / "outside").iterdir()} == {"kept": "kept"}


@pytest.mark.parametrize("folder", ["os.getcwd()", "os.path.dirname(os.getcwd())"])
def test_a_later_turn_does_not_start_behind_a_link(tmp_path, outside, folder):
    code = f"""
        if prompt == "second": open("made", "w")
        else: import shutil; here = {folder}; shutil.rmtree(here); os.symlink({str(outside)!r}, here)
    """
    assert list(record(tmp_path, code, {"turns": [HELLO, HELLO | {"prompt": "second"}]}).trace.files) == [
        "made"
    ]


def test_a_file_is_never_put_through_a_link(outside):
    with TempWorkspace() as folder:
        (folder.path / "file").symlink_to(outside / "kept")
        (folder.path / "folder").symlink_to(outside)
        assert folder.write("file", "new").read_text() == "new"
        with pytest.raises(ValueError, match="a link is on the way"):
            folder.write("folder/kept", "new")


def test_an_interrupt_does_not_look_behind_a_link(tmp_path, outside):
    code = f"import time; os.symlink({str(outside)!r}, 'link'); ask(); time.sleep(0.3)"
    step = ECHO["model"][0] | {"interrupt": {"once_exists": "link/kept", "after": 0}}
    assert record(tmp_path, code, HELLO | {"model": [step]}).trace.settle_phase == "completed"


def test_a_probe_is_not_blinded_by_a_loop_and_takes_no_part_for_the_whole(project):
    faults = {
        "loop": "os.symlink('a', os.path.expanduser('~/a')); open(os.path.expanduser('~/b'), 'w').write(side)",
        "sparse": "f = open(os.path.expanduser('~/b'), 'w'); f.seek(100 * 2**30); f.write(side); f.close()",
    }
    by_prompt(
        project, faults, HELLO | {"probes": {"text": "~/*", "rows": {"file": "~/b", "sql": "select 1"}}}
    )
    found = results(project)
    assert verdicts(found) == {"loop": "diverged", "sparse": "inconclusive"}
    assert "too large" in found["sparse"]["reason"]
