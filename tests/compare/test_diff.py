import pytest

from parity import BehaviorTrace, ToolCall, assert_eq, compare_traces
from parity.compare.diff import diff
from parity.compare.facets.registry import DEFAULT_LEVELS
from parity.report.excerpt import excerpt

A, B, C = (f"{digit * 8}-1111-4111-8111-111111111111" for digit in "abc")


def run_of(*names, **fields):
    """A whole trace with one request for each call."""
    calls = [{"name": "read", "args": {"path": name}, "result": f"text of {name}"} for name in names]
    requests = [{"added": [{"role": "user", "text": "Go."}]}]
    requests += [
        {"added": [{"role": "call", "call": i}, {"role": "result", "call": i}]} for i in range(len(names))
    ]
    base = {
        "tool_calls": calls,
        "requests": requests,
        "settle_phase": "completed",
        "exit_code": 0,
        "final_text": "Done.",
        "session_node_count": 2 * len(names) + 2,
        "session_node_source": "conversation",
        "files": {},
        "instructions": [],
    }
    return BehaviorTrace.model_validate(base | fields)


def found(a, b, **levels):
    return diff(a.normalize(), b.normalize(), DEFAULT_LEVELS | levels).findings


def paths(a, b, **levels):
    return [finding.path for finding in found(a, b, **levels)]


def with_call(**fields):
    return BehaviorTrace(tool_calls=[ToolCall(name="t", **fields)])


STACK = """Error: no such order 7
    at find (file://<AGENT>/node_modules/shop/dist/chunk-a1.js:237:20)
    at main (file://<AGENT>/agent.mjs:3:9)
  File "<VENV>/lib/site-packages/shop/orders.py", line 41, in find
  File "<PACKAGES>/shop/stock.py", line 61, in count
The log has:
    at pay (/srv/node_modules/bank/index.js:71:2)
  File "<WORKSPACE>/venv/site-packages/bank/cards.py", line 81, in pay
"""


@pytest.mark.parametrize(
    ("old", "new", "level"),
    [
        ("chunk-a1.js:237:20", "chunk-b2.js:248:9", "note"),
        ("line 41", "line 52", "note"),
        ("line 61", "line 62", "note"),
        ("index.js:71", "index.js:72", "fail"),
        ("line 81", "line 82", "fail"),
        ("order 7", "order 8", "fail"),
        ("at find", "at load", "fail"),
        ("node_modules/shop", "node_modules/mall", "fail"),
        ("agent.mjs:3", "agent.mjs:4", "fail"),
    ],
)
def test_in_a_stack_trace_only_the_lines_of_a_library_may_move(old, new, level):
    [finding] = found(with_call(result=STACK), with_call(result=STACK.replace(old, new)))
    assert finding.level == level


def test_one_call_inserted_among_a_thousand_is_one_finding():
    names = [f"f{i}" for i in range(1000)]
    [finding] = found(run_of(*names), run_of(*names[:500], "extra", *names[500:]))
    assert (finding.path, finding.kind, finding.candidate["args"]) == (
        "tool_calls[500]",
        "extra",
        {"path": "extra"},
    )


def test_calls_missing_in_a_row_are_one_finding():
    assert paths(run_of(*"aaaaa"), run_of(*"aa")) == ["tool_calls[2:5]"]


def test_reordered_calls_are_one_finding():
    [finding] = found(run_of(*"abcd"), run_of(*"dcba"))
    assert finding.kind == "order"


def test_an_extra_call_still_fails_on_requests_when_calls_are_only_notes():
    levels = {(f.facet, f.level) for f in found(run_of("a"), run_of("a", "b"), tool_calls="note")}
    assert levels == {("tool_calls", "note"), ("requests", "fail")}


@pytest.mark.parametrize(
    ("a", "b", "path"),
    [
        ({"a": 1, "b": 2}, {"a": 1, "b": 3}, ".b"),
        ({"o": {"__proto__": [1, True]}}, {"o": {"__proto__": [1, 1]}}, ".o.__proto__[1]"),
        ({"o": {"n": 2**53, "x": float("nan")}}, {"o": {"n": 2**53 + 1, "x": float("nan")}}, ".o.n"),
        ({"l": [1, 2, 3]}, {"l": [1, 9, 2, 3]}, ".l[1]"),
        ({"a b": None}, {}, '["a b"]'),
    ],
)
def test_arguments_are_explained_down_to_the_field(a, b, path):
    assert paths(with_call(args=a), with_call(args=b)) == [f"tool_calls[0].args{path}"]


def test_effects_come_before_wording():
    files = {"a": {"change": "created", "text": "x"}}
    other = run_of("b", final_text="No.", exit_code=3, files=files, instructions=["Be brief."])
    assert [finding.facet for finding in found(run_of("a"), other)] == [
        *("exit_code", "files", "tool_calls", "tool_results", "final_text", "instructions")
    ]


def test_a_failure_with_its_exit_code_and_silence_is_one_finding():
    failed = run_of(settle_phase="failed", exit_code=1, final_text="")
    assert paths(run_of(), failed) == ["settle_phase"]
    assert paths(run_of(), failed, settle_phase="off") == ["exit_code", "final_text"]


