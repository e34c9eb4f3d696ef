"""Kitty as the emulator: one for this process, with a window for each run."""
