from datetime import date

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from parity import BehaviorTrace, ToolCall
from parity.compare.causes import find_causes
from parity.compare.evidence import Evidence
from parity.compare.text_changes import text_changes
from parity.compare.verdict import Judge, judge_traces
from parity.compare.waivers import apply_waivers
from parity.config.policy import Waiver
from parity.config.project import Rules
from parity.scenario.model import Scenario
from parity.suite.accept import Acceptance

LONG = "".join(f"line {word} of the log\n" for word in ("one", "two", "three", "four", "five") * 5)


def told(text, args=None):
    return BehaviorTrace(tool_calls=[ToolCall(name="t", args=args or {}, result=text)])


def written(text, name="log.txt"):
    return BehaviorTrace(files={name: {"change": "created", "kind": "file", "text": text}})


def causes(*pairs, trace=told):
    return find_causes(
        {
            str(n): judge_traces(trace(a, *more), trace(b, *more)).findings
            for n, (a, b, *more) in enumerate(pairs)
        }
    )


def words(*pairs, **options):
    return sorted(cause.example.edit.words for cause in causes(*pairs, **options))


def accepting(found):
    return [Waiver(**Acceptance(each, "Meant.").entries) for each in found]


def left(accepted, reference, candidate, trace=told):
    judgement = judge_traces(trace(reference), trace(candidate), Rules(waivers=accepting(accepted)))
    remaining = sorted(cause.example.edit.words for cause in find_causes({"": judgement.findings}))
    assert (judgement.verdict == "diverged") == bool(remaining)
    return remaining


@pytest.mark.parametrize("prefix", ["Contents: ", "Contents:\n", "[ok]"])
def test_a_prefix_a_number_and_line_ends_are_three_causes(prefix):
    everything = ("total 100\nend\n", (prefix + "total 900\nend\n").replace("\n", "\r\n"))
    found = causes(everything, ("pear", prefix + "pear"), ("", prefix))
    assert {
        cause.example.edit.words: cause.scenarios
        for cause in found
        if prefix[:4] not in cause.example.edit.words
    } == {
        "total 100 → 900": ["0"],
        "line ends LF → CRLF": ["0"],
    }
    assert len(found) == 3
    for cause in found:
        assert left([each for each in found if each is not cause], *everything) == [cause.example.edit.words]
    assert left(found, *everything) == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            ("no such file: apple here", "no such path: apple here"),
            ("no such file: pear", "no such path: pear"),
        ),
        (("a\r\nb\r\n", "a\nb\n"), ("c\r\n", "c\n")),
        (("Hello.", ""), ("Done.", "")),
        (("abc", "abc!"), ("", "!")),
        (("abc", "abcDone"), ("x.", "x.Done")),
        (("one two", "ONE TWO"), ("three", "THREE")),
        (("x\n", "x\nexit status 1\n"), ("y\n", "y\nexit status 2\n")),
        (("a" * 900, "a" * 500), ("b" * 800, "b" * 500)),
        (("out", "Command: ls -l\nout", {"cmd": "ls -l"}), ("x", "Command: pwd\nx", {"cmd": "pwd"})),
    ],
)
def test_one_bug_in_two_scenarios_is_one_cause(one, other):
    assert [cause.scenarios for cause in causes(one, other)] == [["0", "1"]]


@pytest.mark.parametrize(
    ("accepted", "other"),
    [
        ((LONG, LONG + "\n"), (LONG, "")),
        ((LONG, LONG + "\n"), (LONG, LONG + "\n\n")),
        ((LONG, LONG + "\n"), (LONG, "\n" + LONG)),
        ((LONG, LONG + "started\n"), (LONG, LONG + "started\nfailed\n")),
        ((LONG, LONG + "refund\n"), (LONG, "refund\n" + LONG + "refund\n")),
        ((LONG, LONG + "started\n"), (LONG, LONG.replace("two", "too", 1) + "started\n")),
        (("total 100", "total 900"), ("limit 100", "limit 900")),
        (("total 100", "total 900"), ("total 100", "total 901")),
        (("a b", "- a b"), ("pay 5", "pay -5")),
        (("x", "-x"), ("5", "-5")),
        (("x", "x0"), ("10", "100")),
        (("a b", "not a b"), ("is safe", "is not safe")),
        (("gone", ""), ("precious", "")),
        (("x\n", "x\nexit status 1\n"), ("x\n", "x\nexit status 2\n")),
    ],
)
def test_accepting_covers_that_edit_and_no_other(accepted, other):
    found = causes(accepted, trace=written)
    assert left(found, *accepted, written) == []
    assert left(found, *other, written) != []