def test_the_same_id_twice_differs_from_two_ids():
    assert paths(run_of(final_text=f"{A} {A}"), run_of(final_text=f"{B} {B}")) == []
    assert paths(run_of(final_text=f"{A} {A}"), run_of(final_text=f"{B} {C}")) == ["final_text"]
    assert paths(run_of(A, final_text=A), run_of(B, final_text=C)) == ["final_text"]


def test_an_extra_id_shifts_nothing_else():
    assert paths(run_of(A, final_text=A), run_of(B, final_text=B, instructions=[C])) == ["instructions[0]"]
    assert paths(run_of("x", A, final_text=A), run_of(C, "x", B, final_text=B)) == ["tool_calls[0]"]


def test_a_serialized_object_in_other_spacing_is_a_note_but_a_file_is_text():
    assert [f.level for f in found(with_call(result='{"a": 1}'), with_call(result='{"a":1}'))] == ["note"]
    assert [f.level for f in found(with_call(result='{"a": 1}\n'), with_call(result='{"a":1}\n'))] == ["fail"]


def test_what_one_side_cannot_show_is_listed_and_not_compared():
    core = BehaviorTrace(
        tool_calls=[ToolCall(name="read", args={"path": "a"})],
        final_text="Done.",
        settle_phase="completed",
        session_node_count=4,
    )
    difference = diff(run_of("a").normalize(), core.normalize())
    assert difference.findings == []
    assert {"files", "exit_code", "tool_results", "requests"} <= difference.not_compared.keys()


def test_node_counts_are_compared_only_like_with_like():
    store = run_of(session_node_source="store", session_node_count=9)
    assert paths(run_of(), store) == []
    assert paths(run_of(session_node_source="store"), store) == ["session_node_count"]
    assert paths(run_of(), run_of(session_node_source="store", session_node_count=None)) == [
        "session_node_count"
    ]


@pytest.mark.parametrize(
    ("a", "b", "shown"),
    [
        ("x\nname = new\r\ny\n", "x\nname = new\ny\n", ("name = new␍␊", "name = new␊", "line 2")),
        ("a", "a ", ("a", "a·", "")),
        ("\ufeffa", "a", ("<U+FEFF>a", "a", "")),
        ("caf\u00e9", "cafe\u0301", ("caf<U+00E9>", "cafe<U+0301>", "")),
        ("\x1b[2J\ud83d", "", ("␛[2J<U+D83D>", "(empty)", "")),
        ("x" * 500 + "a", "x" * 500 + "b", ("…" + "x" * 30 + "a", "…" + "x" * 30 + "b", "")),
    ],
)
def test_the_excerpt_shows_the_difference_itself(a, b, shown):
    [finding] = found(BehaviorTrace(final_text=a), BehaviorTrace(final_text=b))
    assert tuple(vars(excerpt(finding)).values()) == shown


def test_assert_eq_shows_the_findings_and_passes_on_notes():
    assert_eq(run_of("a", request_params={}), run_of("a", request_params={"stream": True}))
    with pytest.raises(AssertionError, match=r"final_text\n +reference  Done\.\n +candidate  No\."):
        assert_eq(run_of("a"), run_of("a", final_text="No."))


def test_assert_eq_does_not_pass_on_nothing():
    with pytest.raises(AssertionError, match="no facet could be compared"):
        assert_eq(BehaviorTrace(), BehaviorTrace())


def test_a_missing_final_text_is_a_difference():
    assert paths(BehaviorTrace(final_text="Done."), BehaviorTrace(settle_phase="x")) == ["final_text"]


@pytest.mark.parametrize(
    ("dialects", "is_same"),
    [(("chat", "anthropic"), True), (("responses", "anthropic"), False), (("chat", "chat"), False)],
)
def test_where_text_stands_among_calls_counts_only_if_both_dialects_can_say(dialects, is_same):
    said = {"role": "assistant", "text": "Now."}
    called = {"role": "call", "call": 0}
    traces = (
        BehaviorTrace(
            request_params={"dialect": dialect},
            tool_calls=[{"name": "read", "args": "{}", "result": "a"}],
            requests=[{"added": [*order, {"role": "result", "call": 0}]}],
        )
        for dialect, order in zip(dialects, ([said, called], [called, said]), strict=True)
    )
    summaries = [each.summary for each in compare_traces(*traces).findings if each.level == "fail"]
    assert summaries == ([] if is_same else ["the same messages in another order"])


@pytest.mark.parametrize("value", [None, "found"])
def test_a_probe_that_only_one_side_has_is_a_finding(value):
    without = BehaviorTrace(probes={})
    having = BehaviorTrace(probes={"rows": value})
    assert [each.kind for each in diff(without, having).findings] == ["extra"]
    assert [each.kind for each in diff(having, without).findings] == ["missing"]


@pytest.mark.parametrize("facet", ["probes", "tool_schemas", "request_params"])
def test_the_id_of_a_key_is_not_taken_for_another_in_its_value(facet):
    def trace(key, value):
        return BehaviorTrace(**{facet: {key: {"description": value}}}).normalize()

    assert diff(trace(A, A), trace(A, B)).findings
    assert not diff(trace(A, A), trace(B, B)).findings
