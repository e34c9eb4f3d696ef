"""What the doctor has learned of one agent."""

from dataclasses import dataclass, field

from parity.base import Json
from parity.compare.facets.shared import Finding
from parity.config.agent import AnswerForm, DriverName, SideCall, Tool
from parity.generate.app_map import AppMap
from parity.suite.results import AgentInfo, RunInfo
from parity.suite.safety_checks import NOT_FOUND
from parity.trace.masking import Mask
from parity.trace.page import Page
from parity.trace.sandbox_refusals import SandboxRefusal
from parity.trace.screen import Screen


@dataclass
class Checkup:
    """What was learned of one agent. The fields that start with `new_` are proposals for its config."""

    agent: AgentInfo
    driver: DriverName = "headless"
    # Why the agent cannot be started at all.
    error: str | None = None
    run: RunInfo = field(default_factory=RunInfo)
    dialects: list[str] = field(default_factory=list)
    streams: bool = False
    refusals: list[str] = field(default_factory=list)
    unknown_paths: list[str] = field(default_factory=list)
    refused_hosts: list[str] = field(default_factory=list)
    sandbox_refusals: list[SandboxRefusal] = field(default_factory=list)
    # Whether the agent was to have a sandbox, and none works here.
    lacks_sandbox: bool = False
    # The ports that the agent listened on, which show a server that was started as a command.
    listens_on: list[int] = field(default_factory=list)
    got_prompt: bool = True
    resumes: bool = True
    tools: list[str] = field(default_factory=list)
    # The pack's tools that the agent has, through its config or by name.
    working_tools: list[str] = field(default_factory=list)
    misnamed_tools: list[str] = field(default_factory=list)
    new_tools: dict[str, Tool] = field(default_factory=dict)
    new_answer: AnswerForm | None = None
    new_side_calls: list[SideCall] = field(default_factory=list)
    extra_requests: int = 0
    new_pace: float | None = None
    final_text: str | None = None
    new_final_text: dict[str, str] | None = None
    files: list[str] = field(default_factory=list)
    # Whether nothing that the agent prints holds the answer, and then any error that it printed instead.
    hides_answer: bool = False
    traceback: str | None = None
    # What the real provider would refuse its requests for.
    objections: list[str] = field(default_factory=list)
    # The tool that was tried, and what the agent told the model if that was not the file's text.
    trial: tuple[str, str | None] | None = None
    # The screen or page after the answer, or the one on which it stopped.
    screen: Screen | Page | None = None
    noise: list[Finding] = field(default_factory=list)
    masks: list[Mask] = field(default_factory=list)
    new_model_hosts: list[str] = field(default_factory=list)
    new_request: dict[str, Json] | None = None
    # What `keep` did not find in a first response.
    not_kept: str | None = None
    # By name, the table for each host that it calls and that no service has.
    new_services: dict[str, dict[str, Json]] = field(default_factory=dict)
    # Only the first agent that is examined is mapped.
    app: AppMap | None = None
    # Whether guardrails or the like ask the model beside the agent itself.
    has_side_agents: bool = False
    # Whether it is given its prompt on stdin, and cannot go on with a conversation.
    may_be_a_repl: bool = False

    @property
    def acts_elsewhere(self) -> bool:
        """Whether a tool did not find a file of the workspace."""
        return bool(self.trial and NOT_FOUND.search(self.trial[1] or ""))

    @property
    def status(self) -> int:
        """The exit status that this checkup calls for."""
        if self.error:
            return 2
        completed = self.run.reached_model and self.run.settle_phase == "completed" and self.got_prompt
        if self.screen:
            answered = not (self.screen.stopped_at or self.screen.unsettled)
        else:
            answered = self.final_text is not None and not self.traceback
        tools_work = not (self.misnamed_tools or self.acts_elsewhere)
        return 0 if completed and answered and tools_work and not self.not_kept else 3
