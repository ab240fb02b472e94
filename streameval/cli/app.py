"""The subcommands and their options. Each imports its work when it runs, so --help is quick."""

import sys
from collections.abc import Callable
from typing import Any

import click
from click import IntRange, argument, option

_JSON = option("--json", is_flag=True, help="Print summary() as JSON.")
_HTML = option("--html", metavar="FILE", help="Write a self-contained report.")
_SAVE = option("--save", metavar="FILE", help="Save the result, to merge or check.")
_FILES = argument("files", metavar="FILE...", nargs=-1, required=True)
_LABEL = option("--label", metavar="COLUMN", required=True, help="The true label.")
_WEIGHT = option("--weight", metavar="COLUMN", help="Each row's weight.")
_BY = option(
    "--by",
    metavar="COLUMN",
    multiple=True,
    help="Also evaluate each value apart. Repeat it to cross them.",
)
_POS_LABEL = option(
    "--pos-label", metavar="LABEL", help="The positive label, unless it is 1 or true."
)
_ENCODING = option(
    "--encoding", default="utf-8", metavar="NAME", help="Of text files, such as cp1252 or utf-16."
)
_SHARD_ID = option(
    "--shard-id", metavar="ID", help="Names the saved shard; by default its contents do."
)
_MODEL = option("--model", metavar="NAME", help="One of a monitor's models.")
_START = option("--start", metavar="TIME", help="Where a monitor's period starts.")
_END = option("--end", metavar="TIME", help="Where it ends.")
_WHERE = option(
    "--where", metavar="TAG:VALUE", multiple=True, help="A monitor's slice. Repeatable."
)
_PORT = option(
    "--port", type=IntRange(0, 65_535), metavar="N", help="8350 by default; 0 finds a free one."
)


def _print_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        try:
            print("streameval", metadata.version("streameval"))
        except metadata.PackageNotFoundError:
            print("streameval (version unknown: the package is not installed)")
        context.exit()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In the order of use, not of the alphabet.

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click's status would be 1, which means that a check failed.
            sys.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@option(
    "--version",
    is_flag=True,
    expose_value=False,
    callback=_print_version,
    help="Print the version.",
)
def app() -> None:
    """Evaluate a classifier from its prediction logs, merge shards, and gate a release."""


@app.command()
@_FILES
@_LABEL
@option(
    "--score",
    "scores",
    metavar="COLUMN",
    multiple=True,
    help="The positive label's score. For more classes, repeat it with each class's column: "
    "named as the class, or as CLASS=COLUMN.",
)
@option("--pred", metavar="COLUMN", help="The predicted label, if there are no scores.")
@_WEIGHT
@_BY
@_POS_LABEL
@option(
    "--threshold",
    type=float,
    metavar="NUMBER",
    help="The lowest positive score; 0.5 for probabilities.",
)
@_ENCODING
@_SHARD_ID
@_SAVE
@_JSON
@_HTML
def evaluate(**options: Any) -> None:
    """Evaluate prediction logs of any size.

    Each FILE is CSV, TSV, JSON Lines or Parquet, gzip too; - is a pipe.
    """
    from streameval.cli.task import Task

    _read_logs(Task, **options)


@app.command()
@_FILES
@_LABEL
@option(
    "--score",
    "scores",
    metavar="COLUMN",
    multiple=True,
    required=True,
    help="A model's score for the positive label. Repeat it for each model, the champion first.",
)
@_WEIGHT
@_BY
@_POS_LABEL
@option(
    "--threshold",
    "thresholds",
    metavar="[MODEL=]NUMBER",
    multiple=True,
    help="The lowest positive score; 0.5 for probabilities. Repeatable.",
)
@option("--anytime", is_flag=True, help="Use tests that hold however often a growing log is read.")
@_ENCODING
@_SHARD_ID
@_SAVE
@_JSON
@_HTML
def compare(**options: Any) -> None:
    """Test whether challengers beat the champion, on the same rows.

    A file is one look, so the tests are the classical ones unless --anytime is given.
    """
    from streameval.cli.compare import CompareTask

    _read_logs(CompareTask, pred=None, threshold=None, **options)


def _read_logs(
    kind: Callable[..., Any],
    files: tuple[str, ...],
    encoding: str,
    shard_id: str | None,
    save: str | None,
    json: bool,
    html: str | None,
    **task: Any,
) -> None:
    from streameval.cli.evaluate import run
    from streameval.cli.output import Output

    run(files, kind(**task), encoding, shard_id, Output(json=json, html=html, save=save))


@app.command()
@argument("states", metavar="STATE...", nargs=-1, required=True)
@option("--expect-shards", type=IntRange(1), metavar="N", help="Stop unless there are just N.")
@_SAVE
@_JSON
@_HTML
def merge(states: tuple[str, ...], expect_shards: int | None, **output: Any) -> None:
    """Merge saved results, counting each shard once."""
    from streameval.cli.output import Output
    from streameval.cli.saved import merge

    merge(states, expect_shards, Output(**output))


@app.command()
@argument("state")
@option("--shards", is_flag=True, help="List its shards instead.")
@_MODEL
@_START
@_END
@_WHERE
@_JSON
@_HTML
def show(state: str, shards: bool, json: bool, html: str | None, **selection: Any) -> None:
    """Print a saved result, or a period of a monitor's file."""
    from streameval.cli.output import Output
    from streameval.cli.saved import show

    show(state, selection, Output(json=json, html=html), list_shards=shards)


