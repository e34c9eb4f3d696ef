"""The project that `parity init --driver http` writes."""

import pytest

from tests.projects import failing

pytestmark = pytest.mark.slow


@pytest.fixture
def starter(project):
    assert project("init", "--driver", "http").returncode == 0
    return project


def test_the_doctor_finds_nothing_to_mend(starter):
    done = starter("doctor")
    assert (done.returncode, "All is set." in done.stdout) == (0, True)


def test_the_ports_slip_is_found_and_is_its_only_difference(starter):
    status, results = starter.results()
    assert (status, {name: failing(result) for name, result in results.items()}) == (
        1,
        {"refund": [("services.orders[0].json.cents", 1999, 1998)], "shop-is-down": [], "two-customers": []},
    )
    port = starter.root / "agents/port.py"
    port.write_text(port.read_text().replace("int(amount", "round(amount"))
    done = starter("run")
    assert (done.returncode, "WARNING" in done.stdout) == (0, False)
