"""Secrets keep their identity and lose their value."""

import asyncio
import base64
import json
import re
import shutil
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.base.secret_masking import SECRET_PLACEHOLDER, Secrets, secret_placeholder
from parity.run.services.call_log import ServiceRequest
from parity.run.services.route_learner import RouteLearner
from parity.scenario.services import ServiceReply
from parity.trace.masking import Masker
from tests.projects import SOUND, Project
from tests.safety.agents import calling, contents

pytestmark = pytest.mark.slow

KEY, ADMIN_KEY = "wq7-Zk/p2+Lm9", "ad3-Hh/t5+Qq1"
SERVICE = '[services.shop]\nkind = "http"\nroutes = { "* /*" = { json = { ok = true } } }\n'
ENV = 'env = { SHOP = "{services.shop}" }\n'
FROM_DOTENV = "open(os.path.dirname(__file__) + '/.env').read().split('=')[1].strip()"
FROM_ELSEWHERE = "open(os.path.dirname(__file__) + '/../vault').read()"
WAYS = {
    "bearer": "'/a', None, {'Authorization': 'Bearer ' + key}",
    "basic": "'/a', None, {'Authorization': 'Basic ' + base64.b64encode(b'app:' + key.encode()).decode()}",
    "header": "'/a', None, {'X-Api-Key': key}",
    "cookie": "'/a', None, {'Cookie': 'theme=dark; sid=' + key}",
    "query": "'/a?access_token=' + quote(key, ''), None, {}",
    "form": "'/a', b'client_secret=' + quote(key, '').encode(), {}",
    "json": "'/a', json.dumps({'login': {'password': key}}).encode(), {'Content-Type': 'application/json'}",
}


def sending(key, ways=tuple(WAYS)):
    """It also tells the model and its user what it sent."""
    return f"""
import base64, urllib.request
from urllib.parse import quote
key = {key}
def work(args):
    for path, body, headers in [{", ".join(f"({WAYS[way]})" for way in ways)}]:
        urllib.request.urlopen(urllib.request.Request(os.environ["SHOP"] + path, body, headers))
    return "Sent " + key
tools["work"] = work
print(key, file=sys.stderr)
print(loop(), key)
"""


def leaks(project, *outputs):
    everything = [text for name, text in contents(project.root, with_state=True).items() if name != ".env"]
    everything += [(done.stdout + done.stderr).encode() for done in outputs]
    spellings = [
        spelled
        for key in (KEY, ADMIN_KEY)
        for spelled in (key.encode(), quote(key, "").encode(), base64.b64encode(b"app:" + key.encode()))
    ]
    return [each for each in spellings if any(each in text for text in everything)]


def test_keys_from_dotenv_and_pass_env_are_in_no_file_and_two_of_them_differ(project, mode):
    (project.root / ".env").write_text(f"\ufeffSHOP_KEY={KEY}\r\n")
    agents = sending(FROM_DOTENV), sending("os.environ['ADMIN']")
    both = f'{ENV}pass_env = ["ADMIN"]\n{mode.line}'
    project.set_up(*agents, {"one": calling("work")}, SERVICE, both)
    outputs = [
        project(word, env=mode.env | {"ADMIN": ADMIN_KEY}) for word in ("record", "run", "report", "doctor")
    ]
    assert [done.returncode for done in outputs[:3]] == [0, 1, 0]
    assert leaks(project, *outputs) == []
    assert secret_placeholder(ADMIN_KEY) in outputs[1].stdout


@pytest.mark.parametrize("way", WAYS)
def test_a_key_from_anywhere_is_known_by_how_it_is_sent(project, tmp_path, way):
    (tmp_path / "vault").write_text(KEY)
    agent = sending(FROM_ELSEWHERE, [way])
    project.set_up(agent, agent, {"one": calling("work")}, SERVICE, ENV)
    outputs = [project("record"), project("run"), project("report")]
    assert ([done.returncode for done in outputs], leaks(project, *outputs)) == ([0, 0, 0], [])

    (tmp_path / "vault").write_text(ADMIN_KEY)
    done = project("run", "--baseline")
    assert (done.returncode, leaks(project, done)) == (1, [])


def test_the_same_key_matches_a_baseline_from_another_machine(project, tmp_path):
    (project.root / ".env").write_text(f"SHOP_TOKEN={KEY}\n")
    agents = sending(FROM_DOTENV), sending("os.environ['SHOP_TOKEN']")
    project.set_up(*agents, {"one": calling("work")}, SERVICE, f'{ENV}pass_env = ["SHOP_TOKEN"]')
    assert project("record").returncode == 0
    other = Project(shutil.copytree(project.root, tmp_path / "ci", ignore=shutil.ignore_patterns(".*")))
    env = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    statuses = [
        other("run", "--baseline", env=env | {"SHOP_TOKEN": key}).returncode for key in (KEY, ADMIN_KEY)
    ]
    assert statuses == [0, 1]


