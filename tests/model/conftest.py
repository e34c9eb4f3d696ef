from contextlib import ExitStack

import pytest

from tests.model.served import serving


@pytest.fixture
def model():
    """Starts a scripted model that plays the given steps."""
    with ExitStack() as stack:
        yield lambda *steps, **options: stack.enter_context(serving(steps, **options))
