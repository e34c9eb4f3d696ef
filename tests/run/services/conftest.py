import pytest

import parity
from tests.run.services.shops import ONE_CALL, shop


@pytest.fixture
def compare(tmp_path):
    def compare(old, new, scenario=ONE_CALL, services=None, masks=(), **settings):
        sides = (
            shop(tmp_path / f"{n}.py", code, services, **settings) for n, code in (("old", old), ("new", new))
        )
        return parity.compare_agents(*sides, scenario, masks=masks)

    return compare


@pytest.fixture
def run(tmp_path):
    def run(code, scenario=ONE_CALL, services=None, **settings):
        return shop(tmp_path / "agent.py", code, services, **settings).run(scenario)

    return run
