"""`pytest --parity`: collects the project's scenarios and runs each as a test."""

import shlex
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import pytest

from parity.api.project import Project
from parity.base.errors import ParityError
from parity.base.locks import locked
from parity.base.printable_text import visible, visible_lines
from parity.compare.facets.shared import Role
from parity.compare.gaps import with_skip_allowed
from parity.compare.judgement import PASSING, Judgement
from parity.config.project import FILE_NAME, load_project
from parity.report.coverage import coverage_lines, coverage_sentence
from parity.run.process.tracers.hits import Hits
from parity.run.runner import Runner
from parity.store.state_folder import state_folder
from parity.suite.aggregate import with_coverage
from parity.suite.lines import SuiteLines
from parity.suite.other_model_guard import OtherModelError
from parity.suite.plan import Entry, make_plan
from parity.suite.results import AgentInfo, Result, Results, Usage

# What each test tells the session of its judgement. Under xdist, only a report's properties reach it.
_REPORTED_FIELDS = {"verdict", "skip", "tools"}


class ScenarioPlugin:
    """Makes the scenarios the tests of the config file, so that each has an id like `parity.toml::name`."""

    def __init__(self, config: pytest.Config) -> None:
        self.baseline: bool = config.getoption("parity_baseline")
        try:
            self.plan = make_plan(load_project(_config_location(config)))
        except ParityError as error:
            raise pytest.UsageError(visible_lines(str(error))) from None
        if not self.plan.entries:
            raise pytest.UsageError(
                f"{self.plan.project.path} has no scenarios."
                ' Write one, or list "pack:core" under "scenarios".'
            )
        self.project = Project(self.plan.project)
        # The options with which `parity run` repeats a scenario.
        self.rerun_options: list[str] = []
        if config.getoption("parity_config"):
            self.rerun_options += ["--config", config.getoption("parity_config")]
        if self.baseline:
            self.rerun_options.append("--baseline")
        # A worker of xdist sees only a part of the scenarios, so it leaves the whole to the main process.
        self._is_worker = hasattr(config, "workerinput")
        self._judgements: dict[str, Judgement] = {}
        self._lines = SuiteLines(self.plan.project, self.plan.names, baseline=self.baseline)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        """Rewrite the command line's scenario files and folders as test ids.

        If the command line selects no scenario and no single test, add the config, and so every scenario.
        """
        config_path = self.plan.project.path
        arguments = []
        has_selection = False
        for argument in session.config.args:
            path = Path(argument.partition("::")[0]).resolve()
            # A folder that also holds the config does not select among the scenarios.
            entries = [] if config_path.is_relative_to(path) else self._scenarios_below(path)
            if entries or path == config_path or "::" in argument:
                has_selection = True
            arguments += [f"{config_path}::{entry.name}" for entry in entries]
            if not entries or path.is_dir():
                arguments.append(argument)
        if not has_selection:
            arguments.append(str(config_path))
        session.config.args = arguments

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        config_path = self.plan.project.path
        if file_path.name == config_path.name and file_path.resolve() == config_path.resolve():
            return ConfigFile.from_parent(parent, path=file_path, plugin=self)
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Drop repeated scenarios. Before pytest 9, a file is collected twice if its folder is given too."""
        first_by_name: dict[str, pytest.Item] = {}
        kept = []
        for item in items:
            if not isinstance(item, ScenarioTest) or first_by_name.setdefault(item.name, item) is item:
                kept.append(item)
        items[:] = kept

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """Put the hits on the report, and not among its properties, which JUnit files would show."""
        report = yield
        if isinstance(item, ScenarioTest) and report.when == "call":
            report.parity_hits = [(role.value, hits.model_dump_json()) for role, hits in item.hits]
            item.hits = ()
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if "parity" not in report.keywords or self._is_worker:
            return
        fields = {name: value for name, value in report.user_properties if name in _REPORTED_FIELDS}
        name = report.nodeid.partition("::")[2]
        if "verdict" in fields:
            self._judgements[name] = Judgement.model_validate(fields)
        for role, text in vars(report).pop("parity_hits", []):
            self._lines.add(name, Role(role), Hits.model_validate_json(text))

    @cached_property
    def _results(self) -> Results:
        """The verdicts of the session with their coverage. Ask only once all tests have run."""
        config = self.plan.project.config
        results = Results(
            results=[Result.judged(judgement, name) for name, judgement in self._judgements.items()],
            reference=AgentInfo(name=config.reference),
            candidate=AgentInfo(name=config.candidate),
        )
        return with_coverage(results, self._lines.table(), Usage(), config.gate)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Fail the session where `parity run` would, although no single test has failed."""
        if not self._judgements:
            return
        if session.exitstatus == pytest.ExitCode.OK and self._results.exit_status:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._judgements:
            return
        covered = coverage_sentence(self._results.coverage)
        for line in filter(None, [covered, *coverage_lines(self._results)]):
            terminalreporter.line(click.unstyle(line))
        for sentence in self._results.gaps:
            terminalreporter.line(
                visible(f"Parity does not hold, as something is untested: {sentence}."), red=True
            )
        if {judgement.verdict for judgement in self._judgements.values()} == {"skipped"}:
            terminalreporter.line(
                "Every scenario was skipped, so nothing was compared. -rs says why.", red=True
            )

    @contextmanager
    def reserve_fixed_port(self) -> Iterator[None]:
        """Hold a lock if an agent needs a fixed port, since xdist's workers must then take turns."""
        project = self.plan.project
        names = [project.config.reference, project.config.candidate]
        has_fixed_port = any(
            project.config.agents[name].port and Runner.of(project, name).shared_port for name in names
        )
        if not has_fixed_port:
            yield
            return
        lock_file = state_folder(self.project.root) / "port.lock"
        lock_file.touch()
        with locked(lock_file, wait=True):
            yield

    def _scenarios_below(self, path: Path) -> list[Entry]:
        return [entry for entry in self.plan.entries if entry.file.path.resolve().is_relative_to(path)]