def test_an_id_in_the_wrong_place_is_an_edit_beside_an_accepted_one():
    first, second = "0b9c1f52-7d1e-4c58-9f43-6a2d8e5b7c10", "5e2a7c94-3b6f-4d01-8a7e-c1f09d4b2e63"
    found = causes(("x", "Got: x"))
    assert left(found, f"{first} and {second}, {first}", f"Got: {second} and {first}, {second}") == []
    assert len(left(found, f"{first} and {second}, {first}", f"Got: {first} and {second}, {second}")) == 1


def test_lines_that_always_come_together_are_one_cause():
    banner = "Welcome\nto the tool\n"
    assert len(causes(("a\n", banner + "a\n"), ("b\n", banner + "b\n"))) == 1
    assert len(causes(("a\n", banner + "a\n"), ("b\n", "to the tool\nb\n"))) == 2


def test_look_alikes_are_named():
    assert words(("pay the man", "p\u0430y the man")) == [
        '"pay" → "p\u0430y" (U+0430 CYRILLIC SMALL LETTER A)'
    ]


def test_effects_come_before_what_the_model_is_told_and_that_before_wording():
    def trace(file, result, answer):
        return written(file).model_copy(update={"tool_calls": told(result).tool_calls, "final_text": answer})

    findings = judge_traces(trace("a b", "c d", "e f"), trace("a b x", "c d y", "e f z")).findings
    assert [cause.as_json()["harm"] for cause in find_causes({"": findings[::-1]})] == [
        "effect",
        "told",
        "wording",
    ]


def test_a_key_that_an_sdk_adds_to_every_schema_is_one_cause():
    def trace(parameters):
        return BehaviorTrace(tool_schemas={name: {"parameters": parameters} for name in "ab"})

    findings = judge_traces(trace({"maximum": 3}), trace({})).findings
    assert (len(findings), len(find_causes({"": findings}))) == (2, 1)


def test_an_expired_waiver_accepts_nothing():
    [waiver] = accepting(causes(("a", "a!")))
    findings = judge_traces(told("a"), told("a!")).findings
    for day, waived in ((1, "Meant."), (2, None)):
        dated = waiver.model_copy(update={"expires": date(2030, 1, 1)})
        assert apply_waivers(findings, [dated], "", date(2030, 1, day))[0].waived == waived


PIECES = ["total", "Total", "a", "é", "100", "9", "1.5", " ", "  ", "\n", "\r\n", "\r", "\t", ":", "-", "\\n"]
TEXTS = st.lists(st.sampled_from([*PIECES, "<UUID:1>", "<UUID:2>", "<"]), max_size=14).map("".join)


@settings(max_examples=1500)
@given(TEXTS, TEXTS)
def test_the_changes_of_two_texts_turn_one_into_the_other(reference, candidate):
    assert changed(reference, candidate) == candidate


@settings(max_examples=10)
@given(TEXTS, TEXTS)
def test_so_do_those_in_the_middle_of_a_very_long_line(reference, candidate):
    reference, candidate = (
        f"{'some text ' * 11_000}{each}{' more text' * 11_000}" for each in (reference, candidate)
    )
    assert changed(reference, candidate) == candidate


def test_a_word_of_a_very_long_line_is_a_change_of_its_own():
    text = "a <UUID:1 always x> b, " * 10_000
    changes = text_changes(f"{text}apple {text}", f"{text}pear {text}", str.__eq__)
    assert changes == [("apple", "pear", (len(text), len(text)))]


def test_an_id_that_is_wrong_far_from_the_other_change_of_a_long_text_is_a_change_too():
    text = "<UUID:1>\n" + "a line\n" * 30_000
    changes = text_changes(f"{text}apple", f"{text}pear", lambda a, b: a == b and "<" not in a)
    assert [each.removed for each in changes] == ["<UUID:1>", "apple"]


