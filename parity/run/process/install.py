"""The folders in which an agent is installed, each with a name that is the same for every kind of install.

`<INSTALL>` is the program's own folder, and `<PACKAGES>` any folder from which Node or Python loads packages.
`<CHECKOUT>` is a repository or an npm prefix around the program. These names only go into traces. They give
the agent no access.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from parity.base import jsontext
from parity.base.patterns import fill
from parity.config.agent import AgentConfig
from parity.run.process.entry_point import EntryPoint, find_entry_point, is_code
from parity.trace.install_folders import InstallFolder

_INSTALL = "<INSTALL>"
_PACKAGES = "<PACKAGES>"
_CHECKOUT = "<CHECKOUT>"
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", ".git")
# A program in such a folder belongs to the folder above.
_SUBFOLDERS = {"bin", "sbin", "libexec", "lib", "src"}
_SUBFOLDERS |= {"dist", "build", "out", "bundle", "target", "release", "debug"}
# Many programs are installed into these, and into the folders above the user's home.
_SHARED_PREFIXES = ("/usr", "/usr/local", "/opt", "/opt/local", "/opt/homebrew", "/snap", "/tmp", "/var/tmp")
_SHARED_PREFIXES_IN_HOME = (".local", ".cargo", "go", "Downloads")
# The last normalizing rules that took the folder of any file in a command for the agent's.
_RULES_THAT_MASK_DATA = 2

_Named = tuple[Path, str]


@dataclass(frozen=True)
class Install:
    # Each folder or file with its placeholder. Of two for one path, the first counts.
    paths: Sequence[_Named] = ()
    # A folder that is called `<AGENT>` among the machine's folders, although it holds only the user's data.
    data_folder: Path | None = None
    entry: EntryPoint = field(default_factory=EntryPoint)

    @property
    def home(self) -> Path | None:
        """The program's own folder."""
        return next((path for path, placeholder in self.paths if placeholder == _INSTALL), None)

    @property
    def package_folders(self) -> list[Path]:
        return [path for path, placeholder in self.paths if placeholder == _PACKAGES]

    def as_masked(self, mask: Callable[[str], str]) -> dict[str, InstallFolder]:
        """Return the notes for a trace, by each way in which `mask` spells one of the paths."""
        folders: dict[str, InstallFolder] = {}
        for path, placeholder in self.paths:
            for spelling in map(mask, _spellings(path)):
                # Another agent's install may be this one's checkout, so only a comparison can mask that.
                is_masked = not spelling.startswith(("<ROOT>", "<REPO>", "<AGENT>", "<VENV>"))
                is_masked = is_masked and placeholder != _CHECKOUT
                if spelling != placeholder:
                    folders.setdefault(spelling, InstallFolder.of(spelling, placeholder, is_masked=is_masked))
        for spelling in map(mask, _spellings(self.data_folder) if self.data_folder else []):
            note = InstallFolder.of(spelling, "<AGENT>", until_rules=_RULES_THAT_MASK_DATA)
            folders.setdefault(spelling, note)
        return folders


def find_install(agent: AgentConfig, root: Path, machine: Sequence[tuple[str, Path]]) -> Install:
    """Return where the agent is installed. `machine` has the folders that have a placeholder already."""
    values = {"root": str(root)}
    environment = {"PATH": os.environ.get("PATH", os.defpath)}
    environment |= {name: os.environ[name] for name in agent.pass_env if name in os.environ}
    environment |= {name: fill(value, values) for name, value in agent.env.items()}
    command = [fill(word, values) for word in agent.command]
    entry = find_entry_point(command, environment)

    paths: dict[Path, str] = {}
    with suppress(OSError, ValueError):
        for path, placeholder in _named_paths(entry, root):
            if not _is_shared(path):
                paths.setdefault(path, placeholder)
    for alias in entry.aliases:
        name = _name_within(paths, entry.file) if entry.file else None
        if name:
            paths.setdefault(alias, name)

    script_folder = dict(machine).get("AGENT")
    if script_folder is None:
        return Install(list(paths.items()), entry=entry)
    name = _name_within(paths, script_folder.resolve())
    if name:
        paths.setdefault(script_folder, name)
    holds_code = any(is_code(Path(word)) for word in command if Path(word).parent == script_folder)
    holds_install = any(path.is_relative_to(script_folder.resolve()) for path in paths)
    is_data = not (name or holds_code or holds_install)
    return Install(list(paths.items()), script_folder if is_data else None, entry)


