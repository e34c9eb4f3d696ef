import itertools
import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.base import jsontext
from parity.base.validation import to_plain_data
from parity.compare.facets.shared import Finding
from parity.generate import dictionary
from parity.generate.answer_examples import schema_in_prompt
from parity.generate.code_words import CodeWords, Words
from parity.generate.generator import Generator
from parity.generate.material import Material
from parity.generate.mutant import Mutant
from parity.generate.mutators import Mutators
from parity.generate.new_calls import NewCalls
from parity.generate.offered_tools import OfferedTools
from parity.generate.round_mutators import add_round
from parity.generate.seen_requests import SeenRequest
from parity.generate.shrinking import smaller
from parity.generate.sweeps import Sweeps
from parity.generate.toolbox import make_toolbox
from parity.generate.traits import traits
from parity.generate.value_mutators import change_structured_answer, try_words
from parity.model.output_schema import OutputSchema
from parity.scenario.model import Scenario
from tests.generate.test_generator import PACK, RISKY, SAFE, STRING, strings, takes
from tests.projects import ECHO

DIALECTS = ["chat", "responses", "anthropic", "gemini", "interactions", "bedrock", "ollama", None]
TOOLBOX = make_toolbox(
    [OfferedTools({name: {"parameters": each} for name, each in (PACK | SAFE | RISKY).items()})],
    ["*"],
    {"add": {"a": [7]}},
)
HARMFUL = ["/etc/passwd", "../up", "https://example.com", "a; rm x", "$(id)", "~", "--yolo", "a\0"]
WORDS = CodeWords(Words.of(["gold", "<think>", *HARMFUL], [750], [r"^A-\d+"]), names=frozenset(["role"]))
GENERATOR = Generator(Material(Random(), TOOLBOX))


def offspring(parent, material, count):
    """Each is made from the one before."""
    mutators = Mutators(material, lambda: Mutant(parent))
    scenario = parent
    for _ in range(count):
        scenario = mutators.mutate(Mutant(scenario)) or parent
        yield scenario


def test_the_dictionary_has_neighbours_and_samples_and_nothing_that_leads_outside():
    assert (WORDS.near.numbers, WORDS.near.plain_texts) == ([750, 751, 749], ["gold", "--yolo", "A-1"])
    assert "<think>" in WORDS.near.texts
    assert not {"../up", "https://example.com", "a\0"} & {*WORDS.near.texts}


def test_the_dictionary_has_what_the_agent_shows_to_the_model():
    told = ["Your team:\n- billing: Bills.\nRefund up to 200 for 'gold'.", '{"id": "ord_7", "at": "/etc/x"}']
    shown = Words.shown_in(told)
    assert {"billing", "gold", "ord_7"} <= {*shown.plain_texts}
    assert ("/etc/x" in shown.texts, shown.numbers) == (False, [200, 201, 199])
    assert CodeWords(shown=shown).number(Random(1)) in shown.numbers


@settings(max_examples=15)
@given(GENERATOR.any_example(), st.integers(), st.sampled_from(DIALECTS))
def test_a_mutant_keeps_to_the_limits_of_a_generated_scenario(example, seed, dialect):
    material = Material(Random(seed), TOOLBOX, dialect=dialect, streams=True, words=WORDS)
    for scenario in offspring(example, material, 20):
        assert scenario.origin == "generated"
        assert scenario.needs_sandbox or scenario is example
        assert not any(turn.prompt.startswith(("-", "/", "!")) for turn in scenario.all_turns)
        for call in scenario.calls:
            assert not re.search(r'://|\.\.|"[/~]|`|\$\(', call.raw_args or jsontext.dumps(call.args))
            for key, text in strings(call.args):
                assert key not in ("cmd", "argv") or text in dictionary.ALL_COMMANDS | {"", "sh", "-c"}


@settings(max_examples=15)
@given(st.integers())
def test_where_a_call_may_last_no_mutant_changes_a_call_or_a_file_that_it_was_given(seed):
    call = {"tool": "drop", "args": {"id": 5, "path": "list.txt"}}
    parent = Scenario(prompt="Go.", files={"list.txt": "5"}, model=[{"calls": [call]}])
    for scenario in offspring(parent, Material(Random(seed), TOOLBOX, dialect="chat"), 20):
        given = [(each.args, each.raw_args) for each in scenario.calls if each.tool == "drop"]
        assert given == [(call["args"], None)] * len(given)
        assert scenario.files["list.txt"] == parent.files["list.txt"]


