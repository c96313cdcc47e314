"""Files in and out. Parquet and staging need only NumPy and pyarrow, since a cluster's executors use them."""
