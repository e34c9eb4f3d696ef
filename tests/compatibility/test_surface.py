"""What is public stays for good, so a name is added to `surface.txt` on purpose and never taken out."""

import inspect
from pathlib import Path

import click
from pydantic import BaseModel

import parity
from parity import strategies, testkit
from parity.cli import main


def commands(command, name):
    yield " ".join([name, *sorted(flag for param in command.params for flag in param.opts if flag[0] == "-")])
    for word, each in sorted(command.commands.items()) if isinstance(command, click.Group) else ():
        yield from commands(each, f"{name} {word}")


def names(module):
    for name in module.__all__:
        value = getattr(module, name)
        words = list(inspect.signature(value).parameters) if inspect.isfunction(value) else []
        if inspect.isclass(value) and issubclass(value, BaseModel):
            words = [field.removesuffix("_") for field in value.model_fields]
        elif inspect.isclass(value) and not issubclass(value, Exception):
            words = sorted(word for word in {*dir(value), *inspect.get_annotations(value)} if word[0] != "_")
        yield " ".join([f"{module.__name__}.{name}", *words])


def surface():
    return [
        *commands(main, "parity"),
        *(line for each in (parity, testkit, strategies) for line in names(each)),
    ]


def test_the_public_surface_is_the_one_that_was_promised():
    assert surface() == Path(__file__).with_name("surface.txt").read_text().splitlines()
