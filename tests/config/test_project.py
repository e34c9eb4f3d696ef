from datetime import date

import pytest

from parity import ParityError
from parity.config.policy import matches
from parity.config.project import load_project

BASE = 'reference = "a"\ncandidate = "a"\n[agents.a]\ncommand = ["x"]\n'
WAIVER = '[[waivers]]\nscenario = "*"\npath = "x"\n'


def load(folder, text):
    (folder / "parity.toml").write_bytes(text.encode())
    return load_project(folder / "parity.toml").config


def test_the_config_is_found_above(tmp_path, monkeypatch):
    load(tmp_path, BASE)
    (tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a/b")
    assert load_project().root == tmp_path.resolve()


def test_a_bom_and_crlf_change_nothing(tmp_path):
    assert load(tmp_path, "\ufeff" + BASE.replace("\n", "\r\n")) == load(tmp_path, BASE)


@pytest.mark.parametrize("typed", ["2027-06-30", '"2027-06-30"'])
def test_an_expiry_date_may_be_quoted_or_not(tmp_path, typed):
    assert load(tmp_path, BASE + WAIVER + f'reason = "r"\nexpires = {typed}').waivers[0].expires == date(
        2027, 6, 30
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            BASE.replace("command", "comand"),
            'parity.toml: agents.a: unknown key "comand". Did you mean "command"?',
        ),
        (BASE.replace('["x"]', '"python3 a.py"'), "agents.a.command: there is no shell"),
        (BASE.replace('["x"]', "[]"), "agents.a.command"),
        (BASE.replace('candidate = "a"', 'candidate = "aa"'), 'there is no agent "aa". Did you mean "a"?'),
        (BASE + "timeout = 0", "agents.a.timeout: it should be greater than 0"),
        (BASE + 'home_files = {"../x" = ""}', "stays inside"),
        (BASE + 'tool_error = "("', "not a valid regular expression"),
        (BASE + 'final_text = {jmespath = "[?"}', "not a valid JMESPath"),
        (BASE + 'session = {file = "a", sql = "selct 1"}', "not valid SQL"),
        (BASE + 'side_calls = [{name = "all"}]', "at least one of"),
        (BASE + '[compare]\ntool_result = "note"', 'Did you mean "tool_results"?'),
        (BASE + '[compare]\nfiles = "notes"', 'Did you mean "note"?'),
        (BASE + WAIVER, 'waivers[0]: the key "reason" is missing'),
        (BASE + WAIVER + 'reason = " "', "waivers[0].reason"),
        (BASE + '[[milestones]]\nid = "M"\n' * 2, 'the id "M" is repeated'),
        (BASE + "command = 1", "not valid TOML"),
        ("", "the file is empty"),
    ],
    ids=lambda value: value[-30:],
)
def test_an_error_names_the_key_and_the_cause(tmp_path, text, message):
    with pytest.raises(ParityError, match=r"parity\.toml") as error:
        load(tmp_path, text)
    assert message in str(error.value)


def test_in_a_pattern_only_the_star_is_special():
    assert matches("tool_calls[*].result", "tool_calls[12].result")
    assert not matches("tool_calls[01].result", "tool_calls0.result")
    assert not matches("tool_calls[0]", "tool_calls[0].result")
    assert not matches("a?", "ab")
