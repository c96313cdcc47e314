"""What a notebook expects to find: spark, display and a %%sql cell."""

from typing import Any

from volley.engine.session import session

_DISPLAYED_ROWS = 1000


def display(value: Any, *more: Any, **options: Any) -> None:
    """Shows a DataFrame's first rows as a table, and anything else as IPython or print() would."""
    from pyspark.sql import DataFrame

    from volley.engine.progress import in_notebook

    if in_notebook():
        from IPython.display import display as show

        show(
            value.limit(_DISPLAYED_ROWS).toPandas() if isinstance(value, DataFrame) else value,
            *more,
            **options,
        )
    elif isinstance(value, DataFrame):
        value.show()
    else:
        print(value, *more)


def notebook_names(spark: Any) -> dict[str, Any]:
    return {"spark": spark, "sc": spark.sparkContext, "display": display}


def load_ipython_extension(shell: Any) -> None:
    spark = session()
    spark.serve_builders()
    shell.push(notebook_names(spark))

    def sql(line: str, cell: str) -> None:
        result = shell.user_ns["_sqldf"] = shell.user_ns["spark"].sql(f"{line}\n{cell}")
        if result.columns:
            display(result)

    shell.register_magic_function(sql, "cell")
