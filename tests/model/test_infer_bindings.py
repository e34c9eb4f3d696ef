import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.base.validation import to_plain_data
from parity.model.bindings import fill_step, take_value
from parity.model.infer_bindings import BindingInferrer, ObservedStep
from parity.scenario.step import Step


def step(args, text=None):
    return Step(text=text, calls=[{"tool": "t", "args": args}])


def replayed(real, results, fresh, prompt=""):
    """What the step becomes where the tools give other results."""
    [found] = BindingInferrer("").steps([ObservedStep(real, results, prompt)])
    return fill_step(
        found, {name: take_value(where, fresh) for name, where in found.take.items()}
    ).model_copy(update={"take": {}})


@pytest.mark.parametrize(
    ("result", "fresh", "old", "new"),
    [
        ('{"order": {"a-b": ["T-17"]}}', '{"order": {"a-b": ["T-9"]}}', "T-17", "T-9"),
        ('{"id": 7}', '{"id": 8}', 7, 8),
        ('{"id": 7}', '{"id": 8}', "7", "8"),
        ("Running with session ID 48213\n", "Running with session ID 9\n", 48213, 9),
        ("ord_8f3a2c91", "ord_77aa00bb", "GET /orders/ord_8f3a2c91", "GET /orders/ord_77aa00bb"),
        ("[main 3fa9c12] Fix", "[main 0b1d2e3] Fix", "git show 3fa9c12", "git show 0b1d2e3"),
    ],
)
def test_a_value_from_a_result_is_taken_anew_with_its_type(result, fresh, old, new):
    assert replayed(step({"id": old}), [result], [fresh]).calls[0].args == {"id": new}


def test_each_of_two_results_that_came_together_gives_its_own():
    real = step({"first": "T-1", "second": "T-2"})
    again = replayed(real, ['{"id": "T-1"}', '{"id": "T-2"}'], ['{"id": "T-8"}', '{"id": "T-9"}'])
    assert again.calls[0].args == {"first": "T-8", "second": "T-9"}


def test_a_small_number_is_taken_only_where_it_is_named():
    real = step({"ticket": 1, "quantity": 1}, "Step 1 of 1.5 is done. Your ticket is 1.")
    again = replayed(real, ['{"ticket": 1}'], ['{"ticket": 2}'])
    assert (again.calls[0].args, again.text) == (
        {"ticket": 2, "quantity": 1},
        "Step 1 of 1.5 is done. Your ticket is 2.",
    )


def test_what_the_prompt_said_and_the_names_of_files_are_not_taken():
    real = step({"id": "T-17", "path": "report2024.txt"})
    assert replayed(real, ['{"id": "T-17"}', "report2024.txt"], [], "Close T-17.") == real


VALUES = (
    st.from_regex(r"[A-Za-z]{0,3}-?[0-9a-f]{1,8}", fullmatch=True)
    | st.integers(0, 2000)
    | st.text("{}id ", max_size=5)
)


@given(
    st.lists(st.dictionaries(st.sampled_from(["id", "ref", "n"]), VALUES), max_size=3),
    st.lists(VALUES),
    st.booleans(),
)
def test_with_the_same_results_a_step_stays_what_it_was(documents, values, as_json):
    results = [*map(json.dumps if as_json else str, documents)]
    used = [*values, *(value for each in documents for value in each.values())]
    real = step({"id": used}, " id ".join(map(str, used)) or None)
    assert json.dumps(to_plain_data(replayed(real, results, results))) == json.dumps(to_plain_data(real))