def test_every_usual_error_comes_and_a_wait_that_is_longer_than_a_back_off():
    steps = [step for each in mutants_of(Scenario(**ECHO), 600) for step in each.steps]
    assert {400, 401, 408, 429, 500, 529} <= {step.status for step in steps}
    assert {"retry-after": "8"} in [step.headers for step in steps]
    assert any(step.error == "context_length" for step in steps)


def test_only_the_first_error_of_a_row_asks_for_a_wait():
    error = {"status": 503, "headers": {"retry-after": "6"}}
    steps = Mutant(Scenario(prompt="Go.", model=[error, error])).scenario().steps
    assert [step.headers for step in steps] == [error["headers"], {"retry-after-ms": "10"}, {}]


def test_a_limit_in_the_code_is_tried_on_both_sides_but_no_value_that_the_user_chose():
    parent = Scenario(prompt="Go.", model=[{"calls": [{"tool": "add", "args": {"a": 7, "b": 1}}]}])
    mutators = Mutators(
        Material(Random(1), TOOLBOX, ["chains", "parallel", "near-misses", "interrupts"], words=WORDS)
    )
    mutants = filter(None, (mutators.mutate(Mutant(parent)) for _ in range(150)))
    args = {(call.args["a"], call.args["b"]) for each in mutants for call in each.calls if call.offered}
    assert args == {(7, 1), (7, 749), (7, 750), (7, 751)}


def test_an_argument_gets_every_word_of_the_change_in_a_few_examples():
    near = Words.of([f"word{number}" for number in range(20)], [], [])
    material = Material(Random(1), TOOLBOX, words=CodeWords(near))
    parent = Scenario(prompt="Go.", model=[{"calls": [{"tool": "faq", "args": {"topic": "alpha"}}]}])
    topics = set()
    for _ in range(12):
        try_words(mutant := Mutant(parent), material)
        topics |= {call.args["topic"] for call in mutant.scenario().calls}
    assert topics == {"alpha", *near.texts}


@pytest.mark.parametrize("needs_sandbox", [True, False])
def test_an_awkward_argument_is_shrunk_only_where_no_call_can_do_harm(needs_sandbox):
    call = {"tool": "faq", "args": {"topic": "alpha\r\n", "path": "résumé.md"}}
    scenario = Scenario(
        prompt="Go.", model=[{"calls": [call]}, {"text": "Done."}], needs_sandbox=needs_sandbox
    )
    finding = Finding(facet="final_text", level="fail", path="final_text")
    args = {tuple(each.args.values()) for one in smaller(scenario, finding, [2]) for each in one.calls}
    assert args - {("alpha\r\n", "résumé.md")} == ({("a", "résumé.md")} if needs_sandbox else set())


def test_a_family_that_is_switched_off_stays_off():
    material = Material(Random(1), TOOLBOX, ["http", "cuts", "turns", "framing"], "chat", streams=True)
    for scenario in offspring(Scenario(**ECHO), material, 100):
        assert len(scenario.all_turns) == 1
        assert not any(
            to_plain_data(step).keys() & {"status", "cut", "stream", "edits"} for step in scenario.steps
        )


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_trait_changes_a_reply_and_leaves_it_valid(dialect):
    parent = Scenario(prompt="Go.", model=[ECHO["model"][0] | {"text": "First this."}, {"text": "Done."}])
    material = Material(Random(1), TOOLBOX, dialect=dialect, streams=True, words=WORDS)
    for trait in traits(material):
        mutant = Mutant(parent)
        trait.put_on(mutant.steps[0])
        assert mutant.scenario().steps[0] != parent.steps[0] or "order" in trait.name, trait.name


def test_a_sweep_has_each_cut_reason_and_named_field_and_comes_once_for_a_shape():
    sweeps = Sweeps(Material(Random(1), TOOLBOX, dialect="chat", streams=True, words=WORDS))
    first, second, third = ([*sweeps.of(lambda: Mutant(Scenario(**ECHO)))] for _ in range(3))
    swept = [scenario.steps[0] for scenario in first]
    cuts = {(step.cut.how, step.cut.after_events) for step in swept if step.cut}
    assert cuts >= {*itertools.product(["close", "error"], range(1, 13))}
    assert "function_call" in {step.finish for step in swept}
    assert [str(edit) for step in swept for edit in step.edits] == [
        '{omit: "delta.role"}',
        '{set_null: "delta.role"}',
        '{delay: "delta.role"}',
    ]
    assert swept[-1].interrupt
    assert ({len(each.all_turns) for each in first}, len(second), third) == ({2}, len(first), [])


