"""Turning a cassette into a scripted scenario."""

from pathlib import Path

from parity.base.errors import ParityError
from parity.base.storage import display_path, write_atomically
from parity.scenario.step import Usage
from parity.store.cassettes.folder import CassetteFolder
from parity.store.cassettes.format import load_cassette
from parity.store.cassettes.replay import with_real_paths
from parity.suite.plan import Entry


def export_cassette(entry: Entry, cassettes: CassetteFolder, path: Path) -> None:
    """Write a scenario whose steps are the cassette's replies."""
    if not cassettes.path(entry.name).exists():
        raise ParityError(f"There is no cassette for {entry.name}. First: parity cassette record")
    if path.exists():
        raise ParityError(f"{display_path(path)} exists. Remove it, or name another file with --to.")
    recorded = load_cassette(cassettes.path(entry.name)).script(entry.scenario)
    # A step cannot name the workspace, so paths in it become relative.
    relative = {"<WORKSPACE>/": "", "<WORKSPACE>": "."}
    steps = [
        [with_real_paths(step, relative).model_copy(update={"usage": Usage()}) for step in turn.model]
        for turn in recorded.all_turns
    ]
    scripted = recorded.with_steps(steps).model_copy(update={"tier": "scripted"})
    write_atomically(path, scripted.to_yaml())
