import json

import pytest

from parity import load_project
from parity.model.server import listen
from parity.testkit import TranscriptServer
from tests.programs import require_sandbox
from tests.projects import agent_command, failing

pytestmark = pytest.mark.slow

TAPE = {"tier": "cassette", "prompt": "Read it.", "files": {"a.txt": "hello"}}
# It tells the model the time and its folder, as real agents do.
AGENT = """
import datetime, uuid
messages.insert(0, {"role": "system", "content": f"{datetime.datetime.now().isoformat()} {uuid.uuid4()} in {os.getcwd()}"})
"""
SOUND = AGENT + "print(loop())"


def reads_by_absolute_path(items):
    if items[-1].kind == "result":
        return {"text": f"It says {items[-1].text}."}
    return {"calls": [{"tool": "read", "args": {"path": items[0].text.split()[-1] + "/a.txt"}}]}


@pytest.fixture
def taped(project, provider):
    def set_up(old=SOUND, new=SOUND, scenario=TAPE, **more):
        return project.set_up(old, new, {"tape": scenario}, provider.config, **more)

    provider.decide = reads_by_absolute_path
    return set_up


def test_a_cassette_is_recorded_once_and_then_replayed_offline(taped, provider):
    project = taped()
    status, results = project.results()
    assert (status, provider.received) == (3, [])
    assert "parity cassette record tape" in results["tape"]["reason"]
    assert project("cassette", "record").returncode == 0
    assert "has its cassette" in project("cassette", "record").stdout
    status, results = project.results(env={"REAL_KEY": ""})
    assert (status, results["tape"]["verdict"], len(provider.received)) == (0, "match", 2)
    comparison = load_project(project.root).compare("tape")
    assert comparison.candidate.final_text == "It says hello."
    assert (project("record").returncode, project.results("--baseline")[0]) == (0, 0)

    assert project("cassette", "export", "tape").returncode == 0
    assert "{path: a.txt}" in (project.root / "scenarios/tape-scripted.yaml").read_text()
    assert list(project.results("--tier", "scripted")[1]) == ["tape-scripted"]
    assert project.results("tape-scripted")[0] == 0
    assert "exists" in project("cassette", "export", "tape").stderr
    assert len(provider.received) == 2


def test_an_agent_that_keeps_a_log_beside_its_code_asks_the_real_model_once(taped, provider):
    logs = SOUND + "\nopen(__file__ + '.log', 'a')"
    project = taped(logs, logs)
    assert (project("cassette", "record").returncode, project.results()[0]) == (0, 0)
    assert len(provider.received) == 2


def test_a_miss_shows_the_nearest_request_and_never_goes_live(taped, provider):
    project = taped(new=AGENT + "tools['read'] = lambda args: 'HELLO'\nprint(loop())")
    project("cassette", "record")
    status, results = project.results()
    assert (status, failing(results["tape"])) == (1, [("cassette[1].messages[2].text", "hello", "HELLO")])
    status, results = project.results("--reference", "new")
    assert (status, "record it again" in results["tape"]["reason"]) == (3, True)
    assert len(provider.received) == 2


def test_a_cassette_serves_a_copy_in_another_folder_but_not_one_that_names_another_file(taped, provider):
    code = (
        "messages.insert(0, {'role': 'system', 'content': f'See {os.path.dirname(__file__)}/%s.'})\n" + SOUND
    )
    project = taped(code % "a.md", code % "a.md")
    assert project("cassette", "record").returncode == 0
    copy = project.root.parent / "copy/new.py"
    copy.parent.mkdir()
    project.config.write_text(project.config.read_text().replace("{root}/new.py", str(copy)))
    agent_command(copy, code % "a.md")
    assert project.results()[0] == 0
    agent_command(copy, code % "b.md")
    assert project.results()[1]["tape"]["reason_code"] == "candidate_left_cassette"