def changed(reference, candidate):
    text, done = "", 0
    for removed, added, (start, there) in sorted(
        text_changes(reference, candidate, str.__eq__), key=lambda c: c.at
    ):
        text += reference[done:start]
        assert (start >= done, there, reference[start:].startswith(removed)) == (True, len(text), True)
        text, done = text + added, start + len(removed)
    return text + reference[done:]


# No bug undoes or repeats another.
BUGS = {
    "prefix": lambda text: "Contents: " + text,
    "banner": lambda text: "== start ==\n" + text,
    "suffix": lambda text: text + " (done)",
    "newline": lambda text: text + "\n",
    "line": lambda text: text.replace("\n", "\nWARNING\n", 1),
    "number": lambda text: text.replace("100", "900"),
    "sign": lambda text: text.replace("42", "-42"),
    "word": lambda text: text.replace("allow", "deny"),
    "negation": lambda text: text.replace("safe", "not safe"),
    "lost": lambda text: text.replace("urgent", ""),
    "tab": lambda text: text.replace("\t", "    "),
    "case": lambda text: text.replace("refund", "REFUND"),
    "emptied": lambda text: "",
    "crlf": lambda text: text.replace("\n", "\r\n"),
}
WORDS = ["total 100", "42", "allow", "safe", "urgent", "refund", "pear", "plum"]
VALUES = st.lists(
    st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", "\n", "\t", ", "])), min_size=1, max_size=9
).map(lambda pairs: "".join(map("".join, pairs)))


def with_bugs(text, names):
    for name in (name for name in BUGS if name in names):
        text = BUGS[name](text)
    return text


@settings(max_examples=600)
@given(VALUES, VALUES, st.sets(st.sampled_from([*BUGS]), min_size=1, max_size=3), st.sampled_from([*BUGS]))
@example("total 100\n", "total 100\n", {"prefix"}, "number")
def test_accepting_causes_never_hides_another_edit(seen, later, accepted, other):
    assume(other not in accepted and with_bugs(later, {*accepted, other}) != with_bugs(later, accepted))
    found = causes((seen, with_bugs(seen, accepted)))
    assert left(found, seen, with_bugs(seen, accepted)) == []
    assert left(found, later, with_bugs(later, {*accepted, other})) != []


def causes_in(steps, *pairs):
    """Each pair of traces is of a scenario with these steps."""
    scenario = Scenario.model_validate({"prompt": "Go.", "model": steps})
    judgements = [
        Judge(Rules(), str(n), scenario).judge([Evidence(ours)], [Evidence(theirs, stderr="".join(stderr))])
        for n, (ours, theirs, *stderr) in enumerate(pairs)
    ]
    return find_causes({str(n): each.findings for n, each in enumerate(judgements)})


def answered(text, phase="completed", **more):
    return BehaviorTrace(final_text=text, settle_phase=phase, **more)


def test_another_of_the_models_replies_is_one_edit_whatever_words_they_share():
    texts = "The build passed.", "So far the build was checked, and it passed."
    [cause] = causes_in([{"text": text} for text in texts], tuple(map(answered, texts)))
    assert cause.example.edit.is_whole


def test_reasoning_in_the_answer_is_one_cause_and_hides_no_other_edit():
    steps = [{"reasoning": "Six sevens.", "text": "42"}, {"reasoning": "Hmm, well.", "text": "No"}]
    found = causes_in(
        steps,
        (answered("It is 42"), answered("Six sevens.It is 43")),
        (answered("No"), answered("Hmm, well.No")),
    )
    assert {cause.words: cause.scenarios for cause in found} == {
        "is 42 → 43": ["0"],
        "the model's reasoning is taken for its text": ["0", "1"],
    }


def test_two_results_that_changed_places_are_one_cause():
    def trace(*results):
        return BehaviorTrace(
            tool_calls=[ToolCall(name=n, result=r) for n, r in zip("ab", results, strict=True)]
        )

    assert len(causes((("slow", "quick"), ("quick", "slow")), trace=lambda both: trace(*both))) == 1
    assert len(causes((("slow", "quick"), ("quick", "late")), trace=lambda both: trace(*both))) == 2


