"""Resolving and installing the versions of an agent that are releases on npm or PyPI."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, Specifier
from packaging.version import InvalidVersion, Version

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
        # Only npm knows its own choice, which heeds the tag `latest`, deprecations and engines.
        words = ["npm", "pack", "--dry-run", "--json", "--ignore-scripts", f"{self._name}@{version}"]
        try:
            packed = json.loads(tools.run(words, self.root))
        except CommandFailed as error:
            if "ETARGET" not in str(error):
                raise
            advice = f"List them with: npm view {self._name} versions"
            raise ParityError(f'npm has no release or tag "{version}" of it. {advice}') from None
        # Later releases of npm give each package under its name.
        [package] = packed.values() if isinstance(packed, dict) else packed
        return str(package["version"])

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
        listed = json.loads(tools.run(["npm", "view", "--json", self._name, "versions"], self.root))
        stable = [version for version in listed if _SEMVER.fullmatch(version) and "-" not in version]
        inner = [version for version in stable if old_key < _semver_key(version) < new_key]
        return [*sorted(inner, key=_semver_key), new]

    @property
    def _name(self) -> str:
        return self._package_name(r"(@?[^@]+)@\{version\}", "some-cli@{version}")


def _semver_key(version: str) -> tuple[list[int], bool]:
    """Return a sort key by which a pre-release comes before its release."""
    numbers, _, pre_release = version.partition("-")
    return [int(number) for number in numbers.split(".")], not pre_release


@dataclass(frozen=True)
class Pip(_Packages):
    def pin(self, version: str, tools: CommandRunner) -> str:
        """Resolve `latest` or a version with a `*` to an exact release."""
        if version != "latest" and "*" not in version:
            return version
        with self._resolver(tools) as newest:
            return newest("" if version == "latest" else f"=={version}")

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
            if not (
                wanted.is_met_by(installed) or (installed and _is_same_release(wanted.version, installed))
            ):
                return wanted.mismatch(installed)
        return None

    def between(self, old: str, new: str, tools: CommandRunner) -> list[str]:
        """Return the releases after `old`, up to `new`, less those that are yanked or pre-releases."""
        try:
            if Version(old) > Version(new):
                raise ParityError(f"{old} is newer than {new}. Name the older one first.")
        except InvalidVersion as error:
            raise ParityError(f"{error}. Name two releases.") from None
        releases = [new]
        # uv cannot list releases, but it can name the newest below a given one.
        with self._resolver(tools) as newest:
            try:
                while True:
                    releases.append(newest(f">={old},!={old},<{releases[-1]}"))
            except CommandFailed as error:
                if "No solution found" not in str(error):
                    raise
        return [each for each in reversed(releases) if each == new or not Version(each).is_prerelease]

    @contextmanager
    def _resolver(self, tools: CommandRunner) -> Iterator[Callable[[str], str]]:
        """Yield a function that gives the newest release that fits a condition, and the install's Python."""
        name = self._package_name(r"([\w.-]+) *(?:\[.*\])? *== *\{version\}", "some-sdk=={version}")
        with uv_options(self.root) as options, TemporaryDirectory() as folder:
            # Of uv's commands, only this one reads `.python-version`.
            tools.run(["uv", "venv", "-q", "--no-project", "--allow-existing", folder, *options], self.root)
            words = ["uv", "pip", "compile", "-q", "--no-deps", "--no-header", "--no-annotate", "-", *options]

            def newest(condition: str) -> str:
                output = tools.run([*words, "--python", folder], self.root, stdin=name + condition)
                return output.split()[-1].partition("==")[2]

            yield newest


def _installed_versions(name: str, environment: Path) -> Iterator[str]:
    from importlib.metadata import distributions

    folders = [str(folder) for folder in environment.glob("lib/python*/site-packages")]
    return (distribution.version for distribution in distributions(name=name, path=folders))


def _is_same_release(wanted: str, installed: str) -> bool:
    """Return whether an installed version is the wanted one in another spelling, as 1.0.0 is of 1.0."""
    with suppress(InvalidSpecifier, InvalidVersion):
        return Specifier(f"=={wanted}").contains(installed, prereleases=True)
    return False
