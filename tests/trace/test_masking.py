from datetime import UTC, datetime
from pathlib import Path

import pytest

from parity import BehaviorTrace, ToolCall, assert_eq
from parity.trace.masking import Mask, Masker
from parity.trace.path_masking import PathMasker

CLOCK = datetime(2026, 12, 25, 11, 38, tzinfo=UTC).timestamp()
RUN = Path("/var/folders/x_y/T/parity0a1b2c")
UUID, OTHER = "123e4567-e89b-42d3-a456-426614174000", "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"


def in_a_run(text, supplied=None, rules=(), facet="tool_results", key=None):
    own = {"RUN": RUN, "WORKSPACE": RUN / "workspace", "TMP": RUN / "tmp"}
    places = PathMasker(own, [("ROOT", Path("/app"))], 41234)
    return Masker(places=places, clock=CLOCK, now=lambda: CLOCK + 100, supplied=supplied, rules=rules).text(
        text, facet, key
    )


def from_elsewhere(text):
    return BehaviorTrace(final_text=text).normalize().final_text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("2026-12-25T11:39:32.579Z", "<TIMESTAMP>"),
        ("2026-12-25 11:39:32,579 INFO", "<TIMESTAMP as YYYY-MM-DD hh:mm:ss> INFO"),
        ("2026-12-25T11:39:32+00:00", "<TIMESTAMP>"),
        ("log-2026-12-25T11-38-18-501Z.txt", "log-<TIMESTAMP as YYYY-MM-DDThh-mm-ssZ>.txt"),
        (f"rollout-2026-12-25T11-38-18-{UUID}", "rollout-<TIMESTAMP as YYYY-MM-DDThh-mm-ss>-<UUID:1>"),
        (
            "Friday, December 25, 2026 at 11:38:39 AM UTC",
            "<TIMESTAMP as Weekday, Month D, YYYY at hh:mm:ss AM UTC>",
        ),
        ("Fri, 25 Dec 2026 11:38:39 GMT", "<TIMESTAMP as Wkd, D Mon YYYY hh:mm:ss GMT>"),
        ("Fri Dec 25 11:38:39 UTC 2026", "<TIMESTAMP as Wkd Mon D hh:mm:ss UTC YYYY>"),
        (
            "Fri Dec 25 2026 11:38:39 GMT+0000 (Coordinated Universal Time)",
            "<TIMESTAMP as Wkd Mon D YYYY hh:mm:ss GMTZ (Coordinated Universal Time)>",
        ),
        ("-rw-r--r-- 5 Dec 25 11:38 a.txt", "-rw-r--r-- 5 <TIMESTAMP as Mon D hh:mm> a.txt"),
        ("Today is 2026-12-25.", "Today is <DATE>."),
        ("12/25/2026", "<DATE as MM/DD/YYYY>"),
        ("26/12/2026", "<DATE +1d as DD/MM/YYYY>"),
        ("2026-12-25T12:38:05Z", "<TIMESTAMP +1h>"),
        ("2026-12-24T10:08:05Z", "<TIMESTAMP -1d1h30m>"),
        ("2026-12-25T17:08:05+05:30", "<TIMESTAMP as YYYY-MM-DDThh:mm:ss+zone>"),
        ("12/25/2026, 12:38:05 PM", "<TIMESTAMP +1h as MM/DD/YYYY, hh:mm:ss AM>"),
        ("20261225T113805Z", "<TIMESTAMP as YYYYMMDDThhmmssZ>"),
        ("until 11:58:00", "until <TIME +20m>"),
        ("lifetime = 3600s", "lifetime = <DURATION 3600s>"),
        ("took 2m 30s", "took <DURATION 150s>"),
        ('"elapsed_ms": 900000', '"elapsed_ms": <DURATION 900s>'),
        ("00000000-0000-0000-0000-000000000000", "<UUID 00000000-0000-0000-0000-000000000000>"),
        ("<DATE> <UUID:1> <b>", "<LITERAL DATE> <LITERAL UUID:1> <b>"),
        ("[11:38:39] up", "[<TIME>] up"),
        ("write_file_1798198695150_0", "write_file_<TIMESTAMP as unix ms>_0"),
        ("at 1798198695.25", "at <TIMESTAMP as unix s>"),
        ("Wall time: 0.0284 seconds", "Wall time: <DURATION>"),
        ("Wall time: 0 seconds", "Wall time: <DURATION>"),
        ('{"duration_seconds":0.1}', '{"duration_seconds":<DURATION>}'),
        ('{\\"duration_ms\\": 12}', '{\\"duration_ms\\": <DURATION>}'),
        ("exited 3 in 4ms:", "exited 3 in <DURATION>:"),
        ("2 passed in 0.12s", "2 passed in <DURATION>"),
        ("elapsed: 1.5s", "elapsed: <DURATION>"),
        ("01ARZ3NDEKTSV4RRFFQ69G5FAV", "<ULID:1>"),
        (f"msg_{UUID.replace('-', '')} {UUID.upper()} {OTHER}", "msg_<UUID:1> <UUID:1> <UUID:2>"),
        (f'"a\\n{UUID}"', '"a\\n<UUID:1>"'),
        ("\x1b[2m2026-12-25T11:39:32Z\x1b[0m", "\x1b[2m<TIMESTAMP>\x1b[0m"),
        (f"{RUN}/workspace/a.txt", "<WORKSPACE>/a.txt"),
        (f"file://{RUN}/workspace", "file://<WORKSPACE>"),
        (f"{RUN}/workspace"[1:], "<WORKSPACE as a/b>"),
        ("--var-folders-x-y-T-parity0a1b2c-workspace--", "-<WORKSPACE as -a-b>--"),
        (f"{RUN}/workspace".replace("/", "\\/"), "<WORKSPACE>"),
        (f"{RUN}/workspace".replace("/", "%2F"), "<WORKSPACE as %2Fa%2Fb>"),
        (f"{RUN}/tmp/tmpa1_2c3d4.txt", "<TMP>/<RANDOM>.txt"),
        ("<ast.Name object at 0x7fa902a9b910>", "<ast.Name object at <RANDOM>>"),
        (f"{RUN}/tmp/pi-bash-974ccf628b5795b4.log", "<TMP>/pi-bash-<RANDOM>.log"),
        (f"{RUN}/workspace/pi-bash-974ccf628b5795b4.log", "<WORKSPACE>/pi-bash-974ccf628b5795b4.log"),
        ("T/parity0a1…", "T/<RUN>…"),
        ('File "/app/agent.py"', 'File "<ROOT>/agent.py"'),
        ("http://127.0.0.1:41234/v1", "http://127.0.0.1:<PORT>/v1"),
    ],
)
def test_a_run_masks(text, masked):
    assert in_a_run(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "2020-01-01",
        "2026-12-28T00:00:00Z",
        "due at 09:15:00",
        "order 1500000000",
        "Timed out after 30 seconds",
        "retry in 1.5s",
        "I will be there in 5 minutes, or in 30 seconds",
        "transition: 0.3s",
        '"duration": 30',
        '"max_duration_ms": 500',
        "d41d8cd98f00b204e9800998ecf8427e",
        "12345678901234567890123456",
        "my app, /application and /srv/app",
        "41234 bytes",
        "the table is at 0x7fa902a9b910",
        "<register at 0x40021000>",
        "version 1.2.3",
        "animation-duration: 200ms; fade 0.250s",
        "elapsed_count=3",
        "c20ad4d76fe97759aa27a0c99bff6710  a.txt",
        "MD5 (a.txt) = c20ad4d76fe97759aa27a0c99bff6710",
    ],
)
def test_a_run_keeps(text):
    assert in_a_run(text) == text


