"""An agent in a real terminal: the emulator, what it shows, and the scenario's actions on it."""
