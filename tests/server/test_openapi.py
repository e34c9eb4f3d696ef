import subprocess
import sys

import jsonschema
import pytest

from parity.server.routes import OPERATIONS
from tests.projects import ECHO
from tests.server.served import ask, serving

pytestmark = pytest.mark.slow

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_real_bodies_fit_the_description(service):
    description = service("GET", "/openapi.json").json
    assert description == service("GET", "/v1/openapi.json").json
    run = service.open(ECHO, workspace=True)
    ask(run)
    closed = service.close(run)
    comparison = {"reference": closed, "candidate": closed["trace"] | {"final_text": "Other."}}
    bodies = {
        "NewRun": {"scenario": ECHO},
        "RunState": run,
        "ClosedRun": closed,
        "Comparison": comparison,
        "Compared": service.post("compare", comparison),
    }
    for name, body in bodies.items():
        validator = jsonschema.Draft202012Validator(description | {"$ref": f"#/components/schemas/{name}"})
        validator.validate(body)
        assert not validator.is_valid(body | {"scenario": {"prompt": []}})


def test_generated_requests_get_only_the_answers_that_are_described(recorded, tmp_path):
    options = ["--checks", CHECKS, "--phases", "fuzzing", "--max-examples", "8", "--seed", "1"]
    with serving(tmp_path, cwd=recorded.root) as service:
        done = subprocess.run(
            [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", *options],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert (done.returncode, f"Tested: {len(OPERATIONS)}" in done.stdout) == (0, True), (
        done.stdout + done.stderr
    )
