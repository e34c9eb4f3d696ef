"""The service's page and the Node example, run against a real service."""

import json
import os
import re
import shutil
import subprocess
from typing import get_args

from parity.cli.serve import serve
from parity.server.refusal import Code
from parity.server.routes import OPERATIONS
from tests.programs import REPO, require_program
from tests.projects import HELLO
from tests.server.served import serving

PAGE = (REPO / "docs/how-to/serving.md").read_text()
EXAMPLE = REPO / "examples" / "node-test"


def sample(language):
    *_, text = re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL)
    return text


def run(service, folder, *command):
    env = os.environ | {"PARITY_URL": service.url}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)


def node_test(service, folder):
    return run(service, folder, require_program("node"), "--test", "--test-reporter=tap").stdout


def test_the_node_example_passes(bare):
    assert "# pass 3\n# fail 0\n" in node_test(bare, EXAMPLE)


def test_the_shell_sample_ends_in_a_match(bare, tmp_path):
    require_program("curl")
    done = run(bare, tmp_path, "sh", "-ec", sample("sh"))
    assert done.stdout.startswith("MATCH"), done.stdout + done.stderr


def test_the_baseline_sample_holds_the_node_agent_against_one_in_python(project, tmp_path):
    read = {
        "prompt": "Read.",
        "model": [{"calls": [{"tool": "read", "args": {"path": "a"}}]}, {"text": "Ok."}],
    }
    # Python reads CRLF as LF, and Node does not.
    scenarios = {
        "hello": HELLO,
        "lf": read | {"files": {"a": "a\n"}},
        "crlf": read | {"files": {"a": "a\r\n"}},
    }
    settings = '[compare]\ntool_schemas = "note"\nrequest_params = "note"'
    project.set_up(scenarios=scenarios, config=settings)("record")
    file = shutil.copytree(EXAMPLE, tmp_path / "suite") / "agent.test.mjs"
    file.write_text(file.read_text().partition("const scenario =")[0] + sample("js"))
    with serving(tmp_path, cwd=project.root) as service:
        output = node_test(service, file.parent)
    assert "# pass 2\n# fail 1\n" in output
    assert "DIVERGED  crlf" in output


def test_the_error_sample_is_what_the_service_says(bare):
    assert bare("POST", "/v1/runs", {"scenaro": HELLO}).json == json.loads(sample("json"))


def test_every_route_error_and_option_is_documented():
    names = [f"{each.method} {each.path}" for each in OPERATIONS] + list(get_args(Code))
    names += [option.opts[0] for option in serve.params if option.name != "config"]
    assert [name for name in names if f"`{name}`" not in PAGE] == []