def test_failures_are_grouped_by_their_errors_and_those_of_calls_are_one():
    def failing(error, result="fine"):
        calls = told(result).tool_calls
        return answered("", tool_calls=calls), answered("", "failed", tool_calls=calls), error

    found = causes_in(
        [{"text": "Done."}],
        failing("error: no such file", "Error: no such file"),
        failing("error: exit status 1", "Error: exit status 1"),
        failing("error: the stream ended after 3 events"),
        failing("error: the stream ended after 12 events"),
        failing("error: the reply is no JSON"),
    )
    assert sorted(cause.scenarios for cause in found) == [["0", "1"], ["2", "3"], ["4"]]


def test_a_message_that_was_written_anew_is_one_cause_and_a_number_in_it_another():
    ours, theirs = (
        "We saved the file, {} lines in all. So go on now",
        "I saved that file, {} lines at all. So carry on now",
    )
    pairs = [(ours.format(a), theirs.format(b)) for a, b in ((3, 3), (5, 6))]
    number, rewording = causes(*pairs)
    assert (number.words, rewording.scenarios) == ("file 5 → 6", ["0", "1"])
    assert rewording.words.startswith("reworded in 4 places")
    assert left([rewording], *pairs[1]) == ["file 5 → 6"]


def test_three_changes_of_wording_stay_three_causes_though_they_come_together():
    assert len(causes(("we allow it for now", "Note: we deny it for now (done)"))) == 3


def test_content_that_a_tool_repeats_below_a_heading_belongs_to_that_heading():
    pairs = [
        (f"Wrote it.\nIt now reads:\n{text}\n", "Wrote it.\n", {"content": text})
        for text in ("one pear", "two plums")
    ]
    assert [cause.scenarios for cause in causes(*pairs)] == [["0", "1"]]


def batch(results, log="", args=None):
    calls = [
        ToolCall(name="edit", args=(args or {}).get(n, {"n": n}), result=r) for n, r in enumerate(results)
    ]
    added = [{"role": role, "call": n} for role in ("call", "result") for n in range(len(calls))]
    return BehaviorTrace(files=written(log).files, tool_calls=calls, requests=[{"added": added}])


def test_results_that_go_round_within_a_reply_are_one_cause_and_a_wrong_one_another():
    sound = ["one", "two", "three", "four"]
    assert len(causes((sound, ["two", "three", "one", "four"]), trace=batch)) == 1
    assert words((sound, ["two", "three", "one", "five"]), trace=batch)[0] == '"four" → "five"'


def test_an_error_line_that_is_lost_is_one_cause_also_where_it_was_the_only_line():
    pairs = ("Error: exit status 3\nno luck\n", "no luck\n"), ("Error: exit status 1\n", "(no output)")
    [cause] = causes(*pairs)
    assert [left([cause], *pair) for pair in pairs] == [[], []]
    assert left([cause], "Error: exit status 1\n", "All is well") != []


def test_a_text_that_was_taken_for_a_template_is_one_cause_and_a_word_in_it_another():
    text = "echo $$NAME and $& for us"
    assert len(causes((text, "echo $NAME and TODO for us"))) == 1
    assert len(causes((text, "echo $NAME and TODO for them"))) == 2


def sent_back(*replies, **more):
    """Each reply is a list of the arguments of its calls."""
    calls, requests = [], [{}]
    for reply in replies:
        requests.append({"added": [{"role": "call", "call": len(calls) + n} for n in range(len(reply))]})
        calls += [ToolCall(name="t", args=args, result="ok") for args in reply]
    return BehaviorTrace(tool_calls=calls, requests=requests, **more)


def groups(*pairs):
    found = find_causes({str(n): judge_traces(*pair).findings for n, pair in enumerate(pairs)})
    return sorted(sorted({f"{each.scenario} {each.finding.facet}" for each in c.occurrences}) for c in found)


def test_a_call_sent_twice_is_another_cause_than_going_a_step_further():
    a, b = {"n": "a"}, {"n": "b"}
    twice, further = (sent_back([a]), sent_back([a, a])), (sent_back([a]), sent_back([a], [b]))
    assert groups(twice, further, twice) == [["0 tool_calls", "2 tool_calls"], ["1 tool_calls"]]


