"""Lines for people. Text from files and file names must not steer the terminal."""

import sys
from collections.abc import Iterable

_ADVICE = {
    "as in pos_label=": "as in --pos-label ",
    "and pos_label=": "and --pos-label ",
    ", neg_label=": " --neg-label ",
    "use MulticlassEvaluator": "give a --score for each class",
    "add it to `classes`, or leave `classes` out and give scores by name": "give it a --score",
    "print its group, as in g[key]": "use --json",
    "so a threshold must be named": "so --threshold must be given",
    "hold for a single look.": "hold for a single look (see --anytime).",
    "table() has them all": "--json has them all",
    "summary() has them all": "--json has them all",
}


def for_shell(text: str) -> str:
    """Text from the library, with its advice for Python callers put in terms of options."""
    for advice, option in _ADVICE.items():
        text = text.replace(advice, option)
    return text


def printable(text: str) -> str:
    """One line, with control characters spelled out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def say(message: str) -> None:
    """Write a line to standard error, which leaves standard output to the result."""
    print(printable(message), file=sys.stderr, flush=True)


def by_model(option: str, texts: Iterable[str]) -> dict[str, float]:
    """Options of the form [MODEL=]NUMBER. One with no model is under the empty name."""
    numbers = {}
    for text in texts:
        model, _, number = text.rpartition("=")
        if model in numbers:
            raise ValueError(f"{option} is given twice for {model or 'all models'}: give it once")
        try:
            numbers[model] = float(number)
        except ValueError:
            raise ValueError(f"{option} {text!r}: expected NUMBER or MODEL=NUMBER") from None
    return numbers


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