def _spellings(path: Path) -> list[str]:
    """Return the path as it is and resolved, each also as in a URL and with JSON's escapes."""
    spellings = []
    # A link to the program is named for what it leads to, which has a name of its own.
    resolved = path.parent.resolve() / path.name if path.is_file() else path.resolve()
    for text in dict.fromkeys([str(path), str(resolved)]):
        spellings += [text, quote(text), quote(text, safe="/@+"), text.replace("/", "\\/")]
    return list(dict.fromkeys(spellings))


def _name_within(paths: dict[Path, str], path: Path) -> str | None:
    """Return what a path is called below the innermost of the named folders, or None if it is in none."""
    for folder in [path, *path.parents]:
        if folder in paths:
            return str(paths[folder] / path.relative_to(folder))
    return None


def _named_paths(entry: EntryPoint, root: Path) -> Iterator[_Named]:
    environment = _virtual_environment(entry)
    import_path = _search_path(entry, "PYTHONPATH") + entry.projects
    packages: dict[str, Path] = {}
    if environment:
        yield environment, "<VENV>"
    for folder in _site_packages(entry, environment):
        yield folder, _PACKAGES
        packages |= _mapped_packages(folder)
        import_path += _editable_folders(folder)
    for folder in reversed(import_path):
        if any(folder.glob("*.dist-info")):
            # It was filled by `pip install --target`.
            yield folder, _PACKAGES
        packages |= _python_packages(folder)
        packages |= _python_packages(folder / "src")

    homes = []
    if entry.module:
        name = entry.module.partition(".")[0]
        # It may be one file, or a package with no `__init__.py`.
        places = [folder / each for folder in import_path for each in (f"{name}.py", name)]
        package = packages.get(name) or next(filter(Path.exists, places), None)
        if package:
            packages[name] = package
            homes.append(_without_subfolders(package.parent, root))
    elif entry.file:
        homes.append(_home_of(entry.file, root))
        yield from _files_in_shared_prefix(entry.file)
    homes += [_without_subfolders(project.resolve(), root) for project in entry.projects]
    homes = [home for home in homes if home != environment and not _is_shared(home)]

    if homes:
        yield homes[0], _INSTALL
        packages = _python_packages(homes[0]) | _python_packages(homes[0] / "src") | packages
        yield from _node_packages(homes[0])
    for name, path in packages.items():
        yield path, f"{_PACKAGES}/{name}" if path.is_dir() else f"{_PACKAGES}/{path.name}"
    for folder in _search_path(entry, "NODE_PATH"):
        yield folder, _PACKAGES
    if homes:
        for checkout in _checkouts(homes[0], entry.aliases):
            yield checkout, _CHECKOUT


def _search_path(entry: EntryPoint, variable: str) -> list[Path]:
    folders = [Path(word) for word in entry.environment.get(variable, "").split(os.pathsep)]
    return [folder.resolve() for folder in folders if folder.is_absolute()]


def _is_shared(folder: Path) -> bool:
    home = Path.home()
    if home.is_relative_to(folder) or str(folder) in _SHARED_PREFIXES:
        return True
    return folder.parent == home and folder.name in _SHARED_PREFIXES_IN_HOME


def _home_of(program: Path, root: Path) -> Path:
    """Return the folder that holds a program with its own docs and code."""
    for folder in program.parents:
        is_scoped = folder.parent.name.startswith("@") and folder.parent.parent.name == "node_modules"
        if folder.parent.name == "node_modules" or is_scoped or _declares_program(folder, program):
            return folder
    top = program.parent
    while (top / "__init__.py").exists() and (top.parent / "__init__.py").exists():
        top = top.parent
    # A Python package is a part of the project that it lies in, unless that is the user's project itself,
    # in which each of two agents may be a package.
    project = _without_subfolders(top.parent, root)
    is_package = (top / "__init__.py").exists()
    if is_package and (
        top.parent.name in ("site-packages", "src") or (project != root and _has_manifest(project))
    ):
        return project
    return _without_subfolders(program.parent, root)


def _without_subfolders(folder: Path, root: Path) -> Path:
    while folder.name in _SUBFOLDERS and folder != root and not _has_manifest(folder):
        folder = folder.parent
    return folder


