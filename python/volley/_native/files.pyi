from collections.abc import Callable

def survey(text: bytes, /) -> tuple[int, bool]:
    """How many line ends it has, and whether it is ASCII."""

def split_lines(text: bytes, trims: bool, offsets: object, data: object, /) -> int:
    """Fills the buffers of a large string array: room for two offsets more than `text` has line ends, and
    for as many bytes as it has. Counts the lines."""

def without_ignored(
    text: bytes, separator: bytes, quote: int, comment: int, trims_start: bool, trims_end: bool, /
) -> bytes: ...
def ends_in_quotes(text: bytes, separator: bytes, quote: bytes, /) -> bool: ...
def is_plain_json(records: object, struct_type: object, news: object = ..., /) -> bool:
    """See src/files/plain_json.h."""

def read_plain_cells(cells: object, type: object, zone: bytes, zone_folder: bytes, values: object, /) -> bool:
    """See src/files/cells.h."""

def expand_dictionary(column: object, allocate: Callable[[int], object], /) -> tuple[object, object]:
    """The offsets and the bytes. See src/files/dictionary.h."""

def spell_records(
    batch: object,
    columns: tuple[tuple[bytes, bytes, bool, bool], ...],
    csv: tuple[bytes, bytes, bytes, bytes, bytes, bytes, bool, bool, bool, bool] | None,
    keeps_nulls: bool,
    ending: bytes,
    zone: bytes,
    zone_folder: bytes,
    /,
) -> tuple[int, int, object]:
    """The tuples are the structs of src/files/records.h. Gives the arguments of `pa.foreign_buffer`."""

def java_text(value: float, is_float: bool, /) -> str: ...
