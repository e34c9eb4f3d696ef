"""The usage that an agent reports, where its config says where."""

from tests.projects import ECHO, HELLO, failing

REPORTS = "print(loop()); print(json.dumps({{'usage': {{'in': {}}}}}))"
WHERE = 'final_text = { regex = "^(.*)" }\nusage = { jmespath = "[-1].usage" }'


def test_another_usage_is_one_cause_in_every_scenario(project):
    code = [REPORTS.format(f"len(sys.argv[1]){more}") for more in ("", " * 2")]
    project.set_up(*code, {"hello": HELLO, "echo": ECHO}, both=WHERE)
    _, results = project.results()
    assert failing(results["hello"]) == [("usage[0]", {"in": 7}, {"in": 14})]
    [cause] = project.causes().values()
    assert cause["scenarios"] == ["echo", "hello"]


def test_a_usage_that_is_found_on_neither_side_is_no_match(project):
    _, results = project.set_up(both=WHERE).results()
    assert (results["hello"]["verdict"], results["hello"]["reason_code"]) == ("inconclusive", "unread")


def test_a_usage_that_only_the_candidate_leaves_out_diverges(project):
    _, results = project.set_up(REPORTS.format(1), both=WHERE).results()
    assert failing(results["hello"]) == [("usage[0]", {"in": 1}, None)]