@pytest.mark.parametrize("value", [UUID, "2026-12-25", "2026-12-25T11:39:32Z", "took 1.5s", "1798198695150"])
def test_what_the_scenario_supplied_is_kept(value):
    assert in_a_run(f"<{value}>", supplied={"files": {"a": f"x {value}\n"}}) == f"<{value}>"
    assert in_a_run(f"<{value}>") != f"<{value}>"


@pytest.mark.parametrize(
    ("value", "masked"),
    [
        ("2026-12-26T15:00:45+00:00", None),
        ("2026-12-26T15:00:00+00:00", None),
        ("2026-12-26 17:00 +02:00", None),
        ("1798297200", None),
        ("2026-12-25T12:38:00Z", "<TIMESTAMP +1h>"),
        ("2026-12-25T11:38:20Z", "<TIMESTAMP>"),
    ],
)
def test_a_moment_of_the_scenario_is_kept_in_any_form_and_one_from_the_clock_is_not(value, masked):
    supplied = {"args": {"night": "2026-12-26T15:00:45Z", "asked": "2026-12-25T11:38:10Z"}}
    assert in_a_run(value, supplied=supplied) == (masked or value)


def test_a_supplied_number_is_kept_under_its_key_only():
    supplied = {"args": {"duration_ms": 12}}
    assert (
        in_a_run('"duration_ms": 12, "elapsed": 12', supplied) == '"duration_ms": 12, "elapsed": <DURATION>'
    )


