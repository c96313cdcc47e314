"""The `volley` command. Each subcommand imports what it needs, so that none waits for another's libraries."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import volley
from volley.errors import VolleyError

try:
    import typer
    from typer import Argument, Option
except ImportError:
    sys.exit('volley: the command needs an extra: pip install "volley-udf[engine]"')

app = typer.Typer(
    help=volley.__doc__, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)

ModelSource = Annotated[str, Argument(metavar="MODEL", help="A model's file or folder, or an MLflow URI.")]


class Kind(StrEnum):
    predict = "predict"
    proba = "proba"
    raw = "raw"


class Format(StrEnum):
    parquet = "parquet"
    csv = "csv"
    arrow = "arrow"


class Mode(StrEnum):
    error = "error"
    append = "append"
    ignore = "ignore"


class _WithoutPandas:
    """pyarrow imports pandas wherever it is installed, which takes longer than a small job does."""

    def find_spec(self, name: str, *where: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _csv(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="CSV", show_default=False)


@app.command()
def score(
    model: ModelSource,
    inputs: Annotated[
        list[str], Argument(metavar="INPUT...", help="Parquet, CSV or Arrow: files, folders, globs.")
    ],
    output: Annotated[str, Option("--output", "-o", help="A .parquet, .csv or .arrow file, or a folder.")],
    kind: Annotated[
        Kind, Option(help="Predictions, class probabilities, or scores before the link.")
    ] = Kind.predict,
    column: Annotated[str, Option(help="The name of the result.")] = "prediction",
    result_type: Annotated[str | None, Option(help="Such as double: with proba, the positive class.")] = None,
    keep: Annotated[list[str] | None, Option(help="Columns to copy, as a,b. By default all.")] = None,
    features: Annotated[
        list[str] | None, Option(help="Columns for a model that has no names, in order.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the output.")] = False,
    mode: Annotated[Mode, Option(help="What else to do if the output exists.")] = Mode.error,
    input_format: Annotated[Format | None, Option(help="By default the files' names tell.")] = None,
    output_format: Annotated[
        Format | None, Option(help="By default the name tells, or else the input.")
    ] = None,
    threads: Annotated[int | None, Option(min=1, help="By default one for each core.")] = None,
    spark: Annotated[
        str | None, Option(metavar="URL", help="Run on spark://, sc://, yarn or local[N].")
    ] = None,
    sep: Annotated[str | None, _csv("The separator, such as ';' or tab.")] = None,
    decimal: Annotated[str | None, _csv("The decimal mark, if not a point.")] = None,
    thousands: Annotated[str | None, _csv("The mark between groups of digits.")] = None,
    encoding: Annotated[str | None, _csv("The input's encoding, if not UTF-8.")] = None,
    skip_lines: Annotated[int | None, _csv("How many lines stand above the header.")] = None,
    no_header: Annotated[bool, _csv("The first row is data.", "--no-header")] = False,
    missing: Annotated[
        list[str] | None, _csv("A word for a missing value, beside NA, NaN, NULL and such.")
    ] = None,
) -> None:
    """Score files, keeping the order of their rows. The output appears only once it is whole."""
    if overwrite and mode != Mode.error:
        raise typer.BadParameter(f"--overwrite and --mode {mode} contradict each other")
    style = {
        "sep": sep,
        "decimal": decimal,
        "thousands": thousands,
        "encoding": encoding,
        "skip_lines": skip_lines,
    }
    csv: dict[str, Any] = {name: value for name, value in style.items() if value is not None}
    with _one_line_errors(), _spark_session(spark) as session, _progress_bar() as progress:
        loaded = volley.load_model(model)
        if loaded.native and session is None:
            sys.meta_path.insert(0, _WithoutPandas())
        scored = volley.score_files(
            loaded,
            inputs,
            output,
            session,
            keep=_names(keep),
            kind=kind.value,
            result_type=result_type,
            column=column,
            mode="overwrite" if overwrite else mode.value,
            features=_names(features),
            input_format=input_format and input_format.value,
            output_format=output_format and output_format.value,
            csv=csv | {"header": not no_header, "missing": missing or ()},
            threads=threads,
            progress=progress,
        )
    print(
        f"Scored {scored.rows:,} rows in {scored.seconds:.2f} s ({scored.rows / scored.seconds:,.0f} rows/s)"
    )


def _names(lists: list[str] | None) -> list[str] | None:
    import csv

    return None if lists is None else [name for names in csv.reader(lists) for name in names]


@contextmanager
def _one_line_errors() -> Iterator[None]:
    signal.signal(
        signal.SIGTERM, lambda number, frame: sys.exit(128 + number)
    )  # so that the stage is removed
    try:
        yield
    except Exception as error:
        message = " ".join(str(error).split())
        if not isinstance(error, VolleyError):
            message = f"{type(error).__name__}: {message.partition(' at org.')[0]}"
        if message.startswith("[PATH_"):
            message = message.partition("] ")[2].replace('The mode "overwrite"', "--overwrite")
        sys.exit(f"volley: {message}")


@contextmanager
def _spark_session(url: str | None) -> Iterator[Any]:
    if url is None:
        yield None
        return
    from volley.spark.file_tasks import connect

    session = connect(url)
    try:
        yield session
    finally:
        session.stop()


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int | None], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = "Scoring", BarColumn(), "{task.completed:,.0f} rows", TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda rows, total: bar.update(task, completed=rows, total=total)


@app.command()
def inspect(
    model: ModelSource, as_json: Annotated[bool, Option("--json", help="Print JSON instead.")] = False
) -> None:
    """Show what a model is, what it takes, and how Volley runs it."""
    with _one_line_errors():
        description = volley.load_model(model).describe()
    if as_json:
        print(json.dumps(asdict(description), default=str, indent=2))
        return
    from rich.console import Console
    from rich.filesize import decimal
    from rich.table import Table

    facts = {
        "Kind": description.kind,
        "Runs": "in C" if description.native else f"through its own library, because {description.fallback}",
        "Kernel": description.kernel,
        "Trees": description.trees and f"{description.trees:,}, with {description.leaves:,} leaves",
        "Size": description.size and decimal(description.size),
        "Classes": description.classes and ", ".join(map(str, description.classes)),
        "Features": "not stated by the model" if description.features is None else len(description.features),
    }
    console = Console(markup=False, highlight=False, emoji=False)
    summary = Table("", "", box=None, show_header=False, pad_edge=False)
    summary.columns[0].style = "bold"
    for name, value in facts.items():
        if value:
            summary.add_row(name, str(value))
    console.print(summary)
    if description.features:
        table = Table("#", "Name", "Type", "", box=None, pad_edge=False)
        for number, feature in enumerate(description.features):
            table.add_row(
                str(number), feature.name or "-", feature.type, "" if feature.required else "optional"
            )
        console.print("", table)


@app.command(context_settings={"allow_interspersed_args": False, "ignore_unknown_options": True})
def run(
    script: Annotated[Path, Argument(metavar="JOB.py", exists=True, dir_okay=False)],
    arguments: Annotated[list[str] | None, Argument(metavar="ARGS...", help="Passed to the script.")] = None,
) -> None:
    """Run a PySpark script on the embedded session, with no JVM."""
    with _one_line_errors():
        from volley.engine.script import run_script
    run_script(str(script), arguments or [])


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"volley {volley.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    app(prog_name="volley")
