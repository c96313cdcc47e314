"""Sort keys that DuckDB orders as Spark does."""

from volley.plan.expressions import Expr, SortKey
from volley.plan.functions.nested import sortable


def sort_key(value: Expr, *, ascending: bool = True, nulls_first: bool = True) -> SortKey:
    name = f"{value.name} {'ASC' if ascending else 'DESC'} NULLS {'FIRST' if nulls_first else 'LAST'}"
    key = sortable(value)
    return SortKey(type=key.type, args=(key,), name=name, ascending=ascending, nulls_first=nulls_first)
