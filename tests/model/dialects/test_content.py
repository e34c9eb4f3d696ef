import pytest

from parity.model.dialects import content
from parity.model.dialects.gemini import Gemini


def image(data, **more):
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}", **more}}


def test_an_image_has_one_stand_in_in_every_dialect():
    parts = [
        image("+/8="),
        {"type": "input_image", "image_url": "data:image/png;base64,+/8=", "detail": "auto"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "+/8="}},
    ]
    body = {"contents": {"parts": {"inlineData": {"mimeType": "image/png", "data": "-_8="}}}}
    [item] = Gemini().parse_request("/models/m:generateContent", body).items
    assert item.text.startswith("[image/png sha256:")
    assert content.texts(parts) == [item.text] * 3


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (image("AAAA"), image("AAAB")),
        (image("AAAA"), image("AAAA", detail="low")),
        tuple({"type": "input_image", "image_url": f"https://example.invalid/{n}"} for n in "ab"),
        tuple({"type": "document", "source": {"type": "text", "data": text}} for text in ("a-b", "a+b")),
        tuple({"type": "file", "file": {"filename": name, "file_data": "AAAA"}} for name in "ab"),
        tuple({"type": "hologram", "depth": depth} for depth in (1, 2)),
    ],
)
def test_parts_that_the_model_could_tell_apart_read_differently(one, other):
    assert content.text([one]) != content.text([other])
