"""The caches of compiled code."""

import subprocess
import sys

import pytest

from tests.programs import require_program, require_sandbox
from tests.projects import HELLO, agent_command, record


@pytest.fixture
def cache(tmp_path, monkeypatch):
    require_sandbox()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/parity/compiled"


@pytest.fixture
def python(tmp_path):
    """With a library that has no bytecode."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    library = next(tmp_path.glob("venv/lib/*/site-packages")) / "library"
    library.mkdir()
    (library / "__init__.py").touch()
    return tmp_path / "venv/bin/python"


def test_sandboxed_python_keeps_bytecode_and_its_tools_do_not_notice(tmp_path, cache, python):
    code = """
        import library, subprocess
        open("calc.py", "w").close()
        subprocess.run([sys.executable, "-S", "-c", "import calc"])
        print(loop())
    """
    script = tmp_path / "agent"
    agent_command(script, code)
    script.write_text(f"#!{python}\n{script.read_text()}")
    script.chmod(0o755)
    trace = record(tmp_path, "", HELLO, command=[str(script), "{prompt}"], sandbox=True).trace
    assert trace.final_text == "Hello."
    assert [*cache.glob("**/library/__init__.*.pyc")]
    assert any(name.startswith("__pycache__/calc.") for name in trace.files)


def test_bytecode_that_is_there_is_used(tmp_path, cache, python):
    subprocess.run([python, "-m", "compileall", "-q", python.parents[1]], check=True)
    command = [str(python), *agent_command(tmp_path / "own.py", "import library; print(loop())")[2:]]
    assert record(tmp_path, "", command=command, sandbox=True).trace.final_text == "Hello."
    assert not cache.exists()


@pytest.mark.parametrize("sandbox", [False, True])
def test_an_untraced_node_is_given_a_cache_without_a_variable(tmp_path, cache, sandbox):
    require_program("node")
    script = tmp_path / "agent"
    script.write_text(
        "#!/usr/bin/env node\n"
        "require('fs').writeFileSync(require('path').dirname(process.execArgv[1]) + '/written', '');\n"
        "console.log(process.argv.slice(2), Object.keys(process.env).filter(name => /^NODE/.test(name)))"
    )
    script.chmod(0o755)
    recording = record(tmp_path, "", command=[str(script), "{prompt}"], sandbox=sandbox, coverage=False)
    assert recording.launches[0].stdout == "[ 'Say hi.' ] []\n"
    assert [*cache.glob("*/written")]


def test_a_cache_that_cannot_be_made_is_done_without(tmp_path, cache, python):
    (tmp_path / "cache").touch()
    command = [str(python), *agent_command(tmp_path / "own.py", "print(loop())")[2:]]
    assert record(tmp_path, "", command=command, sandbox=True).trace.final_text == "Hello."