@app.command()
@argument("state")
@option(
    "--require",
    metavar="RULE",
    multiple=True,
    required=True,
    help="Such as 'roc_auc>=0.88', in quotes. For a comparison, 'roc_auc better' or "
    "'recall no worse than by 0.01'. Repeatable.",
)
@option("--each-segment", is_flag=True, help="Every segment must pass, and the total.")
@option(
    "--min-positives",
    type=IntRange(0),
    default=0,
    metavar="N",
    help="Leave out segments with fewer positives. A total with fewer is undecidable.",
)
@_MODEL
@_START
@_END
@_WHERE
def check(
    state: str, require: tuple[str, ...], each_segment: bool, min_positives: int, **selection: Any
) -> None:
    """Gate a release on a saved result, or on a period of a monitor's file.

    Exits with 0 if it passed, 1 if it failed, 2 for bad usage or input, and 3 if it is undecidable.
    """
    from streameval.cli.check import run

    sys.exit(run(state, selection, require, each_segment=each_segment, min_positives=min_positives))


def _stored(name: str, metavar: str, help: str, **more: Any) -> Callable[[Any], Any]:
    return option(name, metavar=metavar, help=f"{help} Stored in the file.", **more)


@app.command()
@argument("file")
@option("--host", metavar="ADDRESS", help="127.0.0.1 by default. Others need STREAMEVAL_TOKEN set.")
@_PORT
@option("--config", metavar="FILE", help="Settings and alert rules in TOML. Options win.")
@option(
    "--alert",
    metavar="RULE",
    multiple=True,
    help="Such as 'floor metric=recall value=0.6'. Repeatable.",
)
@option(
    "--reference", metavar="FILE|START..END|last:TIME", help="What scores and metrics are held to."
)
@option("--window", metavar="TIME", help="What /metrics and alerts cover; 1d by default.")
@_stored("--threshold", "[MODEL=]NUMBER", "The lowest positive score. Repeatable.", multiple=True)
@_stored("--slice-by", "TAG", "Keep results by it. Repeatable.", multiple=True)
@_stored("--step", "TIME", "The finest period; 1h by default.")
@_stored("--label-wait", "TIME", "The wait for a label; 60d.")
@_stored("--retain", "TIME", "How long to keep results; forever.")
@_stored("--tz", "ZONE", "Whose days panes align to; UTC.")
@option(
    "--class", "classes", metavar="LABEL", multiple=True, help="One of many. Stored in the file."
)
@option("--learn-classes", is_flag=True, help="There are many, as they come. Stored in the file.")
@_stored("--grace", "TIME", "The wait for a backfill's other side.")
@_stored("--pos-label", "LABEL", "Unless it is 1 or true.")
@_stored("--neg-label", "LABEL", "Goes with --pos-label.")
@_stored("--default-label", "LABEL", "The label if none comes.")
@_stored("--max-bins", "N", "The size of each evaluator; 1024.", type=int)
def serve(file: str, config: str | None, **options: Any) -> None:
    """Serve a monitor: an HTTP API, a dashboard and Prometheus metrics.

    FILE is the monitor's file, which is made if it is new.
    """
    from streameval.cli.serve import run

    run(file, config, options)


@app.group(cls=_Commands)
@argument("file")
@click.pass_context
def monitor(context: click.Context, file: str) -> None:
    """Look after a monitor's file, which may be in use."""
    context.obj = file


@monitor.command()
@option("--json", is_flag=True, help="Print status() and the settings as JSON.")
@click.pass_obj
def status(file: str, json: bool) -> None:
    """Say what became of every event, and list any problems."""
    from streameval.cli.monitor import status

    status(file, json)


@monitor.command()
@argument("target")
@click.pass_obj
def backup(file: str, target: str) -> None:
    """Copy it, as of one moment, to the new file TARGET."""
    from streameval.cli.monitor import backup

    backup(file, target)


@monitor.command()
@_MODEL
@_START
@_END
@click.pass_obj
def delete(file: str, /, **selection: Any) -> None:
    """Remove a model, a period or both, for good."""
    from streameval.cli.monitor import delete

    delete(file, **selection)


@monitor.command()
@option("--threshold", type=float, metavar="NUMBER", help="A new lowest positive score.")
@option("--model", metavar="NAME", help="Whose it is; by default, all with none of their own.")
@option("--since", metavar="TIME", help="When it takes effect; by default, now.")
@option("--slice-by", metavar="TAG", multiple=True, help="Add a tag. Repeatable.")
@option("--class", "classes", metavar="LABEL", multiple=True, help="Add a class. Repeatable.")
@option("--label-wait", metavar="TIME", help="The wait for a label.")
@option("--retain", metavar="TIME", help="How long to keep results, or forever.")
@option("--grace", metavar="TIME", help="The wait for a backfill's other side.")
@option("--neg-label", type=int, metavar="0|-1", help="If the wrong one came first.")
@click.pass_obj
def configure(file: str, /, **options: Any) -> None:
    """Change its settings. Processes that have it open follow them."""
    from streameval.cli.monitor import configure

    configure(file, **options)


@app.command()
@option("--serve", is_flag=True, help="Instead, serve the dashboard of a model that drifts.")
@_PORT
def demo(serve: bool, port: int | None) -> None:
    """Watch three models race, then merge their shards."""
    if serve:
        from streameval.cli.serve import run_demo

        return run_demo(port)
    if port is not None:
        raise ValueError("--port goes with --serve")
    from streameval.cli.demo import run

    run()
