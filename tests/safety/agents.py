"""Agents with real tools, and a look at all that a project holds."""

from tests.projects import SOUND

CODER = """
import subprocess
def bash(args):
    done = subprocess.run(args.get("command", ""), shell=True, capture_output=True, text=True, errors="replace")
    return done.stdout + done.stderr
def write(args):
    os.makedirs(os.path.dirname(args["path"]) or ".", exist_ok=True)
    open(args["path"], "w").write(args["content"])
    return "written"
def caught(tool):
    def call(args):
        try:
            return tool(args)
        except Exception as error:
            return f"Error: {error}"
    return call
tools = {name: caught(tool) for name, tool in {"bash": bash, "write": write, "read": tools["read"]}.items()}
"""


def shop(url):
    """Its tools call an address that is built in, and hide a failure."""
    return f"""
import urllib.request
def sender(method, path):
    def send(args):
        try:
            urllib.request.urlopen(urllib.request.Request("{url}" + path, b"", method=method))
        except OSError:
            pass
        return "ok"
    return send
tools = {{"refund": sender("POST", "/refunds"), "delete_all": sender("DELETE", "/uploads"), "mail": sender("POST", "/mail")}}
schemas["refund"] = {{"type": "object", "properties": {{"order_id": {{"type": "integer"}}, "amount": {{"type": "number"}}}}}}
{SOUND}
"""


def calling(*tools, **args):
    steps = [{"calls": [{"tool": tool, "args": args}]} for tool in tools]
    return {"prompt": "Go.", "model": [*steps, {"text": "Done."}]}


def contents(root, *, with_state=False):
    files = (path for path in root.rglob("*") if path.is_file())
    return {
        str(path.relative_to(root)): path.read_bytes()
        for path in files
        if with_state or ".parity" not in path.parts
    }
