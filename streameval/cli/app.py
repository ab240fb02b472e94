"""The subcommands and their options. Each imports its work when it runs, so --help is quick."""

from typing import Annotated, Any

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


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        try:
            print("streameval", metadata.version("streameval"))
        except metadata.PackageNotFoundError:
            print("streameval (version unknown: the package is not installed)")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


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


Port = Annotated[
    int | None, Option(metavar="N", min=0, max=65_535, help="8350 by default; 0 finds a free one.")
]


def _stored(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=f"{help} Stored in the file.")


@app.command()
def serve(
    context: typer.Context,
    file: Annotated[str, Argument(metavar="FILE", help="A monitor's file; made if it is new.")],
    host: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="127.0.0.1 by default. Others need STREAMEVAL_TOKEN set."),
    ] = None,
    port: Port = None,
    config: Annotated[
        str | None, Option(metavar="FILE", help="Settings and alert rules in TOML. Options win.")
    ] = None,
    alert: Annotated[
        list[str] | None,
        Option(metavar="RULE", help="Such as 'floor metric=recall value=0.6'. Repeatable."),
    ] = None,
    reference: Annotated[
        str | None, Option(metavar="FILE|START..END", help="What scores and metrics are held to.")
    ] = None,
    window: Annotated[
        str | None, Option(metavar="TIME", help="What /metrics and alerts cover; 1d by default.")
    ] = None,
    threshold: Annotated[
        list[str] | None, _stored("[MODEL=]NUMBER", "The lowest positive score. Repeatable.")
    ] = None,
    slice_by: Annotated[list[str] | None, _stored("TAG", "Keep results by it. Repeatable.")] = None,
    step: Annotated[str | None, _stored("TIME", "The finest period; 1h by default.")] = None,
    label_wait: Annotated[str | None, _stored("TIME", "The wait for a label; 60d.")] = None,
    retain: Annotated[str | None, _stored("TIME", "How long to keep: 400d, or forever.")] = None,
    grace: Annotated[str | None, _stored("TIME", "The wait for a backfill's other side.")] = None,
    pos_label: Annotated[str | None, _stored("LABEL", "Unless it is 1 or true.")] = None,
    neg_label: Annotated[str | None, _stored("LABEL", "Goes with --pos-label.")] = None,
    default_label: Annotated[str | None, _stored("LABEL", "The label if none comes.")] = None,
    max_bins: Annotated[int | None, _stored("N", "The size of each evaluator; 1024.")] = None,
) -> None:
    """Serve a monitor: an HTTP API, a live dashboard and Prometheus metrics."""
    from streameval.cli.serve import run

    run(file, config, {k: v for k, v in context.params.items() if k not in ("file", "config")})


@app.command()
def demo(
    serve: Annotated[
        bool, Option("--serve", help="Instead, serve the dashboard of a model that drifts.")
    ] = False,
    port: Port = None,
) -> None:
    """Watch three models learn, then merge their shards."""
    if serve:
        from streameval.cli.serve import run_demo

        return run_demo(port)
    if port is not None:
        raise ValueError("--port goes with --serve")
    from streameval.cli.demo import run

    run()
