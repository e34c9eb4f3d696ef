import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.importers.redaction import Redactor
from tests.importers.logs import call, session

# Put together here, so that no scanner takes this file for a leak.
KEY = "sk-" + "proj-Zq81abcDEF1234567890xyz"


def redacted(*sessions, patterns=()):
    redactor = Redactor(patterns)
    for step in (redactor.scan, redactor.redact):
        for each in sessions:
            step(each)
    return sessions


def prompt(text, patterns=()):
    return redacted(session(prompt=text), patterns=patterns)[0].turns[0].prompt


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (f"Use {KEY}.", "Use redacted-key-1."),
        ("AKIA" + "ABCDEFGH12345678", "redacted-key-1"),
        ("Authorization: Bearer abc123def456ghi", "Authorization: Bearer redacted-key-1"),
        ("postgres://app:s3cr3t@db/shop", "postgres://app:redacted-key-1@db/shop"),
        (
            "DB_PASSWORD=hunter\nSHOP_TOKEN=a1b2c3d4e5",
            "DB_PASSWORD=redacted-key-1\nSHOP_TOKEN=redacted-key-2",
        ),
        ("My password is hunter2", "My password is redacted-key-1"),
        (
            "-----BEGIN RSA PRIVATE KEY-----\n" + "Ab1+" * 8 + "\n-----END",
            "-----BEGIN RSA PRIVATE KEY-----\nredacted-key-1\n-----END",
        ),
        (
            "Ada@Shop.co.uk, ada@shop.co.uk, 'bob@shop.io'",
            "person1@example.com, person1@example.com, 'person2@example.com'",
        ),
        ("/users?email=ada%40shop.io", "/users?email=person1%40example.com"),
        ("5555 5555 5555 4444 or 5555555555554444.", "4000 0000 0000 0010 or 4000000000000010."),
        ("+1 (415) 867-5309, that is 4158675309", "+1 (455) 555-0100, that is 4555550100"),
        ("Ring 020 7946 0958", "Ring 025 5555 0100"),
        ("My phone number is 7700900123", "My phone number is 7555550100"),
    ],
)
def test_private_values_get_stand_ins_of_their_kind(text, wanted):
    assert prompt(text) == wanted


@pytest.mark.parametrize(
    "text",
    [
        "token = get_token(user1); api_key = os.environ['KEY1']; max_tokens: 12345678",
        "git@github.com:a/b.git, left-pad@1.3.0, logo@2x.png, me@example.com",
        "2026-01-05 10:11:12, 192.168.100.1000, 1798601554833, 4111111111111112, 3.14159265358979",
        "6a304a7a-ba78-48fe-9f82-411111111111 sk-learn-is-a-long-name-of-words",
    ],
)
def test_code_dates_and_ids_are_left_alone(text):
    assert prompt(text) == text


def test_a_value_that_one_place_gives_away_is_replaced_in_every_session():
    first, second = redacted(
        session(prompt="Try a1b2c3d4e5."), session(call("env", json.dumps({"api_key": "a1b2c3d4e5"})))
    )
    assert (first.turns[0].prompt, next(second.calls).result) == (
        "Try redacted-key-1.",
        '{"api_key": "redacted-key-1"}',
    )


def test_a_users_pattern_takes_its_group_and_keeps_a_number_a_number():
    [done] = redacted(
        session(call("find", account=12345, name="José"), prompt="account 12345"),
        patterns=[r"account (\d+)", r"^José$"],
    )
    assert (done.turns[0].prompt, next(done.calls).arguments) == (
        "account 90001",
        {"account": 90001, "name": "redacted-2"},
    )


@given(
    st.sampled_from([KEY, "zoë@shop.io", "5555555555554444", "+44 7700 900123"]),
    st.sampled_from(["", "\n", "\t", '"', "é ", "\\ "]),
    st.integers(0, 2),
    st.booleans(),
)
def test_a_value_is_found_under_any_escapes_and_the_json_stays_whole(value, before, depth, is_ascii):
    def wrapped(text):
        for _ in range(depth):
            text = json.dumps({"text": text}, ensure_ascii=is_ascii)
        return text

    [done] = redacted(session(call("read", wrapped(f"{before}{value}\nmore"))))
    assert prompt(value) != value
    assert next(done.calls).result == wrapped(f"{before}{prompt(value)}\nmore")


@given(st.sets(st.text("xy", min_size=1, max_size=12), max_size=40))
def test_many_values_that_start_alike_each_get_a_stand_in_of_their_own(names):
    stand_ins = prompt(" ".join(names), ["[xy]+"]).split()
    assert stand_ins == [f"redacted-{number}" for number in range(1, len(names) + 1)]


