"""The `mini` command of mini-swe-agent, which works on one task and asks for no confirmation."""

import os
import sys

os.environ.update(MSWEA_CONFIGURED="true", LITELLM_LOCAL_MODEL_COST_MAP="True")

from minisweagent.run.mini import app

app(["--model", "openai/gpt-4.1", "--yolo", "--exit-immediately", "--task", sys.argv[1]])
