"""Context is compared apart from the conversation, which must not hide where it stands."""

import pytest

from tests.projects import ECHO, failing

REMINDS = """
reminder = {{"role": "{role}", "content": "Be brief."}}
reply = ask([*messages, reminder])
result = {{"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": "one"}}
print(ask([*messages, reply, {order}])["content"])
"""


@pytest.mark.parametrize("role", ["user", "system"])
def test_context_that_parts_a_call_from_its_result_is_a_finding(project, role):
    old, new = (REMINDS.format(role=role, order=each) for each in ("result, reminder", "reminder, result"))
    project.set_up(old, new, {"echo": ECHO}, config='[checks]\nprovider_refuses = "off"')
    assert failing(project.results()[1]["echo"]) == [("requests[1].added[1]", None, "Be brief.")]
