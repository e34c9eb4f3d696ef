"""A placeholder hides only what the run shows to be chance."""

import json

import pytest

from tests.projects import HELLO, failing

pytestmark = pytest.mark.slow

ONE = "123e4567-e89b-42d3-a456-426614174000"
OTHER = "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"
START = """
import time, uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import quote
now, here = datetime.now(UTC), os.getcwd()
day = now + timedelta(days=now.day == now.month)
"""
DIFFERENT = {
    "offset": ("(now + timedelta(hours=1)).isoformat()", "(now - timedelta(days=1)).isoformat()"),
    "minutes": ("int(time.time()) + 300", "int(time.time()) + 900"),
    "tomorrow": ("now.date()", "now.date() + timedelta(days=1)"),
    "unit": ("int(time.time())", "int(time.time() * 1000)"),
    "date-form": ("day.date()", "day.strftime('%d/%m/%Y')"),
    "day-first": ("day.strftime('%m/%d/%Y')", "day.strftime('%d/%m/%Y')"),
    "zone-lost": ("now.isoformat()", "now.replace(tzinfo=None).isoformat()"),
    "number-or-text": ("json.dumps(int(time.time()))", "json.dumps(str(int(time.time())))"),
    "lifetime": ("'token_lifetime = 3600s'", "'token_lifetime = 1s'"),
    "constants": (repr(ONE), repr(OTHER)),
    "stuck": ("uuid.uuid4()", "'0f8fad5b-d9cb-469f-a165-70867728950e'"),
    "nil": ("uuid.uuid4()", "uuid.UUID(int=0)"),
    "name-based": ("uuid.uuid5(uuid.NAMESPACE_DNS, 'a')", "uuid.uuid5(uuid.NAMESPACE_DNS, 'b')"),
    "first-slash": ("here", "here[1:]"),
    "slug": ("here", "here.replace('/', '-')"),
    "quoted": ("here", "quote(here, safe='')"),
    "literal": ("now.isoformat()", "'<TIMESTAMP>'"),
}
ALIKE = {
    "spelling": ("now.isoformat()", "now.strftime('%Y-%m-%dT%H:%M:%SZ')"),
    "expiry": ("(now + timedelta(hours=1)).isoformat()", "(now + timedelta(seconds=3640)).isoformat()"),
    "fraction": ("time.time()", "int(time.time())"),
    "measured": ("'took 3ms'", "'took 0.2s'"),
    "random": ("uuid.uuid4()", "uuid.uuid1()"),
    "constant": ("'6ba7b810-9dad-11d1-80b4-00c04fd430c8'",) * 2,
    "escaped": ("here", r"here.replace('/', '\\/')"),
}


def writing(values):
    lines = [f"print({code}, file=open({name!r}, 'w'), flush=True)" for name, code in values.items()]
    return "\n".join([START, *lines, "print(loop())"])


def sides(pairs):
    return [writing({name: pair[side] for name, pair in pairs.items()}) for side in (0, 1)]


def names(result):
    return sorted(json.loads(path.removeprefix("files"))[0] for path, *_ in failing(result))


def test_each_real_difference_is_a_finding_and_chance_is_none(judged):
    result = judged(*sides(DIFFERENT | ALIKE))
    assert (result["verdict"], names(result)) == ("diverged", sorted(DIFFERENT))
    assert judged(*sides(ALIKE))["verdict"] == "match"


def test_each_matches_itself(judged):
    for agent in sides(DIFFERENT):
        assert judged(agent, agent)["verdict"] == "match"


def test_constant_ids_are_found_where_nothing_else_differs_and_against_a_baseline(project):
    project.set_up(*sides({"constants": DIFFERENT["constants"]} | ALIKE), {"a": HELLO})
    assert names(project.results()[1]["a"]) == ["constants"]
    assert project("record").returncode == 0
    assert names(project.results("--baseline")[1]["a"]) == ["constants"]
    assert project.results("--baseline", "--candidate", "old")[0] == 0
    assert "1 unchanged" in project("record").stdout


def test_a_mask_is_fitted_to_the_reference_alone(judged):
    order = "print(loop(), 'order', %s)"
    result = judged(order % "'e' + os.urandom(4).hex()[1:]", order % "'undefined'")
    assert result["verdict"] == "diverged"
    assert [mask["pattern"] for mask in result["proposed_masks"]] == [r"Hello\. order ([0-9a-f]{8})"]
