"""An attachment that comes with two prompts."""

import parity
from tests.model.clients import openai_client

PHOTO = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
TWO_TURNS = {"turns": [{"prompt": prompt, "model": [{"text": "Seen."}]} for prompt in ("Look.", "Again.")]}


def agent(*, keeps_photos):
    def asked(text, has_photo):
        return {"role": "user", "content": [{"type": "text", "text": text}, *[PHOTO] * has_photo]}

    def play(prompt, base_url, workspace):
        earlier = [asked("Look.", keeps_photos), {"role": "assistant", "content": "Seen."}]
        messages = [*earlier * (prompt == "Again."), asked(prompt, True)]
        with openai_client(base_url) as client:
            return client.chat.completions.create(model="m", messages=messages).choices[0].message.content

    return parity.Agent(play)


def test_losing_it_from_one_of_them_diverges():
    sound = agent(keeps_photos=True)
    assert parity.compare_agents(sound, sound, TWO_TURNS).verdict == "match"
    assert parity.compare_agents(sound, agent(keeps_photos=False), TWO_TURNS).verdict == "diverged"
