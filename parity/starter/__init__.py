"""The starter projects, and copies of packaged scenarios."""

from pathlib import Path

from parity.base import yamltext
from parity.base.errors import ParityError
from parity.base.storage import shown, write_atomically
from parity.scenario.loading import OF_EVERY_PACKED, ScenarioFile

_PROJECTS = {"headless": "project", "http": "http/project"}


def write_starter(folder: Path, driver: str = "headless") -> list[Path]:
    project = Path(__file__).parent / _PROJECTS[driver]
    sources = [
        path for path in sorted(project.rglob("*")) if path.is_file() and "__pycache__" not in path.parts
    ]
    return _copy({folder / source.relative_to(project): source.read_bytes() for source in sources})


def copy_scenarios(files: list[ScenarioFile], folder: Path) -> list[Path]:
    """Without the pack's name in front, so that a copy can run beside its original."""
    return _copy({folder / (file.name.partition("/")[2] + file.path.suffix): _whole(file) for file in files})


def _whole(file: ScenarioFile) -> bytes:
    """With the keys that it has only for being in a pack."""
    given = file.load()
    lacking = {key: value for key, value in OF_EVERY_PACKED.items() if getattr(given, key) == value}
    return file.path.read_bytes() + yamltext.write(lacking).encode()


def _copy(sources: dict[Path, bytes]) -> list[Path]:
    """All or nothing: half a starter beside the user's own files would not run."""
    if taken := [shown(target) for target in sources if target.exists() or target.is_symlink()]:
        more = f" and {len(taken) - 3} more" if len(taken) > 3 else ""
        raise ParityError(
            f"Nothing was written, because it would overwrite {', '.join(taken[:3])}{more}."
            " Name an empty folder."
        )
    for target, content in sources.items():
        write_atomically(target, content)
    return list(sources)
