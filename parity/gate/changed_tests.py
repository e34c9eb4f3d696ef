"""The edits since a commit to what the gate judges by. Whoever must pass a test may also weaken it."""

from collections.abc import Iterator
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.printable_text import short_list, shortened
from parity.base.storage import MB, read_text
from parity.config.project import ProjectFolder, parse_toml
from parity.versions.command_runner import CommandRunner
from parity.versions.git import Git

_VERBS = {"A": "added", "D": "deleted"}
_ENTRIES = {"masks": "mask", "waivers": "waiver"}
_MOST_NAMED = 10
_LONGEST_ENTRY = 100


def changes_since(project: ProjectFolder, base: str) -> list[str]:
    """Return a sentence for each kind of edit to the config, scenarios, baselines and cassettes."""
    tools = CommandRunner()
    try:
        commit = Git.at(".", project.root).pin(base, tools)
    except ParityError as error:
        raise ParityError(f"--base: {error}") from None
    changes = [*_config_changes(project, commit, tools)]
    sources = [each for each in project.config.scenarios if not each.startswith(("!", "pack:"))]
    for noun, paths in (("scenarios", sources), ("baselines", ["traces"]), ("cassettes", ["cassettes"])):
        for verb, names in _changed_files(project.root, paths, commit, tools).items():
            changes.append(f"{noun} were {verb}: {short_list(names, _MOST_NAMED)}")
    return [f"since {base}, {change}" for change in changes]


def _config_changes(project: ProjectFolder, commit: str, tools: CommandRunner) -> Iterator[str]:
    name = project.path.name
    if not tools.git(project.root, "ls-tree", commit, "--", name):
        yield f"{name} was added"
        return
    old_text = tools.git(project.root, "cat-file", "blob", f"{commit}:./{name}")
    old = parse_toml(old_text.removeprefix("\ufeff"), f"{name} in {commit[:12]}")
    new = parse_toml(read_text(project.path, max_bytes=4 * MB), name)
    for key, noun in _ENTRIES.items():
        before, after = old.pop(key, []), new.pop(key, [])
        for verb, entries, others in (("added", after, before), ("removed", before, after)):
            for entry in (each for each in entries if each not in others):
                yield f"a {noun} was {verb}: {_describe(entry)}"
    keys = list(_changed_keys(old, new))
    if keys:
        yield f"{name} was changed at {short_list(keys, _MOST_NAMED)}"


def _describe(entry: Json) -> str:
    words = entry.get("reason") or entry.get("pattern") if isinstance(entry, dict) else None
    return shortened(jsontext.dumps(str(words or entry)), _LONGEST_ENTRY)


def _changed_keys(old: dict[str, Json], new: dict[str, Json]) -> Iterator[str]:
    """Yield only the keys, since an agent's table may hold a credential."""
    for key in old | new:
        before, after = old.get(key, {}), new.get(key, {})
        if isinstance(before, dict) and isinstance(after, dict):
            yield from (f"{key}.{inner}" for inner in _changed_keys(before, after))
        elif before != after:
            yield key


def _changed_files(root: Path, paths: list[str], commit: str, tools: CommandRunner) -> dict[str, list[str]]:
    """Return the names of the files below the paths, by what was done to them. Untracked ones are added."""
    top = Git.at(".", root).top or root
    within = [f":(literal){path}" for path in paths if (root / path).resolve().is_relative_to(top)]
    if not within:
        return {}
    fields = tools.git(root, "diff", "--name-status", "--no-renames", "-z", commit, "--", *within).split("\0")
    changed = list(zip(fields[::2], fields[1::2], strict=False))
    untracked = tools.git(
        root, "ls-files", "--others", "--exclude-standard", "--full-name", "-z", "--", *within
    )
    changed += [("A", name) for name in untracked.split("\0") if name]
    by_verb: dict[str, list[str]] = {}
    for status, name in changed:
        by_verb.setdefault(_VERBS.get(status, "changed"), []).append(name)
    return dict(sorted(by_verb.items(), reverse=True))
