"""tmux as the emulator: a private server for each run."""