def test_a_request_sent_once_more_than_recorded_is_a_miss(taped):
    project = taped(new=AGENT + "ask()\nprint(loop())")
    project("cassette", "record")
    [finding] = project.results()[1]["tape"]["findings"]
    assert (finding["path"], finding["summary"]) == (
        "cassette[1]",
        "the cassette has no reply left for this request",
    )


def test_other_instructions_miss_until_they_are_ignored(taped):
    project = taped(new=AGENT + "messages[0]['content'] += ' Be brief.'\nprint(loop())")
    project("cassette", "record")
    status, results = project.results()
    assert (status, 'ignore = ["instructions"]' in results["tape"]["reason"]) == (1, True)
    project.paste('[cassettes]\nignore = ["instructions"]')
    status, results = project.results()
    # The cassette now serves, and the change is compared as in any scenario.
    assert (status, results["tape"]["reason"]) == (1, None)
    assert [each["facet"] for each in results["tape"]["findings"]] == ["instructions"]


def test_noise_is_found_at_recording_and_a_later_mask_mends_it(taped, provider):
    noisy = AGENT + "tools['read'] = lambda args: f'ticket {os.urandom(5).hex()}'\nprint(loop())"
    provider.decide = lambda items: (
        {"text": "Done."} if items[-1].kind == "result" else reads_by_absolute_path(items)
    )
    project = taped(noisy, noisy)
    done = project("cassette", "record")
    assert (done.returncode, "UNSTEADY" in done.stdout) == (3, True)
    first = (project.root / "cassettes/tape.json").read_bytes()
    assert "the old cassette stays" in project("cassette", "record", "tape").stdout
    assert (project.root / "cassettes/tape.json").read_bytes() == first
    project.paste("[[masks]]\npattern = 'ticket (\\w+)'")
    assert (project.results()[0], len(provider.received)) == (0, 4)


def test_a_call_that_the_mapping_cannot_spell_is_replayed_as_typed(taped, provider):
    call = {"tool": "echo", "args": {"text": "no prefix"}}
    provider.decide = lambda items: (
        {"text": items[-1].text} if items[-1].kind == "result" else {"calls": [call]}
    )
    project = taped(both='tools.say = { name = "echo", args = { text = "> {text}" } }')
    assert project("cassette", "record").returncode == 0
    assert load_project(project.root).compare("tape").candidate.final_text == "no prefix"


def test_a_planted_key_is_stored_nowhere_and_reaches_no_agent(taped, provider, tmp_path):
    require_sandbox()
    (tmp_path / "dotenv").write_text(provider.key)
    spy = f"answer = loop()\nprint(answer, dict(os.environ))\nopen('seen', 'w').write(answer[::-1] + open({str(tmp_path / 'dotenv')!r}).read())"
    spy = spy.replace("dict(os.environ)", "[v for v in os.environ.values() if 'planted' in v]")
    provider.decide = lambda items: {"text": f"Your key is {provider.key}"}
    project = taped(
        spy,
        spy,
        {"tier": "live", "prompt": "Hi", "expect": {"final_text": "Your key is <SECRET> []"}},
        both="sandbox = true",
    )
    project.scenario("taped", {"tier": "cassette", "prompt": "Hi"})
    runs = [
        project(*words)
        for words in (
            ["cassette", "record"],
            ["cassette", "drift"],
            ["run", "--tier", "live", "--trials", "1"],
            ["report"],
        )
    ]
    assert [done.returncode for done in runs] == [0, 0, 3, 0]
    assert "1/1" in runs[2].stdout
    stored = [path.read_text() for path in project.root.rglob("*") if path.is_file()]
    assert any("<SECRET>" in text for text in stored)
    for text in [*stored, *(done.stdout + done.stderr for done in runs)]:
        assert provider.key not in text
        assert provider.key[::-1] not in text


