"""Lines for people. Text from files and file names must not steer the terminal."""

import sys


def printable(text: str) -> str:
    """One line, with control characters spelled out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def say(message: str) -> None:
    """Write a line to standard error, which leaves standard output to the result."""
    print(printable(message), file=sys.stderr, flush=True)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
