import pytest

from parity import BehaviorTrace
from parity.compare.diff import diff
from parity.compare.noise import mark_flaky
from parity.trace.masking import apply_mask


def marked(reference, rerun, candidate):
    findings, masks = mark_flaky(diff(reference, candidate).findings, reference, rerun, candidate, diff)
    return {finding.path: finding.flaky for finding in findings}, masks


def saying(*texts):
    return [BehaviorTrace(final_text=text) for text in texts]


@pytest.mark.parametrize(
    ("texts", "pattern"),
    [
        (("Chunk ID: 03aa8e\nok", "Chunk ID: 9f0c21\nok", "Chunk ID: 123456\nok"), "Chunk ID: ([0-9a-f]{6})"),
        (("PGID: 22144", "PGID: 987", "PGID: 5"), r"PGID: (\d+)"),
        (
            ("session s_my2x2p5o_1jli9kqc", "session s_k2x1zzq0_77hd0a1m", "session s_aaaaaaaa_bbbbbbbb"),
            r"session s_([\w.+/=-]{17})",
        ),
        (("3 files left", "4 files left", "5 files left"), r"(\d+) files left"),
    ],
)
def test_noise_is_flaky_and_gets_a_narrow_mask(texts, pattern):
    flaky, [mask] = marked(*saying(*texts))
    assert flaky == {"final_text": True}
    assert (mask.pattern, mask.facet) == (pattern, "final_text")
    assert len({apply_mask(mask.pattern, text) for text in texts}) == 1


def test_a_steady_difference_beside_noise_in_the_same_value_stays():
    flaky, masks = marked(*saying("pid 11\nall ok", "pid 22\nall ok", "pid 33\nall broken"))
    assert flaky == {"final_text": False}
    assert [mask.pattern for mask in masks] == [r"pid (\d+)"]


def test_noise_elsewhere_does_not_excuse_a_finding():
    traces = [BehaviorTrace(final_text=f"pid {n}", exit_code=code) for n, code in ((1, 0), (2, 0), (3, 1))]
    assert marked(*traces)[0] == {"exit_code": False, "final_text": True}


def test_no_mask_is_proposed_that_would_hide_the_whole_answer():
    assert marked(*saying("heads", "tails", "tails")) == ({"final_text": True}, [])


def test_a_random_file_name_is_flaky_and_another_new_file_is_not():
    def leaving(*names):
        return BehaviorTrace(files={name: {"change": "created", "text": ""} for name in names})

    flaky, [mask] = marked(
        leaving("job-a1b2.log"), leaving("job-c3d4.log"), leaving("job-e5f6.log", "junk.txt")
    )
    assert flaky == {'files["job-a1b2.log"]': True, 'files["job-e5f6.log"]': True, 'files["junk.txt"]': False}
    assert (mask.pattern, mask.facet) == ("job-([0-9a-f]{4})", "files")
