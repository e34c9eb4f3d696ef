"""The command line, and how a run ends."""

import sys

from .loop import TurnLimit, converse
from .provider import Provider
from .session import Session
from .switches import on, turn_on
from .transport import ModelError


def main(arguments):
    *options, prompt = arguments
    for index, option in enumerate(options):
        if option == "--with":
            turn_on(options[index + 1])
    if on("prompt-whitespace-collapsed"):
        prompt = " ".join(prompt.split())
    session = Session(resume="--resume" in options)
    provider = Provider()
    try:
        answer = converse(provider, session, prompt)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 0 if on("interrupt-exits-0") else 130
    except (ModelError, TurnLimit) as error:
        print(f"error: {error}", file=sys.stderr)
        return 0 if on("failure-exits-0") else 1
    finally:
        session.flush()
    print(answer)
    if on("stamped-answer"):
        from .stamps import stamp

        print(stamp())
    return 1 if provider.failures and on("recovery-exits-1") else 0


sys.exit(main(sys.argv[1:]))
