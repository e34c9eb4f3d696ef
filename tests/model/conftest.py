from contextlib import ExitStack

import pytest

from tests.model.clients import CLIENTS
from tests.model.served import serving


@pytest.fixture
def model():
    """Starts a scripted model that plays the given steps."""
    with ExitStack() as stack:
        yield lambda *steps, **options: stack.enter_context(serving(steps, **options))


@pytest.fixture(params=CLIENTS, ids=lambda kind: kind.name)
def kind(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture
def start(model, kind, stream):
    def start(*steps, retries=0, **options):
        served = model(*steps, **options)
        return served, kind(served.url, stream, retries)

    return start
