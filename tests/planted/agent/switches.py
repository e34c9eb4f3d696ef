"""Which of the catalogue's switches are on."""

from tests.planted.catalogue import SWITCHES

_state = dict.fromkeys(SWITCHES, False)


def turn_on(name):
    if name not in _state:
        raise SystemExit(f"unknown switch: {name}")
    _state[name] = True


def on(name):
    # A misspelled name raises, where a default would leave its fault unplanted.
    return _state[name]
