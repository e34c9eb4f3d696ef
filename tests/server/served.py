"""A real `parity serve`, and a client for it."""

import json
import os
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from tests.projects import HELLO

DONE = {"settle_phase": "completed", "final_text": "Hello."}
SLOW = {"prompt": "Go.", "model": [{"text": "A long answer.", "stream": {"pace": 3600}}]}


@dataclass
class Answer:
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def refusal(self):
        assert self.headers["content-type"].startswith("application/json")
        return self.status, self.json["error"]["code"]


def send(method, url, body=None, headers=None):
    parts = urlsplit(url)
    data = json.dumps(body) if isinstance(body, dict) else body
    with closing(HTTPConnection("127.0.0.1", parts.port, timeout=60)) as connection:
        connection.request(method, parts.path, data, {"content-type": "application/json"} | (headers or {}))
        response = connection.getresponse()
        named = {name.lower(): value for name, value in response.getheaders()}
        return Answer(response.status, named, response.read().decode())


def ask(run, prompt=None, headers=None, **more):
    """One request to a run's model."""
    body = {"model": "m", "messages": [{"role": "user", "content": prompt or run["prompt"]}]} | more
    return send("POST", run["base_url"] + "/v1/chat/completions", body, headers)


def streaming(run):
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": run["prompt"]}]}
    return urlopen(
        Request(run["env"]["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode()), timeout=60
    )


@dataclass
class Service:
    url: str
    process: subprocess.Popen
    # Its TMPDIR.
    temp: Path

    def __call__(self, method, path, body=None, headers=None):
        return send(method, self.url + path, body, headers)

    def post(self, path, body):
        answer = self("POST", f"/v1/{path}", body)
        assert answer.status in (200, 201), answer.text
        return answer.json

    def open(self, scenario=HELLO, **more):
        return self.post("runs", {"scenario": scenario, **more})

    def close(self, run, **ending):
        return self.post(f"runs/{run['id']}/close", DONE | ending)

    def play(self, scenario=HELLO, **ending):
        run = self.open(scenario)
        ask(run)
        return self.close(run, **ending)

    def launch(self, command, scenario, *, exit_codes=True, workspace=True, **more):
        """Play every turn with a program, as the runner would."""
        run = self.open(scenario, workspace=workspace, **more)
        while True:
            done = subprocess.run(
                [*command, run["prompt"]],
                cwd=run["workspace"],
                env=run["env"],
                capture_output=True,
                text=True,
            )
            ending = {"settle_phase": "failed" if done.returncode else "completed", "final_text": done.stdout}
            ending |= {"exit_code": done.returncode} if exit_codes else {}
            if run["turn"] == run["turns"]:
                return self.close(run, **ending)
            run = self.post(f"runs/{run['id']}/next", ending)


@contextmanager
def serving(folder, *options, cwd=None, env=None, launcher=()):
    temp, log = folder / "service-temp", folder / "service.log"
    temp.mkdir()
    with (
        log.open("w") as stderr,
        subprocess.Popen(
            [*launcher, sys.executable, "-m", "parity", "serve", "--port", "0", *options],
            cwd=cwd or folder,
            env=os.environ | {"TMPDIR": str(temp), "PARITY_TOKEN": ""} | (env or {}),
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as process,
    ):
        try:
            url = process.stdout.readline().strip()
            assert url, log.read_text()
            yield Service(url, process, temp)
        finally:
            process.terminate()
    assert (process.returncode, log.read_text(), list(temp.iterdir())) == (0, "", [])
