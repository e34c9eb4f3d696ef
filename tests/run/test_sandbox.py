import json
import socket
import tempfile

import pytest

from tests.programs import require_bubblewrap
from tests.projects import HELLO, SOUND, record


@pytest.fixture
def bwrap():
    require_bubblewrap()


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.mark.parametrize("sandbox", [False, True])
def test_only_the_model_and_the_runs_own_folders_are_in_reach(bwrap, project, tmp_path, listener, sandbox):
    (tmp_path / "readable").write_text("yes")
    # Not below tmp_path, whose name can be too long for a socket's.
    with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX) as local:
        local.bind(f"{short}/s")
        local.listen()
        code = f"""
            def can(action):
                try: action()
                except OSError: return False
                return True
            print(json.dumps({{
                "model": loop() == "Hello.",
                "own": all(can(lambda: open(os.path.join(p, "f"), "w")) for p in (".", os.environ["HOME"], os.environ["TMPDIR"])),
                "read": can(lambda: open({str(tmp_path / "readable")!r})),
                "write": can(lambda: open({str(tmp_path / "written")!r}, "w")),
                "tcp": can(lambda: socket.create_connection({listener.getsockname()!r})),
                "unix": can(lambda: socket.socket(socket.AF_UNIX).connect({f"{short}/s"!r})),
            }}))
        """
        seen = json.loads(record(project.root, code, sandbox=sandbox).trace.final_text)
    assert seen == dict.fromkeys(["model", "own", "read"], True) | dict.fromkeys(
        ["write", "tcp", "unix"], not sandbox
    )
    assert (tmp_path / "written").exists() is not sandbox


def test_a_sandboxed_run_gives_the_same_trace(bwrap, tmp_path):
    scenario = {"turns": [{"prompt": "one", "model": [{"interrupt": "sigint"}]}, HELLO]}
    inside, outside = (
        record(tmp_path, "print(loop()); sys.exit(137)", scenario, sandbox=on).trace for on in (True, False)
    )
    assert inside == outside
    assert [ending.exit_code for ending in inside.endings] == [-2, 137]


def test_a_fixed_port_is_private_in_the_sandbox(bwrap, project, listener):
    port = listener.getsockname()[1]
    code = f"os.environ['OPENAI_BASE_URL'] = 'http://127.0.0.1:{port}/v1'\n{SOUND}"
    project.set_up(code, code, dict.fromkeys("abc", HELLO), both=f"sandbox = true\nport = {port}")
    assert project("run", "-j", "4").returncode == 0
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_outside_the_sandbox_a_taken_port_is_an_error_and_a_free_one_is_shared_in_turn(project, listener):
    port = listener.getsockname()[1]
    project.set_up(scenarios=dict.fromkeys("abc", HELLO), both=f"sandbox = false\nport = {port}")
    done = project("run")
    assert (done.returncode, f"cannot listen on port {port}" in done.stderr) == (2, True)
    listener.close()
    assert project("run", "-j", "4").returncode == 0
