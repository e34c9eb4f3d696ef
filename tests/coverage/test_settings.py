import pytest

from parity.base.secret_masking import Secrets
from parity.coverage.settings import changed_settings
from parity.run.process.tracers.hits import Layout
from tests.coverage.shops import put


def changed(folder, name, old, new, secrets=()):
    put(folder / "old", {name: old})
    put(folder / "new", {name: new})
    layouts = (Layout(homes=(str(folder / side),)) for side in ("old", "new"))
    return set(changed_settings(*layouts, Secrets(secrets)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rules.json", '{"limit": 750, "same": 3, "tiers": ["gold"]}'),
        ("conf/rules.yaml", "\ufefflimit: 750\r\nsame: 3\r\nsince: 2024-01-01\r\ntiers: [gold]\r\n"),
        ("rules.toml", 'limit = 750\nsame = 3\nsince = 2024-01-01\nnone = nan\ntiers = ["gold"]'),
    ],
)
def test_the_values_that_differ_are_taken_with_their_keys(tmp_path, name, text):
    new = text.replace("750", "700").replace("gold", "Frequent flyer")
    assert changed(tmp_path, name, text, new) == {"limit", 750, 700, "tiers", "gold", "Frequent flyer"}


@pytest.mark.parametrize(
    "text",
    [
        '{"api_keys": ["sesame"]}',
        '{"password": 1234}',
        '{"9": "aB3dE9xQ"}',
        '{"9": "qHwZkTrbVn"}',
        '{"9": "blue sesame"}',
    ],
)
def test_what_may_be_a_credential_is_not_taken(tmp_path, text):
    assert changed(tmp_path, "rules.json", "{}", text, ["blue sesame"]) == set()


@pytest.mark.parametrize("name", ["rules.json", "rules.yaml", "rules.toml"])
def test_a_file_that_cannot_be_read_gives_nothing(tmp_path, name):
    assert changed(tmp_path, name, "{ [", "{ [ 7") == set()
