"""Resolving and installing the versions of an agent that are releases on npm or PyPI."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.patterns import fill
from parity.versions.command_runner import CommandRunner

_SEMVER = re.compile(r"(\d+)\.(\d+)\.(\d+)(-[\w.-]+)?")


@dataclass(frozen=True)
class _Packages:
    packages: tuple[str, ...]
    root: Path

    def _packages_at(self, pin: str) -> list[str]:
        return [fill(package, {"version": pin}) for package in self.packages]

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
        tools.run(["npm", "install", "--prefix", folder, *quiet, *self._packages_at(pin)], self.root)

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
        tools.run(["uv", "venv", "-q", "--no-project", "--allow-existing", folder], self.root)
        tools.run(["uv", "pip", "install", "-q", "--python", folder, *self._packages_at(pin)], self.root)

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
        output = tools.run(words, self.root, stdin=name + condition)
        requirement = output.split()[-1]
        return requirement.partition("==")[2]
