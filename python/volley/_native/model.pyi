from typing import Any, TypeAlias, TypedDict, final, type_check_only

from numpy.typing import NDArray

@final
@type_check_only
class Handle: ...  # owns a volley_model

@type_check_only
class Facts(TypedDict):
    kind: str
    inputs: list[tuple[str | None, bool]]  # the name, and whether it has categories
    widths: tuple[int, int, int]  # for each volley_output
    classes: int
    trees: int
    leaves: int
    size: int
    kernel: str

# A volley_values: its kind, count, integers or reals, and text.
Values: TypeAlias = tuple[int, int, bytes, bytes]
# A volley_column: its input, flags, unknown code, missing code and categories.
Column: TypeAlias = tuple[int, int, float, float, Values]

def from_bytes(data: bytes, /) -> Handle: ...
def to_bytes(model: Handle, /) -> bytes: ...
def read_xgboost(data: bytes, role: int, missing: float = ..., /) -> Handle: ...
def read_lightgbm(data: bytes, role: int, /) -> Handle: ...
def describe(model: Handle, /) -> Facts: ...
def has_category_splits(model: Handle, /) -> bool: ...

# `fields` are those of a volley_spec, with arrays as bytes. The others come from `base`.
def build(
    fields: dict[str, Any], names: tuple[str | None, ...], columns: tuple[Column, ...], base: Handle = ..., /
) -> Handle: ...
def columns(model: Handle, /) -> list[Column]: ...
def nodes(model: Handle, /) -> bytes: ...

# These fill `scores` with the GIL released. `picks` holds an int32 for each input: its column, or -1.
def score_matrix(
    model: Handle, matrix: NDArray[Any], output: int, threads: int, scores: NDArray[Any], /
) -> None: ...
def score_columns(
    model: Handle, columns: list[Any], output: int, threads: int, scores: NDArray[Any], picks: bytes, /
) -> None: ...
def score_batch(
    model: Handle, batch: object, output: int, threads: int, scores: NDArray[Any], picks: bytes, /
) -> None: ...

# The validity, int32 indices, int64 offsets and text of a dictionary array. None unless it is all text.
def encode_strings(objects: NDArray[Any], /) -> tuple[bytes, bytes, bytes, bytes] | None: ...

# Gives a "volley.function" capsule. `leaves` has the place and the labels of each volley_leaf.
def bind(
    model: Handle,
    arguments: object,
    picks: bytes,
    nested: bool,
    output: int,
    result: object,
    leaves: list[tuple[int, object | None]],
    threads: int,
    /,
) -> object: ...
def call(function: object, batch: object, /) -> object: ...  # gives an "arrow_array" capsule
