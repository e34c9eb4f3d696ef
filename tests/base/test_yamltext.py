import pytest

from parity.base import yamltext
from parity.base.errors import ParityError

# libyaml refuses the escape of a lone surrogate, so it cannot count what follows this line.
REFUSED_BY_LIBYAML = '- "\\ud83d"\n'


def read_value(scalar):
    document, _ = yamltext.parse(f"key: {scalar}", "file")
    return document["key"]


@pytest.mark.parametrize(
    "scalar", ["2026-01-01", "yes", "no", "off", "010", "0o17", "0x1F", "1_000", "12:30"]
)
def test_an_unquoted_scalar_that_json_would_not_read_stays_text(scalar):
    assert yamltext.typed(read_value(scalar)) == scalar


@pytest.mark.parametrize(("scalar", "value"), [("1.10", 1.1), ("1e3", 1000), ("-7", -7), ("True", True)])
def test_a_number_or_boolean_keeps_its_spelling_until_it_is_typed(scalar, value):
    assert read_value(scalar) == scalar
    assert yamltext.typed(read_value(scalar)) == value


def test_a_long_file_that_libyaml_refuses_is_still_given_up_before_its_end(monkeypatch):
    monkeypatch.setattr(yamltext, "_MAX_VALUES", 100)
    with pytest.raises(ParityError, match="more than 100 values"):
        yamltext.parse(REFUSED_BY_LIBYAML + "- x\n" * 200 + "- }\n", "file")


def test_a_syntax_error_that_is_met_while_counting_names_its_line(monkeypatch):
    monkeypatch.setattr(yamltext, "_MAX_VALUES", 5)
    with pytest.raises(ParityError, match="file:2: not valid YAML"):
        yamltext.parse("- a long line\n- }\n", "file")


def test_a_long_file_that_nests_too_deep_is_given_up_there(monkeypatch):
    monkeypatch.setattr(yamltext, "_MAX_VALUES", 300)
    with pytest.raises(ParityError, match="nests deeper"):
        yamltext.parse("[" * 250 + "x, " * 1000 + "}", "file")
