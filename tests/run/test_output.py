from parity.run.output import last_words


def test_an_error_is_shown_although_a_long_dump_follows_it():
    stderr = "starting\nTypeError: x is not a function\n" + "    at f (a.js:1)\n" * 30 + "}\n\nNode.js v20\n"
    assert last_words(stderr, 3) == ["TypeError: x is not a function", "...", "Node.js v20"]


def test_otherwise_the_last_lines_are_shown():
    assert last_words("a\nb\n\nValueError: c\n", 2) == ["b", "ValueError: c"]