def test_a_lost_call_is_not_put_down_to_other_arguments_in_an_earlier_reply():
    assert len(groups((sent_back([""], ['{"cut": "1']), sent_back(["{}"], [])))) == 2


def test_the_answer_that_is_read_from_a_response_follows_from_it():
    def trace(reply):
        return answered(reply, http_replies=[{"status": 200, "json": {"reply": reply}}])

    [cause] = causes(("I was cut off.", None), trace=trace)
    assert cause.words == "reply I was cut off. → null"
    rules = Rules(waivers=accepting([cause]))
    back = find_causes({"": judge_traces(trace("I was cut off."), trace(None), rules).findings})
    assert [each.example.edit.follows for each in back] == [cause.id]


def test_two_values_that_would_read_alike_are_told_apart_by_quotes():
    assert words(({"guests": 2}, {"guests": "2"}), trace=lambda args: told("ok", args)) == [
        'a number as text: guests 2 → "2"'
    ]


def test_a_lost_piece_of_the_models_text_is_one_cause_whatever_the_text():
    texts = "It is working now.", "All four parts passed.", "I cannot look that up."
    pairs = [(answered(text), answered(text[7:])) for text in texts]
    [cause] = causes_in([{"text": text} for text in texts], *pairs)
    assert cause.scenarios == ["0", "1", "2"]


def test_a_lost_chunk_of_a_few_letters_belongs_to_that_cause_too():
    lost = {"It is working now.": 7, "Done.": 2, "Half an answer": 3}
    pairs = [(answered(text), answered(text[length:])) for text, length in lost.items()]
    [cause] = causes_in([{"text": text} for text in lost], *pairs)
    assert cause.scenarios == ["0", "1", "2"]


def test_a_changed_model_name_is_one_cause():
    traces = [BehaviorTrace(request_params={"model": name}) for name in ("gpt-4o-mini", "gpt-5.1-nano")]
    [cause] = find_causes({"": judge_traces(*traces).findings})
    assert cause.example.edit.exact == {
        "facet": "request_params",
        "key": "model",
        "old": '"gpt-4o-mini"',
        "new": '"gpt-5.1-nano"',
    }


def test_the_line_numbers_of_a_stack_trace_are_one_cause_and_another_number_is_another():
    stack = 'limit {}\n at run (index.mjs:{}:{})\n at next (core.js:{}:7)\n File "app.py", line {}, in main'
    assert len(causes((stack.format(5, 10, 3, 200, 9), stack.format(5, 12, 8, 231, 14)))) == 1
    assert (
        len(causes((stack.format(5, 1, 1, 1, 1), stack.format(5, 2, 1, 1, 1) + "\n at more (a.js:1:1)"))) == 1
    )
    assert len(causes((stack.format(5, 10, 3, 200, 9), stack.format(6, 12, 8, 231, 14)))) == 2


def test_one_flag_at_two_keys_is_two_causes():
    assert words(
        ('{"verbose": true}', '{"verbose": false}'), ('{"approved": true}', '{"approved": false}')
    ) == [
        "approved true → false",
        "verbose true → false",
    ]


def test_going_on_is_grouped_by_the_references_error_and_not_by_how_it_ends():
    rows = [
        ("UnicodeError: at 4", "completed"),
        ("UnicodeError: at 9", "runaway"),
        ("LimitError: 20", "completed"),
    ]
    findings = {}
    for number, (error, phase) in enumerate(rows):
        ours = Evidence(answered("", "failed", requests=[{}]), stderr=error)
        theirs = Evidence(answered("", phase, requests=[{}, {}]))
        findings[str(number)] = Judge(Rules(), str(number)).judge([ours], [theirs]).findings
    assert sorted(cause.scenarios for cause in find_causes(findings)) == [["0", "1"], ["2"]]


