import pytest

from tests.projects import ECHO, HELLO, Project
from tests.server.served import serving

# It keeps the path of its base URL, and quotes all that differs between a run over HTTP and one of the runner's.
AGENT = """
def post(body):
    _, _, host, path = os.environ["OPENAI_BASE_URL"].split("/", 3)
    data = json.dumps(body).encode()
    with socket.create_connection(("127.0.0.1", int(host.split(":")[1]))) as connection:
        connection.sendall(f"POST /{path}/chat/completions HTTP/1.0\\r\\ncontent-length: {len(data)}\\r\\n\\r\\n".encode() + data)
        head, _, answer = connection.makefile("rb").read().partition(b"\\r\\n\\r\\n")
    return int(head.split()[1]), answer
def note(args):
    open("note.txt", "w").write(args["text"])
    return "in " + os.getcwd() + " for " + os.environ["OPENAI_BASE_URL"]
tools["note"] = note
print(loop())
"""
NOTE = {"prompt": "Note.", "model": [{"calls": [{"tool": "note", "args": {"text": "a"}}]}, {"text": "Done."}]}
SCENARIOS = {
    "hello": HELLO,
    "echo": ECHO,
    "note": NOTE,
    "turns": {"turns": [HELLO, ECHO]},
    "waived": HELLO,
    "expects": NOTE | {"expect": {"exit_code": 0, "files": {"note.txt": "a"}}},
    "probed": NOTE | {"probes": {"note": "*.txt"}},
    "interrupted": {"prompt": "Wait.", "model": [{"interrupt": "sigint"}]},
}
CONFIG = """
[agents.mapped]
command = ["unused"]
pass_env = ["HOME"]
tools.echo = { name = "say" }
final_text = { regex = "never" }
session = { file = "~/store.jsonl" }

[checks]
unknown_path = "fail"

[[masks]]
pattern = "ticket-[0-9]+"

[[waivers]]
scenario = "waived"
path = "final_text"
reason = "Worded anew."
"""


@pytest.fixture(scope="session")
def bare(tmp_path_factory):
    """A service with no project."""
    with serving(tmp_path_factory.mktemp("bare")) as service:
        yield service


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("recorded")).set_up(AGENT, AGENT, SCENARIOS, CONFIG)
    done = project("record", *SCENARIOS.keys() - {"interrupted"})
    assert done.returncode == 0, done.stdout + done.stderr
    return project


@pytest.fixture(scope="session")
def service(recorded, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service"), cwd=recorded.root) as service:
        yield service