def _has_manifest(folder: Path) -> bool:
    """Return whether a folder is the top of a project. A `package.json` may only set the type of modules."""
    names = [name for name in _MANIFESTS if (folder / name).exists()]
    return bool(names) and (names != ["package.json"] or package_json(folder).keys() != {"type"})


def package_json(folder: Path) -> dict[str, object]:
    with suppress(OSError, ValueError):
        document = jsontext.loads((folder / "package.json").read_text())
        if isinstance(document, dict):
            return document
    return {}


def _declares_program(folder: Path, program: Path) -> bool:
    declared = package_json(folder).get("bin")
    files = declared.values() if isinstance(declared, dict) else [declared]
    return any(isinstance(file, str) and (folder / file).resolve() == program for file in files)


def _checkouts(home: Path, wrappers: Sequence[Path]) -> list[Path]:
    """Return the innermost folder around the program's own that is a project, or holds its wrapper."""
    wrapper_homes = {each.parent.parent if each.parent.name == "bin" else each.parent for each in wrappers}
    return [
        folder
        for folder in home.parents
        if "node_modules" not in folder.parts and (folder in wrapper_homes or _has_manifest(folder))
    ][:1]


def _files_in_shared_prefix(program: Path) -> Iterator[_Named]:
    """Yield the folders that `make install` gives a program, where the prefix holds other programs too."""
    prefix = program.parent.parent
    if program.parent.name == "bin" and _is_shared(prefix):
        for below in ("share", "share/doc", "lib", "libexec"):
            yield prefix / below / program.name, f"{_INSTALL}/{below}/{program.name}"


def _node_packages(home: Path) -> Iterator[_Named]:
    """Yield the folders in which Node looks for the packages of a program, and those where pnpm has them."""
    for parent in [home, *home.parents]:
        folder = parent / "node_modules"
        if folder.is_dir():
            yield folder, _PACKAGES
            for each in sorted(folder.glob(".pnpm/*/node_modules")):
                yield each, _PACKAGES
            # pnpm and `npm link` also give the program's package a link here.
            name = package_json(home).get("name")
            if isinstance(name, str) and (folder / name).resolve() == home:
                yield folder / name, _INSTALL


def _virtual_environment(entry: EntryPoint) -> Path | None:
    prefixes = [path.parent.parent for path in (entry.python, entry.file) if path]
    prefixes += [project / ".venv" for project in entry.projects]
    return next((prefix for prefix in prefixes if (prefix / "pyvenv.cfg").exists()), None)


def _site_packages(entry: EntryPoint, environment: Path | None) -> list[Path]:
    """Return the folders of installed packages, also of `pip install` with `--user` or `--prefix`."""
    prefixes = [environment] if environment else []
    if entry.python and not environment:
        prefixes = [path.parent.parent for path in (entry.file, entry.python.resolve()) if path]
    folders = [folder for prefix in prefixes for folder in prefix.glob("lib*/python*/*-packages")]
    if entry.file:
        folders += [folder for folder in entry.file.parents if folder.name == "site-packages"]
    return sorted(folders)


def _python_packages(folder: Path) -> dict[str, Path]:
    """Return what Python can import from a folder, by name."""
    packages = {path.parent.name: path.parent for path in sorted(folder.glob("*/__init__.py"))}
    return {path.parent.name: path.parent for path in sorted(folder.glob("*/__main__.py"))} | packages


def _editable_folders(site_packages: Path) -> list[Path]:
    """Return the folders of checkouts that `pip install -e` has put on Python's path."""
    files = sorted(site_packages.glob("*.pth"))
    lines = [line for file in files for line in file.read_text(errors="replace").splitlines()]
    return [Path(line).resolve() for line in lines if line.startswith("/")]


def _mapped_packages(site_packages: Path) -> dict[str, Path]:
    """Return the packages of checkouts that setuptools finds with an import hook, by name."""
    packages = {}
    for file in sorted(site_packages.glob("__editable__*finder.py")):
        mapping = re.search(r"(?m)^MAPPING\b.*", file.read_text(errors="replace"))
        for name, path in re.findall(r"'(\w+)': '(/[^']+)'", mapping[0] if mapping else ""):
            # A module that is one file is given without its suffix.
            packages[name] = Path(path if Path(path).is_dir() else f"{path}.py").resolve()
    return packages
