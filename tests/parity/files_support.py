from pyspark.sql import functions as F


def rows(frame):
    """Instants come as text in the session's zone, and NaN as a word, so that rows compare anywhere."""
    columns = [frame[place] for place in range(len(frame.columns))]
    columns = [
        F.col(name).cast("string") if kind == "timestamp" else column
        for column, (name, kind) in zip(columns, frame.dtypes, strict=True)
    ]
    return [
        tuple("NaN" if value != value else value for value in row) for row in frame.select(columns).collect()
    ]