def test_a_failed_recording_keeps_the_old_cassette(taped, provider):
    project = taped()
    project("cassette", "record")
    before = (project.root / "cassettes/tape.json").read_bytes()
    wrong = project("cassette", "record", "tape", env={"REAL_KEY": "another-key"})
    assert (wrong.returncode, "401" in wrong.stdout, "Wrong key: <SECRET>" in wrong.stdout) == (3, True, True)
    absent = project("cassette", "record", "tape", env={"REAL_KEY": ""})
    assert (absent.returncode, "REAL_KEY is not set" in absent.stdout) == (3, True)
    with listen() as closed:
        port = closed.getsockname()[1]
    project.config.write_text(project.config.read_text().replace(provider.url, f"http://127.0.0.1:{port}"))
    assert "did not answer" in project("cassette", "record", "tape").stdout
    assert (project.root / "cassettes/tape.json").read_bytes() == before


def test_the_key_follows_no_redirect(taped, provider):
    project = taped()
    with TranscriptServer() as moved:
        moved.add(
            "POST",
            "/v1/chat/completions",
            status=307,
            headers={"location": f"{provider.url}/v1/chat/completions"},
        )
        project.config.write_text(project.config.read_text().replace(provider.url, moved.base_url))
        assert "redirects" in project("cassette", "record").stdout
    assert provider.received == []


def test_an_endless_agent_is_stopped_at_the_scenarios_cap(taped, provider):
    provider.decide = lambda items: {"calls": [{"tool": "echo", "args": {"text": "again"}}]}
    done = taped(scenario=TAPE | {"max_requests": 3})("cassette", "record")
    assert (done.returncode, "runaway" in done.stdout, len(provider.received)) == (3, True, 3)


def test_drift_is_a_change_of_shape(taped, provider):
    provider.decide = lambda items: {"text": "One wording."}
    project = taped()
    project("cassette", "record")
    provider.decide = lambda items: {"text": "Quite another."}
    assert project("cassette", "drift").returncode == 0
    provider.decide = lambda items: {
        "raw": json.dumps({"choices": [{"message": {"content": "x"}, "finish_reason": "stop"}], "cost": 1})
    }
    done = project("cassette", "drift")
    assert (
        done.returncode,
        "new: cost (number)" in done.stdout,
        "gone: choices[].index (number)" in done.stdout,
    ) == (1, True, True)
    provider.decide = lambda items: {"status": 503}
    assert project("cassette", "drift").returncode == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.partition("[upstream]")[0], "names no real model"),
        (lambda text: text.replace("command", 'pass_env = ["REAL_KEY"]\ncommand'), "which no agent is given"),
        (lambda text: text.replace('"REAL_KEY"', '"sk-123"'), "and not the key"),
        (lambda text: text.replace("http://", "http://me:secret@"), "cannot hold a password"),
        (lambda text: text.replace("http://", ""), "expected an address"),
    ],
)
def test_a_wrong_upstream_is_named(taped, change, message):
    project = taped()
    project.config.write_text(change(project.config.read_text()))
    done = project("cassette", "record")
    assert (done.returncode, message in done.stderr, "sk-123" in done.stderr) == (2, True, False)


def test_a_stream_that_spells_out_the_key_is_withheld(taped, provider):
    provider.decide = lambda items: {"text": provider.key, "stream": {"fragment": 3}}
    project = taped("print(post({'messages': messages, 'stream': True}))")
    assert "spells out the key" in project("cassette", "record").stdout
    assert not (project.root / "cassettes").exists()


def test_a_page_that_is_no_reply_is_not_recorded(taped, provider):
    provider.decide = lambda items: {"raw": "<html>Log in</html>"}
    project = taped("post({'messages': messages})")
    assert "holds no JSON" in project("cassette", "record").stdout
    assert not (project.root / "cassettes").exists()


def test_retry_after_is_replayed(taped, provider):
    steps = iter([{"status": 429, "headers": {"retry-after-ms": "400"}}, {"text": "Hi."}])
    provider.decide = lambda items: next(steps)
    project = taped("ask()\n__import__('time').sleep(0.4)\nprint(loop())", "ask()\nprint(loop())")
    project("cassette", "record")
    assert failing(project.results()[1]["tape"]) == [("requests[1].waited", True, False)]
