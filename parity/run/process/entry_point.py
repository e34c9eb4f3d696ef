"""Which program a command really starts, behind its links, launchers and wrapper scripts.

Nothing is run to find that out. What cannot be followed counts as the program itself.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from parity.run.process.interpreters import PYTHON, shebang

_SHELL = re.compile(r"(ba|da|z|k|a)?sh")
# Programs that run the code, or the command, that their arguments name.
LAUNCHER = re.compile(
    r"env|exec|nice|nohup|timeout|stdbuf|xvfb-run|node(js)?|bunx?|deno|tsx|ts-node|npx|npm|pnpm|yarn"
    r"|uv|poetry|pdm|hatch|ruby|bundle|perl|php|java|dotnet|go|cargo|uvicorn|gunicorn|streamlit|chainlit"
)
# The value of such an option is not the program, even where it is code.
_OPTIONS_WITH_VALUE = ("-r", "--require", "--import", "--loader", "--env-file", "--config", "-X", "-W")
_CODE_SUFFIXES = {".py", ".pyz", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx", ".jsx", ".sh", ".rb"}
_CODE_SUFFIXES |= {".pl", ".php", ".jar", ".dll", ".go", ".exs", ".lua", ".java", ".kts"}
_ASSIGNMENT = re.compile(r"(?:(?:export|readonly|local) +)?([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:\{(\w+)(?::?-[^}]*)?\}|(\w+))")
# The usual ways in which a script asks for its own folder, innermost first.
_OWN_PATH = re.compile(r"\$\{BASH_SOURCE(?:\[0\])?(?::-\$0)?\}|\$BASH_SOURCE")
_OWN_FOLDER = re.compile(r"\$\{0%/\*\}")
_SUBSTITUTION = re.compile(r"\$\(((?:[^()'$]|'[^']*'|\$(?!\())*)\)|`([^`]*)`")
_MAX_WRAPPER_BYTES = 64 * 1024
_MAX_DEPTH = 8


@dataclass
class EntryPoint:
    """What is known of the code that a command runs."""

    # The script or binary, with its links resolved.
    file: Path | None = None
    # The module that Python is told to run, or that a console script imports.
    module: str | None = None
    # The links and wrapper scripts that lead to it.
    aliases: list[Path] = field(default_factory=list)
    # The Python that runs it, with no link resolved, since its place tells its virtual environment.
    python: Path | None = None
    # The folders that a launcher is told to work in, as by `uv run --project`.
    projects: list[Path] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)


def find_entry_point(command: Sequence[str], environment: Mapping[str, str]) -> EntryPoint:
    entry = EntryPoint(environment=dict(environment))
    # A word may be too long for a path, or hold a NUL.
    with suppress(OSError, ValueError, RuntimeError):
        _follow_command(command, entry, _MAX_DEPTH)
    return entry


def is_code(path: Path) -> bool:
    """Return whether a path names a script or a program, and not data."""
    if not os.path.isfile(path):  # noqa: PTH113
        return False
    return path.suffix in _CODE_SUFFIXES or not path.suffix or bool(shebang(path))


def _follow_command(words: Sequence[str], entry: EntryPoint, depth: int) -> None:
    if not words or not depth:
        return
    name = Path(words[0]).name
    program = _locate(words[0], entry)
    if PYTHON.fullmatch(name):
        entry.python = program
    if PYTHON.fullmatch(name) or _SHELL.fullmatch(name) or LAUNCHER.fullmatch(name):
        _follow_arguments(name, words[1:], entry, depth - 1)
    elif program:
        _follow_file(program, entry, depth - 1)


def _follow_arguments(launcher: str, words: Sequence[str], entry: EntryPoint, depth: int) -> None:
    """Follow the first of a launcher's arguments that is code."""
    runs_commands = not (PYTHON.fullmatch(launcher) or launcher in ("node", "nodejs"))
    previous = ""
    for index, word in enumerate(words):
        option, previous = previous, word
        assignment = _ASSIGNMENT.fullmatch(word)
        path = Path(word.rpartition("=")[2] if word.startswith("-") else word)
        if option in _OPTIONS_WITH_VALUE or word.partition("=")[0] in _OPTIONS_WITH_VALUE:
            continue
        if _SHELL.fullmatch(launcher) and re.fullmatch("-[a-z]*c", option):
            _follow_script(word, None, entry, depth)
            return
        if option == "-m":
            entry.module = word
            return
        if option in ("-c", "-e"):
            return
        if assignment:
            entry.environment[assignment[1]] = assignment[2]
        elif path.is_absolute() and os.path.isdir(path):  # noqa: PTH112
            entry.projects.append(path)
        elif path.name == "Cargo.toml" and path.is_absolute():
            entry.projects.append(path.parent)
        elif runs_commands and word not in ("run", "exec", "start") and _is_program(word, entry):
            _follow_command(words[index:], entry, depth)
            return
        else:
            script = _first_code([project / path for project in [*entry.projects, Path()]])
            if script:
                _follow_file(script, entry, depth)
                return


