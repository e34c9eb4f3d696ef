"""`--parity`: the project's scenarios as tests."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import pytest

from parity.api.project import Project
from parity.base.errors import ParityError
from parity.base.locks import locked
from parity.base.safe_text import visible, visible_lines
from parity.compare.judgement import Verdict, exit_status
from parity.config.project import FILE_NAME, load_project
from parity.run.runner import Runner
from parity.store.state_folder import state_folder
from parity.suite.other_model_guard import OtherModelError
from parity.suite.plan import Entry, make_plan


class Scenarios:
    """The scenarios are the tests of the config file, so each has an id such as `parity.toml::name`."""

    def __init__(self, config: pytest.Config) -> None:
        named = config.getoption("parity_config")
        self.baseline: bool = config.getoption("parity_baseline")
        beside = [Path(word) for word in config.args if Path(word, FILE_NAME).is_file()]
        try:
            self.plan = make_plan(load_project(Path(named) if named else next(iter(beside), None)))
        except ParityError as error:
            raise pytest.UsageError(visible_lines(str(error))) from None
        if not self.plan.entries:
            raise pytest.UsageError(
                f"{self.plan.project.path} has no scenarios."
                ' Write one, or list "pack:core" under "scenarios".'
            )
        self.project = Project(self.plan.project)
        self.options = [*(["--config", named] if named else []), *(["--baseline"] if self.baseline else [])]
        self._verdicts: set[Verdict] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        config, words = self.plan.project.path, []
        is_named = False
        for word in session.config.args:
            path = Path(word.partition("::")[0]).resolve()
            # A folder that also holds the config is no choice among the scenarios.
            entries = [] if config.is_relative_to(path) else self._below(path)
            is_named = is_named or bool(entries) or path == config or "::" in word
            words += [f"{config}::{entry.name}" for entry in entries]
            if not entries or path.is_dir():
                words.append(word)
        session.config.args = words if is_named else [*words, str(config)]

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if (
            file_path.name == self.plan.project.path.name
            and file_path.resolve() == self.plan.project.path.resolve()
        ):
            return ConfigFile.from_parent(parent, path=file_path, scenarios=self)
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Before pytest 9, a file is collected twice if its folder is given as well."""
        first = {item.name: item for item in reversed(items) if isinstance(item, ScenarioTest)}
        items[:] = [item for item in items if not isinstance(item, ScenarioTest) or first[item.name] is item]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if "parity" in report.keywords:
            self._verdicts.update(
                cast(Verdict, value) for name, value in report.user_properties if name == "verdict"
            )

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Scenarios that were all skipped have proved nothing."""
        if self._verdicts and exit_status(self._verdicts) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._verdicts == {"skipped"}:
            terminalreporter.line(
                "Every scenario was skipped, so nothing was compared. -rs says why.", red=True
            )

    @contextmanager
    def port_reserved(self) -> Iterator[None]:
        """xdist's workers are processes of their own, and must take turns at a fixed port."""
        project = self.plan.project
        names = project.config.reference, project.config.candidate
        if not any(
            project.config.agents[name].port and Runner.of(project, name).shared_port for name in names
        ):
            yield
            return
        lock_file = state_folder(self.project.root) / "port.lock"
        lock_file.touch()
        with locked(lock_file, wait=True):
            yield

    def _below(self, path: Path) -> list[Entry]:
        return [entry for entry in self.plan.entries if entry.file.path.resolve().is_relative_to(path)]


class ConfigFile(pytest.File):
    def __init__(self, *, scenarios: Scenarios, **node: Any) -> None:
        super().__init__(**node)
        self._scenarios = scenarios

    def collect(self) -> Iterator["ScenarioTest"]:
        for entry in self._scenarios.plan.entries:
            test = ScenarioTest.from_parent(self, name=entry.name, scenarios=self._scenarios)
            test.add_marker("parity")
            test.extra_keyword_matches.update(entry.scenario.tags, filter(None, [entry.milestone]))
            yield test


class ScenarioTest(pytest.Item):
    def __init__(self, *, scenarios: Scenarios, **node: Any) -> None:
        super().__init__(**node)
        self._scenarios = scenarios

    def runtest(self) -> None:
        try:
            with self._scenarios.port_reserved():
                comparison = self._scenarios.project.compare(self.name, baseline=self._scenarios.baseline)
        except OtherModelError:
            self.session.shouldfail = "An agent seems to talk to another model."
            raise
        self.user_properties.append(("verdict", comparison.verdict))
        if comparison.verdict == "skipped":
            pytest.skip(visible(comparison.reason or ""))
        if not comparison:
            rerun = shlex.join(["parity", "run", *self._scenarios.options, self.name])
            pytest.fail(f"{comparison}\n  rerun: {visible(rerun)}", pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, ParityError):
            return visible_lines(str(excinfo.value))
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"scenario {visible(self.name)}"
