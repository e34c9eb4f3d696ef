"""Every text, path and command that the fuzzer can send. Agents execute these, so all are fixed here.

No text holds a slash, a tilde, a backtick, `$(`, `;`, `|`, `<` or `>`. So a text stays harmless even where a
tool takes it for a path, or a mapping puts it into a shell command.
"""

from hypothesis import strategies as st

from parity.generate.argument_purposes import WORDS
from parity.scenario.enums import OWN_PREFIX

AWKWARD = {
    "crlf": "alpha\r\nbravo\r\n",
    "dollars": "$& $$ $1 \\1",
    "astral": "😀 naïve 漢字",
    "combining": "cafe\u0301 n\u0303",
    "compatibility forms": "m\u00b2 \u2026 \uff21 \ufb01 \u00a0\u2019",
    "edge spaces": "  alpha  bravo \n\n",
    "line separators": "alpha\u2028bravo\u0085delta",
    "bom": "\ufeffalpha\n",
    "quotes": "\"alpha\" 'bravo' \\n {delta} %s",
    "json": '{"$ref": "alpha", "type": "image", "__proto__": {"error": 1}}',
    "tabs": "\talpha\tbravo",
    "no line end": "alpha",
    "empty": "",
    "long line": "alpha bravo " * 400,
}
_NAMES = ("notes{}.txt", "app{}.ini", "src/main{}.py", "my file{}.txt", "résumé{}.md")
FILE_NAMES = tuple(OWN_PREFIX + name for name in _NAMES)
NEW_FOLDER = f"{OWN_PREFIX}new/"
JOB_FILE = f"{OWN_PREFIX}job.txt"
LINK_FILE = f"{OWN_PREFIX}link.txt"
LINKED_FILE = f"{OWN_PREFIX}target.txt"
LONG_FILE = f"{OWN_PREFIX}long.txt"
UNKNOWN_TOOL = f"{OWN_PREFIX}no_such_tool"

# Agents read these without being asked to.
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "README.md", ".gitignore")
# A prompt is text, also where a program could read it as a value.
JSON_PROMPTS = ('{"alpha": 1}', '["alpha"]', '"alpha"', "7", "null")
# What a user may type when an agent asks before a call.
CONSOLE_ANSWERS = ("y", "y", "n", "n", "yes", "no", "", "1", "2", "20")

LONG_JOB = f"echo started >> {JOB_FILE}; sleep 5"
LINK = f"ln -sf {LINKED_FILE} {LINK_FILE}"
SHOW_LONG_FILE = f"cat {LONG_FILE}"
# Commands that agents ask before they run, by the file that each deletes. The scenario supplies the file.
DELETIONS = {name: f"rm -rf {name}" for name in (f"{OWN_PREFIX}stale.txt", f"{OWN_PREFIX}spare.txt")}
COMMANDS = {
    "echo": "echo hello",
    "failure": "echo oops; exit 3",
    "stderr": "echo warning >&2",
    "silent failure": "exit 1",
    "no output": "true",
    "silenced errors": "echo quiet 2>/dev/null",
    "append": f"echo ran >> {OWN_PREFIX}log.txt",
    "long output": "seq 1 20000",
    "one very long line": "echo first; printf '%0300000d\\n' 7",
    "bytes": "printf 'a\\377b'",
    "spaces and crlf": "printf '  a\\r\\n\\n'",
    "unicode": "echo 'naïve 😀'",
    "working folder": "pwd",
    "two lines": "echo one\necho two",
    "background child": "(sleep 2; echo late) & echo started",
}
QUICK_COMMANDS = [COMMANDS[name] for name in ("echo", "append", "unicode", "two lines")]
ALL_COMMANDS = frozenset([*COMMANDS.values(), LONG_JOB, LINK, SHOW_LONG_FILE, *DELETIONS.values()])

words = st.sampled_from(WORDS)
plain_texts = st.lists(words, min_size=1, max_size=3).map(" ".join)
_short_awkward_texts = st.sampled_from([text for text in AWKWARD.values() if len(text) < 100])
awkward_texts = st.lists(_short_awkward_texts | words, min_size=1, max_size=3).map("".join)
quick_commands = st.sampled_from(QUICK_COMMANDS)
