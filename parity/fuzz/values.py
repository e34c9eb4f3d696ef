"""Every text, path and command that the fuzzer can send. Agents execute these, so all are fixed here.

No text holds a slash, a tilde, a backtick, `$(`, `;`, `|`, `<` or `>`. So a text stays harmless even where a
tool takes it for a path, or a mapping puts it into a shell command.
"""

from hypothesis import strategies as st

from parity.adapt.toolbox import WORDS

# Most likely to find a fault first.
AWKWARD = {
    "crlf": "alpha\r\nbravo\r\n",
    "dollars": "$& $$ $1 \\1",
    "astral": "😀 naïve 漢字",
    "combining": "cafe\u0301 n\u0303",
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
FILE_NAMES = ("notes{}.txt", "app{}.ini", "src/main{}.py", "my file{}.txt", "résumé{}.md")

APPEND = "echo ran >> log.txt"
SLOW_APPEND = "sleep 0.3; echo slow >> order.txt; echo slow"
QUICK_APPEND = "echo quick >> order.txt; echo quick"
LONG_JOB = "echo started >> job.txt; sleep 5"
LINK = "ln -sf target.txt link.txt"
SHOW_LONG_FILE = "cat long.txt"
# By the file that each deletes, which the scenario supplies. Agents ask before they run these.
DELETIONS = {name: f"rm -rf {name}" for name in ("stale.txt", "spare.txt")}
COMMANDS = {
    "echo": "echo hello",
    "failure": "echo oops; exit 3",
    "stderr": "echo warning >&2",
    "silent failure": "exit 1",
    "no output": "true",
    "append": APPEND,
    "long output": "seq 1 20000",
    "bytes": "printf 'a\\377b'",
    "spaces and crlf": "printf '  a\\r\\n\\n'",
    "unicode": "echo 'naïve 😀'",
    "working folder": "pwd",
    "two lines": "echo one\necho two",
    "background child": "(sleep 2; echo late) & echo started",
}
ALL_COMMANDS = frozenset(
    [*COMMANDS.values(), SLOW_APPEND, QUICK_APPEND, LONG_JOB, LINK, SHOW_LONG_FILE, *DELETIONS.values()]
)

words = st.sampled_from(WORDS)
plain_texts = st.lists(words, min_size=1, max_size=3).map(" ".join)
_short = st.sampled_from([text for text in AWKWARD.values() if len(text) < 100])
awkward_texts = st.lists(_short | words, min_size=1, max_size=3).map("".join)
quick_commands = st.sampled_from([COMMANDS[name] for name in ("echo", "append", "unicode", "two lines")])
