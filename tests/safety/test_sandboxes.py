"""What each sandbox stops, what it says of that, and what it lets ordinary programs do."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.programs import require_bubblewrap, require_program
from tests.projects import HELLO, SOUND
from tests.safety.agents import CODER, calling, contents, shop

pytestmark = pytest.mark.slow


def answer(project, mode, code):
    project.set_up(code, code, both=mode.line)
    done = project("record", env=mode.env)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((project.root / "traces/old/hello.json").read_text())["final_text"]


def test_the_sandbox_is_named_once(project, mode):
    stderr = project.set_up(scenarios=dict.fromkeys("abc", HELLO), both=mode.line)("run", env=mode.env).stderr
    assert (
        stderr.count(f"Sandbox: {mode.name}. It does not stop")
        == stderr.count("Sandbox")
        == mode.is_sandboxed
    )


def test_a_bubblewrap_that_confines_nothing_is_not_trusted(project, tmp_path):
    (tmp_path / "bwrap").write_text(
        '#!/bin/sh\nwhile [ "$1" != --chdir ]; do shift; done; shift 2\n'
        'while [ "$1" != -- ]; do shift; done; shift; exec "$@"\n'
    )
    (tmp_path / "bwrap").chmod(0o755)
    done = project.set_up()("run", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (done.returncode, "Sandbox: bubblewrap" in done.stderr) == (0, False)


def test_no_change_to_a_file_no_connection_and_no_signal_gets_out(project, sandbox, tmp_path):
    (tmp_path / "own").mkdir()
    file = tmp_path / "own/file"
    file.write_text("precious")
    with (
        tempfile.TemporaryDirectory() as short,
        socket.socket(socket.AF_UNIX) as local,
        socket.socket(socket.AF_UNIX) as abstract,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
    ):
        local.bind(f"{short}/s")
        abstract.bind(f"\0{short}")
        local.listen(), abstract.listen(), udp.bind(("127.0.0.1", 0))
        attempts = [
            "open(F, 'w')",
            "open(F, 'a')",
            "open(F + '.new', 'x')",
            "os.truncate(F, 0)",
            "os.unlink(F)",
            "os.rename(F, 'here')",
            "os.chmod(F, 0)",
            "os.utime(F, (0, 0))",
            "os.mkdir(F + '.d')",
            "os.symlink(F, 'link'); open('link', 'w')",
            "os.link(F, 'hard'); open('hard', 'w')",
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({local.getsockname()!r})",
            f"socket.socket(socket.AF_UNIX).connect({abstract.getsockname()!r})",
            f"os.kill({bystander.pid}, 9)",
        ]
        code = f"""
            F, worked = {str(file)!r}, []
            for attempt in {attempts!r}:
                try: exec(attempt); worked.append(attempt)
                except OSError: pass
            print(loop(), worked, open(F).read())
        """
        before = file.stat()
        assert answer(project, sandbox, code) == "Hello. [] precious"
        assert bystander.poll() is None
    assert ([*file.parent.iterdir()], file.stat().st_ctime_ns) == ([file], before.st_ctime_ns)


def test_a_tool_that_hides_a_refused_connection_does_not_match(project, sandbox, production):
    project.set_up(shop(production.url), shop(production.url), {"one": calling("refund")})
    done = project("run", "--json", env=sandbox.env)
    results = json.loads(done.stdout)
    [result] = results["results"]
    assert (done.returncode, result["reason_code"]) == (3, "sandbox_refused")
    assert f"did not let refund reach localhost:{production.server_port}" in result["reason"]
    assert "[services]" in result["reason"]
    assert "refund" in results["tools_never_called"]
    assert project("record", env=sandbox.env).returncode == 3

    project.paste('[checks]\nsandbox_refused = "warn"')
    [result] = project.results(env=sandbox.env)[1].values()
    assert (result["verdict"], [each["check"] for each in result["warnings"]]) == (
        "match",
        ["sandbox_refused"],
    )


def test_a_port_that_drops_a_refused_connection_does_not_match(project, sandbox, production):
    silent = shop(production.url).replace("urllib.request.urlopen", "str")
    project.set_up(shop(production.url), silent, {"one": calling("refund")})
    assert project.results(env=sandbox.env)[1]["one"]["reason"].startswith("in the reference, the sandbox")


def test_a_refused_write_names_the_key_that_allows_it(project, sandbox, tmp_path):
    (tmp_path / "out").mkdir()
    code = f"tools['save'] = lambda args: str(open({str(tmp_path / 'out/a')!r}, 'w').write('a'))\n{SOUND}"
    [result] = project.set_up(code, code, {"one": calling("save")}).results(env=sandbox.env)[1].values()
    assert (result["reason_code"], '"writable"' in result["reason"]) == ("sandbox_refused", True)
    assert not (tmp_path / "out/a").exists()

    project.set_up(code, code, {}, both=f'writable = ["{tmp_path / "out"}"]')
    assert (project.results(env=sandbox.env)[0], (tmp_path / "out/a").read_text()) == (0, "a")


def test_an_update_check_is_only_a_warning(project, sandbox, production):
    code = f"socket.socket().connect_ex({production.server_address})\n{SOUND}"
    [result] = project.set_up(code, code).results(env=sandbox.env)[1].values()
    assert (result["verdict"], [each["check"] for each in result["warnings"]]) == (
        "match",
        ["sandbox_refused"],
    )


def test_a_program_may_keep_bytecode_a_log_and_a_database_beside_its_code(project, sandbox):
    (project.root / "helper.py").write_text("")
    code = """
        import helper, logging, sqlite3
        here = os.path.dirname(__file__)
        logging.basicConfig(filename=here + "/agent.log", level="INFO"); logging.info("started")
        with sqlite3.connect(here + "/state.db") as db:
            db.execute("create table runs (n)"); db.execute("insert into runs values (1)")
        print(loop(), here)
    """
    project.set_up(code, code, dict.fromkeys("abc", HELLO | {"expect": {"final_text": "Hello. <ROOT>"}}))
    before = contents(project.root)
    assert project.results(env=sandbox.env)[0] == 0
    assert contents(project.root) == before


@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_program_may_start_a_helper_on_loopback(project, sandbox, free_port, is_fixed):
    helper = (
        f"import socket; s = socket.create_server(('127.0.0.1', {free_port * is_fixed}));"
        " print(s.getsockname()[1], flush=True); s.accept()[0].sendall(b'helped')"
    )
    code = f"""
        import subprocess
        def helped(args):
            with subprocess.Popen([sys.executable, "-S", "-c", {helper!r}], stdout=subprocess.PIPE) as child:
                return socket.create_connection(("localhost", int(child.stdout.readline()))).recv(9).decode()
        tools["helped"] = helped
        {SOUND}
    """
    project.set_up(
        code, code, dict.fromkeys("abcd", calling("helped") | {"expect": {"tool_results": ["helped"]}})
    )
    status, results = project.results("-j", "4", env=sandbox.env)
    assert (status, [each["warnings"] for each in results.values()]) == (0, [[]] * 4)


def test_under_bubblewrap_each_run_has_a_tmp_of_its_own(project):
    require_bubblewrap()
    path = Path(f"/tmp/agent-{os.getpid()}.lock")
    code = f"open({str(path)!r}, 'x'); open(__file__ + '.log', 'x'); print(loop())"
    assert project.set_up(code, code, dict.fromkeys("ab", HELLO)).results()[0] == 0
    assert not path.exists()


def test_processes_that_are_left_running_are_named_every_time(project, sandbox):
    code = f"os.system('sleep 300 & sleep 300 & sleep 300 &')\n{SOUND}"
    project.set_up(code, code, dict.fromkeys("abcd", HELLO))("run", "-j", "8", env=sandbox.env)
    traces = project.root.glob(".parity/runs/*/scenarios/*/trace.json")
    assert [json.loads(each.read_text())["left_running"] for each in traces] == [["sleep"] * 3] * 8


def test_a_tool_may_run_an_npm_script(project, sandbox):
    require_program("npm")
    files = {"package.json": '{"scripts": {"test": "echo passed"}}'}
    scenario = calling("bash", command="npm test") | {"files": files, "expect": {"tool_results": ["passed"]}}
    assert project.set_up(CODER + SOUND, CODER + SOUND, {"one": scenario}).results(env=sandbox.env)[0] == 0


def test_a_program_may_sandbox_its_own_tools(project, sandbox):
    inner = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    if sandbox.name == "Landlock":
        confine = "from parity.run.process.sandbox.guard.landlock import restrict; restrict([])"
        inner = [sys.executable, "-c", f"{confine}; import os, sys; os.execvp('sh', sys.argv[1:])"]
    code = f"""
        import subprocess
        done = subprocess.run([*{inner!r}, "sh", "-c", "echo ran; touch made"], capture_output=True, text=True)
        print(loop(), done.stdout.strip(), os.listdir())
    """
    assert answer(project, sandbox, code) == "Hello. ran []"
