"""The store of runs: `.parity/runs/`, with one folder for each command.

    <ULID>/
        manifest.json        which agents were compared
        fingerprint.json     what they were made of
        index.jsonl          a line for each scenario, added as soon as the scenario has finished
        scenarios/NAME.RUN/  the trace and the raw output of one run
        reuse/KEY            is there while the runs that have this reuse key may stand in for new ones
        lines.json           in which scenarios each line ran
        map.json             the map of the reference, if a scenario needed it
        results.json         written last, so that a command that was stopped has none

A folder that is past the last ten, and still holds the newest run of something, moves to `.parity/older/`.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any, TypeVar

import ulid

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.locks import locked
from parity.base.storage import MB, display_path, read_text, write_atomically, write_error
from parity.base.validation import StrictModel, parse_json, to_plain_data, validate
from parity.compare.facets.shared import Role
from parity.coverage.table import LineTable
from parity.run.folders import remove_tree
from parity.run.process.tracers.hits import Hits
from parity.run.recording import HITS_FILE, Recording
from parity.scenario.adaptation import Adaptation
from parity.store.fingerprint import Fingerprint, Parts
from parity.store.state_folder import clear_project_drafts, state_folder
from parity.trace.masking import Mask
from parity.trace.model import RunMetadata, Trace

M = TypeVar("M", bound=StrictModel)

RESULTS_FILE = "results.json"
_TRACE_FILE = "trace.json"
_KEPT_FOLDERS = 10
_KEPT_REUSE_KEYS = 12


class RunRecord(StrictModel):
    """One run of one agent: all that is stored of its `Recording` beside its files."""

    # The end of its folder's name, such as `candidate-again`.
    name: str
    files: list[str]
    trace_digest: str
    aside: RunMetadata = RunMetadata()
    void: str | None = None
    stderr_tail: str = ""
    side_calls: dict[str, int] = {}
    used_masks: list[Mask] = []
    is_warm: bool = False
    seconds: float = 0
    # What reuse finds it by. A run without one is never reused.
    slot: str | None = None


class ScenarioRecord(StrictModel):
    """The runs of one scenario. With their traces, this is all that judging the scenario again takes."""

    scenario: str
    # What names it on the command line, if it is no part of the suite.
    file: str | None = None
    parts: Parts
    runs: list[RunRecord] = []
    # The names of each side's runs, in the order in which they were judged.
    judged: dict[Role, list[str]] = {}
    unplayed: list[str] = []
    offered_tools: list[str] = []
    called_tools: list[str] = []
    # The agents on the map of the reference, if one had been made, and those of them that asked.
    agents: list[str] = []
    reached_agents: list[str] = []
    has_partial_map: bool = False
    seconds: float = 0
    adaptation: Adaptation | None = None


class Manifest(StrictModel):
    reference: str
    candidate: str
    from_baseline: bool
    # The paths that the agents' `ignore` kept out of the traces.
    ignore: list[str] = []

    @property
    def sides(self) -> tuple[str, str, bool]:
        return self.reference, self.candidate, self.from_baseline


@dataclass(frozen=True)
class RunFolder:
    """One command's folder. Whatever in it is damaged counts as absent, and is made again."""

    path: Path

    @property
    def results_file(self) -> Path:
        return self.path / RESULTS_FILE

    @property
    def is_finished(self) -> bool:
        return self.results_file.exists()

    @property
    def is_stopped(self) -> bool:
        """Whether its command ended without results. One that is still going on holds the folder's lock."""
        if self.is_finished:
            return False
        # The lock on the parent keeps this test from meeting a folder between its making and its locking.
        with suppress(OSError), locked(self.path.parent, wait=True), locked(self.path):
            return not self.is_finished
        return False

    @cached_property
    def manifest(self) -> Manifest | None:
        """None for the folder of `parity judge`, which holds only results."""
        return self._load(Manifest, "manifest.json")

    @cached_property
    def fingerprint(self) -> Fingerprint | None:
        return self._load(Fingerprint, "fingerprint.json")

    @cached_property
    def lines(self) -> LineTable | None:
        with suppress(OSError, ValueError):
            return LineTable.model_validate_json((self.path / "lines.json").read_bytes())
        return None

    @property
    def scenario_names(self) -> list[str]:
        return list(self._index)

    @property
    def scenario_words(self) -> list[tuple[str, str | None]]:
        """Each finished scenario's name, and its `file`."""
        return [(name, line.get("file")) for name, line in self._index.items()]

    def scenario(self, name: str) -> ScenarioRecord | None:
        with suppress(KeyError, ParityError):
            return validate(ScenarioRecord, self._index[name], name)
        return None

    def find_run(self, slot: str) -> Recording | None:
        """Return the run that was stored for this slot, with all its files."""
        scenario = self.scenario(self._scenario_by_slot[slot]) if slot in self._scenario_by_slot else None
        if scenario is None:
            return None
        record = next(run for run in scenario.runs if run.slot == slot)
        return self.load_run(scenario.scenario, record, with_raw_files=True)

    def load_run(self, scenario: str, record: RunRecord, *, with_raw_files: bool = False) -> Recording | None:
        folder = self._run_path(scenario, record.name)
        try:
            names = record.files if with_raw_files else [_TRACE_FILE]
            files = {name: (folder / name).read_bytes() for name in names}
            if _digest(files[_TRACE_FILE]) != record.trace_digest:
                return None
            trace = Trace.from_json(files[_TRACE_FILE])
            hits = Hits.model_validate_json(files[HITS_FILE]) if HITS_FILE in files else None
        except (OSError, KeyError, ValueError, ParityError):
            return None
        return Recording(
            trace.model_copy(update={"aside": record.aside}),
            void=record.void,
            stderr_tail=record.stderr_tail,
            side_calls=record.side_calls,
            used_masks=set(record.used_masks),
            is_warm=record.is_warm,
            hits=hits,
            seconds=record.seconds,
            slot=record.slot,
            stored_files=files,
        )

    def has_intact_trace(self, scenario: str, record: RunRecord) -> bool:
        with suppress(OSError):
            content = (self._run_path(scenario, record.name) / _TRACE_FILE).read_bytes()
            return _digest(content) == record.trace_digest
        return False

    def trace(self, scenario: str, run: str) -> Trace | None:
        path = self._run_path(scenario, run) / _TRACE_FILE
        return Trace.from_file(path) if path.is_file() else None

    def picture(self, scenario: str, run: str, capture: str) -> bytes | None:
        # The capture's name comes from a file and may be a path, so it is compared and never joined.
        for path in self._run_path(scenario, run).glob("*.png"):
            if path.stem == capture:
                return path.read_bytes()
        return None

    def app_map(self) -> Json:
        path = self.path / "map.json"
        return parse_json(read_text(path, max_bytes=64 * MB), display_path(path)) if path.is_file() else None

    def save_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.path / "manifest.json", jsontext.dumps(to_plain_data(manifest)))

    def save_fingerprint(self, fingerprint: Fingerprint) -> None:
        write_atomically(self.path / "fingerprint.json", jsontext.dumps(to_plain_data(fingerprint)))

    def save_map(self, document: dict[str, Json]) -> None:
        write_atomically(self.path / "map.json", jsontext.dumps(document, indent=True) + "\n")

    def save_lines(self, table: LineTable) -> None:
        write_atomically(self.path / "lines.json", table.model_dump_json(exclude_defaults=True))

    def save_run(self, scenario: str, name: str, recording: Recording) -> RunRecord:
        """Write the run's files. The run counts only once `save_scenario` has been given the record."""
        files = recording.files()
        for file, content in files.items():
            write_atomically(self._run_path(scenario, name) / file, content)
        return RunRecord(
            name=name,
            files=list(files),
            trace_digest=_digest(files[_TRACE_FILE]),
            aside=recording.trace.aside,
            void=recording.void,
            stderr_tail=recording.stderr_tail,
            side_calls=recording.side_calls,
            used_masks=list(recording.used_masks),
            is_warm=recording.is_warm,
            seconds=recording.seconds,
            slot=recording.slot,
        )

    def save_scenario(self, record: ScenarioRecord) -> None:
        path = self.path / "index.jsonl"
        try:
            with path.open("ab") as index:
                index.write(jsontext.dumps(to_plain_data(record)).encode() + b"\n")
        except OSError as error:
            raise write_error(path, error) from None

    def discard_runs(self) -> None:
        (self.path / "index.jsonl").unlink(missing_ok=True)
        remove_tree(self.path / "scenarios")

    @property
    def reuse_keys(self) -> list[str]:
        return sorted(path.name for path in self.path.glob("reuse/[!.]*"))

    def reuse_condition(self, key: str) -> str | None:
        """Return what `allow_reuse` noted for the key, or None if its runs here may not be reused."""
        with suppress(OSError, ValueError):
            return (self.path / "reuse" / key).read_text()
        return None

    def allow_reuse(self, key: str, condition: str) -> None:
        write_atomically(self.path / "reuse" / key, condition)

    def forbid_reuse(self, key: str) -> None:
        (self.path / "reuse" / key).unlink(missing_ok=True)

    @cached_property
    def _index(self) -> dict[str, dict[str, Any]]:
        """Each scenario's line as plain data. Most lines are never needed, so none is validated here."""
        lines = {}
        with suppress(OSError), (self.path / "index.jsonl").open("rb") as index:
            for text in index:
                # A kill may have cut the last line short.
                with suppress(ValueError, KeyError, TypeError):
                    line: Any = jsontext.loads(text.decode(), jsontext.MAX_DEPTH + 10)
                    lines[line["scenario"]] = line
        return lines

    @cached_property
    def _scenario_by_slot(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, line in self._index.items():
            with suppress(KeyError, TypeError, AttributeError):
                found |= {run.get("slot"): name for run in line["runs"]}
        return found

    def _run_path(self, scenario: str, run: str) -> Path:
        # The run is part of the last name, so that the scenarios `a` and `a/reference` do not collide.
        return self.path / "scenarios" / f"{scenario}.{run}"

    def _load(self, model: type[M], name: str) -> M | None:
        path = self.path / name
        with suppress(ParityError):
            return validate(model, parse_json(read_text(path, max_bytes=1024 * MB), display_path(path)), name)
        return None


def run_folders(root: Path) -> list[RunFolder]:
    """Return every folder in the store, newest first. One that is not named by a ULID is not ours."""
    paths = [*root.glob(".parity/runs/*"), *root.glob(".parity/older/*")]
    paths.sort(key=lambda path: path.name, reverse=True)
    return [RunFolder(path) for path in paths if _is_ulid(path.name)]


# Takes a scenario's name and `file`, and says whether the scenario still exists.
ScenarioTest = Callable[[str, str | None], bool]


@contextmanager
def new_folder(root: Path, exists: ScenarioTest, shards: int = 1) -> Iterator[RunFolder]:
    """Make and lock the folder of this command, after removing those that are no longer needed."""
    clear_project_drafts(root)
    store = state_folder(root) / "runs"
    store.mkdir(exist_ok=True)
    # Shards go a whole round at a time.
    kept = shards * ceil(_KEPT_FOLDERS / shards)
    with ExitStack() as stack:
        # With the lock on the store, no folder can be between being made and being locked.
        with locked(store, wait=True):
            _prune(root, exists, kept - 1)
            path = store / ulid.new().str
            path.mkdir()
            stack.enter_context(locked(path))
        yield RunFolder(path)


def _prune(root: Path, exists: ScenarioTest, kept: int) -> None:
    folders = run_folders(root)
    if len(folders) <= kept and all(folder.is_finished for folder in folders):
        return
    keys = [key for folder in folders for key in folder.reuse_keys]
    recent_keys = set(list(dict.fromkeys(keys))[:_KEPT_REUSE_KEYS])
    seen: set[tuple[object, str]] = set()
    for age, folder in enumerate(folders):
        uses = _uses(folder, exists, recent_keys)
        is_needed = not uses <= seen
        seen |= uses
        if age < kept and (is_needed or folder.is_finished):
            continue
        # A command that is going on in another terminal holds its folder's lock.
        with suppress(OSError), locked(folder.path):
            if is_needed:
                older = root / ".parity" / "older"
                older.mkdir(exist_ok=True)
                folder.path.rename(older / folder.path.name)
            elif age >= kept or not folder.is_finished:
                # First, so that a removal that is cut short leaves nothing that looks complete.
                folder.results_file.unlink(missing_ok=True)
                remove_tree(folder.path)


def _uses(folder: RunFolder, exists: ScenarioTest, reuse_keys: set[str]) -> set[tuple[object, str]]:
    """Return what the folder could be asked for: a scenario, by the sides to judge or by a key to reuse."""
    askers: list[object] = [key for key in folder.reuse_keys if key in reuse_keys]
    if folder.is_finished and folder.manifest:
        askers.append(folder.manifest.sides)
    scenarios = [file or name for name, file in folder.scenario_words if exists(name, file)]
    return {(asker, scenario) for asker in askers for scenario in scenarios}


def _is_ulid(name: str) -> bool:
    try:
        ulid.from_str(name)
    except ValueError:
        return False
    return True


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
