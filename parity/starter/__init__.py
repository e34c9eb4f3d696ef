"""Copies a starter project, or scenarios of a pack, into the user's folder."""

from pathlib import Path

from parity.base import yamltext
from parity.base.errors import ParityError
from parity.base.storage import display_path, write_atomically
from parity.scenario.loading import BUILT_IN_DEFAULTS, ScenarioFile

_PROJECT_BY_DRIVER = {"headless": "project", "http": "http/project"}


def write_starter(folder: Path, driver: str = "headless") -> list[Path]:
    """Copy the starter project for a driver into `folder`, and return the paths that were written."""
    project = Path(__file__).parent / _PROJECT_BY_DRIVER[driver]
    contents = {}
    for source in sorted(project.rglob("*")):
        if source.is_file() and "__pycache__" not in source.parts:
            contents[folder / source.relative_to(project)] = source.read_bytes()
    return _write_new_files(contents)


def write_skill(folder: Path) -> list[Path]:
    """Write the instructions for a coding agent. Claude Code reads its own folder, and others `.agents`."""
    uses_claude = (folder / ".claude").is_dir() or (folder / "CLAUDE.md").exists()
    path = folder / (".claude" if uses_claude else ".agents") / "skills/parity/SKILL.md"
    return _write_new_files({path: Path(__file__).with_name("SKILL.md").read_bytes()}, "Delete that first.")


def copy_scenarios(files: list[ScenarioFile], folder: Path) -> list[Path]:
    """Copy scenarios of a pack into `folder`, and return the paths that were written.

    A copy's name lacks the pack's name in front, so that it can run beside its original.
    """
    contents = {}
    for file in files:
        name_in_pack = file.name.partition("/")[2]
        contents[folder / (name_in_pack + file.path.suffix)] = _standalone_content(file)
    return _write_new_files(contents)


def _standalone_content(file: ScenarioFile) -> bytes:
    """Return a pack's scenario file, followed by the keys that it gets only by being in a pack."""
    scenario = file.load()
    implied_keys = {key: value for key, value in BUILT_IN_DEFAULTS.items() if getattr(scenario, key) == value}
    return file.path.read_bytes() + yamltext.write(implied_keys).encode()


def _write_new_files(contents: dict[Path, bytes], advice: str = "Name an empty folder.") -> list[Path]:
    """Write all the files, or none if any exists. Half a starter beside the user's files would not run."""
    existing = [display_path(path) for path in contents if path.exists() or path.is_symlink()]
    if existing:
        more = f" and {len(existing) - 3} more" if len(existing) > 3 else ""
        raise ParityError(
            f"Nothing was written, because it would overwrite {', '.join(existing[:3])}{more}. {advice}"
        )
    for path, content in contents.items():
        write_atomically(path, content)
    return list(contents)