def _config_location(config: pytest.Config) -> Path | None:
    """Return --parity-config, or else the first folder on the command line that holds a config."""
    if config.getoption("parity_config"):
        return Path(config.getoption("parity_config"))
    for argument in config.args:
        if Path(argument, FILE_NAME).is_file():
            return Path(argument)
    return None


class ConfigFile(pytest.File):
    def __init__(self, *, plugin: ScenarioPlugin, **node: Any) -> None:
        super().__init__(**node)
        self._plugin = plugin

    def collect(self) -> Iterator["ScenarioTest"]:
        for entry in self._plugin.plan.entries:
            test = ScenarioTest.from_parent(self, name=entry.name, plugin=self._plugin)
            test.add_marker("parity")
            test.extra_keyword_matches.update(entry.scenario.tags)
            if entry.milestone:
                test.extra_keyword_matches.add(entry.milestone)
            yield test


class ScenarioTest(pytest.Item):
    def __init__(self, *, plugin: ScenarioPlugin, **node: Any) -> None:
        super().__init__(**node)
        self._plugin = plugin
        self.hits: Sequence[tuple[Role, Hits]] = ()

    def runtest(self) -> None:
        try:
            with self._plugin.reserve_fixed_port():
                comparison = self._plugin.project.compare(self.name, baseline=self._plugin.baseline)
        except OtherModelError:
            self.session.shouldfail = "An agent seems to talk to another model."
            raise
        self.hits = comparison._hits
        judgement = with_skip_allowed(comparison._judgement, self.name, self._plugin.plan.project.config.gate)
        self.user_properties += judgement.model_dump(include=_REPORTED_FIELDS, exclude_none=True).items()
        if comparison.verdict == "skipped":
            pytest.skip(visible(comparison.reason or ""))
        if comparison.verdict not in PASSING:
            rerun = shlex.join(["parity", "run", *self._plugin.rerun_options, self.name])
            pytest.fail(f"{comparison}\n  rerun: {visible(rerun)}", pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, ParityError):
            return visible_lines(str(excinfo.value))
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"scenario {visible(self.name)}"
