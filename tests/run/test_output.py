from parity.run.process.output import last_words, without_folders


def test_an_error_is_shown_although_a_long_dump_follows_it():
    stderr = "starting\nTypeError: x is not a function\n" + "    at f (a.js:1)\n" * 30 + "}\n\nNode.js v20\n"
    assert last_words(stderr, 3) == ["TypeError: x is not a function", "...", "Node.js v20"]


def test_otherwise_the_last_lines_are_shown():
    assert last_words("a\nb\n\nValueError: c\n", 2) == ["b", "ValueError: c"]


def test_a_stack_trace_loses_the_folders_of_the_machine():
    stderr = 'File "/opt/me/lib/pkg/a.py", file:///srv/x/y/b.js:3, <ROOT>/src/app/c.py, http://h/v1/chat/x, /etc/hosts'
    assert (
        without_folders(stderr)
        == 'File ".../pkg/a.py", file://.../y/b.js:3, <ROOT>/src/app/c.py, http://h/v1/chat/x, /etc/hosts'
    )


def test_an_interpreter_in_the_users_home_reads_like_one_of_the_system():
    paths = "<USER_HOME>/.pyenv/lib/asyncio/runners.py", "/usr/lib/asyncio/runners.py"
    assert {without_folders(path) for path in paths} == {".../asyncio/runners.py"}
