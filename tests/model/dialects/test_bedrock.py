import pytest

from tests.model.clients import bedrock_client
from tests.model.served import serving

ASKING = {
    "messages": [{"role": "user", "content": [{"text": "Hi."}]}],
    "additionalModelResponseFieldPaths": ["/stop_sequence", "/delta/stop_reason", "/nothing"],
}


@pytest.mark.parametrize(
    ("model", "whole", "streamed"),
    [
        (
            "us.anthropic.claude-sonnet-4-5-v1:0",
            {"stop_sequence": None},
            {"delta": {"stop_reason": "end_turn"}},
        ),
        ("amazon.nova-pro-v1:0", None, None),
    ],
)
def test_claudes_own_fields_are_given_where_the_request_asks_for_them(model, whole, streamed):
    with serving([{"text": "Hello.", "repeat": 2}]) as served:
        client = bedrock_client(served.url)
        assert client.converse(modelId=model, **ASKING).get("additionalModelResponseFields") == whole
        events = client.converse_stream(modelId=model, **ASKING)["stream"]
        [stop] = [event["messageStop"] for event in events if "messageStop" in event]
    assert stop.get("additionalModelResponseFields") == streamed