def test_a_rule_masks_its_group_within_its_facet_and_key():
    rule = Mask(pattern=r"PGID: (\d+)", facet="files", key="a.log")
    assert in_a_run("PGID: 22", rules=[rule], facet="files", key="a.log") == "PGID: <MASKED>"
    assert in_a_run("PGID: 22", rules=[rule], facet="files", key="b.log") == "PGID: 22"
    assert in_a_run("PGID: 22", rules=[rule], facet="final_text", key="a.log") == "PGID: 22"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("/tmp/.tmpXk3aB9/src/a.rs", "<TEMP:1>/src/a.rs"),
        (
            "/private/var/folders/ab/cd_ef/T/run-9x/a /var/folders/ab/cd_ef/T/run-9x/b",
            "<TEMP:1>/a <TEMP:1>/b",
        ),
        ("/tmp/pytest-of-me/pytest-12/test_a0/x", "<TEMP:1>/test_a0/x"),
        ("cwd=/tmp/tmpab12cd", "cwd=<TEMP:1>"),
        ("C:\\Users\\me\\AppData\\Local\\Temp\\x1y2\\a.txt", "<TEMP:1>\\a.txt"),
        ("/tmp/report1.txt /tmp/input/a /srv/tmp/x1/a", "/tmp/report1.txt /tmp/input/a /srv/tmp/x1/a"),
        ("2001-02-03T04:05:06Z", "<TIMESTAMP>"),
        ("[10:00:01] meet at 10:00:01", "[<TIME>] meet at 10:00:01"),
        (
            "12ms elapsed; finished after 1.2s; took 0:00:01.23",
            "<DURATION> elapsed; finished after <DURATION>; took <TIME>",
        ),
        (
            '"createdAt": 1698198695150, "amount": 1698198695150',
            '"createdAt": <TIMESTAMP as unix ms>, "amount": 1698198695150',
        ),
    ],
)
def test_a_trace_from_elsewhere_is_masked_by_looks(text, masked):
    assert from_elsewhere(text) == masked


def test_what_a_run_kept_is_not_masked_later():
    kept = BehaviorTrace(normalized=1, final_text="due 2020-01-01")
    assert kept.normalize().final_text == "due 2020-01-01"
    assert_eq(kept, BehaviorTrace(final_text="due 2020-01-01"))
    with pytest.raises(AssertionError):
        assert_eq(kept, BehaviorTrace(final_text="due 2020-01-02"))


def test_keys_that_mask_alike_keep_their_values():
    call = ToolCall(name="log", args={"2020-01-01": "a", "2020-01-02": "b"})
    assert (
        BehaviorTrace(tool_calls=[call]).normalize().tool_calls[0].args == '{"<DATE>":"a","<DATE> (2)":"b"}'
    )


def test_a_duration_that_is_the_scenarios_data_is_not_masked_once_it_is_spoilt():
    assert in_a_run('{"duration_ms": 7}', {"files": {"a": '{"duration_ms": 500}'}}) == '{"duration_ms": 7}'


@pytest.mark.parametrize("args", ['{"duration":1.5}', '{"duration_seconds":30}'])
def test_a_duration_that_a_call_asks_for_is_kept(args):
    assert BehaviorTrace(tool_calls=[ToolCall(name="t", args=args)]).normalize().tool_calls[0].args == args
