"""The session's DuckDB database."""

import threading

import duckdb

from volley.engine.scratch import Scratch
from volley.plan.functions import kernels


class Database:
    def __init__(self, threads: int, memory_limit: int, temp_dir: str) -> None:
        self._scratch = Scratch(temp_dir)
        self._lock = threading.Lock()
        self._stream_bytes = min(memory_limit // 64, 32 << 20)
        self._root = duckdb.connect(
            config={
                "threads": threads,
                "memory_limit": f"{memory_limit}B",
                "temp_directory": str(self._scratch.path),
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "max_expression_depth": 5000,
                "arrow_large_buffer_size": True,
                **kernels.DATABASE_SETTINGS,
                # The first reorders rows, and the second reads a stream twice. The others arrange joins
                # as if each stream held one row, so the planner does that.
                "disabled_optimizers": "in_clause,window_self_join,join_order,build_side_probe_side",
            }
        )
        self._root.execute("SET GLOBAL TimeZone = 'UTC'")
        self._kernels = kernels.Registry(self._root)

    def cursor(self, sql: str = "") -> duckdb.DuckDBPyConnection:
        """One that can run `sql`. Use it once: a further call ends its stream early, with no error."""
        with self._lock:
            has_kernels = self._kernels.register(sql)
            cursor = self._root.cursor()
        # Threads that are ahead of the reader wait once this fills. That matters where rows cost much.
        return (
            cursor.execute(f"SET streaming_buffer_size = '{self._stream_bytes}B'") if has_kernels else cursor
        )

    def close(self) -> None:
        self._kernels.close()
        self._root.close()
        self._scratch.remove()
