"""The subcommands and their options. Each imports its work when it runs, so --help is quick."""

from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Evaluate a classifier from its prediction logs, merge shards, and gate a release.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

State = Annotated[str, Argument(metavar="STATE", help="A saved result.")]
Json = Annotated[bool, Option("--json", help="Print summary() as JSON.")]
Html = Annotated[str | None, Option(metavar="FILE", help="Write a self-contained report.")]
Save = Annotated[str | None, Option(metavar="FILE", help="Save the result, to merge or check.")]


@app.command()
def evaluate(
    files: Annotated[
        list[str],
        Argument(metavar="FILE", help="CSV, TSV, JSON Lines or Parquet, gzip too; - is a pipe."),
    ],
    label: Annotated[str, Option(metavar="COLUMN", help="The true label.")],
    score: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="The positive label's score. For more classes, repeat it with each class's "
            "column: named as the class, or as CLASS=COLUMN.",
        ),
    ] = None,
    pred: Annotated[
        str | None, Option(metavar="COLUMN", help="The predicted label, if there are no scores.")
    ] = None,
    weight: Annotated[str | None, Option(metavar="COLUMN", help="Each row's weight.")] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Also evaluate each value apart. Repeat it to cross them."),
    ] = None,
    pos_label: Annotated[
        str | None, Option(metavar="LABEL", help="The positive label, unless it is 1 or true.")
    ] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="NUMBER", help="The lowest positive score; 0.5 for probabilities."),
    ] = None,
    encoding: Annotated[
        str, Option(metavar="NAME", help="Of text files, such as cp1252 or utf-16.")
    ] = "utf-8",
    shard_id: Annotated[
        str | None,
        Option(metavar="ID", help="Names the saved shard; by default its contents do."),
    ] = None,
    save: Save = None,
    json: Json = False,
    html: Html = None,
) -> None:
    """Evaluate prediction logs of any size."""
    from streameval.cli.evaluate import run
    from streameval.cli.output import Output
    from streameval.cli.task import Task

    task = Task(label, score or [], pred, weight, by or [], pos_label, threshold)
    run(files, task, encoding, shard_id, Output(json=json, html=html, save=save))


@app.command()
def merge(
    states: Annotated[list[str], Argument(metavar="STATE", help="Saved results.")],
    expect_shards: Annotated[
        int | None, Option(metavar="N", min=1, help="Stop unless there are just N shards.")
    ] = None,
    save: Save = None,
    json: Json = False,
    html: Html = None,
) -> None:
    """Merge saved results, counting each shard once."""
    from streameval.cli.output import Output
    from streameval.cli.saved import merge

    merge(states, expect_shards, Output(json=json, html=html, save=save))


@app.command()
def show(
    state: State,
    shards: Annotated[bool, Option("--shards", help="List its shards instead.")] = False,
    json: Json = False,
    html: Html = None,
) -> None:
    """Print a saved result."""
    from streameval.cli.output import Output
    from streameval.cli.saved import show

    show(state, Output(json=json, html=html), list_shards=shards)


@app.command()
def check(
    state: State,
    require: Annotated[
        list[str], Option(metavar="RULE", help="Such as 'roc_auc>=0.88', in quotes. Repeatable.")
    ],
    each_segment: Annotated[
        bool, Option("--each-segment", help="Every segment must pass, and the total.")
    ] = False,
    min_positives: Annotated[
        int,
        Option(
            metavar="N",
            min=0,
            help="Leave out segments with fewer positives. A total with fewer is undecidable.",
        ),
    ] = 0,
) -> None:
    """Gate a release on a saved result.

    Exits with 0 if it passed, 1 if it failed, 2 for bad usage or input, and 3 if it is undecidable.
    """
    from streameval.cli.check import run

    raise typer.Exit(run(state, require, each_segment=each_segment, min_positives=min_positives))


@app.command()
def demo() -> None:
    """Watch three models learn, then merge their shards."""
    from streameval.cli.demo import run

    run()
