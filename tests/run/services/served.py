"""One service, opened for a function of the test and not for an agent. That is far quicker than a run."""

import asyncio
import time
from contextlib import AsyncExitStack
from pathlib import Path

from parity.api.trace import BehaviorTrace
from parity.compare.normalize import RULES_VERSION, normalize
from parity.config.agent import AgentTraits
from parity.config.services import ServiceConfig
from parity.run.folders import throwaway_folders
from parity.run.services.kinds import KINDS
from parity.run.services.service_set import ServiceSet
from parity.scenario.model import Scenario
from parity.trace.masking import Masker


def traced(config, act, seed=None):
    """The trace of what `act` does with the address of the service "it"."""

    async def run(folders):
        scenario = Scenario.model_validate(
            {"prompt": "Go.", "model": [], "services": {"it": seed} if seed else {}}
        )
        masker = Masker(clock=time.time())
        async with AsyncExitStack() as stack:
            services = ServiceSet(AgentTraits(), folders, stack)
            await services.open([KINDS[config["kind"]]("it", ServiceConfig(**config), Path())], scenario)
            async with services.serving(lambda request: None):
                await services.snapshot_databases()
                await asyncio.to_thread(act, services.values["services.it"])
                await services.snapshot_databases()
        return BehaviorTrace(
            normalized=RULES_VERSION,
            service_calls=services.log.traced(masker),
            databases=services.changed_rows(masker),
            aside=masker.aside([]),
        )

    with throwaway_folders() as folders:
        return normalize(asyncio.run(run(folders)))
