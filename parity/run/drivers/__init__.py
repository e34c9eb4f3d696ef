"""The ways of driving an agent. Each is a file or a folder here, and a line in `DRIVERS`."""

from collections.abc import Callable

from parity.config.agent import DriverName
from parity.run.drivers.acp.driver import Acp
from parity.run.drivers.base import Driver
from parity.run.drivers.browser.driver import Browser
from parity.run.drivers.headless import Headless
from parity.run.drivers.http.driver import Http
from parity.run.drivers.program import Program
from parity.run.drivers.repl import Repl
from parity.run.drivers.terminal.driver import Terminal

DRIVERS: dict[DriverName, Callable[[Program], Driver]] = {
    "headless": Headless,
    "repl": Repl,
    "terminal": Terminal,
    "acp": Acp,
    "http": Http,
    "browser": Browser,
}
