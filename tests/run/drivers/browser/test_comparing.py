"""Two pages under comparison, and what users write to get them."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.api.trace import BehaviorTrace
from parity.base.errors import ParityError
from parity.base.validation import validate
from parity.compare.facets.shared.tree_edits import tree_edits
from parity.compare.verdict import judge_traces
from parity.config.agent import AgentConfig
from parity.config.project import Rules
from parity.scenario.loading import ScenarioFile
from parity.trace.masking import Mask


def trace_of(**pages):
    whole = {name: {"lines": ["document", "  text: Hi"]} | fields for name, fields in pages.items()}
    return BehaviorTrace(settle_phase="completed", requests=[], pages=whole)


def paths(*traces):
    return [finding.path for finding in judge_traces(*traces).findings]


def load(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text)
    return ScenarioFile("a", tmp_path / "a.yaml").load()


def test_an_error_counts_once_whichever_capture_it_falls_into():
    early, late = trace_of(a={"errors": ["E: 1"]}, b={}), trace_of(a={}, b={"errors": ["E: 1"]})
    judgement = judge_traces(early, late)
    assert (judgement.verdict, [each.check for each in judgement.warnings]) == ("match", ["page_error"])
    assert paths(early, trace_of(a={"errors": ["E: 1"]}, b={"errors": ["E: 2"]})) == ["pages.b.errors"]
    assert judge_traces(early, late, Rules(checks={"page_error": "fail"})).verdict == "diverged"


def test_a_stop_that_only_stops_the_page_differs():
    assert paths(trace_of(a={"hung_up": True}), trace_of(a={})) == ["pages.a.hung_up"]


def test_a_run_that_stopped_is_one_finding():
    assert paths(trace_of(a={}, b={}), trace_of(a={"stopped_at": 'wait "x"'})) == ["pages.a.stopped"]


def test_a_frame_that_cannot_be_read_is_no_match_until_it_is_masked():
    trace = trace_of(a={"lines": ["document", "  text: Hi", "  frame [unreadable]"]})
    assert judge_traces(trace, trace).verdict == "inconclusive"
    assert judge_traces(trace, trace, Rules(masks=[Mask(pattern="unreadable")])).verdict == "match"


def test_actions_survive_being_written(tmp_path):
    scenario = load(tmp_path, "browser: [click: 1, reload: true, resize: [400, 800], capture: a]")
    assert [*map(str, scenario.browser)] == ['click "1"', "reload true", "resize [400,800]", 'capture "a"']
    assert (scenario.tier, load(tmp_path, scenario.to_yaml())) == ("browser", scenario)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("browser: [resize: [80, 24], capture: a]", "in pixels"),
        ("browser: [reload: false, capture: a]", "reload: true"),
        ("browser: [click: ' ', capture: a]", "give the name"),
        ("browser: [click: Go]", "is captured"),
        ("browser: [capture: a]\nterminal: [capture: a]", "not both"),
        ("browser: [capture: a]\nprompt: Hi", '"browser" takes the place'),
        ("terminal: [click: Go, capture: a]", 'unknown key "click"'),
    ],
)
def test_actions_that_cannot_be_played_are_refused(tmp_path, text, error):
    with pytest.raises(ParityError, match=error):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"page": "/chat"}, "has no meaning"),
        ({"emulator": "kitty"}, 'needs driver = "terminal"'),
        ({"driver": "browser", "attach": "devtools", "page": "/"}, "opens its own page"),
        ({"driver": "browser", "capabilities": {}}, 'needs attach = "webdriver"'),
    ],
)
def test_keys_that_would_be_ignored_are_refused(keys, error):
    with pytest.raises(ParityError, match=error):
        validate(AgentConfig, {"command": ["x"]} | keys, "parity.toml")


def test_edits_go_node_by_node_and_the_same_slip_is_one_cause_whatever_the_reply():
    def edits(reply):
        ours = ["document", "  log", f"    text: {reply}", '  button "Send"']
        theirs = [
            "document",
            "  main",
            "    log",
            *[f"      text: {reply}"] * 2,
            '  button "Send" [disabled]',
        ]
        return judge_traces(trace_of(a={"lines": ours}), trace_of(a={"lines": theirs})).findings[0].edits

    one, other = edits("Hi."), edits("Bye.")
    assert [edit.words for edit in one] == [
        "added: main",
        "under another parent: log",
        "once more: text: Hi.",
        'button "Send" → button "Send" [disabled]',
    ]
    assert [edit.cause for edit in one] == [edit.cause for edit in other]
    assert one[2].id != other[2].id


LINES = st.lists(
    st.builds(str.__add__, st.sampled_from(["", "  "]), st.sampled_from(["log", "text: a", "text: b"])),
    min_size=1,
)


@given(LINES, LINES)
def test_the_edits_account_for_every_line_that_differs(ours, theirs):
    edits = list(tree_edits("\n".join(ours), "\n".join(theirs)))
    gone, new = (
        Counter(line for edit in edits for line in json.loads(edit.exact[side])) for side in ("old", "new")
    )
    assert Counter(ours) - gone + new == Counter(theirs)
    assert bool(edits) == (ours != theirs)
