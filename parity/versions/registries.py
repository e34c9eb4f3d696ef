"""Resolving and installing the versions of an agent that are releases on npm or PyPI."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from parity.base.errors import ParityError
from parity.base.patterns import fill
from parity.versions.command_runner import CommandFailed, CommandRunner
from parity.versions.uv_settings import uv_options

_SEMVER = re.compile(r"(\d+)\.(\d+)\.(\d+)(-[\w.-]+)?")
# A name, perhaps as an alias of another, and a release or a range.
_NPM_PACKAGE = re.compile(
    r"(?P<name>(?:@[\w.-]+/)?[\w.-]+)@(?:npm:@?[^@]+@)?(?P<range>[~^]|[<>]=)?=?v?"
    r"(?P<version>\d[\w.+-]*?)(?P<wildcard>\.[x*])?"
)
_PIP_PACKAGE = re.compile(
    r"(?P<name>[\w.-]+) *(?:\[.*\])? *(?:===?|(?P<range>[~<>]=)) *"
    r"(?P<version>[\w.!+-]+?)(?P<wildcard>\.\*)?"
)
# A project's settings must not keep npm from installing into the folder that it is given.
_NPM_IN_PREFIX = ("--global=false", "--location=project", "--dry-run=false", "--package-lock-only=false")


class _Wanted(NamedTuple):
    """A package that takes the version."""

    name: str
    version: str
    is_exact: bool

    def is_met_by(self, installed: str | None) -> bool:
        if installed is None:
            return False
        return installed == self.version or (not self.is_exact and installed.startswith(f"{self.version}."))

    def mismatch(self, installed: str | None) -> str:
        found = f"{self.name} {installed}" if installed else f"no {self.name}"
        return f"its install holds {found}, and not {self.version}"


@dataclass(frozen=True)
class _Packages:
    packages: tuple[str, ...]
    root: Path

    def _packages_at(self, pin: str) -> list[str]:
        return [fill(package, {"version": pin}) for package in self.packages]

    def versioned(self, pin: str) -> list[str]:
        """Return the names of the packages that take the version."""
        return [
            each.name for each in self._wanted(_NPM_PACKAGE if isinstance(self, Npm) else _PIP_PACKAGE, pin)
        ]

    def _wanted(self, pattern: re.Pattern[str], pin: str) -> list[_Wanted]:
        """Return the packages that show which version an install is. A path or a URL shows none."""
        wanted = []
        for package in self.packages:
            match = pattern.fullmatch(fill(package, {"version": pin}).strip())
            if match and "{version}" in package:
                is_exact = not (match["range"] or match["wildcard"])
                wanted.append(_Wanted(match["name"], match["version"], is_exact))
        return [each for each in wanted if each.is_exact] or wanted

    def _package_name(self, pattern: str, example: str) -> str:
        """Return the name of the first package that takes the version, which is the group of `pattern`."""
        for package in self.packages:
            match = re.fullmatch(pattern, package)
            if match:
                return match[1]
        raise ParityError(f'to look releases up, one package must be written as in "{example}". Write it so.')


@dataclass(frozen=True)
class Npm(_Packages):
    def pin(self, version: str, tools: CommandRunner) -> str:
        """Resolve a tag or a range to an exact release."""
        if _SEMVER.fullmatch(version):
            return version
        found = self._npm_view(f"@{version}", "version", tools)
        if not found:
            raise ParityError(
                f'npm has no release or tag "{version}" of it. List them with: npm view PACKAGE versions'
            )
        return max(found, key=_semver_key)

    def install(self, pin: str, folder: Path, tools: CommandRunner) -> None:
        # npm reads a project's registry settings from the prefix.
        settings = self.root / ".npmrc"
        if settings.exists():
            (folder / ".npmrc").symlink_to(settings)
        quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
        options = ["--prefix", str(folder), *_NPM_IN_PREFIX, *quiet]
        tools.run(["npm", "install", *options, *self._packages_at(pin)], self.root)

    def why_not_installed(self, pin: str, folder: Path, tools: CommandRunner) -> str | None:
        """Return what the folder holds in the place of the release, or None if it holds the release."""
        for wanted in self._wanted(_NPM_PACKAGE, pin):
            installed = None
            with suppress(OSError, ValueError, KeyError, TypeError):
                manifest = json.loads((folder / "node_modules" / wanted.name / "package.json").read_bytes())
                installed = str(manifest["version"]).removeprefix("v").partition("+")[0]
            if not wanted.is_met_by(installed):
                return wanted.mismatch(installed)
        return None

    def between(self, old: str, new: str, tools: CommandRunner) -> list[str]:
        """Return the releases after `old`, up to `new`. Pre-releases between the two are left out."""
        old_key = _semver_key(old)
        new_key = _semver_key(new)
        if old_key > new_key:
            raise ParityError(f"{old} is newer than {new}. Name the older one first.")
        stable = [version for version in self._npm_view("", "versions", tools) if "-" not in version]
        inner = [version for version in stable if old_key < _semver_key(version) < new_key]
        return [*sorted(inner, key=_semver_key), new]

    def _npm_view(self, suffix: str, field: str, tools: CommandRunner) -> list[str]:
        """Return the versions that `npm view` lists under `field`."""
        name = self._package_name(r"(@?[^@]+)@\{version\}", "some-cli@{version}")
        output = tools.run(["npm", "view", "--json", name + suffix, field], self.root)
        found = json.loads(output or "[]")
        # npm prints a single version without a list around it.
        versions = [found] if isinstance(found, str) else found
        return [version for version in versions if _SEMVER.fullmatch(version)]


def _semver_key(version: str) -> tuple[list[int], bool]:
    """Return a sort key by which a pre-release comes before its release."""
    numbers, _, pre_release = version.partition("-")
    return [int(number) for number in numbers.split(".")], not pre_release


@dataclass(frozen=True)
class Pip(_Packages):
    def pin(self, version: str, tools: CommandRunner) -> str:
        """Resolve `latest` or a version with a `*` to an exact release."""
        if version == "latest":
            return self._newest("", tools)
        if "*" in version:
            return self._newest(f"=={version}", tools)
        return version

    def install(self, pin: str, folder: Path, tools: CommandRunner) -> None:
        # uv runs in the project's folder, so that it reads `.python-version` there.
        with uv_options(self.root) as options:
            tools.run(["uv", "venv", "-q", "--no-project", "--allow-existing", folder, *options], self.root)
            tools.run(
                ["uv", "pip", "install", "-q", "--python", folder, *options, *self._packages_at(pin)],
                self.root,
            )

    def why_not_installed(self, pin: str, folder: Path, tools: CommandRunner) -> str | None:
        """Return what the folder holds in the place of the release, or None if it holds the release."""
        for wanted in self._wanted(_PIP_PACKAGE, pin):
            installed = next(_installed_versions(wanted.name, folder), None)
            if wanted.is_met_by(installed):
                continue
            if installed is None or not _is_same_release(wanted, installed, folder, tools):
                return wanted.mismatch(installed)
        return None

    def between(self, old: str, new: str, tools: CommandRunner) -> list[str]:
        """Return the releases after `old`, up to `new`."""
        # The registry may spell `old` in another way, as 1.0.0 for 1.0.
        oldest = self._newest(f"=={old}", tools)
        # uv cannot list releases, but it can name the newest below a given one.
        releases = [new]
        while True:
            previous = self._newest(f">={old},<{releases[-1]}", tools)
            if previous == oldest:
                return releases[::-1]
            releases.append(previous)

    def _newest(self, condition: str, tools: CommandRunner) -> str:
        name = self._package_name(r"([\w.-]+) *(?:\[.*\])? *== *\{version\}", "some-sdk=={version}")
        words = ["uv", "pip", "compile", "-q", "--no-deps", "--no-header", "--no-annotate", "-"]
        with uv_options(self.root) as options:
            output = tools.run([*words, *options], self.root, stdin=name + condition)
        requirement = output.split()[-1]
        return requirement.partition("==")[2]


def _installed_versions(name: str, environment: Path) -> Iterator[str]:
    from importlib.metadata import distributions

    folders = [str(folder) for folder in environment.glob("lib/python*/site-packages")]
    return (distribution.version for distribution in distributions(name=name, path=folders))


def _is_same_release(wanted: _Wanted, installed: str, environment: Path, tools: CommandRunner) -> bool:
    """Return whether two versions are spellings of one, as 1.0 and 1.0.0 are. Only then can uv meet both."""
    requirements = [f"{wanted.name}=={version}" for version in (wanted.version, installed)]
    options = ["--dry-run", "--no-config", "--no-index", "--no-deps", "--python", str(environment)]
    with suppress(CommandFailed):
        tools.run(["uv", "pip", "install", *options, *requirements], environment)
        return True
    return False
