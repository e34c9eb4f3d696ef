import pytest

from parity.run.drivers.terminal.driver import EMULATORS
from tests.programs import require_emulator, require_program


@pytest.fixture
def tmux():
    return require_program("tmux")


@pytest.fixture(params=EMULATORS)
def emulator(request):
    return require_emulator(request.param)
