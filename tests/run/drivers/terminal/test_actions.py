import pytest

from parity.base.errors import ParityError
from parity.scenario.loading import ScenarioFile
from parity.scenario.terminal_actions import typed_lines


def load(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    return ScenarioFile("a", tmp_path / "a.yaml").load()


def test_unquoted_values_are_text_and_survive_being_written(tmp_path):
    scenario = load(
        tmp_path, "terminal: [type: 1, type: y, type: 1.10, press: 2, resize: [90, 30], capture: 3]"
    )
    assert [*map(str, scenario.terminal)] == [
        'type "1"', 'type "y"', 'type "1.10"', 'press "2"', "resize [90,30]", 'capture "3"'
    ]  # fmt: skip
    assert load(tmp_path, scenario.to_yaml()) == scenario


@pytest.mark.parametrize(
    ("actions", "error"),
    [
        ("", "no screen is captured"),
        ("wait: a", "no screen is captured"),
        ("capture: a, capture: a", 'two captures are named "a"'),
        ("{wait: a, capture: b}", "exactly one of"),
        ("{type: }", "exactly one of"),
        ("wait: ' '", "give the text"),
        ("press: enter", 'Did you mean "Enter"'),
        ("press: Ctrl+C", 'Did you mean "C-c"'),
        ("press: Escpe", 'Did you mean "Escape"'),
        ("press: ctrl+shift+enter", 'Did you mean "C-S-Enter"'),
        ("resize: [80]", "COLUMNS, ROWS"),
        ("resize: [80, 2400]", "COLUMNS, ROWS"),
        ("capture: a.style", "a name is"),
        ('type: "\\ud800"', "lone surrogate"),
    ],
)
def test_actions_that_cannot_be_played_or_prove_nothing_are_refused(tmp_path, actions, error):
    with pytest.raises(ParityError, match=error):
        load(tmp_path, f"terminal: [{actions}]")


def test_shift_enter_goes_on_with_the_prompt(tmp_path):
    scenario = load(
        tmp_path, "terminal: [type: a, press: S-Enter, type: b, press: Enter, type: c, capture: x]"
    )
    assert typed_lines(scenario.terminal) == ["a\nb", "c"]