def _first_code(paths: Sequence[Path]) -> Path | None:
    return next((path for path in paths if path.is_absolute() and is_code(path)), None)


def _is_program(word: str, entry: EntryPoint) -> bool:
    return not word.startswith("-") and _locate(word, entry) is not None


def _locate(word: str, entry: EntryPoint) -> Path | None:
    """Return the program that a command's first word names. A launcher looks in its project first."""
    if "/" in word and not word.startswith("/"):
        return _first_code([project / word for project in entry.projects])
    folders = []
    for project in entry.projects:
        folders += [str(project / ".venv/bin"), str(project / "node_modules/.bin")]
    folders += [each for each in entry.environment.get("PATH", "").split(os.pathsep) if each.startswith("/")]
    found = shutil.which(word, path=os.pathsep.join(folders))
    return Path(os.path.normpath(found)) if found else None


def _follow_file(path: Path, entry: EntryPoint, depth: int) -> None:
    path = Path(os.path.normpath(path))
    real = path.resolve()
    if real == entry.file:
        return
    entry.file = real
    if path != real:
        entry.aliases.append(path)
    interpreter = next(iter(shebang(real)), "")
    is_python = PYTHON.fullmatch(Path(interpreter).name)
    is_shell = _SHELL.fullmatch(Path(interpreter).name) or real.suffix == ".sh"
    if not (is_python or is_shell) or real.stat().st_size > _MAX_WRAPPER_BYTES:
        return
    text = real.read_text(errors="replace")
    if is_python:
        entry.python = entry.python or _locate(interpreter, entry)
    # For a Python whose path is long or has a space, installers write a script that begins as a shell's.
    relaunch = re.search(r"(?m)^'''exec' (.*) \"\$0\" \"\$@\"$", text)
    if relaunch:
        entry.python = Path("".join(_words(relaunch[1], {"0": str(real)})))
    if is_python or relaunch:
        console_script = re.search(r"(?ms)^from ([\w.]+) import \w+$.*^\s+sys\.exit\([\w.]+\(\)\)", text)
        if console_script and real.parent.name == "bin":
            entry.module = console_script[1]
    else:
        _follow_script(text, real, entry, depth)


def _follow_script(text: str, script: Path | None, entry: EntryPoint, depth: int) -> None:
    """Follow the command to which a shell script hands its arguments, or else its last one."""
    variables = entry.environment | {"0": str(script or "")}
    commands = []
    for line in _statements(text):
        assignment = _ASSIGNMENT.fullmatch(line)
        words = _words(assignment[2] if assignment else line, variables)
        if assignment and len(words) == 1:
            # A later value is mostly for a special case, such as Windows.
            is_first = assignment[1] not in variables or assignment[1] in entry.environment
            if is_first:
                variables[assignment[1]] = words[0]
        elif words[:1] == ["cd"] and words[-1].startswith("/"):
            entry.projects.append(Path(os.path.normpath(words[-1])))
        elif words[:1] in (["."], ["source"]) and words[-1].endswith("/bin/activate"):
            variables["PATH"] = f"{Path(words[-1]).parent}{os.pathsep}{variables.get('PATH', '')}"
        elif script is None or line.startswith("exec ") or re.search(r"\$\{?[@*1]", line):
            commands.append(["env", *_words(line, variables)])
    entry.environment = variables
    for command in reversed(commands):
        before = (entry.file, entry.module)
        _follow_command(command, entry, depth)
        if (entry.file, entry.module) != before:
            entry.aliases += [script] if script else []
            return


def _statements(text: str) -> Iterator[str]:
    """Yield the simple commands of a shell script. The `&&` in a command substitution does not end one."""
    for line in text.replace("\\\n", " ").splitlines():
        if "$(" in line or "`" in line:
            yield line.strip()
        else:
            yield from (part.strip() for part in re.split(r"&&|;", line))


def _words(line: str, variables: Mapping[str, str]) -> list[str]:
    """Split a line of a shell script, with its variables and the usual ways to name a folder filled in."""
    line = _OWN_FOLDER.sub("$(dirname $0)", _OWN_PATH.sub("$0", line))
    known = dict(variables)

    def substitute(match: re.Match[str]) -> str:
        name = f"_{len(known)}"
        known[name] = _output_of(_split(match[1] or match[2] or "", known))
        return f"${{{name}}}"

    count = 1
    while count:
        line, count = _SUBSTITUTION.subn(substitute, line)
    return _split(line, known)


def _split(line: str, variables: Mapping[str, str]) -> list[str]:
    try:
        words = shlex.split(line, comments=True)
    except ValueError:
        return []
    return [_VARIABLE.sub(lambda match: variables.get(match[1] or match[2], "?"), word) for word in words]


def _output_of(words: Sequence[str]) -> str:
    """Return what a command prints that only works out a path. Of any other, the result names no file."""
    paths = [word for word in words if word.startswith("/")]
    commands = {"dirname", "cd", "realpath", "readlink", "echo"}.intersection(words)
    if not paths or not commands:
        return "?"
    path = os.path.normpath(paths[0])
    return str(Path(path).parent) if "dirname" in commands else path