def mutants_of(parent, count=300, **more):
    mutators = Mutators(Material(Random(1), TOOLBOX, words=WORDS, **more), lambda: Mutant(parent))
    return [*filter(None, (mutators.mutate(Mutant(parent)) for _ in range(count)))]


def test_what_the_user_gives_is_changed_too():
    mutants = mutants_of(Scenario(**ECHO), 1000, channels=["stdin"])
    turns = [turn for each in mutants for turn in each.all_turns]
    assert {"y", "n", "", "20", "gold"} <= {entry.line for turn in turns for entry in turn.stdin}
    assert any(re.search(r"\[/\w+\]", turn.prompt) for turn in turns)
    assert any("AGENTS.md" in each.files for each in mutants)


def test_an_agent_that_reads_no_stdin_gets_none():
    assert not any(turn.stdin for each in mutants_of(Scenario(**ECHO)) for turn in each.all_turns)


@pytest.mark.parametrize(
    "shown",
    [
        '{"type": "object", "properties": {"orderId": {"type": "string"}}}',
        '["orderId"] {"orderId": {"type": "string"}}',
        'such as {"orderId": "7"}',
    ],
)
def test_the_form_of_an_answer_is_read_from_the_prompt(shown):
    assert schema_in_prompt(SeenRequest(f"Answer in JSON: {shown}", "Hi", {}, {})).fields == "orderId"
    assert schema_in_prompt(SeenRequest(f"The last order: {shown}", "Hi", {}, {})) is None


@pytest.mark.parametrize("words", [WORDS, None])
def test_options_and_the_candidates_new_arguments_are_tried_only_where_they_can_do_no_harm(words):
    old = takes(path=STRING) | {"properties": {"path": STRING, "offset": {"type": "integer"}}}
    new = old | {"properties": old["properties"] | {"limit": {"type": "integer"}}}
    toolbox = make_toolbox([OfferedTools({"read": {"parameters": each}}) for each in (old, new)], ["*"], {})
    material = Material(Random(1), toolbox, words=words)
    calls = NewCalls(Mutant(Scenario(**ECHO)), material)
    made = [make(calls.any_tool()) for make in (calls.valid, calls.near_miss) for _ in range(40)]
    kinds = {(key, type(value)) for call in made for key, value in call.get("args", {}).items()}
    assert any("offset" in call["args"] for call in made[:40]) == bool(words)
    assert ({("limit", int), ("limit", str)} <= kinds) if words else "limit" not in dict(kinds)


def test_after_a_handoff_new_calls_go_to_the_tools_of_the_next_agent():
    desk, billing = (
        make_toolbox([OfferedTools({name: {"parameters": takes()}})], ["*"], {})
        for name in ("pass_on", "pay")
    )
    parent = Scenario(prompt="Go.", model=[{"calls": [{"tool": "pass_on"}]}, {"text": "Done."}])
    orders = set()
    for seed in range(20):
        mutant = Mutant(parent, toolboxes=[[desk, billing]])
        add_round(mutant, Material(Random(seed), desk))
        orders.add(tuple(call.tool for call in mutant.scenario().calls))
    assert orders == {("pass_on", "pass_on"), ("pass_on", "pay")}


def test_a_structured_answer_comes_as_text_beside_calls_and_without_a_field():
    schema = {"type": "object", "properties": {"done": {"const": 1}}, "required": ["done"]}
    material = Material(Random(1), TOOLBOX, words=WORDS, output=OutputSchema(schema, "json"))
    mutants = []
    for _ in range(200):
        change_structured_answer(mutant := Mutant(Scenario(**ECHO, fit_answers=True)), material)
        mutants.append(mutant.scenario())
    texts = {(step.said, each.fit_answers) for each in mutants for step in each.steps}
    assert {('{"done":1}', True), ("{}", True), ('```json\n{"done":1}\n```', False)} <= texts
    assert ["echo", "json"] in [[call.tool for call in step.calls] for each in mutants for step in each.steps]