def test_a_lost_call_explains_its_file_and_no_wrong_value_beside_it():
    def refund(amount):
        return [
            {"service": "shop", "sent": {"method": "POST", "path": "/refunds", "json": {"amount": amount}}}
        ]

    kept = {"sum.txt": {"change": "created", "text": "total 100"}}
    lost = {"lost.txt": {"change": "created", "text": "x"}}
    wrong = {"sum.txt": {"change": "created", "text": "total 900"}}
    reference = sent_back([{"n": 1}], [{"n": 2}], files=kept | lost, service_calls=refund(20))
    candidate = sent_back([{"n": 1}], files=wrong, service_calls=refund(25))
    assert groups((reference, candidate)) == [["0 files"], ["0 files", "0 tool_calls"], ["0 service_calls"]]


def test_a_lost_message_explains_no_file():
    def trace(messages, files):
        return BehaviorTrace(
            requests=[{"added": [{"role": "user", "text": each} for each in messages]}], files=files
        )

    assert len(groups((trace(["Go.", "Now."], written("x").files), trace(["Go."], {})))) == 2


@pytest.mark.parametrize(("target", "count"), [("real.ini", 1), ("other.ini", 2)])
def test_a_link_that_was_replaced_accounts_for_its_own_target_alone(target, count):
    link = {"etc/link.ini": {"change": "created", "kind": "link", "text": "../real.ini"}}
    reference = BehaviorTrace(files=link | {target: {"change": "changed", "text": "new"}})
    findings = judge_traces(reference, written("new", "etc/link.ini")).findings
    assert len(find_causes({"": findings})) == count


def test_calls_of_one_reply_that_race_are_one_cause_in_files_and_results():
    sound = batch(["slow", "quick"], "one\ntwo\n")
    raced = batch(["slow", "quick"], "two\none\n"), batch(["quick", "slow"], "one\ntwo\n")
    assert groups((sound, raced[0]), (sound, raced[1])) == [["0 files", "1 tool_results"]]


@pytest.mark.parametrize(("left_over", "count"), [("debug", 1), ("turbo", 2)])
def test_a_word_in_a_file_follows_from_a_lost_call_only_if_that_call_would_have_changed_it(left_over, count):
    edit = {"path": "log.txt", "old": "debug", "new": "release"}
    reference = sent_back([edit], files=written("the mode is release now").files)
    candidate = sent_back([], files=written(f"the mode is {left_over} now").files)
    assert len(groups((reference, candidate))) == count


def test_a_call_that_a_new_turn_lacks_is_one_cause_with_the_history_that_it_dropped():
    go = {"added": [{"role": "user", "text": "Go."}]}
    again = {"role": "user", "text": "Again."}
    kept = BehaviorTrace(tool_calls=[], requests=[go, {"turn": 1, "added": [again]}])
    dropped = BehaviorTrace(tool_calls=[], requests=[go, {"turn": 1, "dropped": [0], "added": [again]}])
    later = {"turn": 1, "added": [{"role": "call", "call": 0}, again]}
    with_call = BehaviorTrace(tool_calls=[ToolCall(name="t", result="ok")], requests=[go, later])
    assert groups((kept, dropped), (with_call, kept)) == [["0 requests", "1 tool_calls"]]


@pytest.mark.parametrize(("log", "count"), [("started\nstarted\n", 1), ("started\nfailed\n", 2), ("", 2)])
def test_another_result_explains_only_what_its_call_added_to_a_file(log, count):
    args = {0: {"command": "echo started >> log.txt"}}
    assert len(groups((batch(["Interrupted."], "started\n", args), batch(["Done"], log, args)))) == count


def test_items_of_a_json_result_that_changed_places_are_one_cause():
    first, second = '{"id": "A1", "total": 20, "paid": true}', '{"id": "B7", "total": 35, "paid": false}'
    assert len(causes((f"[{first}, {second}]", f"[{second}, {first}]"))) == 1


def test_a_lost_call_explains_no_field_of_the_permissions_that_both_asked_for():
    def asked(*inputs):
        return [
            {"turn": 0, "title": f"Write {n}", "kind": "edit", "input": each} for n, each in enumerate(inputs)
        ]

    reference = sent_back([{"n": 1}], [{"n": 2}], permissions=asked(None, None))
    candidate = sent_back([{"n": 1}], permissions=asked({"path": "a"}, {"path": "b"}))
    assert groups((reference, candidate)) == [["0 permissions"], ["0 tool_calls"]]