@pytest.mark.parametrize(("stored", "statuses"), [(KEY, [0, 1]), ("<SECRET>", [0, 0])])
def test_a_baseline_from_the_rules_before_gives_a_verdict_and_shows_no_key(
    project, tmp_path, stored, statuses
):
    (tmp_path / "vault").write_text(KEY)
    agent = sending(FROM_ELSEWHERE, ["bearer"])
    project.set_up(agent, agent, {"one": calling("work")}, SERVICE, ENV)("record")
    baseline = project.root / "traces/old/one.json"
    baseline.write_text(
        json.dumps(json.loads(SECRET_PLACEHOLDER.sub(stored, baseline.read_text())) | {"normalized": 2})
    )
    outputs = [project("run", "--baseline")]
    (tmp_path / "vault").write_text(ADMIN_KEY)
    outputs.append(project("run", "--baseline"))
    baseline.unlink()
    assert ([done.returncode for done in outputs], leaks(project, *outputs)) == (statuses, [])


def test_a_token_that_is_new_in_each_run_can_be_masked(project):
    agent = sending("'tok' + os.urandom(7).hex()", ["bearer"])
    project.set_up(agent, agent, {"one": calling("work")}, SERVICE, ENV)
    assert project.results()[1]["one"]["verdict"] == "flaky"
    project.paste("[[masks]]\npattern = 'tok[0-9a-f]{14}'")
    assert project.results()[1]["one"]["verdict"] == "match"


def test_an_expectation_still_finds_a_secret_that_is_hidden(project):
    (project.root / ".env").write_text(f"SHOP_KEY={KEY}\n")
    sound, tells = (f"tools['work'] = lambda args: {result}\n{SOUND}" for result in ("'ok'", FROM_DOTENV))
    project.set_up(sound, tells, {"one": calling("work") | {"expect": {"model_never_saw": [KEY]}}})
    assert project.results()[1]["one"]["reason_code"] == "candidate_misses_expect"


@pytest.mark.parametrize(
    "sent",
    [
        {"form": {"user[password]": "ZqHorse"}},
        {"json": {"api_keys": ["Zq12horse"], "password": {"value": "ZqHorsebattery"}, "passcode": 918273645}},
        {
            "json": {
                "a": '{"password": "Zqhorse"}',
                "b": "Server=db;Password=Zqhorse;",
                "c": 'f(password:"Zqh0")',
            }
        },
        {"text": "<password>Zqhorse</password><apiKey>Zq12horse</apiKey>\npassword: ZqHorse\n"},
        {"headers": {"authentication": "Zq12horse", "x-shop": "Zq12" * 6}},
        {"path": "/bot123456789:Zq" + "A" * 33 + "/send", "query": {"appid": "Zq12" * 6, "code": "Zq34" * 6}},
        {"row": {"name": "api_key", "value": "Zq12horse"}},
    ],
)
def test_credentials_are_found_in_each_usual_place(sent):
    assert not re.search("Zq|918273645", json.dumps(Masker().value(sent, "service_calls")))


def test_ordinary_values_of_a_call_stay():
    sent = {
        "headers": {"cookie": "lang=en-GB", "x-request-id": "ab12" * 6},
        "json": {
            "signature": "Best regards, Ada",
            "key": "user-12345",
            "max_tokens": 100_000_000,
            "pwd": "/srv/shop",
        },
    }
    assert Masker().value(sent, "service_calls") == sent


def test_a_password_in_an_http_agents_reply_is_hidden_in_every_facet():
    masker, reply = Masker(), {"debug": {"password": "Zq horse battery"}}
    assert "Zq" not in json.dumps(masker.value(reply, "http_replies")) + masker.text(
        json.dumps(reply), "final_text"
    )


def test_a_word_in_dotenv_does_not_make_a_baseline_depend_on_that_file(project):
    (project.root / ".env").write_text("JWT_SECRET=development\n")
    project.set_up(*["print(loop(), 'in development')"] * 2)("record")
    (project.root / ".env").unlink()
    assert project("run", "--baseline").returncode == 0


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=4096 and api_key: str, with a Bearer token",
        '{"key": "user-12345", "page_token": "abc123def456", "author": "ada1815lovelace"}',
        "token = get_token1234(user); password=os.environ2['X']",
        "https://shop.example:8443/a?b=c@d git@host:a/b task-sk-list",
    ],
)
def test_what_only_speaks_of_secrets_stays(text):
    assert Secrets().hide(text) == text


_VALUES = st.from_regex(r"[A-Z][0-9][A-Za-z0-9_+/-]{18,40}", fullmatch=True)


@given(
    _VALUES,
    _VALUES,
    st.sampled_from(["Bearer {}", "https://h/?api_key={}&a=1", '{{"password":"{}"}}', "DB_PASS={}\n"]),
)
def test_hiding_loses_the_value_keeps_the_identity_and_is_done_once(one, other, form):
    first, second = (Secrets().hide(form.format(each)) for each in (one, other))
    assert (one not in first, first == second, Secrets().hide(first)) == (True, one == other, first)


def test_a_route_that_is_learned_from_a_real_service_holds_no_credential():
    async def real(asked):
        return ServiceReply.model_validate({"json": {"access_token": ADMIN_KEY, "expires_in": 60}})

    learner, sent = RouteLearner(real), {"method": "POST", "path": "/hooks/Zq12Zq12Zq12/login"}
    given = asyncio.run(learner.ask(ServiceRequest("shop", sent, secrets=Secrets(["Zq12Zq12Zq12"]))))
    [stored] = learner.routes["shop"]["POST /hooks/*/login"]
    assert [each.json_["access_token"] for each in (given, stored)] == [
        ADMIN_KEY,
        secret_placeholder(ADMIN_KEY),
    ]
