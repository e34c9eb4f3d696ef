import pytest

from parity import ToolCall
from parity.compare.failed_calls import has_failed


@pytest.mark.parametrize(
    "result",
    [
        "Error: no route",
        '{"success": false, "error": "Connection refused"}',
        "{'ok': False}",
        '{"status":"error"}',
        "Tool error: x",
        "[Errno 111] Connection refused",
        "ENOENT: no such file",
        "<tool_use_error>No.</tool_use_error>",
    ],
)
def test_a_result_that_reports_a_failure(result):
    assert has_failed(ToolCall(name="t", result=result))


@pytest.mark.parametrize(
    "result",
    [
        "error.log\nmain.py",
        "exception.py",
        "Failed jobs: 0",
        '{"error": null}',
        '{"success": true}',
        "EMAIL: a@b.c",
    ],
)
def test_a_result_that_only_has_such_a_word(result):
    assert not has_failed(ToolCall(name="t", result=result))