DOTENV = {
    "DB_PASS": "correcthorse",
    "JWT_SECRET": "keyboard cat",
    "SECRET_KEY": "django-insecure-x!y@z#(a)b",
    "SMTP_LOGIN": "mailer.robot",
    "PEPPER": "Zm9vYmFy",
    "SENTRY_DSN": "https://0a1b2c@o1.ingest.sentry.io/42",
    "PIN": "4821",
    "STAGE": "production",
}


@pytest.mark.parametrize(
    "line", ["{}={}\n", 'export {}="{}"\r\n', "     1\t{}='{}'  # a note\n", ".env:3:{}={}\n"]
)
def test_every_value_of_a_listing_is_replaced(line):
    listing = "".join(line.format(*each) for each in DOTENV.items())
    [done] = redacted(
        session(
            call("bash", json.dumps({"stdout": listing}), command="cat .env"),
            answer="In production it is correcthorse.",
        )
    )
    result = json.loads(next(done.calls).result)["stdout"]
    assert [value for value in DOTENV.values() if value in result] == []
    assert [name for name in DOTENV if name not in result] == []
    assert re.fullmatch(r"In production it is redacted-key-\d+\.", done.turns[0].replies[-1].text)


@pytest.mark.parametrize(
    ("text", "private"),
    [
        ("mysql -u root -phunterTwo shop", ["hunterTwo"]),
        ("mysqldump --password='a b c d' shop", ["a b c d"]),
        ("curl -s -u admin:opensesame https://shop.example", ["opensesame"]),
        ('curl --user "admin:open sesame" https://shop.example', ["open sesame"]),
        ("curl -H 'Cookie: theme=dark; sid=abcdefghij' https://shop.example", ["abcdefghij"]),
        ("Set-Cookie: session=abcdefghij; Path=/; HttpOnly", ["abcdefghij"]),
        ("Authorization: Token abcdefghij", ["abcdefghij"]),
        ("My SSN is 536-90-4399, or 536904399.", ["536-90-4399", "536904399"]),
        ("Pay to DE89 3704 0044 0532 0130 00 NOW, that is DE89370400440532013000", ["3704 0044", "37040044"]),
        ("SG." + "a" * 22 + "." + "b" * 43, ["a" * 22]),
        ("bot 123456789:" + "A" * 35, ["A" * 35]),
    ],
)
def test_credentials_in_commands_and_personal_numbers_are_replaced(text, private):
    assert [value for value in private if value in prompt(text)] == []


@pytest.mark.parametrize("password", ["hunter2", "p@ss.w0rd", "ab"])
def test_a_database_address_keeps_its_form(password):
    address = "postgresql://app:{}@db.shop.io:5432/shop"
    assert prompt(address.format(password)) == address.format("redacted-key-1")


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("cat .env", "PEPPER = Zq-x\nmailgun=Zq-y"),
        ("printenv API_TOKEN", "Zqabc\n"),
        (
            "cat pod.yaml",
            "- name: DB_PASSWORD\n  value: Zqabc\napi_key: >-\n  Zqdef\npassword: Zq28X Zq words",
        ),
        ("cat init.sql", "create user a with password 'Zqabc'; create user b identified by 'Zqdef';"),
        ("cat a.xml b.php", "<password>Zqabc</password> define('DB_PASSWORD', 'Zqdef');"),
        ("cat .netrc", "machine a.example login ada password Zqabc"),
        ("mysql \\\n  -pZqabc; curl -b 'sid=Zqdef' a.example; redis-server --requirepass Zqghi", ""),
    ],
)
def test_secrets_are_found_in_the_files_and_commands_that_usually_hold_them(command, result):
    [done] = redacted(session(call("bash", result, command=command)))
    assert "Zq" not in next(done.calls).args + next(done.calls).result


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Makefile", "CC=g++\nCFLAGS=-O2\nall:\n\t$(CC) main.cpp\n"),
        ("run", "#!/bin/bash\nRETRIES=3\nOUT=build/bin\n"),
        ("settings.py", "DEBUG=True\nWORKERS=4\nERRORS = {'password': 'Password is required'}\n"),
    ],
)
def test_the_assignments_of_a_program_are_no_listing(path, text):
    assert next(redacted(session(call("read", text, path=path)))[0].calls).result == text


def test_a_listed_path_stays_outside_the_listing():
    [done] = redacted(
        session(call("bash", "PWD=/srv/app\nOUT=build/bin", command="env"), prompt="Fix /srv/app/build/bin")
    )
    assert done.turns[0].prompt == "Fix /srv/app/build/bin"
