from parity import BehaviorTrace, assert_eq, compare_traces
from parity.compare.evidence import Evidence
from parity.compare.verdict import Judge, judge_traces
from parity.config.project import Rules


def saying(text, normalized=None):
    return BehaviorTrace(final_text=text, normalized=normalized, aside={"seconds": 3})


def test_two_known_versions_are_compared_under_the_older():
    old = saying("due <DATE>", 1)
    new = saying("due <DATE +1d>", 2)
    assert_eq(old, new)
    assert_eq(new, old)
    assert compare_traces(old, saying("late <DATE +1d>", 2)).verdict == "diverged"
    assert compare_traces(saying("due <DATE>", 2), new).verdict == "diverged"
    assert judge_traces(old, saying("due <DATE>", 99)).reason_code == "unknown_rules"


def test_a_candidate_that_is_wrong_in_one_of_its_runs_diverges():
    right = Evidence(saying("yes"))
    wrong = Evidence(saying("no"))
    assert Judge(Rules()).judge([right], [right, right]).verdict == "match"
    assert Judge(Rules()).judge([right], [right, wrong, right]).verdict == "diverged"


def test_noise_in_any_further_run_of_the_reference_counts():
    runs = [Evidence(saying(f"job {n}")) for n in (1, 1, 2, 3)]
    assert Judge(Rules()).judge(runs[:2], runs[3:]).verdict == "diverged"
    judgement = Judge(Rules()).judge(runs[:3], runs[3:])
    assert (judgement.verdict, judgement.reason_code) == ("flaky", "reference_unsteady")
